//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
)

// modelPayment makes one real payment, and gives its entry.
func (b bench) modelPayment(home string) ledger.Entry {
	b.time(home, refund.payload("PreToolUse", -1))
	b.time(home, refund.payload("PostToolUse", -1))
	return must(ledger.View(context.Background(), bolt.New(home), func(tx *ledger.Tx) (ledger.Entry, error) {
		return tx.Entries("", 1)[0], nil
	}))
}

// fill journals copies of a payment, held and then executed, evenly over the last 23 hours. change may alter each copy
// first.
func fill(store ledger.Store, model ledger.Entry, batch int, change func(i int, e *ledger.Entry)) {
	const span = 23 * time.Hour
	start := time.Now().UTC().Add(-span)
	for done := 0; done < *payments; done += batch {
		fmt.Fprintf(os.Stderr, "\rfilling the long ledger: %d", done)
		must(ledger.Update(context.Background(), store, func(tx *ledger.Tx) (bool, error) {
			for i := done; i < min(done+batch, *payments); i++ {
				e := model
				e.ID, e.ToolUseID, e.Session = tx.NextID("pay"), fmt.Sprint("earlier_", i), fmt.Sprint("session_",
					i/100)
				e.At, e.Lines = start.Add(span/time.Duration(*payments)*time.Duration(i)), slices.Clone(e.Lines)
				e.Lines[0].Fingerprint = fmt.Sprintf("%x",
					sha256.Sum256([]byte(e.ID)))[:len(model.Lines[0].Fingerprint)]
				change(i, &e)
				for _, e.State = range []string{ledger.Held, ledger.Executed} {
					tx.Append(ledger.Event{At: e.At, Kind: "entry." + e.State, Entry: &e})
				}
			}
			return true, nil
		}))
	}
	fmt.Fprintln(os.Stderr)
}

// fillLedger gives a home its long ledger.
func (b bench) fillLedger(home string) {
	ctx, store := context.Background(), bolt.New(home)
	fill(store, b.modelPayment(home), 20_000, func(int, *ledger.Entry) {})
	// Batches free far more pages than single payments do, and every commit rewrites the list of them.
	// Rebuilding leaves the file as compact as a million single commits would.
	fmt.Fprint(os.Stderr, "rebuilding the long ledger")
	must(store.Hydrate(ctx, time.Now(), nil))
	fmt.Fprintln(os.Stderr)
	syscall.Sync()
}
