package team

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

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
	// Policies, if set, gives those of the home's config. The only one that counts in a team is the wish to queue every question.
	Policies func() (policy.Set, error)
}

func (g Guard) inbox() inbox.Inbox { return inbox.Inbox(g.Home) }

func (g Guard) call(ctx context.Context, path string, body, answer any) error {
	m, err := Load(g.Home)
	if err != nil {
		return err
	}
	return m.Call(ctx, path, body, answer)
}

// undecided is the denial for a server that gave no decision. A token that it refuses will not work on another try.
func undecided(err error) budget.Decision {
	if r, answered := errors.AsType[*refusal](err); answered && r.Code == string(policy.Unauthorized) {
		refused := fmt.Errorf("the team's server refuses this machine: %s", r.Message)
		return budget.DeniedBy(policy.Unauthorized, fault.Hint(refused, "%s, and join again with 'vaduno-hook init --server URL'", cmp.Or(r.Hint, "ask an admin for a new token")))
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
	if req.Slice != nil { // A meter fits its request to the answer, so the server must know what was given back.
		if _, err := g.deliverKept(ctx, false); err != nil {
			return undecided(err)
		}
	}
	d, err := g.ask(ctx, "/v1/check", req)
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
		d, err = g.ask(attemptCtx, "/v1/authorize", req)
		cancel()
		if r, answered := errors.AsType[*refusal](err); answered && r.status < 500 || err == nil && d.Code != policy.LedgerUnavailable {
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
		if inDoubt { // The server may hold what we have just denied.
			_ = g.inbox().Keep(budget.Settlement{Call: budget.Call{ID: req.ID, Session: req.Session}, Outcome: budget.NeverRan, Attempt: req.Attempt, Lease: req.Slice != nil}, time.Now())
		}
	}
	d.Warnings = append(warnings, d.Warnings...)
	return d
}

func (g Guard) ask(ctx context.Context, path string, req budget.Request) (d budget.Decision, err error) {
	if g.Invalid != nil {
		return budget.DeniedBy(policy.ConfigInvalid, g.Invalid), nil //nolint:nilerr // A denial is an answer, and must not be retried.
	}
	if g.Policies != nil {
		set, _ := g.Policies()
		req.Unattended = req.Unattended || set.Queue
	}
	err = g.call(ctx, path, req, &d)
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
	if warnings, err = g.deliverKept(ctx, false); err != nil {
		return nil, err
	}
	refused, err := g.inbox().Refused(func() (own inbox.OpenHolds, err error) {
		err = g.call(ctx, "/v1/holds", nil, &own)
		return own, err
	}, g.NeverRan)
	if err != nil {
		return nil, err
	}
	for _, h := range refused {
		if _, err := g.deliver(ctx, budget.Settlement{Call: budget.Call{ID: h.ToolUseID, Session: h.Session, Transcript: h.Transcript}, Outcome: budget.NeverRan}); err != nil {
			return nil, err
		}
		g.inbox().Forget(h.Session, h.ToolUseID)
	}
	return warnings, nil
}

// deliver sends one settlement. If the server will never accept it, deliver gives a warning and no error,
// because keeping it would block every later payment.
func (g Guard) deliver(ctx context.Context, s budget.Settlement) (receipt budget.Receipt, err error) {
	err = g.call(ctx, "/v1/settle", s, &receipt)
	if r, answered := errors.AsType[*refusal](err); answered && slices.Contains([]string{"BAD_REQUEST", "TOO_LARGE", string(policy.AdminDenied)}, r.Code) {
		if s.Outcome != budget.NeverRan {
			receipt.Warnings = []string{"vaduno: a call could not be settled, and whatever it held stays counted: " + text.Safe(r.Error())}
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
		receipt = budget.Receipt{Kept: true, Warnings: []string{"vaduno: the settlement is kept, to be delivered before the next payment, because " + text.Safe(fault.Line(err))}}
	}
	return receipt, nil
}

// Status gives the limits that apply to this member.
func (g Guard) Status(ctx context.Context, q budget.StatusQuery) (status budget.Status, err error) {
	_, _ = g.deliverKept(ctx, true) // A killed meter's lease then shows as an estimate. Otherwise it shows as held.
	err = g.call(ctx, "/v1/status?session="+url.QueryEscape(q.Session), nil, &status)
	return status, err
}
