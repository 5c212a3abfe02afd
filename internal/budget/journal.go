package budget

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

const (
	// pageSize is how many records one read takes, so that a long listing never keeps a payment waiting.
	pageSize    = 1000
	readTimeout = 10 * time.Second
)

// Entry finds an entry by its id or its tool_use_id.
func (g *Guard) Entry(ctx context.Context, id string) (Entry, error) {
	return transact(ctx, g, false, func(w *work) (Entry, error) { return w.entry(id) })
}

// Head gives the sequence number of the newest event.
func (g *Guard) Head(ctx context.Context) (uint64, error) {
	seq, err := ledger.View(ctx, g.store, func(tx *ledger.Tx) (uint64, error) { return tx.Head().Seq, nil })
	return seq, explain(err)
}

// Events gives the journal after a sequence number, oldest first. An error ends the sequence.
func (g *Guard) Events(ctx context.Context, after uint64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for after := after; ; {
			page, err := g.eventsAfter(ctx, after)
			if err != nil {
				yield(Event{}, explain(err))
				return
			}
			for _, e := range page {
				after = e.Seq
				if !yield(e, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

func (g *Guard) eventsAfter(ctx context.Context, after uint64) ([]Event, error) {
	return readPage(ctx, func(ctx context.Context) ([]Event, error) {
		return ledger.View(ctx, g.store, func(tx *ledger.Tx) (page []Event, _ error) {
			tx.Events(after+1, func(e Event) bool {
				page = append(page, e)
				return len(page) < pageSize
			})
			return page, nil
		})
	})
}

// readPage bounds one read of a listing. It tries a second time, because the process may have been suspended past the
// deadline.
func readPage[T any](ctx context.Context, read func(context.Context) (T, error)) (page T, err error) {
	for range 2 {
		pageCtx, cancel := context.WithTimeout(ctx, readTimeout)
		page, err = read(pageCtx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			break
		}
	}
	return page, err
}

// Subscribe gives the journal after a sequence number, and then each new event of any process, until the context ends.
func (g *Guard) Subscribe(ctx context.Context, after uint64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		changed, err := g.store.Watch(ctx)
		if err != nil {
			yield(Event{}, err)
			return
		}
		for after := after; ; {
			for e, err := range g.Events(ctx, after) {
				if ctx.Err() != nil || !yield(e, err) || err != nil {
					return
				}
				after = e.Seq
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}
}
