// Package exact evaluates expressions in expr-lang's syntax with exact numbers and three-valued logic.
//
// A value is nil (absent), [Unknown], a bool, a *big.Rat, a string, a [Word], a []any, a [Prefix] or an [Object].
// Whatever depends on an unknown value is unknown, and so is arithmetic on an absent one.
package exact

import (
	"bytes"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
)

// Unknown is a value that the call does not reveal. It may also be absent.
type Unknown struct {
	// Written lists the literal values that the call gave for it, if any. [Template.Floor] uses it.
	Written []string
	// Unbounded is set by atLeast. The rule knows only a lower bound, so rewriting the call would not help.
	Unbounded bool
}

// Word is text from a shell line, which has no types: the word true equals true.
type Word string

// Prefix is the start of a list whose other items are unknown.
type Prefix []any

// Object holds values by name. When it is Open, a name that it lacks is unknown rather than absent.
type Object struct {
	Fields map[string]any
	Open   bool
}

const (
	maxDigits    = 100
	maxBits      = 4096
	maxJSONDepth = 200
	maxJSONItems = 500_000
)

func isUnknown(v any) bool {
	_, ok := v.(Unknown)
	return ok
}

// isIncomplete reports whether v is unknown, or is a list whose end is unknown.
func isIncomplete(v any) bool {
	_, partial := v.(Prefix)
	return partial || isUnknown(v)
}

// List returns texts as a list value.
func List(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// must returns v as a T, or ends the evaluation. want names T for a person.
func must[T any](v any, want string) T {
	t, ok := v.(T)
	if !ok {
		panic(failure{mistyped(v, want)})
	}
	return t
}

func mustNumber(v any) *big.Rat {
	n, ok := Number(v)
	if ok {
		return n
	}
	return must[*big.Rat](v, "a number")
}

func mustText(v any) string {
	s, err := Text(v)
	if err != nil {
		panic(failure{err})
	}
	return s
}

// Number gives a number, or the number that a string spells in decimal.
func Number(v any) (*big.Rat, bool) {
	n, ok := v.(*big.Rat)
	if ok {
		return n, true
	}
	s, ok := str(v)
	if !ok || len(s) > maxDigits || strings.Trim(s, "0123456789+-.eE") != "" || strings.ContainsAny(s, "/_xXbBoOpP") {
		return nil, false
	}
	i := strings.IndexAny(s, "eE")
	if i >= 0 {
		exponent, err := strconv.Atoi(s[i+1:])
		if err != nil || exponent > maxDigits || exponent < -maxDigits {
			return nil, false
		}
	}
	return new(big.Rat).SetString(s)
}

func str(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Word:
		return string(v), true
	}
	return "", false
}

// Text returns a string, a number or a bool as text. A repeating decimal is rounded to 18 places.
func Text(v any) (string, error) {
	switch v := v.(type) {
	case bool:
		return strconv.FormatBool(v), nil
	case *big.Rat:
		places, ends := v.FloatPrec()
		if !ends {
			places = 18
		}
		return v.FloatString(places), nil
	}
	s, ok := str(v)
	if ok {
		return s, nil
	}
	return "", mistyped(v, "text")
}

// mistyped describes a value of the wrong type. It never quotes the value, which comes from a call and may be a secret.
func mistyped(v any, want string) error {
	kind := "text"
	switch v.(type) {
	case nil:
		kind = "nothing"
	case bool:
		kind = "true or false"
	case *big.Rat:
		kind = "a number"
	case []any, Prefix:
		kind = "a list"
	case Object:
		kind = "an object"
	}
	return fmt.Errorf("found %s where %s is needed", kind, want)
}

// Agree joins two sources of one value. It returns the one that is present, or Unknown if both are and they differ.
func Agree(a, b any) any {
	switch {
	case a == nil:
		return b
	case b == nil, equal(a, b) == true:
		return a
	}
	var both Unknown
	for _, v := range []any{a, b} {
		u, ok := v.(Unknown)
		if ok {
			both.Written = append(both.Written, u.Written...)
			continue
		}
		s, err := Text(v)
		if err == nil {
			both.Written = append(both.Written, s)
		}
	}
	both.Written = largest(both.Written)
	return both
}

// largest keeps only the largest number, if there is one.
func largest(written []string) (kept []string) {
	var top *big.Rat
	for _, s := range written {
		n, ok := Number(s)
		if ok && (top == nil || n.Cmp(top) > 0) {
			top, kept = n, []string{s}
		}
	}
	return kept
}

// FromJSON reads one JSON value. Invalid JSON, and JSON past the limits on depth and items, is unknown.
// So is a field that is given twice with different values.
func FromJSON(data []byte) any {
	r := jsonReader{Decoder: NewDecoder(data)}
	v, err := r.document()
	if err != nil || len(bytes.TrimSpace(data[r.InputOffset():])) > 0 {
		return Unknown{}
	}
	return v
}

// NewDecoder returns a decoder that accepts what tools accept: invalid UTF-8 and repeated names.
func NewDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true))
}

type jsonReader struct {
	*jsontext.Decoder
	items int
}

func (r *jsonReader) document() (v any, err error) {
	defer recoverFailure(&err)
	return r.value(), nil
}

func (r *jsonReader) token() jsontext.Token {
	token, err := r.ReadToken()
	if err != nil {
		panic(failure{err})
	}
	return token
}

func (r *jsonReader) value() any {
	r.items++
	if r.StackDepth() > maxJSONDepth || r.items > maxJSONItems {
		fail("too large")
	}
	token := r.token()
	switch token.Kind() {
	case 'n':
		return nil
	case 't', 'f':
		return token.Bool()
	case '0':
		n, ok := Number(token.String())
		if ok {
			return n
		}
	case '[':
		list := []any{}
		for r.PeekKind() != ']' {
			list = append(list, r.value())
		}
		r.token()
		return list
	case '{':
		fields := map[string]any{}
		for r.PeekKind() != '}' {
			name := r.token().String()
			v := r.value()
			earlier, twice := fields[name]
			if twice && equal(earlier, v) != true {
				v = Agree(Agree(earlier, v), Unknown{})
			}
			fields[name] = v
		}
		r.token()
		return Object{Fields: fields}
	}
	return token.String()
}

// unwrap steps into a string that holds a JSON object or list, however often it was encoded.
func unwrap(v any) any {
	for {
		s, _ := str(v)
		s = strings.TrimSpace(s)
		if s == "" || !strings.ContainsAny(s[:1], `{["`) {
			return v
		}
		v = FromJSON([]byte(s))
	}
}
