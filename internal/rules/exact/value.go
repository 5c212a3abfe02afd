// Package exact evaluates expressions in expr-lang's syntax with exact numbers and three-valued logic.
//
// A value is nil (absent), [Unknown], a bool, a *big.Rat, a string, a [Word], a []any, a [Prefix] or an [Object].
// Whatever depends on an unknown value is unknown, and so is arithmetic on an absent one.
package exact

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
)

// Unknown is a value that exists, or may, and cannot be told.
type Unknown struct {
	// Written lists what it was written as, if anywhere. [Template.Floor] uses it.
	Written []string
	// Unbounded says that the rule itself calls it a lower bound, so writing it another way would not help.
	Unbounded bool
}

// Word is text from a shell line, which has no types: the word true equals true.
type Word string

// Prefix is the start of a list whose other items are unknown.
type Prefix []any

// Object is named values. When it is Open, a name that it lacks is unknown rather than absent.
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

// Number gives a number, or the number that a string spells in decimal.
func Number(v any) (*big.Rat, bool) {
	if n, ok := v.(*big.Rat); ok {
		return n, true
	}
	s, ok := str(v)
	if !ok || len(s) > maxDigits || strings.Trim(s, "0123456789+-.eE") != "" || strings.ContainsAny(s, "/_xXbBoOpP") {
		return nil, false
	}
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(s[i+1:]); err != nil || exponent > maxDigits || exponent < -maxDigits {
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

// Text spells a string, a number or a bool. A number that has no end in decimal is cut at 18 places.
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
	if s, ok := str(v); ok {
		return s, nil
	}
	return "", mistyped(v, "text")
}

// mistyped never quotes the value, which comes from a call and may be a secret.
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

// Agree joins two sources of one value: it is the one that is present, and unknown if they differ.
func Agree(a, b any) any {
	switch {
	case a == nil:
		return b
	case b == nil, equal(a, b) == true:
		return a
	}
	var both Unknown
	for _, v := range []any{a, b} {
		if u, ok := v.(Unknown); ok {
			both.Written = append(both.Written, u.Written...)
		} else if s, err := Text(v); err == nil {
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
		if n, ok := Number(s); ok && (top == nil || n.Cmp(top) > 0) {
			top, kept = n, []string{s}
		}
	}
	return kept
}

// FromJSON reads one JSON value. What is not JSON, or is past the limits on depth and items, is unknown,
// and so is a name given twice differently.
func FromJSON(data []byte) any {
	r := jsonReader{Decoder: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))}
	v, err := r.value(0)
	if err != nil || len(bytes.TrimSpace(data[r.InputOffset():])) > 0 {
		return Unknown{}
	}
	return v
}

type jsonReader struct {
	*jsontext.Decoder
	items int
}

func (r *jsonReader) value(depth int) (any, error) {
	if r.items++; depth > maxJSONDepth || r.items > maxJSONItems {
		return nil, errors.New("too large")
	}
	token, err := r.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case 'n':
		return nil, nil
	case 't', 'f':
		return token.Bool(), nil
	case '0':
		if n, ok := Number(token.String()); ok {
			return n, nil
		}
	case '[':
		list := []any{}
		for r.PeekKind() != ']' {
			item, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = r.ReadToken()
		return list, err
	case '{':
		return r.object(depth)
	}
	return token.String(), nil
}

func (r *jsonReader) object(depth int) (any, error) {
	fields := map[string]any{}
	for r.PeekKind() != '}' {
		token, err := r.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		v, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		if earlier, twice := fields[name]; twice && equal(earlier, v) != true {
			v = Agree(Agree(earlier, v), Unknown{})
		}
		fields[name] = v
	}
	_, err := r.ReadToken()
	return Object{Fields: fields}, err
}

// unwrap steps into a string that holds a JSON object or list, however often it was encoded.
func unwrap(v any) any {
	for {
		s, _ := str(v)
		if s = strings.TrimSpace(s); s == "" || !strings.ContainsAny(s[:1], `{["`) {
			return v
		}
		v = FromJSON([]byte(s))
	}
}
