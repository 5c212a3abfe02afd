package lease

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

const (
	tick = 200 * time.Millisecond
	// A slice that is in use is confirmed every confirmEvery. No request starts on a confirmation older than trustFor,
	// so a freeze, a lowered cap or a lost ledger stops spending within a second.
	confirmEvery = 400 * time.Millisecond
	trustFor     = 900 * time.Millisecond
	idleAfter    = 5 * time.Second
	// A closed slice whose requests go on is cut down to what they hold, at most every trimEvery. It is reported every
	// heartbeat in any case, or other meters would take this one for dead and stop waiting for it.
	trimEvery = 2 * time.Second
	heartbeat = 20 * time.Second
	// A denial answers equal requests for denialLife, and each code is journalled once in journalEvery.
	denialLife   = 500 * time.Millisecond
	journalEvery = time.Minute
	// The first slice is for this many requests. Later ones follow the rate of spending.
	firstRequests = 8
	firstCalls    = 256
)

// account holds the slices of one key.
type account struct {
	*Pool
	key Key
	// asked is when a request last came. The pool's mutex guards it.
	asked time.Time
	// turn is held by the one request that talks to the ledger. The others queue for it, in order.
	turn chan struct{}
	// freed is signalled when a request ends.
	freed chan struct{}
	// reporting keeps settlements in order.
	reporting sync.Mutex

	mu sync.Mutex
	// open is the slice that takes new requests, if any. slices holds it and every other that is not settled.
	open   *slice
	slices []*slice
	credit map[line]price.Cost
	want   guard.Slice
	tended bool

	// The turn guards the rest.
	denial     guard.Decision
	deniedNeed policy.Amount
	deniedAt   time.Time
	journalled map[policy.Code]time.Time
}

func (a *account) reserve(ctx context.Context, req Request) (*Hold, *guard.Decision) {
	need := max(req.Worst.Amount(), 1) // A free model must still pass the policies' lists.
	if h := a.take(need); h != nil {
		return h, nil
	}
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return nil, new(guard.DeniedBy(policy.InternalError, ctx.Err()))
	}
	for waited := false; ; waited = true {
		if time.Since(a.deniedAt) < denialLife && need >= a.deniedNeed {
			return nil, new(a.denial)
		}
		h, d := a.takeConfirmed(need)
		if h == nil && d.Code != policy.LedgerUnavailable {
			h, d = a.lease(req, need, waited)
		}
		if h != nil {
			return h, nil
		}
		if !d.Wait {
			a.remember(d, need)
			return nil, &d
		}
		a.close(nil)
		if a.report(true) {
			continue
		}
		select {
		case <-a.freed:
			a.report(true)
		case <-time.After(tick):
		case <-ctx.Done():
			return nil, &d
		}
	}
}

// remember keeps a denial for the requests that would get the same one.
func (a *account) remember(d guard.Decision, need policy.Amount) {
	switch d.Code {
	case policy.ApprovalRequired: // An approval is for one request alone.
		return
	case policy.LedgerUnavailable: // Otherwise each smaller request in the queue would wait for the ledger in its turn.
		need = 0
	}
	a.denial, a.deniedNeed, a.deniedAt = d, need, time.Now()
}

// take reserves from the open slice, if it has room and was confirmed lately.
func (a *account) take(need policy.Amount) *Hold {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.open
	if s == nil || !s.hasRoom(need) || s.expired(now) || now.Sub(s.confirmed) > trustFor {
		return nil
	}
	s.take(need, now)
	return &Hold{a, s, need}
}

// takeConfirmed is take, after confirming the open slice if that is all that it lacks.
func (a *account) takeConfirmed(need policy.Amount) (h *Hold, d guard.Decision) {
	if h = a.take(need); h != nil {
		return h, d
	}
	a.mu.Lock()
	s := a.open
	usable := s != nil && s.hasRoom(need) && !s.expired(time.Now())
	a.mu.Unlock()
	if usable {
		d = a.confirm(s)
	}
	return a.take(need), d
}

// confirm asks the ledger whether a slice still stands, and closes it if not.
func (a *account) confirm(s *slice) guard.Decision {
	asked := time.Now()
	d := a.ledger().Check(context.Background(), s.request)
	if d.Verdict != guard.Authorized {
		a.close(s)
		return d
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	s.confirmed = asked
	return d
}

// close ends new requests on a slice, or on whichever is open for nil.
func (a *account) close(s *slice) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s == nil || s == a.open {
		a.open = nil
	}
}

