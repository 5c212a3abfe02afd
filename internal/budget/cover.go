package budget

import (
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// coverLife is how long a hook's hold may stand for a request that the meter has yet to see.
const coverLife = time.Hour

// cover finds the open hold that a hook made for this very request, and marks it so that it stands for only one.
func (t *trial) cover() (Entry, bool) {
	const newest = 256
	want := t.lines[0]
	for _, e := range t.HeldEntries(newest) {
		i := slices.IndexFunc(e.Lines, func(l ledger.Line) bool {
			return !l.Seen && l.Rule == want.Rule && l.Merchant == want.Merchant && l.Key == want.Key &&
				l.Currency == want.Currency && (l.Amount == want.Amount || l.Unknown && l.Amount > want.Amount)
		})
		if i >= 0 && e.Metered && t.now.Sub(e.At) < coverLife && t.addRuns(&e) {
			e.Lines[i].Seen, e.Transcript = true, "" // The request is leaving, so no transcript can prove otherwise.
			t.recordEntry("entry.seen", &e, "the meter saw its request")
			return e, true
		}
	}
	return Entry{}, false
}

// addRuns debits a hook's hold to the request's runs too, of which a hook knows nothing. It reports false if the
// request does not fit their budgets, or if the hold lacks any of its other accounts.
func (t *trial) addRuns(e *Entry) bool {
	for i, a := range t.accounts {
		if slices.Contains(e.AccountNames(), a.Name) {
			continue
		}
		refuses := func(g Grant) bool { return len(t.evaluate(&t.accounts[i], g)) > 0 }
		if !ledger.IsRun(a.Name) || slices.ContainsFunc(a.grants, refuses) {
			return false
		}
		e.Accounts = append(e.Accounts, a.debit())
	}
	return true
}
