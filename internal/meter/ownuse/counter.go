// Package ownuse counts what an agent spends on its own model, from its host's transcript.
//
// That money is gone by the time that it is read, so it is booked whatever the limits say. [Counter.Hear] then tells
// whether the agent may make another request.
package ownuse

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	"github.com/vaduno/vaduno-hook/internal/meter/reserve"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

const (
	// Replies are collected into one entry for up to shareFor, as long as they cost less than 1/smallShare of what is
	// left.
	shareFor   = 5 * time.Second
	smallShare = 16
	// rowWait is how long a reply may take to reach the transcript. Claude Code writes ten times a second.
	rowWait = time.Second
)

// Books is what a counter needs from its home: the ledger and the prices as they are at this moment.
type Books struct {
	Ledger reserve.Ledger
	Prices *price.Book
	// Version changes whenever the ledger might give another answer.
	Version any
	// Warn is told what a person should know, such as a limit that is nearly used up.
	Warn func(string)
}

// Counter follows one session's transcript. It is safe for concurrent use.
type Counter struct {
	source host.OwnUse
	payer  reserve.Payer
	books  func() (Books, error)

	mu   sync.Mutex
	file file
	// progress is nil until the file has been read. It is ahead of the file by the pending charges.
	progress *progress
	pending  []charge
	// oldest is when the first pending charge was read.
	oldest time.Time
	// checked is the ledger's last answer, and version is that of the books which gave it.
	checked budget.Decision
	version any
	// unwritten says that no transcript appeared within rowWait, so the host keeps none.
	unwritten bool
}

// NewCounter gives a counter that keeps its progress in a file. It counts only while that file exists.
func NewCounter(path string, source host.OwnUse, payer reserve.Payer, books func() (Books, error)) *Counter {
	return &Counter{source: source, payer: payer, books: books, file: file{path: path}}
}

// Hear counts what is new in the transcript. It gives a denial if the agent must stop, and otherwise nil.
func (c *Counter) Hear(ctx context.Context, order host.UseOrder) (*budget.Decision, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b, err := c.books()
	if err != nil {
		return nil, err
	}
	if err := c.follow(b, order); err != nil {
		return nil, err
	}
	if err := c.readReply(b, order.Turn); err != nil {
		return nil, err
	}
	if !order.Moment.CanStop() {
		c.progress.Ended = order.Moment == host.AtSessionEnd
		return nil, c.book(ctx, b)
	}
	if order.Moment != host.AtCall { // A request to the model comes next, so the ledger must be asked again.
		c.version = nil
	}
	return c.review(ctx, b)
}

// Tend counts what no event announces, such as the last reply of a host that was killed. With all set, it books
// everything that it has read.
func (c *Counter) Tend(ctx context.Context, all bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress == nil || c.progress.Ended && len(c.pending) == 0 && c.progress.Unsettled == nil {
		return nil
	}
	b, err := c.books()
	if err == nil {
		err = c.read(b)
	}
	switch {
	case err != nil, len(c.pending) == 0 && c.progress.Unsettled == nil:
		return err
	case all:
		return c.book(ctx, b)
	}
	_, err = c.review(ctx, b)
	return err
}

// Unwritten reports whether the host keeps no transcript of the session, so that nothing is counted.
func (c *Counter) Unwritten() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unwritten
}

// follow loads the progress from its file if need be. For a session that is new, or had ended, it begins a reading.
func (c *Counter) follow(b Books, order host.UseOrder) (err error) {
	if c.progress == nil || order.Moment != host.AtCall && !c.file.unchanged() {
		c.pending = nil // Another meter has changed the file, and has booked the same rows.
		c.progress, err = c.file.load()
		if err != nil {
			return err
		}
	}
	p := c.progress
	begins := p.Reading.Offsets == nil || p.Ended && order.Moment.Starts()
	p.Transcript, p.Ended = order.Transcript, false
	if order.Merchant != "" {
		p.Merchant = order.Merchant
	}
	if !begins {
		return nil
	}
	p.Reading, err = beginReading(c.source, b.Prices, order)
	if err == nil {
		c.file.prune()
		err = c.file.save(p)
	}
	if err != nil {
		c.progress = nil
	}
	return err
}

// readReply reads the transcript until it has the reply that an event follows, or it is clear that none will come.
func (c *Counter) readReply(b Books, turn host.Turn) error {
	for began := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		err := c.read(b)
		// Every turn makes a request, so a transcript must exist by its end.
		missing := turn.Moment == host.AtTurnEnd && len(c.source.Files(c.progress.Transcript)) == 0 ||
			turn.Call != "" && !c.progress.Reading.hasCall(turn.Call)
		if err != nil || c.unwritten || !missing {
			return err
		}
		if time.Since(began) > rowWait {
			c.unwritten = len(c.source.Files(c.progress.Transcript)) == 0
			return nil
		}
	}
}

