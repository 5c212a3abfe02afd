package budget

import (
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// hookHoldLife is how long after the hook has held a payment the meter may still match a request to it.
const hookHoldLife = time.Hour

// heldByHook finds the open hold that the hook made for this request of the meter's. It marks the hold, so that no
// second request can use it.
func (j *judgement) heldByHook() (Entry, bool) {
	const newest = 256
	want := j.lines[0]
	for _, e := range j.HeldEntries(newest) {
		i := slices.IndexFunc(e.Lines, func(l ledger.Line) bool {
			return !l.Seen && l.Rule == want.Rule && l.Merchant == want.Merchant && l.Key == want.Key &&
				l.Currency == want.Currency && (l.Amount == want.Amount || l.Unknown && l.Amount > want.Amount)
		})
		if i >= 0 && e.Metered && j.sees(e) && j.now.Sub(e.At) < hookHoldLife && j.addRuns(&e) {
			// The request is about to be sent, so no transcript may release the hold as a call that never ran.
			e.Lines[i].Seen, e.Transcript = true, ""
			j.recordEntry("entry.seen", &e, "the meter saw its request")
			return e, true
		}
	}
	return Entry{}, false
}

// addRuns adds the request's runs to the accounts of the hook's hold, since the hook does not know them. It reports
// false if the request does not fit their budgets, or if the hold lacks any of its other accounts.
func (j *judgement) addRuns(e *Entry) bool {
	for i, a := range j.accounts {
		if slices.Contains(e.AccountNames(), a.Name) {
			continue
		}
		refuses := func(g Grant) bool { return len(j.evaluate(&j.accounts[i], g)) > 0 }
		if !ledger.IsRun(a.Name) || slices.ContainsFunc(a.grants, refuses) {
			return false
		}
		e.Accounts = append(e.Accounts, a.debit())
	}
	return true
}
