package ledger_test

import (
	"errors"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func momentOf(t *testing.T, s ledger.Store) ledger.Moment {
	return must(ledger.View(t.Context(), s, func(tx *ledger.Tx) (ledger.Moment, error) { return tx.Moment(), nil }))
}

func TestASumIsOfOneMomentThoughPaymentsGoOn(t *testing.T) {
	s := withHolds(t, 200)
	moment := momentOf(t, s)
	update(t, s, func(tx *ledger.Tx) {
		for _, e := range tx.HeldEntries(200) {
			e.State = ledger.Released
			tx.Append(ledger.Event{At: noon, Kind: "entry.released", Entry: &e})
		}
	})
	if then := must(ledger.Sum(t.Context(), s, moment, ledger.Filter{}, nil, time.UTC)); len(then) != 1 ||
		then[0].Held != 200*policy.Unit {
		t.Errorf("before the releases: %+v", then)
	}
	if now := must(ledger.Sum(t.Context(), s, momentOf(t, s), ledger.Filter{}, nil, time.UTC)); len(now) != 0 {
		t.Errorf("after them: %+v", now)
	}
}

func TestASummaryMayBeAbsentButNotWrong(t *testing.T) {
	const first = "t\xff\xff\xff\xff\xff\xff\xff\xfe"
	for _, summary := range [][]byte{nil, {9, 9}} {
		s := withHolds(t, 300)
		must(0, s.Update(t.Context(), func(r ledger.Reader) (ledger.Changes, error) {
			changes := ledger.Changes{Index: map[string][]byte{first: summary}}
			if must(r.Get(first)) == nil {
				t.Fatal("the first block has no summary")
			}
			// A store writes nothing without a row, so the newest is written again.
			err := r.Rows(r.Head().Seq, func(row ledger.Row) bool { changes.Rows = []ledger.Row{row}; return false })
			return changes, err
		}))
		_, verifyErr := ledger.Verify(t.Context(), s, empty(t), nil)
		groups, sumErr := ledger.Sum(t.Context(), s, momentOf(t, s), ledger.Filter{}, nil, time.UTC)
		if summary == nil && (verifyErr != nil || sumErr != nil || groups[0].Count != 300) {
			t.Errorf("without a summary: %v, %v, %+v", verifyErr, sumErr, groups)
		}
		if summary != nil && (!errors.Is(verifyErr, ledger.ErrDamaged) || !errors.Is(sumErr, ledger.ErrDamaged)) {
			t.Errorf("with a wrong summary: %v, %v", verifyErr, sumErr)
		}
	}
}
