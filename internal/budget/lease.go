package budget

import (
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Slice is budget that is held as one entry, called a lease, for many small requests to one merchant. Its holder spends
// it without asking the ledger, and then settles it with [Settlement.Lease].
//
// To get one, send the first request with [Request.Slice] set to the size that is wanted. The request is judged as usual,
// and its hold is then enlarged. Checking the same request again tells whether the lease may still be used.
type Slice struct {
	Amount policy.Amount `json:"amount"`
	Calls  int64         `json:"calls"`
	// Each is the most that one request may take from the slice. A larger request must be judged by itself.
	Each policy.Amount `json:"each,omitzero"`
	// For is how long requests may start on the slice. A later check may shorten it.
	For policy.Span `json:"for,omitzero"`
}

const (
	// A slice takes requests for shortLife, or for longLife while it is in nobody's way.
	shortLife = 10 * time.Second
	longLife  = 5 * time.Minute
	// leaseSilence is how long after its last report a lease's holder is still thought to be running.
	leaseSilence = 30 * time.Second
	// sliceShare keeps a slice to a quarter of what is left, so that others can go on spending.
	sliceShare = 4
	maxCalls   = 1 << 30
)

// enlarge turns the hold of an authorized request into a lease.
func (t *trial) enlarge(e *Entry, approved bool) {
	l, left := &t.lines[0], t.headroom(t.accounts, nil)
	if envelope, found := t.envelope(l.Envelope); found {
		left.money = min(left.money, envelope.Amount-t.drawn(envelope))
	}
	moreMoney := min(t.Slice.Amount-l.Amount, (left.money-l.Amount)/sliceShare)
	moreCalls := min(t.Slice.Calls-1, (left.calls-1)/sliceShare)
	switch {
	case approved, moreCalls <= 0: // A person agrees to one request only.
	case l.Amount == 0: // No limit on money has judged a free request, so its slice holds none.
		l.Calls = 1 + moreCalls
	case moreMoney > 0:
		l.Amount, l.Calls = l.Amount+moreMoney, 1+moreCalls
	}
	l.Model = ""
	e.Lease = t.now.Add(t.lifeOf(*l, true) - shortLife + leaseSilence)
}

// lifeOf gives the long life to a slice that could stand in the way of no single payment, and that is small beside what
// is left. A run's budget is no concern, since only the slice's own meter draws on it.
func (t *trial) lifeOf(slice ledger.Line, uncounted bool) time.Duration {
	shared := slices.DeleteFunc(slices.Clone(t.accounts), func(a account) bool { return ledger.IsRun(a.Name) })
	left := t.headroom(shared, nil)
	if uncounted {
		left.money, left.calls = left.money-slice.Amount, left.calls-slice.Calls
	}
	wanted := max(sliceShare*slice.Amount, t.tightest(shared, slice.Currency, perTransaction))
	if left.money < wanted || left.calls < sliceShare*slice.Calls {
		return shortLife
	}
	return longLife
}

// sliceOf gives the terms of a lease. It ends before any limit's window or any policy would judge a request differently.
func (t *trial) sliceOf(e Entry) *Slice {
	l := e.Lines[0]
	each, unasked := t.capsOnOne(l)
	s := &Slice{Amount: l.Amount, Calls: max(l.Calls, 1), Each: min(l.Amount, each), For: policy.Span(t.lifeOf(l, false))}
	endBy := func(at time.Time) {
		if at.After(e.At) {
			s.For = min(s.For, policy.Span(at.Sub(e.At)))
		}
	}
	endBy(e.Lease.Add(shortLife - leaseSilence))
	if envelope, found := t.envelope(l.Envelope); found {
		endBy(envelope.Expires)
	} else {
		s.Each = min(s.Each, unasked)
	}
	for _, r := range t.raisesOf(t.accounts.names()...) {
		endBy(r.Expires)
	}
	for _, a := range t.accounts {
		for _, g := range a.grants {
			endBy(g.Policy.ValidUntil)
			for _, limit := range g.Policy.Limits {
				endBy(limit.From)
				endBy(policy.Frees(limit, g.Policy.Timezone, e.At))
				if span, err := policy.ParseSpan(limit.Per); err == nil { // Its requests all count from one moment.
					s.For = min(s.For, span/20)
				}
			}
		}
	}
	return s
}

// sameLease answers a request for a lease that exists. It journals nothing.
func (t *trial) sameLease(e Entry) Decision {
	envelope := e.Lines[0].Envelope
	_, envelopeOpen := t.envelope(envelope)
	revoked := func(a account) bool {
		return slices.ContainsFunc(a.grants, func(g Grant) bool { return g.State != ledger.Active })
	}
	raiseEnded := func(raise string) bool { return !slices.Contains(t.raiseIDs(t.accounts), raise) }
	lapsed := !t.now.Before(e.Lease) // A holder's own clock stands still while its machine sleeps.
	ended := e.State != ledger.Held || lapsed || envelope != "" && !envelopeOpen
	changed := !slices.Equal(e.Grants, t.accounts.grantIDs()) || slices.ContainsFunc(t.accounts, revoked) ||
		slices.ContainsFunc(e.Raises, raiseEnded)
	if ended || changed || t.invalid != nil || t.State().Frozen != "" {
		return Denied(policy.PolicyRevoked, "the lease "+e.ID+" has ended, or the policies that granted it have changed")
	}
	return Decision{Verdict: Authorized, Entry: e.ID, Accounts: t.accounts.names(), Slice: t.sliceOf(e)}
}
