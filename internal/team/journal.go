package team

import (
	"context"
	"fmt"
	"iter"

	"github.com/vaduno/vaduno-hook/internal/budget"
)

// EventPage is the answer of GET /v1/events.
type EventPage struct {
	Events []budget.Event `json:"events"`
	Head   uint64         `json:"head"`
	// Before is the "before" parameter that gives the next page, newest first. It is left out on the last page.
	Before uint64 `json:"before,omitzero"`
	// After is the "after" parameter that gives the next page, oldest first. On the last page it is the last row that was searched.
	After uint64 `json:"after,omitzero"`
}

// MaxEvents is the most events that one page may hold.
const MaxEvents = 500

// Events gives the rows of the journal that the token may see, oldest first. An error ends the sequence.
func (o Operator) Events(ctx context.Context, after uint64) iter.Seq2[budget.Event, error] {
	return o.journal(ctx, after, false)
}

// Subscribe is [Operator.Events], and then gives each new event until the context ends.
func (o Operator) Subscribe(ctx context.Context, after uint64) iter.Seq2[budget.Event, error] {
	return o.journal(ctx, after, true)
}

func (o Operator) journal(ctx context.Context, after uint64, follow bool) iter.Seq2[budget.Event, error] {
	return func(yield func(budget.Event, error) bool) {
		for after := after; ; {
			path := fmt.Sprintf("/v1/events?order=oldest&limit=%d&after=%d", MaxEvents, after)
			if follow {
				path += "&wait"
			}
			page, err := send[EventPage](ctx, o, path, nil)
			if err != nil {
				if !follow || ctx.Err() == nil {
					yield(budget.Event{}, err)
				}
				return
			}
			for _, e := range page.Events {
				if !yield(e, nil) {
					return
				}
			}
			if after = page.After; !follow && after >= page.Head {
				return
			}
		}
	}
}
