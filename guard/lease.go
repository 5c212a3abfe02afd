package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/ledger"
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
	// For is how long requests may start on the slice.
	For policy.Span `json:"for,omitzero"`
}

const (
	sliceLife = 10 * time.Second
	// leaseSilence is how long after its last report a lease's holder is still thought to be running.
	leaseSilence = 30 * time.Second
	// sliceShare keeps a slice to a quarter of what is left, so that others can go on spending.
	sliceShare = 4
	maxCalls   = 1 << 30
)

// enlarge turns the hold of an authorized request into a slice.
func (t *trial) enlarge(approved bool) {
	l := &t.lines[0]
	need := l.Intent
	if l.Model = ""; approved { // A person agreed to this one request only.
		return
	}
	moreMoney := max(min(t.Slice.Amount, policy.MaxAmount/sliceShare)-need.Amount, 0)
	moreCalls := max(min(t.Slice.Calls, maxCalls)-1, 0)
	if e, found := t.envelope(l.Envelope); found {
		moreMoney = min(moreMoney, (e.Amount-t.drawn(e)-need.Amount)/sliceShare)
	}
	fits := func(money policy.Amount, calls int64) bool {
		in := need
		in.Amount, in.Calls = need.Amount+sliceShare*money, 1+sliceShare*calls
		return t.withinLimits(in, nil)
	}
	for moreMoney > 0 && !fits(moreMoney, 0) {
		moreMoney /= 2
	}
	for moreCalls > 0 && !fits(0, moreCalls) {
		moreCalls /= 2
	}
	if moreMoney > 0 && moreCalls > 0 {
		l.Amount, l.Calls = need.Amount+moreMoney, 1+moreCalls
	}
}

// withinLimits reports whether an intent fits every limit, once some entries no longer count.
func (t *trial) withinLimits(in policy.Intent, without []Entry) bool {
	for _, a := range t.accounts {
		scope := ledger.Scope{Debit: a.debit(), Session: t.Session}
		for _, g := range a.grants {
			p, usage := t.policyOf(g), policy.Usage{Pinned: a.Pinned, Used: map[policy.Meter]policy.Tally{}}
			for _, m := range p.Meters(in, t.now) {
				used := t.Usage(scope, m)
				for _, e := range without {
					share := e.Share(scope, m)
					used.Calls -= share.Calls
					for currency, amount := range share.Money {
						used.Money[currency] -= amount
					}
				}
				usage.Used[m] = used
			}
			if slices.ContainsFunc(policy.Evaluate(p, in, usage, t.now), func(f policy.Finding) bool { return f.Limit != nil }) {
				return false
			}
		}
	}
	return true
}

// mustWait reports whether a request is over a limit only because of what running leases have not spent yet.
func (t *trial) mustWait() bool {
	if slices.ContainsFunc(t.objections, func(o objection) bool {
		return !o.ask && o.code != policy.BudgetExceeded && o.code != policy.QuotaExceeded
	}) {
		return false
	}
	const mostLeases = 1000
	running := slices.DeleteFunc(t.HeldEntries(mostLeases), func(e Entry) bool { return !t.now.Before(e.Lease) })
	for i, e := range running {
		running[i].Lines = slices.DeleteFunc(e.Lines, func(l ledger.Line) bool { return l.Model != "" })
	}
	return len(running) > 0 && t.withinLimits(t.lines[0].Intent, running)
}

// sliceOf gives the terms of a lease. It ends before any limit's window or any policy would judge a request differently.
func (t *trial) sliceOf(e Entry) *Slice {
	l := e.Lines[0]
	s := &Slice{Amount: l.Amount, Calls: max(l.Calls, 1), Each: l.Amount, For: policy.Span(sliceLife)}
	endBy := func(at time.Time) {
		if at.After(e.At) {
			s.For = min(s.For, policy.Span(at.Sub(e.At)))
		}
	}
	caps := []policy.Amount{t.tightest(t.accounts, l.Currency, perTransaction)}
	if envelope, found := t.envelope(l.Envelope); found {
		endBy(envelope.Expires)
	} else {
		caps = append(caps, t.tightest(t.accounts, l.Currency, func(p policy.Policy) *policy.Amount { return p.AskAbove }))
	}
	for _, most := range caps {
		if most > 0 {
			s.Each = min(s.Each, most)
		}
	}
	for _, r := range t.raisesOf(t.accounts.names()...) {
		endBy(r.Expires)
	}
	for _, a := range t.accounts {
		for _, g := range a.grants {
			endBy(g.Policy.ValidUntil)
			for _, limit := range g.Policy.Limits {
				endBy(limit.From)
				endBy(limit.Frees(g.Policy.Timezone, e.At))
				if span, err := policy.ParseSpan(limit.Per); err == nil { // Its requests all count from the slice's start.
					s.For = min(s.For, span/20)
				}
			}
		}
	}
	return s
}

