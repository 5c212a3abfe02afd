package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func empty(t *testing.T) ledger.Store {
	store := must(bolt.NewDraft(t.TempDir()))
	t.Cleanup(store.Discard)
	return store
}

func update(t *testing.T, s ledger.Store, fn func(*ledger.Tx)) {
	must(ledger.Update(t.Context(), s, func(tx *ledger.Tx) (bool, error) { fn(tx); return true, nil }))
}

// hold appends a held payment of one dollar.
func hold(tx *ledger.Tx, call string) ledger.Entry {
	e := ledger.Entry{
		ID: tx.NextID("pay"), ToolUseID: call, Session: "s", State: ledger.Held, At: noon,
		Accounts: []ledger.Debit{{Account: "a"}},
		Lines: []ledger.Line{
			{
				Intent: policy.Intent{
					Amount: policy.Unit, Currency: "USD", Merchant: "shop", Key: "order " + call,
					Operations: []string{"read", "", "write"},
				},
			},
		},
	}
	tx.Append(ledger.Event{At: noon, Kind: "entry.held", Entry: &e})
	return e
}

// withHolds gives a ledger whose first row is followed by n holds, of the calls "0", "1" and so on.
func withHolds(t *testing.T, n int) ledger.Store {
	s := empty(t)
	must(0, ledger.Start(t.Context(), s, noon))
	update(t, s, func(tx *ledger.Tx) {
		for i := range n {
			hold(tx, fmt.Sprint(i))
		}
	})
	return s
}

func export(t *testing.T, s ledger.Store) string {
	var out bytes.Buffer
	must(ledger.Export(t.Context(), s, &out, nil))
	return out.String()
}

func TestIndexesFollowAnEntrysState(t *testing.T) {
	s := withHolds(t, 30) // More than are kept as recent postings.
	check := func(tx *ledger.Tx) {
		if got, want := tx.Holds(2), []ledger.Hold{
			{Session: "s", ToolUseID: "29"}, {Session: "s", ToolUseID: "27"},
		}; !slices.Equal(got, want) {
			t.Errorf("the newest holds are %v", got)
		}
		if held := tx.HeldEntries(100); len(held) != 29 || held[1].ToolUseID != "27" {
			t.Errorf("the held entries are %v", held)
		}
		if len(tx.EntriesOfKey("shop", "order 28")) != 0 || len(tx.EntriesOfKey("shop", "order 27")) != 1 {
			t.Error("a key must be in use unless its entry is released")
		}
		if got := tx.Buckets("a", "operation"); !slices.Equal(got, []string{"", "read", "write"}) {
			t.Errorf("the buckets are %q", got)
		}
		used := tx.Usage(ledger.Scope{Debit: ledger.Debit{Account: "a"}},
			policy.Meter{Each: "operation", Bucket: "write", SinceReset: true})
		if used.Money["USD"] != 29*policy.Unit || used.Calls != 29 {
			t.Errorf("the usage is %+v", used)
		}
	}
	update(t, s, func(tx *ledger.Tx) {
		e, _ := tx.EntryOfCall("s", "28")
		e.State = ledger.Released
		tx.Append(ledger.Event{At: noon, Kind: "entry.released", Entry: &e})
		check(tx)
	})
	update(t, s, check)
	must(bolt.Verify(t.Context(), s, nil))
}

func TestAnIDIsFoundOnlyInItsExactSpelling(t *testing.T) {
	update(t, withHolds(t, 1), func(tx *ledger.Tx) {
		for id, want := range map[string]bool{
			"pay_2": true, "pay_02": false, "grant_2": false, "pay_3": false, "2": false, "": false,
		} {
			if _, found := tx.Entry(id); found != want {
				t.Errorf("%q: found is %t", id, found)
			}
		}
	})
}

