package rules

import (
	"fmt"
	"iter"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Set is an ordered list of rules, encoded as text so that opening it needs no parsing. Each rule is one line with
// three parts, separated by vertical tabs: a [Trigger] with its patterns, the rule's words and numbers, and the rule as
// JSON. A call is first compared with the set's [Set.Index], then with the first two parts, and only the rules that
// they select are decoded.
type Set struct {
	index  string
	loader func() (encoded string, err error)
	memory Memory
}

func (s *Set) load() (string, error) {
	if s.loader == nil {
		return "", nil
	}
	return s.loader()
}

// Trigger says what a rule's patterns are compared with.
type Trigger byte

// The triggers.
const (
	ByTool     Trigger = 't' // globs on the tool's name
	ByKind     Trigger = 'k' // kinds of call
	ByProgram  Trigger = 'p' // the rule's commands
	ByEndpoint Trigger = 'e' // the rule's http patterns, each after its host's label and a space
	ByCode     Trigger = 'c' // texts to search for in code that may call the rule's APIs
)

// Entry is a rule that is not decoded yet.
type Entry struct {
	Trigger               Trigger
	patterns, signs, body string
}

// Memory holds what the rules have learnt from earlier calls.
func (s *Set) Memory() Memory { return s.memory }

// With gives the same rules with another memory.
func (s *Set) With(m Memory) *Set { return &Set{s.index, s.loader, m} }

// Encoded gives the set as text, which only the same build can open. It is empty if [Set.Err] is set.
func (s *Set) Encoded() string {
	encoded, _ := s.load()
	return encoded
}

// Err loads the rules of a set that was opened by its index, and says why that failed. Whoever judges a call must check
// it.
func (s *Set) Err() error {
	_, err := s.load()
	return err
}

func encode(rules []*Rule) (*Set, error) {
	var out strings.Builder
	for _, r := range rules {
		trigger, patterns := ByTool, r.Tools
		switch {
		case r.Tools != nil:
		case r.Kinds != nil:
			trigger, patterns = ByKind, r.Kinds
		case r.HTTP != nil:
			trigger = ByEndpoint
			for _, pattern := range r.HTTP {
				endpoint, _ := request.ParseEndpoint(pattern) // It was validated.
				patterns = append(patterns, endpoint.Label()+" "+pattern)
			}
		case r.APIs != nil:
			trigger, patterns = ByCode, searchTexts(r.APIs)
		default:
			trigger, patterns = ByProgram, r.Commands
		}
		body, err := wire.EncodeRecord(r)
		if err != nil {
			return nil, fmt.Errorf("compiling rule %q: %w", r.Name, err)
		}
		fmt.Fprintf(&out, "%c%s\v%s\t%s\v%s\n", trigger, strings.Join(patterns, "\t"),
			strings.Join(r.Words, ","), strings.Join(r.Numbers, ","), body)
	}
	return Open(out.String()), nil
}

// Then gives the rules of s followed by those of next.
func (s *Set) Then(next *Set) *Set { return Open(s.Encoded() + next.Encoded()).With(s.memory) }

// Endpoints gives the patterns of the http rules that the meter applies. It leaves out those that ask once.
func (s *Set) Endpoints() (all []request.Endpoint) {
	for entry := range s.All() {
		r, err := entry.Rule()
		if err == nil && (r.Once != nil || r.Unmetered) {
			continue
		}
		for pattern := range strings.SplitSeq(entry.patterns, "\t") {
			_, pattern, _ = strings.Cut(pattern, " ")
			if entry.Trigger == ByEndpoint {
				endpoint, _ := request.ParseEndpoint(pattern) // It was validated.
				all = append(all, endpoint)
			}
		}
	}
	return all
}

// Has reports whether some rule has the trigger.
func (s *Set) Has(trigger Trigger) bool {
	for line := range strings.Lines(s.index) {
		if Trigger(line[0]) == trigger {
			return true
		}
	}
	return false
}

// All gives the rules in order.
func (s *Set) All() iter.Seq[Entry] { return entries(s.Encoded()) }

// Any reports whether one of the entry's patterns passes the test.
func (e Entry) Any(test func(pattern string) bool) bool {
	for pattern := range strings.SplitSeq(e.patterns, "\t") {
		if test(pattern) {
			return true
		}
	}
	return false
}

// Signs gives the phrases under the rule's keys "words" and "numbers", each list separated by commas.
func (e Entry) Signs() (words, numbers string) {
	words, numbers, _ = strings.Cut(e.signs, "\t")
	return words, numbers
}

// Rule decodes the entry.
func (e Entry) Rule() (*Rule, error) {
	var r Rule
	if err := wire.DecodeRecord([]byte(e.body), &r); err != nil {
		return nil, fmt.Errorf("reading a compiled rule: %w", err)
	}
	return &r, nil
}
