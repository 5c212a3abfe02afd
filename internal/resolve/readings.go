package resolve

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
)

// Strictest chooses among the names that a call's tool may have, for a host that does not say where the name of an MCP
// server ends. A name under which a rule of its own refuses or prices the call comes first. Then comes one that a free
// rule spells out with its server, and then one that only a fallback rule objects to. Of equals, it gives the first.
func (r *Rules) Strictest(c Call, names []string) string {
	best, bestRank := c.Tool, []policy.Amount(nil)
	c.Done, c.Response = false, nil // The events before and after a call must agree.
	for _, c.Tool = range names {
		rank := r.DryRun().strictness(c)
		if slices.Compare(rank, bestRank) > 0 {
			best, bestRank = c.Tool, rank
		}
	}
	return best
}

// The steps of strictness, from the least.
const (
	unmatched policy.Amount = iota
	counted
	suspected
	exempted
	matched
	refused
)

// strictness gives a call's step, and then its price.
func (r *Rules) strictness(c Call) []policy.Amount {
	res := r.newResolution(c)
	intents, err := res.resolve()
	known := slices.ContainsFunc(res.whole.matches, func(m match) bool { return m.knows() && !m.Free }) ||
		len(res.subjects) > 0 && len(intents) > 0
	server, _, _ := strings.Cut(strings.TrimPrefix(c.Tool, rules.MCPPrefix), "__")
	spelledOut := func(glob string) bool { return strings.HasPrefix(glob, rules.MCPPrefix+server+"__") }
	var price policy.Amount
	for _, in := range intents {
		price = price.Plus(in.Priced("").Amount)
	}
	step := unmatched
	switch {
	case err != nil, known && slices.ContainsFunc(intents, func(in policy.Intent) bool { return in.Deny != "" }):
		step = refused
	case known:
		step = matched
	case slices.ContainsFunc(res.whole.matches, func(m match) bool {
		return m.Free && slices.ContainsFunc(m.Tools, spelledOut)
	}):
		step = exempted
	case slices.ContainsFunc(intents, func(in policy.Intent) bool {
		return in.Money() || in.Ask != "" || in.Deny != ""
	}):
		step = suspected
	case len(intents) > 0:
		step = counted
	}
	return []policy.Amount{step, price}
}

// Spellings gives the names that a tool may have had before its host turned their punctuation into "_", as far as the
// rules spell them. The name as it is comes last.
func (r *Rules) Spellings(tool string) []string {
	fold := func(s string) string {
		return strings.Map(func(c rune) rune {
			if c == '*' || c == '?' || c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)) {
				return c
			}
			return '_'
		}, s)
	}
	names := []string{tool}
	respell := func(glob string) {
		matches, _ := path.Match(fold(glob), tool)
		if !matches {
			return
		}
		for _, name := range names[:min(len(names), 16)] { // One rule may spell the server, and another the tool.
			for part := range strings.FieldsFuncSeq(glob, func(c rune) bool { return c == '*' || c == '?' }) {
				name = strings.Replace(name, fold(part), part, 1)
			}
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for entry := range r.set().All() {
		if entry.Trigger == rules.ByTool {
			entry.Any(func(glob string) bool {
				if fold(glob) != glob {
					respell(glob)
				}
				return false // Every glob is visited.
			})
		}
	}
	// Of readings that are as strict, the first is judged, and the last made is spelled as most rules have it.
	slices.Reverse(names)
	return names
}
