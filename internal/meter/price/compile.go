package price

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
)

// errNewUnit marks a row that is well formed, but that this build would price too low.
var errNewUnit = errors.New("it charges for a kind of token that this version cannot count")

// compile checks a row of the table and converts it.
func compile(provider string, row *table.Model) (*Model, error) {
	m := &Model{
		ID: row.ID, provider: provider, Window: max(row.Window, row.MaxInput), Ceiling: row.MaxOutput,
		fast: int64(Dollars(row.Fast) / (dollar / 100)),
	}
	if row.ID == "" || len(row.Prices) == 0 {
		return nil, errors.New("it needs an id and prices")
	}
	if min(row.Window, row.MaxInput, row.MaxOutput) < 0 || max(m.Window, m.Ceiling) > 1e9 {
		return nil, errors.New("a limit on its tokens is out of range")
	}
	for i, listed := range slices.Concat(row.Prices, row.Variants) {
		p, err := compilePeriod(listed)
		if err != nil {
			return nil, err
		}
		if i >= len(row.Prices) {
			m.tiers = append(m.tiers, p)
			continue
		}
		if p.rates == (rates{}) && len(listed.Prices) > 0 {
			return nil, errNewUnit
		}
		if row.Search > 0 {
			p.rates[ModelSearches] = &rate{base: Dollars(row.Search)}
		}
		for u, r := range p.rates {
			for whole := range unitCount {
				if r != nil && units[u].partOf.has(whole) && p.rates[whole] == nil {
					return nil, fmt.Errorf("it has %s without %s", units[u].key, units[whole].key)
				}
			}
		}
		// A price for prompts longer than the window shows that the window can be widened, as Anthropic's is to a million.
		if r := p.rates[Input]; r != nil && len(r.steps) > 0 && m.Window > 0 && r.steps[len(r.steps)-1].start >= m.Window {
			m.Window = max(m.Window, million)
		}
		m.periods = append(m.periods, p)
	}
	return m, nil
}

func compilePeriod(listed table.Period) (p period, err error) {
	p.tier = listed.When["service_tier"]
	if c := listed.Constraint; c.StartDate != "" {
		p.since, err = time.Parse(time.DateOnly, c.StartDate)
	} else if c != (table.Constraint{}) {
		from, fromErr := time.Parse("15:04:05Z07:00", c.StartTime)
		until, untilErr := time.Parse("15:04:05Z07:00", c.EndTime)
		p.daily, p.from, p.until, err = true, timeOfDay(from), timeOfDay(until), cmp.Or(fromErr, untilErr)
	}
	if err != nil {
		return p, err
	}
	if listed.Prices == nil {
		return p, errors.New("it needs prices")
	}
	for key, given := range listed.Prices {
		if given == nil {
			continue
		}
		r, lowest := &rate{base: Dollars(given.Base)}, given.Base
		for _, tier := range given.Tiers {
			r.steps, lowest = append(r.steps, step{tier.Start, Dollars(tier.Price)}), min(lowest, tier.Price)
		}
		if lowest < 0 {
			return p, fmt.Errorf("its price %q is missing or negative", key)
		}
		slices.SortStableFunc(r.steps, func(a, b step) int { return cmp.Compare(a.start, b.start) })
		if u, known := unitOf(key); known {
			p.rates[u] = r
		} else if strings.HasSuffix(key, "_mtok") {
			err = errNewUnit
		}
	}
	return p, err
}

func unitOf(key string) (Unit, bool) {
	for u := range unitCount {
		if units[u].key == key {
			return u, true
		}
	}
	return 0, false
}

func timeOfDay(t time.Time) time.Duration { return t.Sub(t.Truncate(24 * time.Hour)) }

// ownModel converts one of the owner's prices. It borrows what the config cannot say from the table's row, if there is one.
func ownModel(name string, own config.Price, listed *Model) *Model {
	m := &Model{ID: name, Own: true, Ceiling: own.MaxOutput, periods: make([]period, 1)}
	r := &m.periods[0].rates
	for u, amount := range map[Unit]*policy.Amount{Input: &own.Input, Output: &own.Output, CacheRead: own.CachedInput, CacheWrite: own.CacheWrite} {
		if amount != nil {
			r[u] = &rate{base: Of(*amount)}
		}
	}
	if listed != nil {
		m.Window, m.Ceiling, m.fast = listed.Window, cmp.Or(m.Ceiling, listed.Ceiling), listed.fast
		fees := listed.rates("", time.Now())
		r[WebSearches], r[FileSearches], r[ModelSearches] = fees[WebSearches], fees[FileSearches], fees[ModelSearches]
	}
	return m
}
