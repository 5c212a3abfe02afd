package policy

import (
	"fmt"
	"math"
	"time"
	_ "time/tzdata" // A policy's time zone must mean the same on a machine without a zone database.
)

// Limit caps one of money, credits or calls over a window of time.
type Limit struct {
	Amount  *Amount `json:"amount,omitzero"`
	Credits *int64  `json:"credits,omitzero"`
	Calls   *int64  `json:"calls,omitzero"`
	// Per is a rolling [Span], a calendar "day", "week" (from Monday) or "month", "session", or "total".
	Per string `json:"per"`
	// Each gives every "merchant", "category", "operation" or "rule" an allowance of its own.
	Each string `json:"each,omitzero"`
	// From and Until bound a "total" limit, which then applies only between them.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Meter names the usage that one limit reads. It has nothing to do with the proxy that meters requests.
type Meter struct {
	// Each and Bucket narrow it to one merchant, category, operation or rule.
	Each, Bucket string
	// Session selects the usage of the call's session. SinceReset selects the usage since the account's last reset.
	Session, SinceReset bool
	// Otherwise it is the usage reserved from From up to but not including Until, in Unix nanoseconds.
	From, Until int64
}

// Window says which usage a limit counts at a moment, and whether the limit applies then. The caller sets Bucket. Only
// a limit with Until has an end. In the others, usage dated in the future counts, so setting the clock back frees no
// budget.
func Window(l Limit, timezone string, now time.Time) (m Meter, applies bool, err error) {
	m = Meter{Each: l.Each, From: math.MinInt64, Until: math.MaxInt64}
	switch l.Per {
	case "session":
		m.Session = true
	case "total":
		m.SinceReset = l.From.IsZero() && l.Until.IsZero()
		if !l.From.IsZero() {
			m.From = nanos(l.From)
		}
		if !l.Until.IsZero() {
			m.Until = nanos(l.Until)
		}
		return m, m.From <= nanos(now) && nanos(now) < m.Until, nil
	case "day", "week", "month":
		start, _, err := l.period(timezone, now)
		m.From = nanos(start)
		return m, true, err
	default:
		span, err := ParseSpan(l.Per)
		m.From = nanos(now.Add(-time.Duration(span))) + 1
		return m, true, err
	}
	return m, true, nil
}

// Frees gives the moment at which usage reserved at a given time stops counting, or zero if it never does.
func Frees(l Limit, timezone string, reserved time.Time) time.Time {
	switch l.Per {
	case "session":
		return time.Time{}
	case "total":
		return l.Until
	case "day", "week", "month":
		_, end, _ := l.period(timezone, reserved)
		return end
	}
	span, _ := ParseSpan(l.Per)
	return reserved.Add(time.Duration(span))
}

// nanos is like UnixNano, but saturates instead of overflowing, because TOML allows dates up to the year 9999.
func nanos(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

func (l Limit) period(timezone string, t time.Time) (start, end time.Time, err error) {
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		return start, end, err
	}
	y, m, d := t.In(zone).Date()
	first := time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
	next := first.AddDate(0, 0, 1)
	switch l.Per {
	case "week":
		first = first.AddDate(0, 0, -((int(first.Weekday()) + 6) % 7))
		next = first.AddDate(0, 0, 7)
	case "month":
		first = first.AddDate(0, 0, 1-d)
		next = first.AddDate(0, 1, 0)
	}
	return StartOfDay(first, zone), StartOfDay(next, zone), nil
}

// StartOfDay gives the first instant in a zone of a date, which is given as midnight UTC. Where the clocks change at
// midnight, 00:00 is skipped or comes twice.
func StartOfDay(date time.Time, zone *time.Location) time.Time {
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	began, ends := t.ZoneBounds()
	if t.Day() != date.Day() && t.Hour() > 12 {
		return ends
	}
	before := began.Add(-time.Second)
	if before.Day() == t.Day() && t.Sub(before) < 24*time.Hour {
		_, offset := before.Zone()
		return date.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	return t
}

// length gives the approximate length of the limit's window, by which limits are ordered.
func (l Limit) length() time.Duration {
	switch l.Per {
	case "day":
		return day
	case "week":
		return 7 * day
	case "month":
		return 31 * day
	case "session":
		return math.MaxInt64 - 1
	case "total":
		if !l.From.IsZero() && !l.Until.IsZero() {
			return l.Until.Sub(l.From)
		}
		return math.MaxInt64
	}
	span, _ := ParseSpan(l.Per)
	return time.Duration(span)
}

// Buckets lists the allowances of an "each" limit that the intent draws on. Unknown names share the bucket "".
func Buckets(in Intent, each string) []string {
	switch each {
	case "merchant":
		return []string{in.Merchant}
	case "category":
		return []string{in.Category}
	case "rule":
		return []string{in.Rule}
	case "operation":
		if len(in.Operations) > 0 {
			return in.Operations
		}
	}
	return []string{""}
}

// Max gives the cap: millionths of a currency unit, credits or calls.
func (l Limit) Max() int64 {
	switch {
	case l.Amount != nil:
		return int64(*l.Amount)
	case l.Credits != nil:
		return *l.Credits
	case l.Calls != nil:
		return *l.Calls
	}
	return 0
}

// Describe gives the limit as a person reads it: "200.00 USD per 24h for each merchant".
func (l Limit) Describe(currency string) string {
	text := l.quantity(l.Max(), currency)
	if l.Per == "total" {
		text += " in total"
	} else {
		text += " per " + l.Per
	}
	if !l.From.IsZero() {
		text += " from " + l.From.Format(time.RFC3339)
	}
	if !l.Until.IsZero() {
		text += " until " + l.Until.Format(time.RFC3339)
	}
	if l.Each != "" {
		text += " for each " + l.Each
	}
	return text
}

func (l Limit) quantity(n int64, currency string) string {
	if l.Amount != nil {
		return Amount(n).In(currency)
	}
	unit := "call"
	if l.Credits != nil {
		unit = "credit"
	}
	if n != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d %s", n, unit)
}
