package team

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/secret"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	decideTimeout = 4 * time.Second
	settleTimeout = 2 * time.Second
	// attempts is how often one authorization is sent before it is denied.
	attempts = 3
)

// Guard decides on a team's server, for the hooks of one home.
type Guard struct {
	Home string
	// Invalid is the error of the home's config. It denies spending, because the rules come from that file.
	Invalid error
	// NeverRan is as in [budget.Options]. The server's config must set release_refused too.
	NeverRan func(transcript string, toolUseIDs []string) []string
	// Policies, if set, gives those of the home's config. A team heeds only their setting that queues every question.
	Policies func() (policy.Set, error)
}

func (g Guard) inbox() inbox.Inbox { return inbox.Inbox(g.Home) }

// server is the team's server, as the home's own token reaches it.
func (g Guard) server() action.Target { return member(g.Home) }

// member is the folder of a home that has joined a team. Its membership is read anew for each action.
type member string

func (home member) Perform(ctx context.Context, row action.Row, in any) (any, error) {
	m, err := Load(string(home))
	if err != nil {
		return nil, err
	}
	return m.Perform(ctx, row, in)
}

// undecided is the denial for a server that gave no decision.
// A refused token, another version and a missing rate get codes of their own, because trying again will not help.
func undecided(err error) budget.Decision {
	switch r := refusalOf(err); policy.Code(r.Code) {
	case policy.Unauthorized:
		refused := fmt.Errorf("the team's server refuses this machine: %s", r.Message)
		advice := cmp.Or(r.Hint, "ask an admin for a new token") +
			", and join again with 'vaduno-hook init --server URL'"
		return budget.DeniedBy(policy.Unauthorized, fault.Hint(refused, "%s", advice))
	case policy.VersionMismatch:
		return budget.DeniedBy(policy.VersionMismatch, fault.Hint(r, "%s", r.Hint))
	case policy.CurrencyMismatch:
		cause := strings.TrimPrefix(r.Message, r.Code+": ")
		err = fmt.Errorf("an earlier payment must be settled first, and %s", cause)
		return budget.DeniedBy(policy.CurrencyMismatch, fault.Hint(err, "%s", r.Hint))
	}
	return budget.DeniedBy(policy.LedgerUnavailable, err)
}

// Awaits reports whether a call was sent for authorization and has not been settled.
func (g Guard) Awaits(session, toolUseID string) bool { return g.inbox().Awaits(session, toolUseID) }

// Check gives the decision that the server would give now.
func (g Guard) Check(ctx context.Context, req budget.Request) budget.Decision {
	ctx, cancel := context.WithTimeout(ctx, decideTimeout)
	defer cancel()
	req.Shown = budget.ApprovalCall{}
	if req.Slice != nil { // The meter sizes its request by the answer, so the server must first hear of ended leases.
		if _, err := g.deliverKept(ctx, false); err != nil {
			return undecided(err)
		}
	}
	d, err := g.ask(ctx, action.Check(g.complete(req)))
	if err != nil {
		return undecided(err)
	}
	return d
}

// Authorize delivers the kept settlements, then asks the server. Without an answer it denies.
func (g Guard) Authorize(ctx context.Context, req budget.Request) budget.Decision {
	ctx, cancel := context.WithTimeout(ctx, decideTimeout)
	defer cancel()
	warnings, err := g.catchUp(ctx)
	first := !g.Awaits(req.Session, req.ID)
	if err == nil {
		err = g.inbox().Await(req.Session, req.ID)
	}
	if err != nil {
		return undecided(err)
	}
	req.Attempt, req.Shown.Text = rand.Text(), secret.Excerpt(req.Shown.Text)
	var d budget.Decision
	inDoubt := false
	for attempt := range attempts {
		attemptCtx, cancel := context.WithTimeout(ctx, decideTimeout/2)
		d, err = g.ask(attemptCtx, action.Authorize(g.complete(req)))
		cancel()
		status := refusalOf(err).Status
		if status > 0 && status < 500 || err == nil && d.Code != policy.LedgerUnavailable {
			break
		}
		inDoubt = true
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(attempt) * 100 * time.Millisecond):
		}
	}
	if err != nil {
		d = undecided(err)
	}
	if d.Verdict == budget.Deny && first {
		g.inbox().Forget(req.Session, req.ID)
		if inDoubt { // The server may have reserved the call, although its answer never arrived.
			_ = g.inbox().Keep(budget.Settlement{
				Call:    budget.Call{ID: req.ID, Session: req.Session},
				Outcome: budget.NeverRan, Attempt: req.Attempt, Lease: req.Slice != nil,
			}, time.Now())
		}
	}
	d.Warnings = append(warnings, d.Warnings...)
	return d
}

