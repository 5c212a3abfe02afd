package server

import (
	"context"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// own ties a call to the token. The token picks the accounts, and prefixes the session and the runs so that no other
// token can name them. The caller may still name a subagent, since that only adds a policy.
func (r *request) own(c budget.Call) budget.Call {
	c.Session = r.session(c.Session)
	c.Caller = budget.Caller{Agent: r.token.Agent, Workspace: r.token.Workspace, Subagent: c.Subagent, Project: c.Project}
	for run := c.Run; run != nil; run = run.Within {
		run.ID = r.session(run.ID)
	}
	return c
}

func (r *request) session(id string) string { return r.token.ID + "/" + id }

func (s *Server) authorize(r *request) (any, error) {
	d, err := s.decide(r, r.guard.Authorize)
	if err == nil {
		s.metrics.decided(d)
		s.notify(notify.OfDecision(d)...)
	}
	return d, err
}

func (s *Server) check(r *request) (any, error) { return s.decide(r, r.guard.Check) }

func (s *Server) decide(r *request, judge func(context.Context, budget.Request) budget.Decision) (_ budget.Decision, err error) {
	var req budget.Request
	if err := r.decode(&req); err != nil {
		return budget.Decision{}, err
	}
	if req.Call = r.own(req.Call); req.Slice != nil { // A meter asks again about the lease that it has.
		if req.Call, err = s.inherit(r, req.Call, func(old actor.Token) bool { return sameMember(r.token, old) }); err != nil {
			return budget.Decision{}, err
		}
	}
	return judge(r.Context(), req), nil
}

// settle lets a member keep or raise a charge. Only an admin may free budget,
// unless the server's config sets release_refused or the entry is the member's own lease.
func (s *Server) settle(r *request) (any, error) {
	var settlement budget.Settlement
	if err := r.decode(&settlement); err != nil {
		return nil, err
	}
	if err := settlement.Validate(); err != nil {
		return nil, invalid("%v", err)
	}
	frees := settlement.Outcome == budget.NeverRan && !settlement.Lease
	if frees && !s.releasesRefused() {
		return nil, forbidden("only an admin may release a hold, since this server's config does not set release_refused")
	}
	var err error
	settlement.Call, err = s.inherit(r, r.own(settlement.Call), func(old actor.Token) bool {
		return r.succeeds(old) || !frees && sameMember(r.token, old)
	})
	if err != nil {
		return nil, err
	}
	for i := range settlement.Intents {
		settlement.Intents[i].TrustCharged = false
	}
	receipt, err := r.guard.Settle(r.Context(), settlement)
	s.notify(notify.OfWarnings(receipt.Warnings...)...)
	return receipt, err
}

// ownHolds lists the member's open holds. They carry their transcripts only if the member may release them.
func (s *Server) ownHolds(r *request) (any, error) {
	all, err := inbox.ListHolds(r.Context(), s.store)
	if err != nil {
		return nil, err
	}
	tokens, err := s.Team.Tokens(r.Context())
	tokens = append(only(tokens, r.succeeds), r.token)
	own, releases := inbox.OpenHolds{Complete: all.Complete}, s.releasesRefused()
	for _, h := range all.Holds {
		var id string
		id, h.Session, _ = strings.Cut(h.Session, "/")
		if slices.ContainsFunc(tokens, func(t actor.Token) bool { return t.ID == id }) {
			if !releases {
				h.Transcript = ""
			}
			own.Holds = append(own.Holds, h)
		}
	}
	return own, err
}

// visibleStatus gives a member the status of its own accounts, whatever it names. The guard keeps to the token's visibility.
func (s *Server) visibleStatus(r *request) (budget.Status, error) {
	query := r.URL.Query()
	q, caller := budget.StatusQuery{Session: query.Get("session")}, budget.Caller{Agent: query.Get("agent"), Workspace: query.Get("workspace")}
	switch {
	case r.token.Role == actor.Member:
		call := r.own(budget.Call{Session: q.Session})
		q = budget.StatusQuery{Caller: &call.Caller, Session: call.Session}
	case caller.Agent != "" && !r.owns("agent:"+caller.Agent), caller.Workspace != "" && !r.owns("workspace:"+caller.Workspace):
		return budget.Status{}, forbidden("that account is not in workspace %q", r.token.Workspace)
	case caller != budget.Caller{}:
		q.Caller = &caller
	}
	status, err := r.guard.Status(r.Context(), q)
	status.Approvals = only(status.Approvals, func(a budget.Approval) bool { return r.sees(a.Accounts...) })
	if r.token.Role == actor.Admin {
		status.Grants = only(status.Grants, r.seesGrant)
		status.Stops = only(status.Stops, func(s budget.Stop) bool { return r.seesAccount(s.Account) })
		status.Limits = only(status.Limits, func(l budget.LimitStatus) bool { return l.Account == policy.Root || r.owns(l.Account) })
		status.Raises = only(status.Raises, func(raise budget.RaiseStatus) bool { return r.seesAccount(raise.Account) })
	}
	return status, err
}

func (s *Server) releasesRefused() bool {
	e := s.config.Engine()
	return e.Invalid == nil && e.Config.ReleaseRefused
}