func (c *Counter) read(b Books) error {
	files := c.source.Files(c.progress.Transcript)
	charges, err := c.progress.Reading.advance(c.source, b.Prices, files)
	if len(c.pending) == 0 {
		c.oldest = time.Now()
	}
	c.pending, c.unwritten = append(c.pending, charges...), c.unwritten && len(files) == 0
	if err != nil {
		return fmt.Errorf("the transcript cannot be read: %w", err)
	}
	return nil
}

// review books the pending charges unless they can wait, and gives the denial that stops the agent, if any.
func (c *Counter) review(ctx context.Context, b Books) (*budget.Decision, error) {
	var cost price.Cost
	var calls int64
	for _, next := range c.pending {
		cost, calls = cost.Plus(next.Cost), calls+next.calls
	}
	if c.version != b.Version || stops(c.checked) {
		c.checked, c.version = c.check(ctx, b, 1, calls+1), b.Version
	}
	canWait := !stops(c.checked) && cost.Amount() <= c.checked.Room.Soon/smallShare && time.Since(c.oldest) < shareFor
	if len(c.pending) > 0 && !canWait || c.progress.Unsettled != nil {
		if err := c.book(ctx, b); err != nil {
			return nil, err
		}
		c.checked = c.check(ctx, b, 1, 1)
	}
	if !stops(c.checked) {
		return nil, nil
	}
	d := c.checked
	if usedUp(d) {
		d = budget.Denied(policy.BudgetExceeded, d.Room.Limit+" is used up")
		d.Hint = c.check(ctx, b, policy.Unit, 1).Hint // A raise by only what is missing would not pay for one reply.
	}
	return &d, nil
}

// check asks the ledger about more spending, and changes nothing.
func (c *Counter) check(ctx context.Context, b Books, amount policy.Amount, calls int64) budget.Decision {
	payer := c.currentPayer()
	in := payer.Spent(price.Item{Exact: true}, amount, calls)
	probe := budget.Request{Call: payer.Call("probe"), Intents: []policy.Intent{in}, Slice: &budget.Slice{}}
	return b.Ledger.Check(ctx, probe)
}

func (c *Counter) currentPayer() reserve.Payer {
	payer := c.payer
	payer.Merchant = c.progress.Merchant
	return payer
}

// final are the codes that stop an agent however much is left.
var final = []policy.Code{
	policy.Frozen, policy.ConfigInvalid, policy.CurrencyMismatch, policy.UnknownAgent, policy.UnknownWorkspace,
	policy.PolicyNotYetValid, policy.PolicyExpired, policy.PolicyRevoked, policy.RunStopped,
}

// stops reports whether a check found spending frozen or a cap used up, or could not tell. A policy's lists of
// merchants and categories say what the agent may buy, and not whether it may work.
func stops(d budget.Decision) bool {
	overQuota := d.Gates != nil && !d.Gates.Quota.Allowed && !d.Wait
	return d.Room == nil || d.Room.Soon == 0 || overQuota || slices.Contains(final, d.Code)
}

func usedUp(d budget.Decision) bool {
	return d.Room != nil && d.Room.Soon == 0 && !slices.Contains(final, d.Code)
}

// book writes the pending charges to the ledger as one entry. The file gets the entry first, and the ledger takes an
// entry's id only once, so a meter that is killed at any point neither loses a reply nor books it twice.
func (c *Counter) book(ctx context.Context, b Books) error {
	p := c.progress
	if err := c.settle(ctx, b); err != nil {
		return err
	}
	if len(c.pending) > 0 {
		payer := c.currentPayer()
		p.Unsettled = &budget.Settlement{
			Call: payer.Call("agent"), Outcome: budget.Executed, Lease: true, Intents: p.lines(payer, c.pending),
		}
	}
	c.pending, c.version = nil, nil
	if err := c.file.save(p); err != nil {
		c.progress = nil // The rows are read again from where the file says.
		return err
	}
	if p.Unsettled == nil {
		return nil
	}
	if err := c.settle(ctx, b); err != nil {
		return err
	}
	return c.file.save(p)
}

func (c *Counter) settle(ctx context.Context, b Books) error {
	if c.progress.Unsettled == nil {
		return nil
	}
	receipt, err := b.Ledger.Settle(context.WithoutCancel(ctx), *c.progress.Unsettled)
	if err != nil {
		return err
	}
	c.progress.Unsettled = nil
	for _, warning := range receipt.Warnings {
		b.Warn(warning)
	}
	return nil
}
