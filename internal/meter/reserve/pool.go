// Package reserve is the one way in which the meter holds budget for what goes over the wire.
//
// A [Reservation] is extended before a request leaves, and then settled at its cost, or deferred until a later response
// tells that cost. Many small reservations share one entry in the ledger, called a lease: a [Pool] holds a slice of
// budget for each payer, and spends it in memory. The ledger always counts at least what the requests can cost, so a
// process that is killed leaves too much counted and never too little.
package reserve

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Ledger is a local guard or a team's.
type Ledger interface {
	Authorize(context.Context, budget.Request) budget.Decision
	Check(context.Context, budget.Request) budget.Decision
	Settle(context.Context, budget.Settlement) (budget.Receipt, error)
}

// Payer says who pays whom.
type Payer struct {
	budget.Caller
	Session, Host string
	Run           *budget.Run
	Merchant      string
}

// Call gives a new call of the payer, whose id starts with a word.
func (p Payer) Call(kind string) budget.Call {
	return budget.Call{
		ID: kind + "-" + rand.Text(), Session: p.Session, Host: p.Host, Tool: budget.MeterTool, Caller: p.Caller, Run: p.Run,
	}
}

// intent gives what the ledger is told of an amount that the payer spends on a model.
func (p Payer) intent(model string, amount policy.Amount) policy.Intent {
	return policy.Intent{
		Rule: budget.MeterTool, Merchant: p.Merchant, Category: "llm", Model: model, Amount: amount, Currency: "USD",
	}
}

// key is equal for the payers that share their slices.
type key struct {
	budget.Caller
	session, host, run, merchant string
}

// Pool is safe for concurrent use.
type Pool struct {
	ledger func() Ledger
	wills  inbox.Inbox
	// warn is told what a person should know, such as a limit that is nearly used up.
	warn func(string)
	// freed, if set, is closed when the next request ends.
	freed atomic.Pointer[chan struct{}]

	mu       sync.Mutex
	accounts map[key]*account
	// alone has a channel for each kind of request whose first is in flight. It is closed when that one ends.
	alone map[string]chan struct{}
}

// NewPool gives a pool that takes its slices from whichever ledger of a home is current.
func NewPool(home string, ledger func() Ledger, warn func(string)) *Pool {
	return &Pool{
		ledger: ledger, wills: inbox.Inbox(home), warn: warn,
		accounts: map[key]*account{}, alone: map[string]chan struct{}{},
	}
}

// forgetAfter is how long an account with no slice is kept. A meter may meet new runs for weeks.
const forgetAfter = time.Hour

func (p *Pool) accountOf(payer Payer) *account {
	k, now := key{Caller: payer.Caller, session: payer.Session, host: payer.Host, merchant: payer.Merchant}, time.Now()
	if payer.Run != nil {
		k.run = payer.Run.ID
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.accounts[k]
	if a == nil {
		maps.DeleteFunc(p.accounts, func(_ key, old *account) bool {
			old.mu.Lock()
			defer old.mu.Unlock()
			return now.Sub(old.asked) > forgetAfter && len(old.slices) == 0 && len(old.turn) == 0
		})
		a = newAccount(p, payer)
		p.accounts[k] = a
	}
	a.asked = now
	return a
}

// Flush ends every slice and writes it to the ledger, so that only the requests in flight still hold budget.
// It reports whether the ledger changed.
func (p *Pool) Flush() bool {
	p.mu.Lock()
	accounts := slices.Collect(maps.Values(p.accounts))
	p.mu.Unlock()
	var all sync.WaitGroup
	var changed atomic.Bool
	for _, a := range accounts {
		all.Go(func() {
			a.close(nil)
			if a.report(true) {
				changed.Store(true)
			}
		})
	}
	all.Wait()
	return changed.Load()
}

// nextEnd gives a channel that is closed when the next request ends.
func (p *Pool) nextEnd() <-chan struct{} {
	for {
		if freed := p.freed.Load(); freed != nil {
			return *freed
		}
		p.freed.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

// wake tells those who wait for budget that a request has ended.
func (p *Pool) wake() {
	if freed := p.freed.Swap(nil); freed != nil {
		close(*freed)
	}
}

// pause waits until a request ends, or for a tick, since other meters' requests end unheard.
// It reports false if the context ends first.
func pause(ctx context.Context, ended <-chan struct{}) bool {
	select {
	case <-ended:
	case <-time.After(tick):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// authorize and settle do not end with a client's request, because what the ledger did must be heard of.
func (p *Pool) authorize(ask budget.Request) budget.Decision {
	d := p.ledger().Authorize(context.Background(), ask)
	for _, warning := range d.Warnings {
		p.warn(warning)
	}
	return d
}

func (p *Pool) settle(s budget.Settlement) (receipt budget.Receipt, ok bool) {
	receipt, err := p.ledger().Settle(context.Background(), s)
	for _, warning := range receipt.Warnings {
		p.warn(warning)
	}
	if err != nil {
		p.warn("vaduno: a request could not be settled, so all that it held stays counted: " + fault.Line(err))
	}
	return receipt, err == nil
}
