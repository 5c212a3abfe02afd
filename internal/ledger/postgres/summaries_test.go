//go:build unix

package postgres_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

func TestAReportMakesAndKeepsTheSummariesThatAnOlderServerLeftOut(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	url, err := pgtest.New(t).Database()
	check(err)
	store, err := postgres.Open(t.Context(), url)
	check(err)
	defer store.Close()
	check(ledger.Start(t.Context(), store, time.Now()))
	const payments = 1500
	_, err = ledger.Update(t.Context(), store, func(tx *ledger.Tx) (bool, error) {
		for i := range payments {
			line := ledger.Line{Intent: policy.Intent{Amount: policy.Unit, Currency: "USD"}}
			e := ledger.Entry{
				ID: tx.NextID("pay"), ToolUseID: fmt.Sprint(i), State: ledger.Executed, At: time.Now(),
				Lines: []ledger.Line{line},
			}
			tx.Append(ledger.Event{At: e.At, Kind: "entry.executed", Entry: &e})
		}
		return true, nil
	})
	check(err)
	check(pgtest.Exec(url, "DELETE FROM vaduno_index WHERE key >= 't' AND key < 'u'"))

	report, err := budget.Over(store, "", budget.Options{Policies: budget.Fixed(policy.Set{})}).Report(t.Context(),
		budget.Query{})
	if err != nil || len(report.Rows) != 1 || report.Rows[0].Spent != payments*policy.Unit {
		t.Fatalf("%v: %+v", err, report)
	}
	kept := 0
	check(store.View(t.Context(), func(r ledger.Reader) error {
		return r.Scan("t", "u", func(string, []byte) bool { kept++; return true })
	}))
	if kept != payments/128 {
		t.Errorf("%d summaries were kept, want %d", kept, payments/128)
	}
	_, err = bolt.Verify(t.Context(), store, nil)
	check(err)
}
