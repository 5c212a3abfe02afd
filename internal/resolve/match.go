package resolve

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
)

// compiled is a rule that a call selected, with its expressions ready.
type compiled struct {
	*rules.Rule
	order     int
	when      exact.Condition
	templates map[string]exact.Template
}

func compile(r *rules.Rule, order int) (c *compiled, err error) {
	c = &compiled{Rule: r, order: order, templates: map[string]exact.Template{}}
	scope := r.Scope()
	scope["response"] = nil // Validation has already checked which keys read it.
	for key, source := range r.Values {
		c.templates[key], err = exact.ParseTemplate(source, scope)
		if err != nil {
			return nil, err
		}
	}
	if r.When != "" {
		c.when, err = exact.ParseCondition(r.When, scope)
	}
	return c, err
}

// match is a rule that applies to a subject, or may.
type match struct {
	*compiled
	env exact.Env
	// repeats says why the number of runs is unknown. doubt says why this may not be the rule's command at all.
	repeats, doubt string
	// undecided says that the rule's condition depends on an unknown value, or failed.
	undecided bool
	// quote is the price of the quote that the call pays, if it is known.
	quote *sum
}

func (m match) sure() bool { return !m.undecided && m.doubt == "" }

// knows reports whether the match stops fallback rules from applying.
func (m match) knows() bool { return !m.Fallback && !m.Classifies() && m.Once == nil }

func (s *subject) add(m match) {
	if m.When != "" {
		holds, decided := m.when.Holds(m.env)
		if decided && !holds {
			return
		}
		m.undecided = !decided
	}
	if !m.Free || m.sure() {
		s.matches = append(s.matches, m)
	}
}

// exemption gives the order of the first free rule, after which no rule applies.
func (s *subject) exemption() int {
	for _, m := range s.matches {
		if m.Free && !m.Fallback {
			return m.order
		}
	}
	return math.MaxInt
}

// applicable lists the matches that take effect, up to and including a free one.
// known says that another rule has matched a part of the subject.
func (s *subject) applicable(exempt int, known bool) []match {
	known = known || slices.ContainsFunc(s.matches, match.knows)
	classed := slices.ContainsFunc(s.matches, func(m match) bool {
		return !m.Fallback && m.Has("operation") && m.sure()
	})
	var matches []match
	for _, m := range s.matches {
		switch {
		case m.order > exempt:
		case m.Fallback && m.Classifies() && classed:
		case m.Fallback && !m.Classifies() && known:
		case m.Free:
			return append(matches, m)
		default:
			matches = append(matches, m)
		}
	}
	return matches
}

func sorted(subjects map[place]*subject) []*subject {
	return slices.SortedFunc(maps.Values(subjects), func(a, b *subject) int {
		return cmp.Or(cmp.Compare(a.field, b.field), a.item-b.item, a.invocation-b.invocation, a.request-b.request)
	})
}

// classification gathers the classes of ordinary work in a call. Each counts once, however long the line.
type classification struct {
	rule       string
	order      int
	operations []string
}

// take records the matches that only classify, and returns the others.
func (c *classification) take(matches []match) (rest []match) {
	for _, m := range matches {
		if !m.Classifies() {
			rest = append(rest, m)
			continue
		}
		if c.rule == "" || m.order < c.order {
			c.rule, c.order = m.Name, m.order
		}
		c.operations = appendNew(c.operations, m.Values["operation"])
	}
	return rest
}

// intent leaves "read" out of a call that does more, since every other class reads too.
func (c *classification) intent() (policy.Intent, bool) {
	if len(c.operations) > 1 {
		c.operations = slices.DeleteFunc(c.operations, func(operation string) bool { return operation == "read" })
	}
	return policy.Intent{Rule: c.rule, Operations: c.operations}, c.rule != ""
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
