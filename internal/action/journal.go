package action

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	// maxEvents is the most events that one page may hold.
	maxEvents = 500
	// maxScan bounds how many rows one request reads. The answer tells the client where to continue.
	maxScan = 20_000
	// pollFor is how long a request waits for a change. It is well inside the request's own timeout.
	pollFor = 8 * time.Second
)

// ListEvents searches the journal between two sequence numbers. [Journal] reads all of it.
type ListEvents struct {
	// Words must all occur in an event or its row, and its kind must start with Kind.
	Words string `json:"q"`
	Kind  string `json:"kind"`
	// Since and Until bound the date of its row, and are read as a report's are.
	Since string `json:"since"`
	Until string `json:"until"`

	After  *uint64 `json:"after"`
	Before *uint64 `json:"before"`
	Limit  *uint64 `json:"limit"`
	Order  string  `json:"order"`
	// Wait first waits for a change, if there is no event after After.
	Wait bool `json:"wait"`
	// Rejudge adds to each denial what would deny its call now.
	Rejudge bool `json:"rejudge"`
}

// Listed is an event with the words of its row.
type Listed struct {
	budget.Event `json:",embed"`
	Row          report.Row        `json:"row"`
	Now          *budget.Obstacles `json:"now,omitzero"`
}

// EventPage is the output of [ListEvents].
type EventPage struct {
	Events []Listed `json:"events"`
	Head   uint64   `json:"head"`
	// Before gives the next page of a search that is newest first. It is zero on the last page.
	Before uint64 `json:"before,omitzero"`
	// After gives the next page of a search that is oldest first. It is the last row that was searched.
	After uint64 `json:"after,omitzero"`
}

func (in ListEvents) run(ctx context.Context, r *request) (EventPage, error) {
	after, badAfter := bounded("after", in.After, 0, math.MaxInt64)
	before, badBefore := bounded("before", in.Before, math.MaxInt64, math.MaxInt64)
	limit, badLimit := bounded("limit", in.Limit, 50, maxEvents)
	oldestFirst, badOrder := isOldestFirst(in.Order)
	if err := cmp.Or(badAfter, badBefore, badLimit, badOrder); err != nil {
		return EventPage{}, err
	}
	s, err := in.search(ctx, r, int(limit))
	if err != nil {
		return EventPage{}, err
	}
	r.env.journalEdit(ctx)
	var changed <-chan struct{}
	if in.Wait && r.env.Changed != nil {
		changed = r.env.Changed() // It is taken before the head is read, so that no change is missed.
	}
	head, err := r.guard.Head(ctx)
	if err == nil && head <= after && changed != nil {
		select {
		case <-changed:
		case <-ctx.Done():
		case <-time.After(pollFor):
		}
		head, err = r.guard.Head(ctx)
	}
	if err != nil {
		return EventPage{}, err
	}
	search := s.newestFirst
	if oldestFirst {
		search = s.oldestFirst
	}
	page, err := search(ctx, after, min(before, head+1))
	page.Head = head
	for i, e := range page.Events {
		if in.Rejudge && e.Denial != nil && err == nil {
			page.Events[i].Now = new(budget.Obstacles)
			*page.Events[i].Now, err = r.guard.Rejudge(ctx, *e.Denial)
		}
	}
	return page, err
}

// journalEdit puts an edit of the config in the journal before that is read. It does so only once for each edit.
// Otherwise two servers whose configs differ for a while would keep undoing each other's edits.
func (e *Env) journalEdit(ctx context.Context) {
	set, invalid := e.Policies()
	if invalid == nil && e.journalled.Load() != set.Revision && e.Guard.JournalEdit(ctx) == nil {
		e.journalled.Store(set.Revision)
	}
}

// eventSearch finds up to limit events that the token may see.
type eventSearch struct {
	*request
	kind  string
	words []string
	limit int

	since, until time.Time
}

func (in ListEvents) search(ctx context.Context, r *request, limit int) (eventSearch, error) {
	s := eventSearch{request: r, kind: in.Kind, words: strings.Fields(strings.ToLower(in.Words)), limit: limit}
	if in.Since == "" && in.Until == "" {
		return s, nil
	}
	q, err := Filter{Since: in.Since, Until: in.Until}.query(r, budget.Query{})
	if err == nil {
		s.since, s.until, err = r.guard.Period(ctx, q)
	}
	return s, err
}

func (s eventSearch) oldestFirst(ctx context.Context, after, before uint64) (EventPage, error) {
	page := EventPage{After: after}
	before = min(before, after+1+maxScan)
	for page.After+1 < before && len(page.Events) < s.limit {
		until := min(before, page.After+1+maxEvents)
		batch, err := s.read(ctx, page.After+1, until)
		if err != nil {
			return page, err
		}
		page.After = until - 1
		last, full := s.fill(&page, batch)
		if full {
			page.After = last
		}
	}
	return page, nil
}

func (s eventSearch) newestFirst(ctx context.Context, after, before uint64) (EventPage, error) {
	var page EventPage
	for scanned := uint64(0); before > after+1 && len(page.Events) < s.limit && scanned < maxScan; {
		// The batches grow, so that a common event is found quickly and a rare one in few reads.
		size := min(before-after-1, max(uint64(s.limit), min(4*scanned, 2000)))
		batch, err := s.read(ctx, before-size, before)
		if err != nil {
			return page, err
		}
		scanned, before = scanned+size, before-size
		slices.Reverse(batch)
		last, full := s.fill(&page, batch)
		if full {
			before = last
		}
	}
	if before > after+1 {
		page.Before = before
	}
	return page, nil
}

// fill adds a batch's matches to a page. If the page becomes full, it gives the number of the last one.
func (s eventSearch) fill(page *EventPage, batch []budget.Event) (last uint64, full bool) {
	for _, e := range batch {
		if !strings.HasPrefix(e.Kind, s.kind) || !s.seesEvent(e) {
			continue
		}
		listed := Listed{Event: e, Row: report.RowOf(e)}
		if !s.matches(listed) {
			continue
		}
		page.Events = append(page.Events, listed)
		if len(page.Events) == s.limit {
			return e.Seq, true
		}
	}
	return 0, false
}

// read reads a range of the journal in one short transaction, so that a search never keeps a payment waiting.
func (s eventSearch) read(ctx context.Context, from, before uint64) ([]budget.Event, error) {
	return ledger.View(ctx, s.env.Store, func(tx *ledger.Tx) (batch []budget.Event, _ error) {
		tx.Events(from, func(e budget.Event) bool {
			if e.Seq < before {
				batch = append(batch, s.trim(e))
			}
			return e.Seq+1 < before
		})
		return batch, nil
	})
}

func (s eventSearch) matches(e Listed) bool {
	if e.Row.Date.Before(s.since) || !s.until.IsZero() && !e.Row.Date.Before(s.until) {
		return false
	}
	if len(s.words) == 0 {
		return true
	}
	encoded, _ := wire.Encode(&e.Event) // The event has just been decoded, so it encodes.
	body := strings.ToLower(strings.Join([]string{e.Row.Label, e.Row.What, e.Row.Whose, string(encoded)}, " "))
	return !slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(body, word) })
}