// lease takes a new slice, with the request as its first. A denial that is likely to repeat is only checked, so that
// a script which retries in a loop cannot fill the journal.
func (a *account) lease(req Request, need policy.Amount, waited bool) (*Hold, guard.Decision) {
	ask := guard.Request{
		Call:       guard.Call{ID: "lease-" + rand.Text(), Session: a.key.Session, Host: a.key.Host, Tool: guard.MeterTool, Digest: req.Digest(), Caller: a.key.Caller},
		Intents:    []policy.Intent{{Rule: guard.MeterTool, Amount: need, Currency: "USD", Merchant: a.key.Merchant, Category: "llm", Model: req.Model}},
		Unattended: true, Slice: a.size(need, req.Most),
	}
	if req.Shown != nil {
		ask.Shown = req.Shown()
	}
	ledger, ctx := a.ledger(), context.Background() // A lease that was granted must be heard of, even if the client has gone.
	maps.DeleteFunc(a.journalled, func(_ policy.Code, at time.Time) bool { return time.Since(at) >= journalEvery })
	if len(a.journalled) > 0 || waited {
		d := ledger.Check(ctx, ask)
		if _, repeats := a.journalled[d.Code]; repeats || d.Wait || d.Code == policy.LedgerUnavailable {
			return nil, d
		}
	}
	asked := time.Now()
	d := ledger.Authorize(ctx, ask)
	for _, warning := range d.Warnings {
		a.warn(warning)
	}
	if d.Verdict != guard.Authorized || d.Slice == nil {
		if d.Verdict != guard.Deny {
			d = guard.Denied(policy.LedgerUnavailable, "the ledger granted no lease")
		} else if !d.Wait && d.Code != policy.ApprovalRequired {
			a.journalled[d.Code] = asked
		}
		return nil, d
	}
	s := &slice{Slice: *d.Slice, request: ask, spent: map[line]total{}, granted: asked, confirmed: asked, reported: asked, counted: d.Slice.Amount}
	s.take(need, asked)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.slices = append(a.slices, s); s.Calls > 1 {
		a.open = s
	}
	if !a.tended {
		a.tended = true
		go a.tend()
	}
	return &Hold{a, s, need}, d
}

// size gives the slice to ask for. It is four times the open slice if that ran out early, and otherwise shrinks toward
// what is being used, because all of a slice stays counted if the process is killed.
func (a *account) size(need, most policy.Amount) *guard.Slice {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.open; s != nil && !s.expired(time.Now()) && need <= s.Each {
		a.want = guard.Slice{Amount: 4 * s.committed, Calls: 4 * s.started}
	}
	want := guard.Slice{Amount: max(a.want.Amount, firstRequests*need), Calls: max(a.want.Calls, firstCalls)}
	if most > 0 {
		want.Amount = min(want.Amount, most)
	}
	return &want
}

// tend closes, confirms and settles the account's slices until it has none.
func (a *account) tend() {
	for {
		time.Sleep(tick)
		now := time.Now()
		a.mu.Lock()
		if s := a.open; s != nil && (s.expired(now) || now.Sub(s.lastUsed) > idleAfter) {
			a.open, a.want = nil, guard.Slice{Amount: 2 * s.committed, Calls: 2 * s.started}
			if now.Sub(s.lastUsed) > idleAfter {
				a.want = guard.Slice{}
			}
		}
		s := a.open
		due := s != nil && s.lastUsed.After(s.confirmed) && now.Sub(s.confirmed) >= confirmEvery
		a.tended = len(a.slices) > 0
		tended := a.tended
		a.mu.Unlock()
		if !tended {
			return
		}
		if due {
			a.confirm(s)
		}
		a.report(false)
	}
}

// report tells the ledger of the closed slices that are due, and reports whether that gave any budget back.
// A slice that has cost more than the ledger counts is due at once. If someone is waiting, every change is due.
func (a *account) report(waiting bool) (freed bool) {
	a.reporting.Lock()
	defer a.reporting.Unlock()
	a.mu.Lock()
	closed := slices.DeleteFunc(slices.Clone(a.slices), func(s *slice) bool { return s == a.open })
	a.mu.Unlock()
	for _, s := range closed {
		a.mu.Lock()
		quiet, counted := time.Since(s.reported), s.committed
		due := s.inFlight == 0 || quiet > heartbeat || counted > s.counted || counted < s.counted && (waiting || quiet > trimEvery)
		var settlement guard.Settlement
		if due {
			settlement = s.settlement(a.credit)
		}
		a.mu.Unlock()
		if !due {
			continue
		}
		receipt, err := a.ledger().Settle(context.Background(), settlement)
		for _, warning := range receipt.Warnings {
			a.warn(warning)
		}
		if err != nil {
			a.warn("vaduno: a lease could not be settled, so all of it stays counted for now: " + fault.Line(err))
			return freed
		}
		a.mu.Lock()
		if s.reported, s.counted, freed = time.Now(), counted, true; settlement.Outcome == guard.Executed {
			a.slices = slices.DeleteFunc(a.slices, func(other *slice) bool { return other == s })
		}
		a.mu.Unlock()
	}
	return freed
}
