package bolt_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func (h *home) payCent(id string) {
	req := payment(id, "", "", 0)
	req.Intents[0].Amount = policy.Unit / 100
	if d := h.Authorize(h.t.Context(), req); d.Verdict != budget.Authorized {
		h.t.Error(d.Reason)
	}
}

func TestPaymentsOvertakeAReaderWhichThenStartsAgain(t *testing.T) {
	h := usedHome(t)
	check(h.Unfreeze(t.Context()))
	attempts := 0
	held, err := ledger.View(t.Context(), h.store, func(tx *ledger.Tx) (int, error) {
		if attempts++; attempts == 1 {
			for i := range 8 { // These write over the pages that the reader has yet to read.
				h.payCent(fmt.Sprint("late", i))
			}
		}
		return len(tx.HeldEntries(99)), nil
	})
	if err != nil || held != 18 || attempts != 2 {
		t.Errorf("%d holds after %d attempts: %v", held, attempts, err)
	}
	if _, err := os.Stat(h.path("reading")); err == nil {
		t.Error("the reader still asks for a pause")
	}
}

func TestReadersSeeWholeStatesDuringAStreamOfPayments(t *testing.T) {
	h := emptyHome(t)
	check(h.store.Create(t.Context(), bolt.IfNew, now))
	var wg sync.WaitGroup
	paying, stop := context.WithCancel(t.Context())
	for range 2 {
		wg.Go(func() {
			for paying.Err() == nil {
				_, err := ledger.View(t.Context(), h.store, func(tx *ledger.Tx) (bool, error) {
					rows := 0
					tx.Events(1, func(e ledger.Event) bool {
						if e.Entry != nil {
							rows++
						}
						return true
					})
					if held := len(tx.HeldEntries(999)); held != rows {
						return false, fmt.Errorf("%d holds in the index and %d in the journal", held, rows)
					}
					return true, nil
				})
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for i := range 60 {
		h.payCent(fmt.Sprint("call", i))
	}
	stop()
	wg.Wait()
}

func TestAWaitForTheLockNamesItsHolder(t *testing.T) {
	h := usedHome(t)
	held, release := make(chan struct{}), make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		check(h.store.Update(t.Context(), func(ledger.Reader) (ledger.Changes, error) {
			close(held)
			<-release
			return ledger.Changes{}, nil
		}))
	})
	<-held
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	for what, err := range map[string]error{
		"a write": h.Unfreeze(ctx),
		"a read":  bolt.New(h.dir).View(ctx, func(ledger.Reader) error { return nil }),
	} {
		if want := fmt.Sprintf("(pid %d)", os.Getpid()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %s in: %v", what, want, err)
		}
	}
	close(release)
	wg.Wait()
}