// sameLease answers a request for a lease that exists. It journals nothing.
func (t *trial) sameLease(e Entry) Decision {
	_, envelopeOpen := t.envelope(e.Lines[0].Envelope)
	revoked := func(a account) bool {
		return slices.ContainsFunc(a.grants, func(g Grant) bool { return g.State != ledger.Active })
	}
	lapsed := !t.now.Before(e.Lease) // A holder's own clock stands still while its machine sleeps.
	raiseEnded := func(raise string) bool { return !slices.Contains(t.raiseIDs(t.accounts), raise) }
	if t.invalid != nil || t.State().Frozen != "" || e.State != ledger.Held || lapsed || e.Lines[0].Envelope != "" && !envelopeOpen ||
		!slices.Equal(e.Grants, t.accounts.grantIDs()) || slices.ContainsFunc(t.accounts, revoked) || slices.ContainsFunc(e.Raises, raiseEnded) {
		return Denied(policy.PolicyRevoked, "the lease "+e.ID+" has ended, or the policies that granted it have changed")
	}
	return Decision{Verdict: Authorized, Entry: e.ID, Accounts: t.accounts.names(), Slice: t.sliceOf(e)}
}

// settleLease replaces what a lease holds with what its holder reports. An operator may settle or release a lease whose
// holder still runs. If the holder then reports more than the operator left counted, the report wins.
func (w *work) settleLease(e *Entry, s Settlement, at time.Time) (warnings []string) {
	all := w.accountsOfEntry(*e)
	lines, _ := w.linesAsRun(s, all, all.currency())
	for i := range lines {
		lines[i].Envelope = e.Lines[0].Envelope
	}
	held, spent := total(e.Lines, e.Currency), total(lines, e.Currency)
	// Only a lease that is still open can be lowered, and a report that arrives after the holder's last one is stale.
	if len(lines) == 0 || e.State == ledger.Executed && (spent <= held || s.Outcome == Running && e.SelfReported) {
		return nil
	}
	if spent > held {
		flag(e, flagMoreThanHeld)
		warnings = []string{fmt.Sprintf("vaduno: %s held %s, and its requests cost %s.", e.ID, held.In(e.Currency), spent.In(e.Currency))}
	}
	if e.State == ledger.Released {
		flag(e, flagRecounted)
	}
	for i := range min(len(lines), len(e.Lines)) {
		lines[i].Refunded = min(e.Lines[i].Refunded, lines[i].Amount)
	}
	if e.Lines, e.SelfReported = lines, true; s.Outcome != Running {
		w.move(e, ledger.Executed, at, "")
		return warnings
	}
	if e.Lease = at.Add(leaseSilence); e.State == ledger.Held {
		w.recordEntry("entry.trimmed", e, "")
	} else {
		w.move(e, ledger.Held, time.Time{}, "its holder still has requests in flight")
	}
	return warnings
}

// coverLife is how long a hook's hold may stand for a request that the meter has yet to see.
const coverLife = time.Hour

// cover finds the open hold that a hook made for this very request, and marks it so that it stands for only one.
func (t *trial) cover() (Entry, bool) {
	const newest = 256
	want := t.lines[0]
	for _, e := range t.HeldEntries(newest) {
		debits := func(name string) bool {
			return slices.ContainsFunc(e.Accounts, func(d ledger.Debit) bool { return d.Account == name })
		}
		i := slices.IndexFunc(e.Lines, func(l ledger.Line) bool {
			return !l.Seen && l.Rule == want.Rule && l.Merchant == want.Merchant && l.Key == want.Key && l.Currency == want.Currency &&
				(l.Amount == want.Amount || l.Unknown && l.Amount > want.Amount)
		})
		if i >= 0 && e.Metered && t.now.Sub(e.At) < coverLife && !slices.ContainsFunc(t.accounts, func(a account) bool { return !debits(a.Name) }) {
			e.Lines[i].Seen, e.Transcript = true, "" // The request is leaving, so no transcript can prove otherwise.
			t.recordEntry("entry.seen", &e, "the meter saw its request")
			return e, true
		}
	}
	return Entry{}, false
}
