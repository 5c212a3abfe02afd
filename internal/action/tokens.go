package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// TokenStore keeps a team's tokens. It is an interface because the hook must not link PostgreSQL's client.
type TokenStore interface {
	ledger.Store
	IssueToken(context.Context, actor.Token) (_ actor.Token, secret string, _ error)
	Token(ctx context.Context, id string) (actor.Token, error)
	Tokens(context.Context) ([]actor.Token, error)
	RevokeToken(ctx context.Context, id string) (actor.Token, error)
}

// IssuedToken is a new token with its secret, which is shown once.
type IssuedToken struct {
	actor.Token
	Secret string `json:"token"`
}

// completeToken fills in a token's defaults, and refuses one that the policies could not honour.
func completeToken(t actor.Token, set policy.Set) (actor.Token, error) {
	agent, agentDeclared := set.Agents[t.Agent]
	t.Role, t.Name = cmp.Or(t.Role, actor.Member), cmp.Or(t.Name, t.Agent)
	t.Workspace = cmp.Or(t.Workspace, agent.Workspace)
	_, workspaceDeclared := set.Workspaces[t.Workspace]
	switch {
	case !slices.Contains([]string{actor.Member, actor.Admin, actor.Owner}, t.Role):
		return t, Invalid("a role is member, admin or owner")
	case strings.TrimSpace(t.Name) == "" || utf8.RuneCountInString(t.Name) > 100 || text.Safe(t.Name) != t.Name:
		return t, Invalid("a token needs a name of at most 100 printable characters")
	case t.Role != actor.Member && t.Agent != "":
		return t, Invalid("only a member's token has an agent")
	case (t.Role == actor.Admin) != (t.Workspace != "") && t.Role != actor.Member:
		return t, Invalid("an admin's token needs a workspace, and an owner's has none")
	case t.Agent != "" && !agentDeclared:
		return t, Invalid("%s: the server's config has no [agents.%s]", policy.UnknownAgent, t.Agent)
	case t.Workspace != "" && !workspaceDeclared:
		return t, Invalid("%s: the server's config has no [workspaces.%s]", policy.UnknownWorkspace, t.Workspace)
	case agent.Workspace != "" && agent.Workspace != t.Workspace:
		return t, Invalid("agent %q belongs to workspace %q", t.Agent, agent.Workspace)
	case t.Role == actor.Admin:
		return t, listedAsAdmin(t, set)
	}
	return t, nil
}

// listedAsAdmin refuses an admin's token if its workspace has a list of admins and the token's name is not on it.
func listedAsAdmin(t actor.Token, set policy.Set) error {
	admins := set.Workspaces[t.Workspace].Admins
	if admins != nil && !slices.Contains(admins, t.Name) {
		return forbidden("%q is not among the admins of workspace %q", t.Name, t.Workspace)
	}
	return nil
}

// AddToken makes a token, and records in the journal who issued it. It does not check who may do so.
func AddToken(ctx context.Context, store TokenStore, set policy.Set, t actor.Token, by string) (IssuedToken, error) {
	t, err := completeToken(t, set)
	if err != nil {
		return IssuedToken{}, err
	}
	t, secret, err := store.IssueToken(ctx, t)
	if err != nil {
		return IssuedToken{}, err
	}
	return IssuedToken{t, secret}, journalToken(ctx, store, "token.issued", t, by)
}

// EndToken revokes a token, and records in the journal who did. It does not check who may do so.
func EndToken(ctx context.Context, store TokenStore, id, by string) (actor.Token, error) {
	t, err := store.RevokeToken(ctx, id)
	if err != nil {
		return t, err
	}
	return t, journalToken(ctx, store, "token.revoked", t, by)
}

func journalToken(ctx context.Context, store TokenStore, kind string, t actor.Token, by string) error {
	if err := ledger.Start(ctx, store, time.Now()); err != nil {
		return err
	}
	_, err := ledger.Update(ctx, store, func(tx *ledger.Tx) (bool, error) {
		note := fmt.Sprintf("%s: %s %s", t.ID, t.Role, t.Name)
		tx.Append(budget.Event{At: time.Now(), Kind: kind, By: by, Note: note})
		return true, nil
	})
	return err
}

