package action

import (
	"context"
	"iter"

	"github.com/vaduno/vaduno-hook/internal/budget"
)

// A server gives long lists a page at a time. A home's own ledger gives them in one pass, which is much quicker.

// Search gives every entry that a query's filters choose, oldest first. An error ends the sequence.
func Search(ctx context.Context, on Target, q budget.Query) iter.Seq2[budget.Entry, error] {
	home, local := on.(*Env)
	if local {
		return home.Guard.Search(ctx, q)
	}
	return func(yield func(budget.Entry, error) bool) {
		in := ListEntries{
			Filter: FilterOf(q), State: q.State, Estimated: q.Estimated, Unpriced: q.Unpriced,
			Limit: new(uint64(maxEntries)), Order: "oldest",
		}
		for {
			page, err := Do(ctx, on, in)
			if !yieldPage(yield, page.Entries, err) || page.Next == "" {
				return
			}
			in.After = page.Next
		}
	}
}

// Journal gives the events after a sequence number, oldest first. An error ends the sequence.
// With follow, it goes on to give each new event until the context ends.
func Journal(ctx context.Context, on Target, after uint64, follow bool) iter.Seq2[budget.Event, error] {
	home, local := on.(*Env)
	if local {
		home.journalEdit(ctx)
		if follow {
			return home.Guard.Subscribe(ctx, after)
		}
		return home.Guard.Events(ctx, after)
	}
	return func(yield func(budget.Event, error) bool) {
		yieldEvent := func(e Listed, err error) bool { return yield(e.Event, err) }
		in := ListEvents{After: &after, Limit: new(uint64(maxEvents)), Order: "oldest", Wait: follow}
		for {
			page, err := Do(ctx, on, in)
			if follow && ctx.Err() != nil {
				return
			}
			if !yieldPage(yieldEvent, page.Events, err) || !follow && page.After >= page.Head {
				return
			}
			in.After = &page.After
		}
	}
}

// yieldPage gives a page's records or else its error, and reports whether the sequence goes on.
func yieldPage[T any](yield func(T, error) bool, records []T, err error) bool {
	if err != nil {
		var none T
		yield(none, err)
		return false
	}
	for _, record := range records {
		if !yield(record, nil) {
			return false
		}
	}
	return true
}
