package ledger_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// The index must agree with a plain sum for windows whose ends lie on, and one nanosecond beside, entries and nodes.
func TestAnyWindowSumsItsEntries(t *testing.T) {
	store, err := bolt.NewDraft(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Discard()
	random := rand.New(rand.NewPCG(1, 2))
	moment := func() int64 { return 100<<54 + (random.Int64N(5)-2)<<random.IntN(58) + random.Int64N(3) - 1 }

	var entries []ledger.Entry
	for range 40 {
		_, err := ledger.Update(t.Context(), store, func(tx *ledger.Tx) (bool, error) {
			for range 10 {
				entries = append(entries, ledger.Entry{
					ID: tx.NextID("pay"), ToolUseID: tx.NextID("call"), State: ledger.Held, At: time.Unix(0, moment()),
					Accounts: []ledger.Debit{{Account: "a"}},
					Lines: []ledger.Line{
						{Intent: policy.Intent{Amount: policy.Amount(1 + random.IntN(1000)), Currency: "USD"}},
					},
				})
				tx.Append(ledger.Event{Entry: &entries[len(entries)-1]})
			}
			old := &entries[random.IntN(len(entries))]
			old.State = ledger.Released
			tx.Append(ledger.Event{Entry: old})
			return true, nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool { return e.State == ledger.Released })
	sum := func(from, until int64) (total policy.Amount) {
		for _, e := range entries {
			if at := e.At.UnixNano(); from <= at && at < until {
				total += e.Lines[0].Amount
			}
		}
		return total
	}

	_, err = ledger.View(t.Context(), store, func(tx *ledger.Tx) (bool, error) {
		for i := range 1000 {
			m := policy.Meter{From: moment(), Until: []int64{moment(), math.MaxInt64}[i%2]}
			want := sum(m.From, m.Until)
			if got := tx.Usage(ledger.Scope{Debit: ledger.Debit{Account: "a"}}, m).Money["USD"]; got != want {
				t.Errorf("%+v: got %d, want %d", m, got, want)
			}
			room := policy.Amount(random.Int64N(int64(want) + 1))
			at, found := tx.Blocker("a", m, func(used policy.Tally) bool { return used.Money["USD"] <= room })
			if found != (want > room) ||
				found && (sum(at.UnixNano(), m.Until) <= room || sum(at.UnixNano()+1, m.Until) > room) {
				t.Errorf("%+v with room for %d: the blocker is %v, %v", m, room, at, found)
			}
		}
		return true, nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
