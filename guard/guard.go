// Package guard holds a Go program's payments to a budget, and records them in a ledger.
//
// Most callers need two functions. [Open] gives the guard of a home, which is a folder that [Create] has put a ledger
// in, and [Guard.Execute] runs a payment only if the budget allows it. Where one process decides and another pays, use
// its two phases, [Guard.Authorize] and [Guard.Settle].
//
// Any number of processes may share a home, and vaduno-hook's commands work on it too. All of them must have the same
// policies, because the ledger records each difference as an edit. A check that could not finish is a denial.
package guard

import (
	"context"
	"iter"
	"time"

	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/budget"
)

// Guard decides on payments and records them. It is safe for concurrent use, and holds no resource between calls.
type Guard budget.Guard

func (g *Guard) inner() *budget.Guard { return (*budget.Guard)(g) }

// Options configure a [Guard].
type Options struct {
	// Policies gives the policies in force, and is called for each decision. After an error, spending is denied.
	Policies func() (policy.Set, error)
	// Now replaces the clock, as in a test.
	Now func() time.Time
}

// Fixed gives policies that never change, for [Options.Policies].
func Fixed(set policy.Set) func() (policy.Set, error) { return budget.Fixed(set) }

// Create gives a home an empty ledger, and leaves a sound one as it is.
// It replaces a lost or damaged ledger only if fresh is set, and then keeps what is left of it under another name.
func Create(home string, fresh bool) error { return budget.Create(home, fresh) }

// Open gives the guard of a home. The ledger is checked at each use, so a missing one shows as a denial.
func Open(home string, opts Options) *Guard {
	return (*Guard)(budget.Open(home, budget.Options{Policies: opts.Policies, Now: opts.Now}))
}

// Execute runs pay only if the request is authorized, and settles it by pay's result. Otherwise it returns a
// [*Denial]. A request without intents is denied, and one that needs a person is denied and queued for approval.
// A request without an ID gets a random one.
//
// If pay fails or panics, its money stays counted, because the payment may have gone through.
func (g *Guard) Execute(ctx context.Context, req Request, pay func(context.Context) error) error {
	return g.inner().Execute(ctx, req.inner(), pay)
}

// Authorize judges a request and, unless it denies it, reserves all of it on disk.
// It returns no error: what it cannot decide within four seconds, it denies.
func (g *Guard) Authorize(ctx context.Context, req Request) Decision {
	return g.inner().Authorize(ctx, req.inner())
}

// Check gives the decision that [Guard.Authorize] would give now, and changes nothing.
func (g *Guard) Check(ctx context.Context, req Request) Decision {
	return g.inner().Check(ctx, req.inner())
}

// Settle records what became of a call. After an error, what was reserved stays counted.
func (g *Guard) Settle(ctx context.Context, s Settlement) (Receipt, error) {
	return g.inner().Settle(ctx, budget.Settlement{
		Call: s.inner(), Outcome: budget.Outcome(s.Outcome), Intents: s.Intents,
	})
}

// Refund records that money of an executed payment came back, so that it no longer counts against any limit.
// The id is that of the call or of its [Entry]. An amount of zero is all that has not been refunded yet.
func (g *Guard) Refund(ctx context.Context, id string, amount policy.Amount) (Entry, error) {
	return g.inner().Refund(ctx, id, amount)
}

// SetPool sets the cap on a workspace or on one of its agents, and gives the grant that holds the cap.
func (g *Guard) SetPool(ctx context.Context, p Pool) (Grant, error) {
	return g.inner().SetPool(ctx, budget.Pool{
		Workspace: p.Workspace, Agent: p.Agent, Amount: p.Amount, Currency: p.Currency, Per: p.Per,
	})
}

// TakeClaim takes a name exclusively, until it is dropped or the timeout passes (five minutes if zero).
// If the name is taken, even by this process, the error is a [*Denial].
func (g *Guard) TakeClaim(ctx context.Context, name, reason string, timeout time.Duration) (Claim, error) {
	return g.inner().TakeClaim(ctx, name, reason, timeout)
}

// DropClaim frees a name, whoever holds it.
func (g *Guard) DropClaim(ctx context.Context, name string) (Claim, error) {
	return g.inner().DropClaim(ctx, name)
}

// Status reports where the limits stand, and changes nothing.
func (g *Guard) Status(ctx context.Context, q StatusQuery) (Status, error) {
	query := budget.StatusQuery{Session: q.Session}
	if q.Caller != nil {
		query.Caller = new(q.Caller.inner())
	}
	s, err := g.inner().Status(ctx, query)
	return Status{Limits: s.Limits, Holds: s.Holds, Frozen: s.Frozen, Blocked: s.Blocked, Warnings: s.Warnings}, err
}

// Subscribe gives the journal's events after a sequence number, and then each new event of any process, until the
// context ends. An error ends the sequence too.
func (g *Guard) Subscribe(ctx context.Context, after uint64) iter.Seq2[Event, error] {
	return g.inner().Subscribe(ctx, after)
}
