package server

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/team"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	maxPage = 500
	// maxScan bounds how many rows one request reads. The answer tells the client where to continue.
	maxScan = 20_000
	// pollFor is how long a request waits for a change, well inside its own timeout.
	pollFor = 8 * time.Second
)

// broadcast wakes everyone who waits for the ledger or the config to change.
type broadcast struct {
	mu   sync.Mutex
	next chan struct{}
}

func (b *broadcast) wait() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.next
}

func (b *broadcast) signal() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next != nil {
		close(b.next)
		b.next = nil
	}
}

func (b *broadcast) relay(ctx context.Context, from <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-from:
			b.signal()
		}
	}
}

// journalEdit puts an edit of the config in the journal before that is read. It does so once for each edit, so that two
// servers whose configs differ for a while do not keep answering each other.
func (s *Server) journalEdit(ctx context.Context) {
	if set, invalid := s.config.Policies(); invalid == nil && s.journalled.Load() != set.Revision && s.guard.JournalEdit(ctx) == nil {
		s.journalled.Store(set.Revision)
	}
}

func (r *request) number(name string, fallback, most uint64) (uint64, error) {
	if !r.URL.Query().Has(name) {
		return fallback, nil
	}
	n, err := strconv.ParseUint(r.URL.Query().Get(name), 10, 63)
	if err != nil || n > most {
		return 0, invalid("%s must be a whole number from 0 to %d", name, most)
	}
	return n, nil
}

// events searches the journal between "after" and "before". With "wait" it first waits for something to happen.
func (s *Server) events(r *request) (any, error) {
	after, badAfter := r.number("after", 0, math.MaxInt64)
	before, badBefore := r.number("before", math.MaxInt64, math.MaxInt64)
	limit, badLimit := r.number("limit", 50, team.MaxEvents)
	err := cmp.Or(badAfter, badBefore, badLimit)
	if err != nil {
		return nil, err
	}
	search, known := map[string]func(*request, *team.EventPage, uint64, uint64, uint64) error{
		"": s.newestFirst, "newest": s.newestFirst, "oldest": s.oldestFirst,
	}[r.URL.Query().Get("order")]
	if !known {
		return nil, invalid("order is newest or oldest")
	}
	s.journalEdit(r.Context())
	changed := s.changes.wait()
	page := team.EventPage{}
	if page.Head, err = r.guard.Head(r.Context()); err == nil && page.Head <= after && r.URL.Query().Has("wait") {
		select {
		case <-changed:
		case <-s.stopping:
		case <-r.Context().Done():
		case <-time.After(pollFor):
		}
		page.Head, err = r.guard.Head(r.Context())
	}
	if err == nil {
		err = search(r, &page, after, min(before, page.Head+1), limit)
	}
	return page, err
}

func (s *Server) oldestFirst(r *request, page *team.EventPage, after, before, limit uint64) error {
	matches := r.eventFilter()
	before = min(before, after+1+maxScan)
	for page.After = after; page.After+1 < before && uint64(len(page.Events)) < limit; {
		until := min(before, page.After+1+team.MaxEvents)
		batch, err := s.readEvents(r, page.After+1, until)
		if err != nil {
			return err
		}
		page.After = until - 1
		for _, e := range batch {
			if e = r.trim(e); matches(e) {
				if page.Events = append(page.Events, e); uint64(len(page.Events)) == limit {
					page.After = e.Seq
					break
				}
			}
		}
	}
	return nil
}

func (s *Server) newestFirst(r *request, page *team.EventPage, after, before, limit uint64) (err error) {
	matches := r.eventFilter()
	for scanned := uint64(0); err == nil && before > after+1 && uint64(len(page.Events)) < limit && scanned < maxScan; {
		from := before - min(before-after-1, max(limit, min(4*scanned, 2000)))
		var batch []budget.Event
		batch, err = s.readEvents(r, from, before)
		scanned, before = scanned+before-from, from
		for _, e := range slices.Backward(batch) {
			if matches(e) {
				if page.Events = append(page.Events, e); uint64(len(page.Events)) == limit {
					before = e.Seq
					break
				}
			}
		}
	}
	if before > after+1 {
		page.Before = before
	}
	return err
}

// readEvents reads a range of the journal in one short transaction, so that a search never keeps a payment waiting.
func (s *Server) readEvents(r *request, from, before uint64) ([]budget.Event, error) {
	return ledger.View(r.Context(), s.store, func(tx *ledger.Tx) (batch []budget.Event, _ error) {
		tx.Events(from, func(e budget.Event) bool {
			if e.Seq < before {
				batch = append(batch, r.trim(e))
			}
			return e.Seq+1 < before
		})
		return batch, nil
	})
}

// eventFilter matches the events that the token may see, whose kind starts with "kind", and that contain every word of "q".
func (r *request) eventFilter() func(budget.Event) bool {
	kind, words := r.URL.Query().Get("kind"), strings.Fields(strings.ToLower(r.URL.Query().Get("q")))
	return func(e budget.Event) bool {
		if !strings.HasPrefix(e.Kind, kind) || !r.seesEvent(e) {
			return false
		}
		if len(words) == 0 {
			return true
		}
		encoded, _ := wire.Encode(&e) // The event has just been decoded, so it encodes.
		body := strings.ToLower(string(encoded))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(body, word) })
	}
}
