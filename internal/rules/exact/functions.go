package exact

import (
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

const functionNames = "abs all any atLeast ceil count either filter find first float floor fromJSON get hasPrefix hasSuffix hex indexOf int " +
	"join keys last len lower map max min none replace round split string sum trim trimPrefix trimSuffix type upper values"

// signature gives how many arguments a function takes, and whether the second is evaluated for each item of the first.
func signature(name string) (least, most int, iterates bool) {
	switch name {
	case "abs", "atLeast", "ceil", "first", "float", "floor", "fromJSON", "hex", "int", "keys", "last", "len", "lower", "round",
		"string", "type", "upper", "values":
		return 1, 1, false
	case "join", "trim":
		return 1, 2, false
	case "get", "hasPrefix", "hasSuffix", "indexOf", "split", "trimPrefix", "trimSuffix":
		return 2, 2, false
	case "replace":
		return 3, 3, false
	case "either", "max", "min":
		return 1, maxTokens, false
	case "count", "sum":
		return 1, 2, true
	case "all", "any", "filter", "find", "map", "none":
		return 2, 2, true
	}
	return 0, 0, false
}

func whole(n int) *big.Rat { return big.NewRat(int64(n), 1) }

func (m *machine) call(n *node) (any, error) {
	if _, _, iterates := signature(n.name); iterates {
		return m.iterate(n)
	}
	args, err := m.all(n.args)
	if err != nil {
		return nil, err
	}
	switch n.name {
	case "get":
		return m.member(args[0], args[1])
	case "first":
		return m.member(args[0], whole(0))
	case "last":
		return m.member(args[0], whole(-1))
	}
	if err := m.weigh(args...); err != nil {
		return nil, err
	}
	v := args[0]
	if n.name == "either" {
		for _, other := range args[1:] {
			v = Agree(v, other)
		}
		return v, nil
	}
	if n.name == "atLeast" {
		least, _ := Text(v) // What is no number sets no floor.
		return Unknown{Written: largest([]string{least}), Unbounded: true}, nil
	}
	if slices.ContainsFunc(args, isUnknown) {
		return Unknown{}, nil
	}
	switch n.name {
	case "type":
		return typeName(v), nil
	case "len":
		return length(v)
	case "min", "max":
		return extreme(n.name, args)
	case "hasPrefix":
		return m.search(&node{op: "startsWith"}, v, args[1])
	case "hasSuffix":
		return m.search(&node{op: "endsWith"}, v, args[1])
	}
	if v == nil {
		return nil, nil
	}
	switch n.name {
	case "abs", "ceil", "float", "floor", "int", "round":
		return numeric(n.name, v)
	case "keys", "values":
		return entries(n.name, unwrap(v))
	case "join":
		return m.join(unwrap(v), args[1:])
	}
	return m.textual(n.name, args)
}

func typeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "nil"
	case bool:
		return "bool"
	case *big.Rat:
		if v.IsInt() {
			return "int"
		}
		return "float"
	case []any, Prefix:
		return "array"
	case Object:
		return "map"
	}
	return "string"
}

func length(v any) (any, error) {
	switch v := v.(type) {
	case nil, Prefix:
		return Unknown{}, nil
	case []any:
		return whole(len(v)), nil
	case Object:
		if v.Open {
			return Unknown{}, nil
		}
		return whole(len(v.Fields)), nil
	}
	s, err := Text(v)
	return whole(utf8.RuneCountInString(s)), err
}

func numeric(name string, v any) (any, error) {
	n, ok := Number(v)
	switch {
	case !ok:
		return nil, mistyped(v, "a number")
	case name == "float":
		return n, nil
	case name == "abs":
		return new(big.Rat).Abs(n), nil
	}
	return round(name, n), nil
}

func extreme(name string, values []any) (any, error) {
	var best *big.Rat
	for len(values) > 0 {
		v := values[len(values)-1]
		values = values[:len(values)-1]
		switch v := v.(type) {
		case nil, Unknown, Prefix:
			return Unknown{}, nil
		case []any:
			values = append(values, v...)
			continue
		}
		n, ok := Number(v)
		if !ok {
			return nil, mistyped(v, "a number")
		}
		if best == nil || (n.Cmp(best) > 0) == (name == "max") {
			best = n
		}
	}
	if best == nil {
		return nil, nil
	}
	return best, nil
}

func entries(name string, v any) (any, error) {
	object, ok := v.(Object)
	if isUnknown(v) {
		return v, nil
	} else if !ok {
		return nil, mistyped(v, "an object")
	}
	list := []any{}
	for _, key := range sortedKeys(object.Fields) {
		switch field := object.Fields[key]; {
		case field == nil:
		case name == "keys":
			list = append(list, key)
		default:
			list = append(list, field)
		}
	}
	if object.Open {
		return Prefix(list), nil
	}
	return list, nil
}

