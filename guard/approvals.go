package guard

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

const defaultApprovalLifetime = policy.Span(time.Hour)

// queue uses up the approval of this exact payment. If there is none, it denies the payment and queues an approval.
// It runs after every other check has passed, so an approval never overrides a denial.
func (t *trial) queue(reason string) (id string, denial *objection) {
	intents := ledger.Intents(t.lines)
	for i := range intents {
		if intents[i].Ask = ""; t.Tool == MeterTool {
			intents[i].Key = "" // An SDK makes up a new idempotency key each time that a script runs.
		}
	}
	payment, err := fingerprint(struct {
		Call    []string
		Intents []policy.Intent
	}{append(t.accounts.names(), t.Tool, t.Digest), intents})
	if err != nil {
		return "", object(policy.InternalError, "%v", err)
	}
	a, _ := t.ApprovalOf(payment)
	switch state := t.stateOf(a); {
	case state == ledger.Approved:
		a.State = ledger.Used
		t.record("approval.used", Event{Approval: &a})
		return a.ID, nil
	case state == ledger.Rejected && t.now.Before(a.Expires):
		return a.ID, object(policy.ApprovalRequired, "a person has rejected this payment (%s), and cannot be asked again until that lapses %s", a.ID, t.when(a.Expires))
	case state != ledger.Pending:
		a = Approval{
			ID: t.NextID("apr"), State: ledger.Pending, Payment: payment, Tool: t.Tool, Reason: reason, Intents: intents, Accounts: t.accounts.names(),
			At: t.now, Expires: t.now.Add(time.Duration(cmp.Or(t.set.ApprovalLifetime, defaultApprovalLifetime))),
		}
		t.record("approval.requested", Event{Approval: &a})
	}
	return a.ID, object(policy.ApprovalRequired, "%s. The user can allow it once with 'vaduno-hook approve %s' until it expires %s", reason, a.ID, t.when(a.Expires))
}

func (w *work) stateOf(a Approval) string {
	if (a.State == ledger.Pending || a.State == ledger.Approved) && !w.now.Before(a.Expires) {
		return ledger.Expired
	}
	return a.State
}

// Approvals gives every approval, oldest first.
func (g *Guard) Approvals(ctx context.Context) ([]Approval, error) {
	return look(ctx, g, func(w *work) []Approval {
		all := w.Approvals()
		for i, a := range all {
			all[i].State = w.stateOf(a)
		}
		return all
	})
}

// Approve lets the identical payment pass once, until the approval expires. The policies are checked again then.
func (g *Guard) Approve(ctx context.Context, id string) (Approval, error) {
	return g.decideApproval(ctx, id, ledger.Approved)
}

// Reject refuses the payment until the approval expires. The first decision on an approval wins.
func (g *Guard) Reject(ctx context.Context, id string) (Approval, error) {
	return g.decideApproval(ctx, id, ledger.Rejected)
}

func (g *Guard) decideApproval(ctx context.Context, id, state string) (Approval, error) {
	return act(ctx, g, func(w *work) (Approval, error) {
		a, found := w.Approval(id)
		if !found {
			return a, fault.Hint(fmt.Errorf("approval %q: %w", id, ErrNotFound), "'vaduno-hook approvals' lists them")
		}
		if now := w.stateOf(a); now != ledger.Pending {
			return a, fmt.Errorf("%s is already %s, and only a pending approval can be decided", id, now)
		}
		a.State, a.DecidedBy = state, w.by.Name
		w.record("approval."+state, Event{Approval: &a})
		return a, nil
	})
}