// manages reports whether the holder of one token may issue or revoke another.
// An admin may do so only for the members of its workspace.
func manages(by, t actor.Token) bool {
	return by.Role == actor.Owner || by.Role == actor.Admin && t.Role == actor.Member && t.Workspace == by.Workspace
}

// Issuers names, for a sentence, the people who could replace a token.
func (e *Env) Issuers(ctx context.Context, t actor.Token) string {
	all, _ := e.Tokens.Tokens(ctx) // Without the names, the sentence still says whom to ask.
	set := e.lastValidPolicies()
	var names []string
	for _, other := range all {
		listed := other.Role == actor.Owner || listedAsAdmin(other, set) == nil
		if !other.Revoked && listed && manages(other, t) && !slices.Contains(names, other.Name) {
			names = append(names, other.Name)
		}
	}
	if len(names) == 0 {
		return "whoever runs the team's server"
	}
	return strings.Join(names[:min(len(names), 5)], " or ")
}

// checkUnclaimed refuses an admin an agent that has no workspace, if a token spends as that agent in another one.
// The admin's pool would otherwise take over that token.
func (r *request) checkUnclaimed(ctx context.Context, agent string) error {
	if agent == "" || r.seesAll() || r.workspaceOf(agent) != "" {
		return nil
	}
	all, err := r.env.Tokens.Tokens(ctx)
	if slices.ContainsFunc(all, func(t actor.Token) bool {
		return t.Agent == agent && !t.Revoked && t.Workspace != "" && t.Workspace != r.token.Workspace
	}) {
		return fault.Hint(forbidden("agent %q has a token of another workspace", agent), "ask the team's owner")
	}
	return err
}

func noTeam() error { return Invalid("tokens belong to a team: start the server with --postgres") }

// ListTokens lists the tokens that the asking one manages.
type ListTokens struct{}

// Tokens is the output of [ListTokens].
type Tokens struct {
	Tokens []actor.Token `json:"tokens"`
}

func (ListTokens) run(ctx context.Context, r *request) (Tokens, error) {
	if r.env.Tokens == nil {
		return Tokens{}, noTeam()
	}
	all, err := r.env.currentTokens(ctx)
	return Tokens{only(all, func(t actor.Token) bool { return manages(r.token, t) })}, err
}

// IssueToken makes a token. It is a member's unless Role is set, and in the asking admin's workspace.
type IssueToken struct {
	Role      string `json:"role,omitzero"`
	Name      string `json:"name,omitzero"`
	Agent     string `json:"agent,omitzero"`
	Workspace string `json:"workspace,omitzero"`
}

func (in IssueToken) run(ctx context.Context, r *request) (IssuedToken, error) {
	if r.env.Tokens == nil {
		return IssuedToken{}, noTeam()
	}
	own := r.token.Workspace
	t := actor.Token{
		Role: cmp.Or(in.Role, actor.Member), Name: in.Name, Agent: in.Agent, Workspace: cmp.Or(in.Workspace, own),
	}
	if !manages(r.token, t) || t.Agent != "" && !r.owns("agent:"+t.Agent) {
		return IssuedToken{}, forbidden("an admin may issue only member tokens of workspace %q and of its agents", own)
	}
	return AddToken(ctx, r.env.Tokens, r.env.lastValidPolicies(), t, r.token.Name)
}

// RevokeToken ends a token.
type RevokeToken struct {
	ID string `json:"-"`
}

func (in RevokeToken) run(ctx context.Context, r *request) (actor.Token, error) {
	if r.env.Tokens == nil {
		return actor.Token{}, noTeam()
	}
	t, err := r.env.Tokens.Token(ctx, in.ID)
	if err != nil {
		return actor.Token{}, err
	}
	if !manages(r.token, r.env.WithWorkspace(ctx, t)) {
		return actor.Token{}, forbidden("an admin may revoke only member tokens of workspace %q", r.token.Workspace)
	}
	return EndToken(ctx, r.env.Tokens, t.ID, r.token.Name)
}