func (m *machine) join(v any, options []any) (any, error) {
	list, ok := v.([]any)
	if _, partial := v.(Prefix); partial || isUnknown(v) {
		return Unknown{}, nil
	} else if !ok {
		return nil, mistyped(v, "a list")
	}
	separator, err := Text(append(options, "")[0])
	if err != nil {
		return nil, err
	}
	if err := m.spend(len(list) * (len(separator)/bytesPerStep + 1)); err != nil {
		return nil, err
	}
	return join(list, separator)
}

func join(values []any, separator string) (any, error) {
	if slices.ContainsFunc(values, isUnknown) {
		return Unknown{}, nil
	}
	if slices.Contains(values, nil) {
		return nil, nil
	}
	texts, err := spell(values)
	return strings.Join(texts, separator), err
}

func spell(values []any) (texts []string, err error) {
	texts = make([]string, len(values))
	for i, v := range values {
		if texts[i], err = Text(v); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (m *machine) textual(name string, args []any) (any, error) {
	s, err := spell(args)
	if err != nil {
		return nil, err
	}
	switch name {
	case "lower":
		return strings.ToLower(s[0]), nil
	case "upper":
		return strings.ToUpper(s[0]), nil
	case "trim":
		if len(s) == 1 {
			return strings.TrimSpace(s[0]), nil
		}
		if err := m.spend(len(s[0]) / bytesPerStep * len(s[1])); err != nil {
			return nil, err
		}
		return strings.Trim(s[0], s[1]), nil
	case "trimPrefix":
		return strings.TrimPrefix(s[0], s[1]), nil
	case "trimSuffix":
		return strings.TrimSuffix(s[0], s[1]), nil
	case "hex":
		digits := strings.TrimPrefix(strings.ToLower(s[0]), "0x")
		if len(digits) > maxDigits || digits == "" || strings.Trim(digits, "0123456789abcdef") != "" {
			return nil, mistyped(args[0], "a hexadecimal number")
		}
		n, _ := new(big.Int).SetString(digits, 16) // It holds only digits.
		return new(big.Rat).SetInt(n), nil
	case "indexOf":
		return whole(strings.Index(s[0], s[1])), nil
	case "fromJSON":
		return FromJSON([]byte(s[0])), m.spend(len(s[0]) / bytesPerStep * 4)
	case "replace":
		if err := m.spend(strings.Count(s[0], s[1]) * (len(s[2])/bytesPerStep + 1)); err != nil {
			return nil, err
		}
		return strings.ReplaceAll(s[0], s[1], s[2]), nil
	case "split":
		if err := m.spend(strings.Count(s[0], s[1])); err != nil {
			return nil, err
		}
		list := []any{}
		for part := range strings.SplitSeq(s[0], s[1]) {
			list = append(list, part)
		}
		return list, nil
	}
	return s[0], nil
}

func (m *machine) iterate(n *node) (any, error) {
	v, err := m.eval(n.args[0])
	if err == nil {
		v, err = m.unwrap(v)
	}
	if err != nil || v == nil || isUnknown(v) {
		return Unknown{}, err
	}
	items, complete := v.([]any)
	if prefix, ok := v.(Prefix); ok {
		items = prefix
	} else if !complete {
		return nil, mistyped(v, "a list")
	}
	if err := m.spend(len(items)); err != nil {
		return nil, err
	}
	results := items
	if len(n.args) == 2 {
		results = make([]any, len(items))
		for i, item := range items {
			if results[i], err = m.with(n.args[1], binding{"#", item}, binding{"#index", whole(i)}); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case n.name == "map" && complete:
		return results, nil
	case n.name == "map":
		return Prefix(results), nil
	case n.name == "sum":
		return m.sum(results, complete)
	}
	return pick(n.name, items, results, complete)
}

func (m *machine) sum(terms []any, complete bool) (total any, err error) {
	if !complete && !m.floor {
		return Unknown{}, nil
	}
	total = whole(0)
	for _, term := range terms {
		if term == nil && m.floor {
			continue
		}
		if total, err = arithmetic("+", total, term); err == nil {
			err = m.weigh(total)
		}
		if err != nil {
			return nil, err
		}
	}
	return total, nil
}

// pick answers the functions that test each item. Its answer is known when no undecided item could change it.
func pick(name string, items, verdicts []any, complete bool) (any, error) {
	passed, failed, sure := []any{}, false, true
	for i, verdict := range verdicts {
		v, err := truth(verdict)
		switch {
		case err != nil:
			return nil, err
		case v == true && (name == "any" || name == "none"):
			return name == "any", nil
		case v == true && sure:
			passed = append(passed, items[i])
		case v == false:
			failed = true
		case isUnknown(v):
			sure = false
		}
	}
	switch sure = sure && complete; {
	case name == "all" && failed:
		return false, nil
	case name == "find" && len(passed) > 0:
		return passed[0], nil
	case name == "filter" && !sure:
		return Prefix(passed), nil
	case !sure:
		return Unknown{}, nil
	case name == "filter":
		return passed, nil
	case name == "count":
		return whole(len(passed)), nil
	case name == "find":
		return nil, nil
	}
	return name != "any", nil
}
