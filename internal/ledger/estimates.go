package ledger

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Estimated gives the part of what a line has spent that is a guess. A hold has spent nothing yet, and a released
// entry never did.
func (e *Entry) Estimated(l Line) policy.Amount {
	if !l.Unknown || e.State != Executed && e.State != Failed {
		return 0
	}
	return l.Amount - l.Refunded
}

// summarizeEstimates encodes the number of entries, and then for each its number and the postings of its estimates. An
// entry without estimates is listed only if it was created before the row first, because an earlier block may still
// list estimates for it.
func summarizeEstimates(states []*Entry, first uint64) []byte {
	var listed [][]byte
	for _, e := range newestOf(states) {
		estimates := Entry{State: e.State, At: e.At, Session: e.Session, Accounts: e.Accounts}
		for _, l := range e.Lines {
			if e.Estimated(l) > 0 {
				l.Model, l.Envelope = "", "" // No limit reads the accounts of models and envelopes.
				estimates.Lines = append(estimates.Lines, l)
			}
		}
		if len(estimates.Lines) == 0 && number(e.ID) >= first {
			continue
		}
		postings := slices.DeleteFunc(estimates.post(nil, +1), func(p posting) bool { return IsRun(p.Account) })
		out := binary.AppendUvarint(binary.AppendUvarint(nil, number(e.ID)), uint64(len(postings)))
		for _, p := range postings {
			out = p.encode(append(out, pack(p.Account)...))
		}
		listed = append(listed, out)
	}
	return append(binary.AppendUvarint(nil, uint64(len(listed))), slices.Concat(listed...)...)
}

// Postings holds what some lines count for, by account.
type Postings map[string][]posting

// Usage gives the part of a meter's usage that comes from these lines.
func (all Postings) Usage(s Scope, m policy.Meter) policy.Tally { return share(all[s.Account], s, m) }

// Add adds the postings of an entry.
func (all Postings) Add(e Entry) {
	for _, p := range e.post(nil, +1) {
		all[p.Account] = append(all[p.Account], p)
	}
}

// Merchants lists the merchants of an account's postings.
func (all Postings) Merchants(account string) (merchants []string) {
	for _, p := range all[account] {
		merchants = append(merchants, p.merchant)
	}
	return merchants
}

// ReadEstimates gives the estimates of those entries for whose accounts visible returns true. It leaves out
// runs and models.
func ReadEstimates(ctx context.Context, store Store, m Moment, visible func(...string) bool) (Postings, error) {
	all, seen := Postings{}, map[uint64]bool{}
	var postings []posting
	var accounts []string
	read := func(summary []byte) error {
		d := decoder{data: summary}
		for entries := d.number(); entries > 0 && !d.broken; entries-- {
			entry := d.number()
			postings, accounts = postings[:0], accounts[:0]
			for left := d.number(); left > 0 && !d.broken; left-- {
				p := d.posting(d.text())
				postings, accounts = append(postings, p), append(accounts, p.Account)
			}
			if !seen[entry] && visible(accounts...) {
				for _, p := range postings {
					all[p.Account] = append(all[p.Account], p)
				}
			}
			seen[entry] = true
		}
		if d.broken {
			return errSummary
		}
		return nil
	}
	return all, m.readSummaries(ctx, store, keyEstimates, read, func(uint64) bool { return false })
}
