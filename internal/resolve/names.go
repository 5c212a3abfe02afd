package resolve

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Bounds on reading an input's field names. Payments have small inputs, and a large input must not slow the call.
const (
	maxGlance     = 32 << 10
	maxFieldNames = 256
	maxFieldName  = 64
)

// fieldNames are the names in an input, at any depth, each as its words joined by "_".
type fieldNames struct {
	all []string
	// numbers are those that hold a number above zero, bare or in a string.
	numbers []string
}

// toolWords gives the words of the tool's own name. The server's name is left out, as it says nothing about one tool.
func (res *resolution) toolWords() []string {
	if res.words == nil {
		name := res.call.Tool
		rest, ok := strings.CutPrefix(name, rules.MCPPrefix)
		if ok {
			_, name, _ = strings.Cut(rest, "__")
		}
		res.words = text.Words(name[:min(len(name), 4*maxName)])
	}
	return res.words
}

func (res *resolution) fieldNames() *fieldNames {
	if res.names == nil {
		res.names = &fieldNames{}
		res.names.scan(res.call.Input[:min(len(res.call.Input), maxGlance)], "")
	}
	return res.names
}

// scan reads JSON for as long as it is valid. An item of a list has the list's name.
func (f *fieldNames) scan(data []byte, name string) {
	dec := exact.NewDecoder(data)
	for len(f.all) < maxFieldNames {
		token, err := dec.ReadToken()
		if err != nil {
			return
		}
		kind := token.Kind()
		if kind != '"' && kind != '0' {
			continue
		}
		s := token.String()
		switch within, read := dec.StackIndex(dec.StackDepth()); {
		case within == '{' && read%2 == 1:
			name = strings.Join(text.Words(s[:min(len(s), maxFieldName)]), "_")
			f.all = appendNew(f.all, name)
		case strings.HasPrefix(s, `{"`):
			// JSON in a string is arguments only under a name that says so. Elsewhere it is a file or a message.
			if text.Among(name, "arguments args parameters params request input") {
				f.scan([]byte(s), name)
			}
		case !slices.Contains(f.numbers, name) && text.IsQuantity(s):
			f.numbers = append(f.numbers, name)
		}
	}
}

// passes reports whether a tool's call has the words or the numbers that a rule asks for.
func (res *resolution) passes(entry rules.Entry) bool {
	words, numbers := entry.Signs()
	return (words == "" || hasPhrase(res.toolWords(), words)) &&
		(numbers == "" || slices.ContainsFunc(res.fieldNames().numbers, func(name string) bool {
			return hasPhrase(strings.Split(name, "_"), numbers)
		}))
}

// hasPhrase reports whether words include all those of one phrase, in any order. Commas separate the phrases.
func hasPhrase(words []string, phrases string) bool {
next:
	for phrase := range strings.SplitSeq(phrases, ",") {
		for word := range strings.SplitSeq(phrase, " ") {
			if !slices.Contains(words, word) {
				continue next
			}
		}
		return true
	}
	return false
}
