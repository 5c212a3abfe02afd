package table

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

// Match says which names belong to a row. Exactly one field is set.
type Match struct {
	Or         []Match `json:"or,omitzero"`
	And        []Match `json:"and,omitzero"`
	Equals     string  `json:"equals,omitzero"`
	StartsWith string  `json:"starts_with,omitzero"`
	EndsWith   string  `json:"ends_with,omitzero"`
	Contains   string  `json:"contains,omitzero"`
	// Regex is in JavaScript's syntax. Some rows need its lookahead.
	Regex string `json:"regex,omitzero"`
}

var compiled sync.Map

func compile(pattern string) (*regexp2.Regexp, error) {
	if re, ok := compiled.Load(pattern); ok {
		return re.(*regexp2.Regexp), nil
	}
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript)
	if err == nil {
		re.MatchTimeout = 5 * time.Second
		compiled.Store(pattern, re)
	}
	return re, err
}

// Check reports a match that cannot be evaluated.
func (m *Match) Check() (err error) {
	if m.Regex != "" {
		_, err = compile(m.Regex)
	} else if len(m.Or)+len(m.And) == 0 && m.Equals+m.StartsWith+m.EndsWith+m.Contains == "" {
		err = errors.New("its match is empty or of an unknown kind")
	}
	for _, part := range slices.Concat(m.Or, m.And) {
		err = errors.Join(err, part.Check())
	}
	return err
}

func (m *Match) has(name string) bool {
	switch {
	case len(m.Or) > 0:
		return slices.ContainsFunc(m.Or, func(part Match) bool { return part.has(name) })
	case len(m.And) > 0:
		return !slices.ContainsFunc(m.And, func(part Match) bool { return !part.has(name) })
	case m.Equals != "":
		return strings.EqualFold(name, m.Equals)
	case m.StartsWith != "":
		return strings.HasPrefix(name, strings.ToLower(m.StartsWith))
	case m.EndsWith != "":
		return strings.HasSuffix(name, strings.ToLower(m.EndsWith))
	case m.Contains != "":
		return strings.Contains(name, strings.ToLower(m.Contains))
	}
	re, err := compile(m.Regex)
	if err != nil || m.Regex == "" {
		return false
	}
	found, _ := re.MatchString(name)
	return found
}

var compactDate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-20\d{6}\b`) })

// Find gives the row that prices a model at a provider, and the provider that lists it. As in genai-prices, it tries
// the provider, then its fallbacks, and then both again with a date such as 20260131 spelled 2026-01-31.
func (t *Table) Find(provider, name string) (*Provider, *Model) {
	name = strings.ToLower(strings.TrimSpace(name))
	first := t.Provider(provider)
	if first == nil {
		return nil, nil
	}
	dashed := compactDate().ReplaceAllStringFunc(name, func(date string) string {
		if day, err := time.Parse("-20060102", date); err == nil {
			return day.Format("-2006-01-02")
		}
		return date
	})
	for _, name := range slices.Compact([]string{name, dashed}) {
		for _, id := range append([]string{provider}, first.Fallbacks...) {
			for p, i := t.Provider(id), 0; p != nil && i < len(p.Models); i++ {
				if p.Models[i].Match.has(name) {
					return p, &p.Models[i]
				}
			}
		}
	}
	return nil, nil
}
