package wire

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// explain words a decoder's error for the person who wrote the JSON, who knows its fields and not our types.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("%s is given twice", place(e.JSONPointer))
		}
		return fmt.Errorf("it %w", syntaxError(err))
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return fmt.Errorf("it %w", syntaxError(err))
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%s is not known", place(e.JSONPointer))
	case e.JSONKind == '"' && e.Err != nil && e.GoType != reflect.TypeFor[time.Time]() && readsText(e.GoType):
		return fmt.Errorf("%s is wrong: %w", place(e.JSONPointer), e.Err) // The type's own parser speaks to people.
	}
	return fmt.Errorf("%s must be %s", place(e.JSONPointer), expected(e.GoType))
}

// place names a value, as in `the field "intents/0/amount"`.
func place(p jsontext.Pointer) string {
	if p == "" {
		return "it"
	}
	return "the field " + strconv.Quote(text.Clip(strings.Join(slices.Collect(p.Tokens()), "/"), 100))
}

func readsText(t reflect.Type) bool {
	return t != nil && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func expected(t reflect.Type) string {
	if t == nil {
		return "of another kind"
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return expected(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return `a time such as "2026-01-31T09:00:00Z"`
	case t.Kind() == reflect.String || readsText(t):
		return "text in double quotes"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt() || zero.CanUint():
		return "a whole number that is not too large, without quotes"
	case zero.CanFloat():
		return "a number, without quotes"
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return "a list in [ ]"
	}
	return "an object in { }"
}
