// Package lease lets many small requests share one entry in the ledger.
//
// A [Pool] holds a slice of budget for each caller and provider, and spends it in memory. A request reserves its worst
// case from the slice, and replaces that with its real cost when it ends. The ledger always counts at least what the
// requests can cost, so a process that is killed leaves too much counted and never too little.
package lease

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// Ledger is a local guard or a team's.
type Ledger interface {
	Authorize(context.Context, guard.Request) guard.Decision
	Check(context.Context, guard.Request) guard.Decision
	Settle(context.Context, guard.Settlement) (guard.Receipt, error)
}

// Key says who pays whom. Requests with one key share their slices.
type Key struct {
	guard.Caller
	Session, Host, Merchant string
}

// Request is one request that is about to be sent.
type Request struct {
	Model string
	Worst price.Cost
	// Most, if above zero, bounds any slice that is taken for the request.
	Most policy.Amount
	// Digest gives a hash of the request, to which a person's approval is bound.
	Digest func() string
	// Shown, if set, gives what that person is shown of the request.
	Shown func() guard.ApprovalCall
}

// Pool is safe for concurrent use.
type Pool struct {
	ledger func() Ledger
	// warn is told what a person should know, such as a limit that is nearly used up.
	warn func(string)

	mu       sync.Mutex
	accounts map[Key]*account
}

// NewPool gives a pool that takes its slices from whichever ledger is current.
func NewPool(ledger func() Ledger, warn func(string)) *Pool {
	return &Pool{ledger: ledger, warn: warn, accounts: map[Key]*account{}}
}

// Reserve sets aside a request's worst case, or gives the denial. If the request does not fit only because others are
// in flight, it waits for them until the context ends.
func (p *Pool) Reserve(ctx context.Context, key Key, req Request) (*Hold, *guard.Decision) {
	return p.accountOf(key).reserve(ctx, req)
}

// forgetAfter is how long an account with no slice is kept. A resident meter meets new sessions for weeks.
const forgetAfter = time.Hour

func (p *Pool) accountOf(key Key) *account {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.accounts[key]
	if a == nil {
		maps.DeleteFunc(p.accounts, func(_ Key, old *account) bool {
			old.mu.Lock()
			defer old.mu.Unlock()
			return now.Sub(old.asked) > forgetAfter && len(old.slices) == 0 && len(old.turn) == 0
		})
		a = &account{
			Pool: p, key: key, turn: make(chan struct{}, 1), freed: make(chan struct{}, 1),
			credit: map[line]price.Cost{}, journalled: map[policy.Code]time.Time{},
		}
		p.accounts[key] = a
	}
	a.asked = now
	return a
}

// Settle writes every slice to the ledger now, and ends it. Requests that are still in flight stay counted at their worst case.
func (p *Pool) Settle() {
	p.mu.Lock()
	var all sync.WaitGroup
	for _, a := range p.accounts {
		all.Go(func() { a.close(nil); a.report(true) })
	}
	p.mu.Unlock()
	all.Wait()
}

// Hold is one request's part of a slice.
type Hold struct {
	account *account
	slice   *slice
	amount  policy.Amount
}

// Settle replaces the reservation with a cost. It must be called exactly once. A cost that is not exact is an upper bound.
func (h *Hold) Settle(model string, cost price.Cost, exact bool) {
	a, s := h.account, h.slice
	a.mu.Lock()
	s.spend(line{model, exact}, cost, h.amount)
	if s.lastUsed = time.Now(); a.open == s && (s.committed > s.Amount || len(s.spent) >= mostLines) {
		a.open = nil
	}
	a.mu.Unlock()
	select {
	case a.freed <- struct{}{}:
	default:
	}
}
