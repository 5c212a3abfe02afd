package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Usage is what an account has already drawn.
type Usage struct {
	// Pinned is the currency of the account's first reservation, for a policy that names none.
	Pinned string
	// Used holds a tally for each of [Policy.Meters]. A meter left out reads as zero.
	Used map[Meter]Tally
}

// Tally is an amount of usage. Money stays in the currency that it was spent in.
type Tally struct {
	Money   map[string]Amount
	Credits int64
	Calls   int64
}

// Tally gives what the intent draws.
func (in Intent) Tally() Tally {
	t := Tally{Credits: in.Credits, Calls: max(in.Calls, 1)}
	if in.Amount != 0 {
		t.Money = map[string]Amount{in.Currency: in.Amount}
	}
	return t
}

// Plus gives the sum of two tallies, and changes neither.
func (t Tally) Plus(u Tally) Tally {
	sum := Tally{
		Money: maps.Clone(t.Money), Credits: saturatingSum(t.Credits, u.Credits),
		Calls: saturatingSum(t.Calls, u.Calls),
	}
	for currency, amount := range u.Money {
		if sum.Money == nil {
			sum.Money = map[string]Amount{}
		}
		sum.Money[currency] = sum.Money[currency].Plus(amount)
	}
	return sum
}

// Measure gives a tally in the unit of the limit. If some money in it has no rate into the currency, it gives the
// rest with an error. The error names no sum, because the money may be that of another workspace.
func Measure(l Limit, t Tally, currency string, rates Rates) (int64, error) {
	switch {
	case l.Credits != nil:
		return t.Credits, nil
	case l.Calls != nil:
		return t.Calls, nil
	}
	own, hasOwn := t.Money[currency]
	if len(t.Money) == 0 || hasOwn && len(t.Money) == 1 {
		return int64(own), nil
	}
	var total Amount
	var err error
	for _, from := range slices.Sorted(maps.Keys(t.Money)) {
		worth, ok := rates.Convert(t.Money[from], from, currency)
		if !ok && err == nil {
			err = fmt.Errorf("earlier spending in %s still counts against caps in %s. If %[2]s is mistyped, "+
				"correct it in the config. If %[1]s is, find its entry with 'vaduno-hook entries', and refund it. "+
				"If both are right, %[3]s", from, currency, rates.Fix(from, currency))
		}
		total = total.Plus(worth)
	}
	return int64(total), err
}

// Meters lists the usage that [Evaluate] reads to judge the intent.
func (p Policy) Meters(in Intent, now time.Time) []Meter {
	var all []Meter
	for _, l := range p.Limits {
		meters, _ := p.meters(l, in, now)
		for _, m := range meters {
			if !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	return all
}

// meters lists the allowances of one limit that the intent draws on.
func (p Policy) meters(l Limit, in Intent, now time.Time) ([]Meter, error) {
	switch {
	case l.Amount != nil && !in.Money(), l.Credits != nil && in.Credits == 0:
		return nil, nil
	case l.Calls != nil && in.SellerAction != "" && !in.Money():
		return nil, nil
	}
	m, applies, err := Window(l, p.Timezone, now)
	if err != nil || !applies {
		return nil, err
	}
	var meters []Meter
	for _, m.Bucket = range Buckets(in, l.Each) {
		meters = append(meters, m)
	}
	return meters, nil
}

// NearCap gives a warning for each limit that the intent takes from under 80% of its cap to between 80% and 100%.
func NearCap(p Policy, in Intent, usage Usage, now time.Time) (warnings []string) {
	currency := cmp.Or(p.Currency, usage.Pinned, in.Currency)
	for _, l := range p.Limits {
		meters, _ := p.meters(l, in, now)
		for _, m := range meters {
			before, _ := Measure(l, usage.Used[m], currency, p.Rates)
			after, _ := Measure(l, usage.Used[m].Plus(in.Tally()), currency, p.Rates)
			mark := l.Max() - l.Max()/5
			if before < mark && mark <= after && after <= l.Max() {
				warnings = append(warnings, fmt.Sprintf("has passed 80%% of its limit of %s%s: %s left",
					l.Describe(currency), m.label(), l.quantity(l.Max()-after, currency)))
			}
		}
	}
	return warnings
}

func (m Meter) label() string {
	if m.Each == "" {
		return ""
	}
	return " (" + cmp.Or(m.Bucket, "unknown") + ")"
}
