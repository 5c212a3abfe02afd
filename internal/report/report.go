// Package report describes what the guard knows for a person or a model: a status, a decision, an entry, a line of the
// journal, a grant. It decides nothing, and knows no host.
//
// Functions that write to an [io.Writer] make their text safe for a terminal. Those that give a string leave
// that to the caller, unless they say otherwise.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Line writes one line that is safe for a terminal.
func Line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, text.Safe(fmt.Sprintf(format, args...)))
}

// Clock gives a moment in local time, or "-" for the zero time.
func Clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

// Unsigned removes the prefix "vaduno: " from a reason or a warning.
func Unsigned(message string) string { return strings.TrimPrefix(message, "vaduno: ") }

// roughly describes a length of time to the precision that a person cares about.
func roughly(d time.Duration) string {
	step := time.Second
	switch {
	case d > 72*time.Hour:
		step = 24 * time.Hour
	case d > 10*time.Minute:
		step = time.Minute
	}
	return policy.Span(max(d.Round(step), time.Second)).String()
}

// join is [strings.Join] that leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// each describes every item of a list.
func each[T any](items []T, word func(T) string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return words
}
