package action

import (
	"context"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/notify"
)

// These are the actions that a member's hook and meter send for each call that spends.

// own ties a call to the token. The token picks the accounts, and prefixes the session and the runs so that no other
// token can name them. The caller may still name a subagent, since that only adds a policy.
func (r *request) own(c budget.Call) budget.Call {
	c.Session = r.prefixed(c.Session)
	c.Agent, c.Workspace = r.token.Agent, r.token.Workspace
	for run := c.Run; run != nil; run = run.Within {
		run.ID = r.prefixed(run.ID)
	}
	return c
}

func (r *request) prefixed(id string) string { return r.token.ID + "/" + id }

// Authorize decides on a call, and holds its budget if it may run.
type Authorize budget.Request

func (in Authorize) run(ctx context.Context, r *request) (budget.Decision, error) {
	d, err := r.decide(ctx, budget.Request(in), r.guard.Authorize)
	if err != nil {
		return d, err
	}
	r.env.Decided(d)
	if notify.TellsItself(in.Run, d) {
		r.env.Notify(notify.OfWarnings(d.Warnings...)...)
	} else {
		r.env.Notify(notify.OfDecision(d)...)
	}
	return d, nil
}

// Check gives the decision that [Authorize] would give now.
type Check budget.Request

func (in Check) run(ctx context.Context, r *request) (budget.Decision, error) {
	return r.decide(ctx, budget.Request(in), r.guard.Check)
}

func (r *request) decide(
	ctx context.Context, req budget.Request, judge func(context.Context, budget.Request) budget.Decision,
) (_ budget.Decision, err error) {
	req.Call = r.own(req.Call)
	if req.Slice != nil { // A meter may be asking again about a lease that it took with an earlier token.
		req.Call, err = r.inherit(ctx, req.Call, r.isSameMember)
		if err != nil {
			return budget.Decision{}, err
		}
	}
	return judge(ctx, req), nil
}

// Settle lets a member keep or raise a charge. Only an admin may free budget,
// unless the server's config sets release_refused or the entry is the member's own lease.
type Settle budget.Settlement

func (in Settle) run(ctx context.Context, r *request) (receipt budget.Receipt, err error) {
	s := budget.Settlement(in)
	if err := s.Validate(); err != nil {
		return receipt, Invalid("%v", err)
	}
	accept := r.isSameMember
	if s.Outcome == budget.NeverRan && !s.Lease {
		if !r.releasesRefused() {
			const why = "only an admin may release a hold, since this server's config does not set release_refused"
			return receipt, forbidden(why)
		}
		accept = r.replaces
	}
	s.Call, err = r.inherit(ctx, r.own(s.Call), accept)
	if err != nil {
		return receipt, err
	}
	for i := range s.Intents {
		s.Intents[i].TrustCharged = false
	}
	receipt, err = r.guard.Settle(ctx, s)
	r.env.Notify(notify.OfWarnings(receipt.Warnings...)...)
	return receipt, err
}

// ListHolds lists the member's open holds. They carry their transcripts only if the member may release them.
type ListHolds struct{}

func (ListHolds) run(ctx context.Context, r *request) (inbox.OpenHolds, error) {
	all, err := inbox.ListHolds(ctx, r.env.Store)
	if err != nil {
		return inbox.OpenHolds{}, err
	}
	tokens, err := r.env.Tokens.Tokens(ctx)
	tokens = append(only(tokens, r.replaces), r.token)
	own, releases := inbox.OpenHolds{Complete: all.Complete}, r.releasesRefused()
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

func (r *request) releasesRefused() bool {
	c, invalid := r.env.Config()
	return invalid == nil && c.ReleaseRefused
}
