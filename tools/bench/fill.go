//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
)

// fillLedger makes one real payment, then journals copies of it, held and then executed, evenly over the last 23 hours.
func (b bench) fillLedger(home string) {
	b.time(home, refund.payload("PreToolUse", -1))
	b.time(home, refund.payload("PostToolUse", -1))
	ctx, store := context.Background(), bolt.New(home)
	model := must(ledger.View(ctx, store, func(tx *ledger.Tx) (ledger.Entry, error) { return tx.Entries("", 1)[0], nil }))
	const span, batch = 23 * time.Hour, 20_000
	start := time.Now().UTC().Add(-span)
	for done := 0; done < *payments; done += batch {
		fmt.Fprintf(os.Stderr, "\rfilling the long ledger: %d", done)
		must(ledger.Update(ctx, store, func(tx *ledger.Tx) (bool, error) {
			for i := done; i < min(done+batch, *payments); i++ {
				e := model
				e.ID, e.ToolUseID, e.Session = tx.NextID("pay"), fmt.Sprint("earlier_", i), fmt.Sprint("session_", i/100)
				e.At, e.Lines = start.Add(span/time.Duration(*payments)*time.Duration(i)), slices.Clone(e.Lines)
				for _, e.State = range []string{ledger.Held, ledger.Executed} {
					tx.Append(ledger.Event{At: e.At, Kind: "entry." + e.State, Entry: &e})
				}
			}
			return true, nil
		}))
	}
	// Batches free far more pages than single payments do, and every commit rewrites the list of them.
	// Rebuilding leaves the file as compact as a million single commits would.
	fmt.Fprint(os.Stderr, "\rrebuilding the long ledger      ")
	must(store.Hydrate(ctx, time.Now(), nil))
	fmt.Fprintln(os.Stderr)
	syscall.Sync()
}
