package rules

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Open gives the set whose [Set.Encoded] form is given.
func Open(encoded string) *Set {
	return OpenIndex(indexOf(encoded), func() (string, error) { return encoded, nil })
}

// OpenIndex gives a set of which only the index is at hand. load gives the encoded form, and is called whenever
// the rules themselves are needed.
func OpenIndex(index string, load func() (string, error)) *Set {
	return &Set{index: index, loader: load}
}

// EncodedIndex gives the set's index as text, for [OpenIndex].
func (s *Set) EncodedIndex() string { return s.index }

// Index gives entries that hold the patterns of all the rules, without the rules themselves. If none of them fits a
// call, no rule does, so most calls never load the rules. The entry for programs has their names, without subcommands.
func (s *Set) Index() iter.Seq[Entry] { return entries(s.index) }

// indexOf gathers the patterns of all the rules that have the same trigger and signs, each pattern once.
func indexOf(encoded string) string {
	var merged []Entry
	patterns := map[Entry][]string{}
	for entry := range entries(encoded) {
		key := Entry{Trigger: entry.Trigger, signs: entry.signs}
		if patterns[key] == nil {
			merged = append(merged, key)
		}
		for pattern := range strings.SplitSeq(entry.patterns, "\t") {
			if entry.Trigger == ByProgram {
				pattern, _, _ = strings.Cut(pattern, " ")
			}
			patterns[key] = append(patterns[key], pattern)
		}
	}
	var out strings.Builder
	for _, key := range merged {
		slices.Sort(patterns[key])
		fmt.Fprintf(&out, "%c%s\v%s\v\n", key.Trigger, strings.Join(slices.Compact(patterns[key]), "\t"), key.signs)
	}
	return out.String()
}

func entries(encoded string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for line := range strings.Lines(encoded) {
			patterns, rest, _ := strings.Cut(line[1:], "\v")
			signs, body, _ := strings.Cut(rest, "\v")
			if !yield(Entry{Trigger(line[0]), patterns, signs, body}) {
				return
			}
		}
	}
}
