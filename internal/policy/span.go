package policy

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Span is a length of time, written "90s", "24h", "1h30m" or "7d". A day is 24 hours.
type Span time.Duration

const (
	day     = 24 * time.Hour
	maxDays = 36_500
)

// ParseSpan reads a span, which must be longer than zero and at most a hundred years.
func ParseSpan(s string) (Span, error) {
	bad := fmt.Errorf("%q is not a span of time: write one such as \"90s\", \"24h\" or \"7d\"", s)
	var total time.Duration
	rest := s
	days, after, ok := strings.Cut(s, "d")
	if ok {
		n, err := strconv.ParseUint(days, 10, 32)
		if err != nil || n > maxDays {
			return 0, bad
		}
		total, rest = time.Duration(n)*day, after
	}
	if rest != "" || s == "" {
		d, err := time.ParseDuration(rest)
		if err != nil || d < 0 || d > maxDays*day-total {
			return 0, bad
		}
		total += d
	}
	if total == 0 {
		return 0, fmt.Errorf("%q has no length: write a span longer than zero", s)
	}
	return Span(total), nil
}

// String gives the span in the form that [ParseSpan] reads.
func (s Span) String() string {
	d := time.Duration(s)
	if d > day && d%day == 0 {
		return strconv.FormatInt(int64(d/day), 10) + "d"
	}
	text := d.String()
	if d >= time.Minute && d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d >= time.Hour && d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements [encoding.TextMarshaler].
func (s Span) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] by [ParseSpan].
func (s *Span) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSpan(string(text))
	return err
}
