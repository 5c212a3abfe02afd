package action

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// An input's field named ID is the {id} of its route. Its other fields go by their JSON names: in the body of a POST,
// or in the query of a GET. There a field is text, a number or a switch, and a map stands for the keys of a report.

// VersionParameter is the query parameter in which vaduno-hook tells a team's server its version, on every route.
const VersionParameter = "hook_version"

// IsGet reports whether the action's input is a query, and not a body.
func (r Row) IsGet() bool { return strings.HasPrefix(r.Route, "GET ") }

// Parameters gives the field of the input for each of the query's parameters, in the order of the fields.
func (r Row) Parameters() iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for _, field := range reflect.VisibleFields(r.In) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !r.IsGet() || field.Anonymous || name == "-" {
				continue
			}
			names := []string{name}
			if field.Type.Kind() == reflect.Map {
				names = report.Keys()
			}
			for _, name := range names {
				if !yield(name, field) {
					return
				}
			}
		}
	}
}

// Message is an action's input as HTTP carries it.
type Message struct {
	Method, Path string
	Query        url.Values
	Body         wire.Raw
}

// Encode gives the message that carries an input.
func (r Row) Encode(in any) (m Message, err error) {
	value := reflect.ValueOf(in)
	m.Method, m.Path, _ = strings.Cut(r.Route, " ")
	if strings.Contains(m.Path, "{id}") {
		id := value.FieldByName("ID").String()
		if id == "" {
			return m, errors.New("the id is empty")
		}
		// The id must stay one segment of the path, even if it is "a/b" or "..".
		m.Path = strings.Replace(m.Path, "{id}", strings.ReplaceAll(url.PathEscape(id), ".", "%2E"), 1)
	}
	m.Query = url.Values{}
	for name, field := range r.Parameters() {
		v := value.FieldByIndex(field.Index)
		if v.IsZero() {
			continue
		}
		if v.Kind() == reflect.Map {
			v = v.MapIndex(reflect.ValueOf(name))
		}
		if v.IsValid() {
			m.Query.Set(name, fmt.Sprint(reflect.Indirect(v)))
		}
	}
	if !r.IsGet() {
		m.Body, err = wire.Encode(in)
	}
	return m, err
}

// Decode reads an input from the parts of a request. An empty body counts as {}.
// It refuses an unknown field or parameter, because the sender would take the answer for one that had heeded it.
func (r Row) Decode(id string, query url.Values, body []byte) (any, error) {
	in := reflect.New(r.In).Elem()
	if id != "" {
		in.FieldByName("ID").SetString(id)
	}
	var known []string
	for name, field := range r.Parameters() {
		known = append(known, name)
		if !query.Has(name) {
			continue
		}
		if err := setParameter(in.FieldByIndex(field.Index), name, query.Get(name)); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			takes := cmp.Or(strings.Join(known, ", "), "none")
			return nil, Invalid("%q is not a parameter of this route, which takes %s", name, takes)
		}
		if len(query[name]) > 1 {
			return nil, Invalid("the parameter %q is given more than once", name)
		}
	}
	if !r.IsGet() && len(body) > 0 {
		if err := wire.DecodeStrict(body, in.Addr().Interface()); err != nil {
			return nil, Invalid("the body cannot be read: %v", err)
		}
	}
	return in.Interface(), nil
}

func setParameter(field reflect.Value, name, value string) error {
	switch target := field.Addr().Interface().(type) {
	case *string:
		*target = value
	case **string:
		*target = &value
	case **uint64:
		n, err := strconv.ParseUint(value, 10, 63)
		if err != nil {
			return Invalid("%s must be a whole number that is neither negative nor too large", name)
		}
		*target = &n
	case *bool:
		if !slices.Contains([]string{"", "true", "1"}, value) {
			return Invalid("%s must be true, or be left out", name)
		}
		*target = true
	case *map[string]string:
		if *target == nil {
			*target = map[string]string{}
		}
		(*target)[name] = value
	default:
		return fmt.Errorf("the parameter %s has the type %s, which a query cannot carry", name, field.Type())
	}
	return nil
}

// bounded gives a number that may be left out.
func bounded(name string, given *uint64, fallback, most uint64) (uint64, error) {
	switch {
	case given == nil:
		return fallback, nil
	case *given > most:
		return 0, Invalid("%s must be a whole number from 0 to %d", name, most)
	}
	return *given, nil
}

// isOldestFirst reads the parameter "order".
func isOldestFirst(order string) (bool, error) {
	if !slices.Contains([]string{"", "newest", "oldest"}, order) {
		return false, Invalid("order must be newest or oldest")
	}
	return order == "oldest", nil
}
