package server

import (
	"context"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
)

// own ties a call to the token. The token picks the accounts, and prefixes the session so that no other token can name it.
// The caller may still name a subagent, since that only adds a policy.
func (r *request) own(c guard.Call) guard.Call {
	c.Session = r.session(c.Session)
	c.Caller = guard.Caller{Agent: r.token.Agent, Workspace: r.token.Workspace, Subagent: c.Subagent, Project: c.Project}
	return c
}

func (r *request) session(id string) string { return r.token.ID + "/" + id }

func (s *Server) authorize(r *request) (any, error) {
	d, err := decide(r, r.guard.Authorize)
	if err == nil {
		s.metrics.decided(d)
	}
	return d, err
}

func (s *Server) check(r *request) (any, error) { return decide(r, r.guard.Check) }

func decide(r *request, judge func(context.Context, guard.Request) guard.Decision) (guard.Decision, error) {
	var req guard.Request
	if err := r.decode(&req); err != nil {
		return guard.Decision{}, err
	}
	req.Call = r.own(req.Call)
	return judge(r.Context(), req), nil
}

// settle lets a member keep or raise a charge. Only an admin may free budget,
// unless the server's config sets release_refused or the entry is the member's own lease.
func (s *Server) settle(r *request) (any, error) {
	var settlement guard.Settlement
	if err := r.decode(&settlement); err != nil {
		return nil, err
	}
	if err := settlement.Validate(); err != nil {
		return nil, invalid("%v", err)
	}
	if settlement.Outcome == guard.NeverRan && !settlement.Lease && !s.releasesRefused() {
		return nil, forbidden("only an admin may release a hold, since this server's config does not set release_refused")
	}
	settlement.Call = r.own(settlement.Call)
	for i := range settlement.Intents {
		settlement.Intents[i].TrustCharged = false
	}
	return r.guard.Settle(r.Context(), settlement)
}

// ownHolds lists the member's open holds. They carry their transcripts only if the member may release them.
func (s *Server) ownHolds(r *request) (any, error) {
	all, err := inbox.ListHolds(r.Context(), s.store)
	own, releases := inbox.OpenHolds{Complete: all.Complete}, s.releasesRefused()
	for _, h := range all.Holds {
		var mine bool
		if h.Session, mine = strings.CutPrefix(h.Session, r.session("")); mine {
			if !releases {
				h.Transcript = ""
			}
			own.Holds = append(own.Holds, h)
		}
	}
	return own, err
}

func (s *Server) status(r *request) (any, error) { return s.visibleStatus(r) }

func (s *Server) visibleStatus(r *request) (guard.Status, error) {
	q := guard.StatusQuery{Session: r.URL.Query().Get("session")}
	if r.token.Role == postgres.Member {
		call := r.own(guard.Call{Session: q.Session})
		q = guard.StatusQuery{Caller: &call.Caller, Session: call.Session}
	}
	status, err := r.guard.Status(r.Context(), q)
	if err == nil && r.token.Role == postgres.Admin {
		accounts := append(r.ownAccounts(status.Grants), policy.Root)
		status.Grants = slices.DeleteFunc(status.Grants, func(g guard.Grant) bool { return !slices.Contains(accounts, g.Account) })
		status.Stops = slices.DeleteFunc(status.Stops, func(s guard.Stop) bool { return !slices.Contains(accounts, s.Account) })
		status.Limits = slices.DeleteFunc(status.Limits, func(l guard.LimitStatus) bool { return !slices.Contains(accounts, l.Account) })
	}
	return status, err
}

// ownAccounts gives an admin's workspace, then the agents in it.
func (r *request) ownAccounts(grants []guard.Grant) []string {
	accounts := []string{"workspace:" + r.token.Workspace}
	for _, g := range grants {
		if g.Policy.Workspace == r.token.Workspace && (guard.Status{Grants: grants}).WorkspaceOf(g.Account) == r.token.Workspace {
			accounts = append(accounts, g.Account)
		}
	}
	return accounts
}

func (s *Server) releasesRefused() bool {
	e := s.config.Engine()
	return e.Invalid == nil && e.Config.ReleaseRefused
}
