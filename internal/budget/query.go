package budget

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Query chooses payments for [Guard.Report] and [Guard.Search]. Its zero value chooses all.
//
// The keys are merchant, agent, workspace, project, session, host, rule, category, model, run and day.
// Days begin in the time zone of the viewer's workspace, or of the one that is chosen, or else of the root.
type Query struct {
	// Since and Until bound the time of reservation, which may equal Since but not Until. Each is a date, which means
	// the start of that day, a date and time, or a span such as "7d" before now.
	// Month, such as "2026-12", stands for both.
	Since, Until, Month string
	// Where gives the value that each of some keys must have.
	Where map[string]string
	// Estimated chooses only the payments whose cost is a guess, and Unpriced only those that lack a price.
	Estimated, Unpriced bool
	// Visible, if set, must accept the accounts that a payment was debited to.
	Visible func(accounts ...string) bool

	// By lists the keys that a report sums by.
	By []string

	// The remaining fields are only for a search. State is that of the entries, and After is the id of the last entry
	// of the previous page.
	State, After string
	// Limit, if above zero, is the most entries to give.
	Limit       int
	NewestFirst bool
}

// Validate refuses a query that is wrong whatever the ledger holds.
func (q Query) Validate() error {
	keys := append(ledger.Keys[:], "day")
	for _, key := range slices.Concat(q.By, slices.Sorted(maps.Keys(q.Where))) {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("%q is not a key: the keys are %s", key, strings.Join(keys, ", "))
		}
	}
	switch {
	case len(slices.Compact(slices.Sorted(slices.Values(q.By)))) < len(q.By):
		return fmt.Errorf("by names a key twice: %s", strings.Join(q.By, ","))
	case !slices.Contains([]string{"", ledger.Held, ledger.Executed, ledger.Failed, ledger.Released}, q.State):
		return fmt.Errorf("%q is not a state: give held, executed, failed or released", q.State)
	case q.After != "" && !ledger.IsEntryID(q.After):
		return fmt.Errorf("%q is not the id of an entry", q.After)
	}
	_, err := q.filter(nil, time.Now())
	return err
}

// filter reads the query's times in a zone. Without a zone it only checks them.
func (q Query) filter(zone *time.Location, now time.Time) (f ledger.Filter, err error) {
	f = ledger.Filter{
		Where: maps.Clone(q.Where), State: q.State, Estimated: q.Estimated, Unpriced: q.Unpriced, Visible: q.Visible,
	}
	normal := policy.Intent{Merchant: q.Where["merchant"], Category: q.Where["category"]}.Priced("")
	for key, value := range map[string]string{"merchant": normal.Merchant, "category": normal.Category} {
		if value != "" {
			f.Where[key] = value
		}
	}
	in := cmp.Or(zone, time.UTC)
	f.Since, err = parseInstant("since", q.Since, in, now)
	if err != nil {
		return f, err
	}
	f.Until, err = parseInstant("until", q.Until, in, now)
	if err != nil {
		return f, err
	}
	if q.Since != "" && q.Until != "" && !f.Since.Before(f.Until) && (zone != nil || len(q.Since) == len(q.Until)) {
		return f, fmt.Errorf("until (%s) must be later than since (%s): a date means the start of that day", q.Until,
			q.Since)
	}
	if q.Month != "" {
		first, err := time.Parse("2006-01", q.Month)
		if err != nil {
			return f, fmt.Errorf("%q is not a month: write one such as 2026-12", q.Month)
		}
		if q.Since != "" || q.Until != "" {
			return f, fmt.Errorf("the month %s says when to start and to end, so give neither since nor until with it",
				q.Month)
		}
		f.Since, f.Until = policy.StartOfDay(first, in), policy.StartOfDay(first.AddDate(0, 1, 0), in)
	}
	day, given := q.Where["day"]
	if given {
		date, err := time.Parse(time.DateOnly, day)
		if err != nil {
			return f, fmt.Errorf("%q is not a day: write one such as 2026-12-24", day)
		}
		start := policy.StartOfDay(date, in)
		if start.After(f.Since) {
			f.Since = start
		}
		end := policy.StartOfDay(date.AddDate(0, 0, 1), in)
		if f.Until.IsZero() || end.Before(f.Until) {
			f.Until = end
		}
	}
	return f, nil
}

func parseInstant(name, text string, zone *time.Location, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	ago, err := policy.ParseSpan(text)
	if err == nil {
		return now.Add(-time.Duration(ago)).In(zone), nil
	}
	date, err := time.Parse(time.DateOnly, text)
	if err == nil {
		return policy.StartOfDay(date, zone), nil
	}
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime,
		"2006-01-02 15:04",
	} {
		t, err := time.ParseInLocation(layout, text, zone)
		if err == nil {
			return t.In(zone), nil
		}
	}
	return time.Time{}, fmt.Errorf(
		"%s: %q is not a time: write 2026-12-24, 2026-12-24T18:00, 2026-12-24T18:00:00Z or 7d",
		name, text)
}