// complete adds to a request what the home's config says.
func (g Guard) complete(req budget.Request) budget.Request {
	if g.Policies != nil {
		set, _ := g.Policies()
		req.Unattended = req.Unattended || set.Queue
	}
	return req
}

func (g Guard) ask(ctx context.Context, question action.Action[budget.Decision]) (budget.Decision, error) {
	if g.Invalid != nil {
		return budget.DeniedBy(policy.ConfigInvalid, g.Invalid), nil //nolint:nilerr // A denial must not be retried.
	}
	d, err := action.Do(ctx, g.server(), question)
	if err == nil && !slices.Contains([]budget.Verdict{budget.Authorized, budget.Ask, budget.Deny}, d.Verdict) {
		err = errors.New("the server's answer is not a decision")
	}
	return d, err
}

// deliverKept sends the server the settlements that are kept, or only those of leases.
func (g Guard) deliverKept(ctx context.Context, onlyLeases bool) (warnings []string, err error) {
	kept, err := inbox.Read[budget.Settlement](g.inbox())
	if err != nil {
		return nil, err
	}
	for _, k := range kept {
		if onlyLeases && !k.Settlement.Lease {
			continue
		}
		receipt, err := g.deliver(ctx, k.Settlement)
		if err != nil {
			return nil, fmt.Errorf("an earlier settlement must be delivered first, and %w", err)
		}
		k.Drop()
		warnings = append(warnings, receipt.Warnings...)
	}
	return warnings, nil
}

// catchUp sends the server the kept settlements, and the holds that transcripts prove were refused.
func (g Guard) catchUp(ctx context.Context) (warnings []string, err error) {
	warnings, err = g.deliverKept(ctx, false)
	if err != nil {
		return nil, err
	}
	refused, err := g.inbox().Refused(func() (inbox.OpenHolds, error) {
		return action.Do(ctx, g.server(), action.ListHolds{})
	}, g.NeverRan)
	if err != nil {
		return nil, err
	}
	for _, h := range refused {
		call := budget.Call{ID: h.ToolUseID, Session: h.Session, Transcript: h.Transcript}
		if _, err := g.deliver(ctx, budget.Settlement{Call: call, Outcome: budget.NeverRan}); err != nil {
			return nil, err
		}
		g.inbox().Forget(h.Session, h.ToolUseID)
	}
	return warnings, nil
}

// deliver sends one settlement. If the server will never accept it, deliver gives a warning and no error,
// because keeping it would block every later payment.
func (g Guard) deliver(ctx context.Context, s budget.Settlement) (budget.Receipt, error) {
	receipt, err := action.Do(ctx, g.server(), action.Settle(s))
	if slices.Contains([]string{"BAD_REQUEST", "TOO_LARGE", string(policy.AdminDenied)}, refusalOf(err).Code) {
		if s.Outcome != budget.NeverRan {
			const warning = "vaduno: a call could not be settled, and whatever it held stays counted: "
			receipt.Warnings = []string{warning + text.Safe(err.Error())}
		}
		return receipt, nil
	}
	return receipt, err
}

// Settle delivers a settlement, or keeps it to deliver before the next authorization.
func (g Guard) Settle(ctx context.Context, s budget.Settlement) (budget.Receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	receipt, err := g.deliver(ctx, s)
	if err := g.inbox().Delivered(s.Session, s.ID, s, time.Now(), err); err != nil {
		return budget.Receipt{}, err
	}
	if err != nil {
		const warning = "vaduno: the settlement is kept, to be delivered before the next payment, because "
		receipt = budget.Receipt{Kept: true, Warnings: []string{warning + text.Safe(fault.Line(err))}}
	}
	return receipt, nil
}

// Pulse reports the progress of a run. The end of the run's last meter, if that is still kept, must arrive first.
func (g Guard) Pulse(ctx context.Context, p budget.Pulse) (budget.Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, decideTimeout)
	defer cancel()
	if _, err := g.deliverKept(ctx, true); err != nil {
		return budget.Standing{}, err
	}
	return action.Do(ctx, g.server(), action.Pulse(p))
}

// Status gives the limits that apply to this member.
func (g Guard) Status(ctx context.Context, q budget.StatusQuery) (budget.Status, error) {
	_, _ = g.deliverKept(ctx, true) // Until this is delivered, a killed meter's lease shows as held and not estimated.
	overview, err := action.Do(ctx, g.server(), action.Status{Session: q.Session})
	return overview.Status, err
}
