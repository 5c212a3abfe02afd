package price

import (
	"strings"
	"time"
)

// rate is the price of one unit. With steps, a prompt that is longer than a step's start pays that step's price for all of it.
type rate struct {
	base  Cost
	steps []step // in rising order
}

type step struct {
	start int64
	price Cost
}

// at gives the price for a prompt of this many tokens, and the highest price for any prompt up to that length.
func (r *rate) at(prompt int64) (price, highest Cost) {
	price, highest = r.base, r.base
	for _, s := range r.steps {
		if prompt > s.start {
			price, highest = s.price, max(highest, s.price)
		}
	}
	return price, highest
}

// rates holds nil for a unit that has no price of its own.
type rates [unitCount]*rate

// period is a set of rates and the time in which it holds.
type period struct {
	rates rates
	// tier is the service tier that the rates are for, or empty for the standard one.
	tier  string
	since time.Time
	// from and until are times of day in UTC, if daily is set.
	daily       bool
	from, until time.Duration
}

func (p *period) holds(at time.Time) bool {
	if !p.daily {
		return !at.Before(p.since)
	}
	clock := timeOfDay(at)
	if p.until < p.from {
		return clock >= p.from || clock < p.until
	}
	return clock >= p.from && clock < p.until
}

// Model is the price of one model at one provider. It does not change.
type Model struct {
	// ID names the row. Several of a model's names lead to one row.
	ID string
	// Own is set if the price comes from the owner's config.
	Own bool
	// Window is the context window and Ceiling the longest answer, in tokens. Each is zero if it is not known.
	Window, Ceiling int64
	// FastPercent is the price of Anthropic's fast mode, as a percentage of the standard price. It is zero if it is not known.
	FastPercent int64

	provider string
	periods  []period // The last one that holds wins.
	tiers    []period // The first one that holds wins, unit by unit.
}

func (m *Model) rates(tier string, at time.Time) rates {
	found := m.periods[0].rates
	for i := 1; i < len(m.periods); i++ {
		if m.periods[i].holds(at) {
			found = m.periods[i].rates
		}
	}
	for i := len(m.tiers) - 1; i >= 0; i-- {
		if p := &m.tiers[i]; p.tier == tier && p.holds(at) {
			for u, r := range &p.rates {
				if r != nil {
					found[u] = r
				}
			}
		}
	}
	return found
}

// Charges reports whether the model has a price for a unit.
func (m *Model) Charges(u Unit, at time.Time) bool { return m.rates("", at)[u] != nil }

// Free reports whether the table says that the model costs nothing.
func (m *Model) Free() bool { return len(m.periods) == 1 && m.periods[0].rates == rates{} }

// HasTier reports whether the price of a service tier is known.
func (m *Model) HasTier(tier string) bool {
	for i := range m.tiers {
		if m.tiers[i].tier == tier {
			return true
		}
	}
	return false
}

// Cost prices one call. A unit that has no rate of its own is charged as the unit that it is a part of.
func (m *Model) Cost(usage *Usage, tier string, at time.Time) (sum Cost) {
	left := *usage
	left[requests] = 1
	for u, r := range m.rates(tier, at) {
		if r == nil || left[u] <= 0 {
			continue
		}
		price, _ := r.at(usage[Input])
		sum = sum.Plus(price.Share(left[u], units[u].per))
		for whole := Unit(u) + 1; whole <= Output; whole++ {
			if units[u].partOf.has(whole) {
				left[whole] = max(left[whole], left[u]) - left[u]
			}
		}
	}
	return sum
}

// Worst gives the most that a call can cost if it stays within the counts of limit. Its input may be plain text or any
// of kinds, and its output may be of any kind. It may be served at the standard tier or the given one, within an hour.
func (m *Model) Worst(limit *Usage, kinds Units, tier string, at time.Time) Cost {
	worst := m.worst(limit, kinds, "", at)
	if tier != "" {
		worst = max(worst, m.worst(limit, kinds, tier, at))
	}
	if later := at.Add(time.Hour); len(m.periods) > 1 {
		worst = max(worst, m.worst(limit, kinds, "", later), m.worst(limit, kinds, tier, later))
	}
	return worst
}

func (m *Model) worst(limit *Usage, kinds Units, tier string, at time.Time) Cost {
	var input, output, fees Cost
	for i, r := range m.rates(tier, at) {
		if r == nil {
			continue
		}
		_, price := r.at(limit[Input])
		if Unit(i) == Input && kinds.has(CacheWrite1h) && !m.Own && strings.Contains(m.ID, "claude") {
			price = price.Times(2) // An hour in Claude's cache costs this, but a reseller's row may not say so.
		}
		switch u := Unit(i); {
		case (kinds | plainInput).has(u):
			input = max(input, price)
		case anyOutput.has(u):
			output = max(output, price)
		case u == requests:
			fees = fees.Plus(price.Share(1, units[u].per))
		case u > Output:
			fees = fees.Plus(price.Share(limit[u], units[u].per))
		}
	}
	// Rounding each token up covers the rounding of each unit in Cost.
	return fees.Plus(input.Share(1, million).Times(limit[Input])).Plus(output.Share(1, million).Times(limit[Output]))
}
