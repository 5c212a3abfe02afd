package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// IssuedToken is a new token with its secret, which is shown once.
type IssuedToken struct {
	actor.Token
	Secret string `json:"token"`
}

// completeToken fills in a token's defaults, and refuses one that the policies could not honour.
func completeToken(t actor.Token, set policy.Set) (actor.Token, error) {
	agent, agentDeclared := set.Agents[t.Agent]
	t.Role, t.Name, t.Workspace = cmp.Or(t.Role, actor.Member), cmp.Or(t.Name, t.Agent), cmp.Or(t.Workspace, agent.Workspace)
	_, workspaceDeclared := set.Workspaces[t.Workspace]
	switch {
	case !slices.Contains([]string{actor.Member, actor.Admin, actor.Owner}, t.Role):
		return t, invalid("a role is member, admin or owner")
	case strings.TrimSpace(t.Name) == "" || len(t.Name) > 100 || text.Safe(t.Name) != t.Name:
		return t, invalid("a token needs a name of at most 100 printable characters")
	case t.Role != actor.Member && t.Agent != "":
		return t, invalid("only a member's token has an agent")
	case (t.Role == actor.Admin) != (t.Workspace != "") && t.Role != actor.Member:
		return t, invalid("an admin's token needs a workspace, and an owner's has none")
	case t.Agent != "" && !agentDeclared:
		return t, invalid("%s: the server's config has no [agents.%s]", policy.UnknownAgent, t.Agent)
	case t.Workspace != "" && !workspaceDeclared:
		return t, invalid("%s: the server's config has no [workspaces.%s]", policy.UnknownWorkspace, t.Workspace)
	case agent.Workspace != "" && agent.Workspace != t.Workspace:
		return t, invalid("agent %q belongs to workspace %q", t.Agent, agent.Workspace)
	case t.Role == actor.Admin:
		return t, listedAsAdmin(t, set)
	}
	return t, nil
}

// listedAsAdmin refuses an admin's token if its workspace has a list of admins and the token's name is not on it.
func listedAsAdmin(t actor.Token, set policy.Set) error {
	if admins := set.Workspaces[t.Workspace].Admins; admins != nil && !slices.Contains(admins, t.Name) {
		return forbidden("%q is not among the admins of workspace %q", t.Name, t.Workspace)
	}
	return nil
}

// IssueToken makes a token, and records in the journal who issued it.
func IssueToken(ctx context.Context, store *postgres.Store, set policy.Set, t actor.Token, by string) (issued IssuedToken, err error) {
	if t, err = completeToken(t, set); err != nil {
		return issued, err
	}
	if issued.Token, issued.Secret, err = store.IssueToken(ctx, t); err != nil {
		return issued, err
	}
	return issued, journalToken(ctx, store, "token.issued", issued.Token, by)
}

// RevokeToken ends a token, and records in the journal who revoked it.
func RevokeToken(ctx context.Context, store *postgres.Store, id, by string) (actor.Token, error) {
	t, err := store.RevokeToken(ctx, id)
	if err != nil {
		return t, err
	}
	return t, journalToken(ctx, store, "token.revoked", t, by)
}

func journalToken(ctx context.Context, store *postgres.Store, kind string, t actor.Token, by string) error {
	if err := ledger.Found(ctx, store, time.Now()); err != nil {
		return err
	}
	_, err := ledger.Update(ctx, store, func(tx *ledger.Tx) (bool, error) {
		tx.Append(budget.Event{At: time.Now(), Kind: kind, By: by, Note: fmt.Sprintf("%s: %s %s", t.ID, t.Role, t.Name)})
		return true, nil
	})
	return err
}

// inTeam replaces a route with a refusal on a server that has no team.
func (s *Server) inTeam(serve func(*request) (any, error)) func(*request) (any, error) {
	if s.Team != nil {
		return serve
	}
	return func(*request) (any, error) {
		return nil, invalid("tokens belong to a team: start the server with --postgres")
	}
}

// manages reports whether the holder of one token may issue or revoke another. An admin may do so only for members of its workspace.
func manages(by, t actor.Token) bool {
	return by.Role == actor.Owner || by.Role == actor.Admin && t.Role == actor.Member && t.Workspace == by.Workspace
}

func (r *request) manages(t actor.Token) bool { return manages(r.token, t) }

// issuers names, for a sentence, the people who could replace a token.
func (s *Server) issuers(ctx context.Context, t actor.Token) string {
	all, _ := s.Team.Tokens(ctx) // Without the names, the sentence still says whom to ask.
	set, _ := s.config.Policies()
	var names []string
	for _, other := range all {
		if !other.Revoked && manages(other, t) && (other.Role == actor.Owner || listedAsAdmin(other, set) == nil) && !slices.Contains(names, other.Name) {
			names = append(names, other.Name)
		}
	}
	if len(names) == 0 {
		return "whoever runs the team's server"
	}
	return strings.Join(names[:min(len(names), 5)], " or ")
}

func (s *Server) listTokens(r *request) (any, error) {
	all, err := s.Team.Tokens(r.Context())
	for i, t := range all {
		all[i] = s.present(r.Context(), t)
	}
	return map[string]any{"tokens": only(all, r.manages)}, err
}

func (s *Server) issueToken(r *request) (any, error) {
	t := actor.Token{Role: actor.Member, Workspace: r.token.Workspace}
	if err := r.decode(&t); err != nil {
		return nil, err
	}
	if !r.manages(t) || t.Agent != "" && !r.owns("agent:"+t.Agent) {
		return nil, forbidden("an admin may issue only member tokens of workspace %q and of its agents", r.token.Workspace)
	}
	set, _ := s.config.Policies()
	return IssueToken(r.Context(), s.Team, set, t, r.token.Name)
}

func (s *Server) revokeToken(r *request) (any, error) {
	t, err := s.Team.Token(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if !r.manages(s.present(r.Context(), t)) {
		return nil, forbidden("an admin may revoke only member tokens of workspace %q", r.token.Workspace)
	}
	return RevokeToken(r.Context(), s.Team, t.ID, r.token.Name)
}