func TestAViewAndAFailedUpdateLeaveNothing(t *testing.T) {
	s := withHolds(t, 1)
	before := export(t, s)
	must(ledger.View(t.Context(), s, func(tx *ledger.Tx) (ledger.Entry, error) { return hold(tx, "viewed"), nil }))
	e, err := ledger.Update(t.Context(), s, func(tx *ledger.Tx) (ledger.Entry, error) {
		return hold(tx, "failed"), io.EOF
	})
	must(0, ledger.Start(t.Context(), s, noon))
	if !errors.Is(err, io.EOF) || e.ID != "" || export(t, s) != before {
		t.Errorf("the update gave %q and %v, and the ledger is now:\n%s", e.ID, err, export(t, s))
	}
}

func TestImportTakesOnlyAWholeUneditedExport(t *testing.T) {
	whole := export(t, withHolds(t, 3))
	lines := strings.SplitAfter(whole, "\n")
	without := func(i int) string { return strings.Join(slices.Delete(slices.Clone(lines), i, i+1), "") }
	for _, text := range []string{whole, "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n")} {
		s := empty(t)
		if head := must(ledger.Import(t.Context(), s, strings.NewReader(text), nil)); head.Seq != 4 ||
			export(t, s) != whole {
			t.Errorf("the import ends at row %d, and exports as:\n%s", head.Seq, export(t, s))
		}
	}
	for text, want := range map[string]string{
		"":               "empty or cut short",
		without(0):       "not a file that 'vaduno-hook export' wrote",
		without(2):       "row 2 is missing",
		without(4):       "is not the row 4 that its end line names",
		without(5):       "empty or cut short",
		whole + lines[4]: "comes after the end",
		strings.Replace(whole, `"1.00"`, `"0.01"`, 1):                     "row 2 does not match its hash",
		strings.Replace(whole, `{"seq":2,`, `{"seq": 2,`, 1):              "line 3 of the export has been edited",
		strings.Replace(whole, lines[2], lines[2]+lines[2], 1):            "row 2 stands after row 2",
		strings.Replace(whole, `vaduno_export":1`, `vaduno_export":2`, 1): "has format 2",
	} {
		if _, err := ledger.Import(t.Context(), empty(t), strings.NewReader(text), nil); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLostRowsAreDeclaredOnceAndRaiseADoubt(t *testing.T) {
	old, s := withHolds(t, 6), empty(t)
	gaps := must(ledger.Replay(t.Context(), s, func(yield func(ledger.Row, error) bool) {
		for row, err := range ledger.Journal(t.Context(), old, 0, nil) {
			if !slices.Contains([]uint64{3, 4, 7}, row.Seq) && !yield(row, err) {
				return
			}
		}
	}))
	if _, err := bolt.Verify(t.Context(), s, nil); !errors.Is(err, ledger.ErrDamaged) {
		t.Errorf("a journal with an undeclared gap verifies with %v", err)
	}
	if lost := must(ledger.Mend(t.Context(), s, gaps, 7, "", noon)); fmt.Sprint(lost) != "[rows 3 to 4 row 7]" {
		t.Errorf("lost %v", lost)
	}
	if lost := must(ledger.Mend(t.Context(), s, gaps, 7, "", noon)); lost != nil {
		t.Errorf("lost %v a second time", lost)
	}
	update(t, s, func(tx *ledger.Tx) {
		if doubt := tx.State().Doubt; !strings.Contains(doubt, "rows 3 to 4") || len(tx.Holds(10)) != 3 {
			t.Errorf("the doubt is %q, and the holds are %v", doubt, tx.Holds(10))
		}
	})
	must(bolt.Verify(t.Context(), s, nil))
	must(ledger.Import(t.Context(), empty(t), strings.NewReader(export(t, s)), nil))
}

// A transaction must not conclude anything from indexes that were not derived from the newest row.
func TestARowWrittenBehindTheIndexesIsDamage(t *testing.T) {
	s := withHolds(t, 1)
	must(0, s.Update(t.Context(), func(r ledger.Reader) (ledger.Changes, error) {
		return ledger.Changes{Rows: []ledger.Row{r.Head().Next([]byte(`{"seq":3}`))}}, nil
	}))
	if _, err := ledger.View(t.Context(), s, func(*ledger.Tx) (bool, error) {
		return true, nil
	}); !errors.Is(err, ledger.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
