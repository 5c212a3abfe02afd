package price

import (
	"strings"
	"time"
)

// rate is the price of one unit. With steps, a prompt that is longer than a step's start pays that step's price for all of it.
type rate struct {
	base  Cost
	steps []step // in rising order
	// guessed is set if no source gives this price.
	guessed bool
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
	// Guessed is set if the table lacks the model. Like then names the relative that the guess goes by, if it has one.
	Guessed bool
	Like    string

	provider string
	fast     int64    // the price of Anthropic's fast mode, in percent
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

func (m *Model) hasTier(tier string) bool {
	for i := range m.tiers {
		if m.tiers[i].tier == tier {
			return true
		}
	}
	return false
}

// HasMode reports whether the model is known to have a price of its own in a mode.
func (m *Model) HasMode(mode Mode) bool {
	_, known := m.percent(mode)
	return known
}

// percent gives what a mode multiplies the rates of tokens by.
func (m *Model) percent(mode Mode) (percent int64, known bool) {
	switch {
	case mode.Tier == "" || m.hasTier(mode.Tier):
		percent, known = 100, true
	case mode.Tier == "fast" && m.fast > 0:
		percent, known = m.fast, true
	case mode.Tier == "flex":
		percent = 100
	case mode.Tier == "ultrafast":
		percent = 600
	default:
		percent = 200
	}
	if mode.Region != "" {
		percent = percent * 110 / 100
	}
	return percent, known
}

// Cost prices one call. A unit that has no rate of its own is charged as the unit that it is a part of. The cost is
// an estimate, and not exact, if the price of the model, of the mode or of a fee that was used is not known.
func (m *Model) Cost(usage *Usage, mode Mode, at time.Time) (cost Cost, exact bool) {
	return m.cost(usage, usage[Input], mode, at)
}

func (m *Model) cost(usage *Usage, prompt int64, mode Mode, at time.Time) (sum Cost, exact bool) {
	percent, known := m.percent(mode)
	exact = known && !m.Guessed
	left := *usage
	left[requests] = max(left[requests], 1)
	for u, r := range m.rates(mode.Tier, at) {
		r = orUsual(r, Unit(u))
		if r == nil || left[u] <= 0 {
			continue
		}
		price, _ := r.at(prompt)
		if Unit(u) <= Output {
			price = price.Share(percent, 100)
		}
		exact = exact && !r.guessed
		sum = sum.Plus(price.Share(left[u], units[u].per))
		for whole := Unit(u) + 1; whole <= Output; whole++ {
			if units[u].partOf.has(whole) {
				left[whole] = max(left[whole], left[u]) - left[u]
			}
		}
	}
	return sum, exact
}

var usualFee = &rate{base: 30 * dollar, guessed: true}

func orUsual(r *rate, u Unit) *rate {
	if r == nil && u >= WebSearches && u <= ModelSearches {
		return usualFee
	}
	return r
}

// Worst gives the most that a call can cost if it stays within the counts of limit. Its input may be plain text or any
// of kinds, and its output may be of any kind. It may be served at the standard tier or the given one, within an hour.
func (m *Model) Worst(limit *Usage, kinds Units, mode Mode, at time.Time) Cost {
	standard := Mode{Region: mode.Region}
	worst := m.worst(limit, kinds, standard, at)
	if mode != standard {
		worst = max(worst, m.worst(limit, kinds, mode, at))
	}
	if later := at.Add(time.Hour); len(m.periods) > 1 {
		worst = max(worst, m.worst(limit, kinds, standard, later), m.worst(limit, kinds, mode, later))
	}
	return worst
}

func (m *Model) worst(limit *Usage, kinds Units, mode Mode, at time.Time) Cost {
	var input, output, fees Cost
	percent, _ := m.percent(mode)
	for i, r := range m.rates(mode.Tier, at) {
		r = orUsual(r, Unit(i))
		if r == nil {
			continue
		}
		_, price := r.at(limit[Input])
		if Unit(i) <= Output {
			price = price.Share(percent, 100)
		}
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
