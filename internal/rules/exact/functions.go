package exact

import (
	"maps"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

const functionNames = "abs all any atLeast ceil count either filter find first float floor fromJSON get hasPrefix " +
	"hasSuffix hex indexOf int " +
	"join keys last len lower map max min none replace round split string sum trim trimPrefix trimSuffix type " +
	"upper values"

// signature gives how many arguments a function takes, and whether the second is evaluated for each item of the first.
func signature(name string) (least, most int, iterates bool) {
	switch name {
	case "abs", "atLeast", "ceil", "first", "float", "floor", "fromJSON", "hex", "int", "keys", "last", "len", "lower",
		"round",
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

func (m *evaluator) call(n *node) any {
	_, _, iterates := signature(n.name)
	if iterates {
		return m.iterate(n)
	}
	args := m.all(n.args)
	v := args[0]
	switch n.name {
	case "get":
		return m.member(v, args[1])
	case "first":
		return m.member(v, whole(0))
	case "last":
		return m.member(v, whole(-1))
	}
	m.weigh(args...)
	switch n.name {
	case "either":
		for _, other := range args[1:] {
			v = Agree(v, other)
		}
		return v
	case "atLeast":
		least, _ := Text(v) // A value that is not a number sets no floor.
		return Unknown{Written: largest([]string{least}), Unbounded: true}
	}
	if slices.ContainsFunc(args, isUnknown) {
		return Unknown{}
	}
	switch n.name {
	case "type":
		return typeName(v)
	case "len":
		return length(v)
	case "min", "max":
		return extreme(n.name, args)
	case "hasPrefix", "hasSuffix":
		return m.search(n, v, args[1])
	}
	if v == nil {
		return nil
	}
	switch n.name {
	case "float":
		return mustNumber(v)
	case "abs":
		return new(big.Rat).Abs(mustNumber(v))
	case "ceil", "floor", "int", "round":
		return round(n.name, mustNumber(v))
	case "keys", "values":
		return entries(n.name, unwrap(v))
	case "join":
		return m.join(unwrap(v), args[1:])
	}
	return m.textual(n.name, spell(args))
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

func length(v any) any {
	switch v := v.(type) {
	case nil, Prefix:
		return Unknown{}
	case []any:
		return whole(len(v))
	case Object:
		if v.Open {
			return Unknown{}
		}
		return whole(len(v.Fields))
	}
	return whole(utf8.RuneCountInString(mustText(v)))
}

func extreme(name string, values []any) (best any) {
	for len(values) > 0 {
		v := values[len(values)-1]
		values = values[:len(values)-1]
		switch v := v.(type) {
		case nil, Unknown, Prefix:
			return Unknown{}
		case []any:
			values = append(values, v...)
		default:
			n := mustNumber(v)
			if best == nil || (n.Cmp(mustNumber(best)) > 0) == (name == "max") {
				best = n
			}
		}
	}
	return best
}

func entries(name string, v any) any {
	if isUnknown(v) {
		return v
	}
	object := must[Object](v, "an object")
	list := []any{}
	for _, key := range slices.Sorted(maps.Keys(object.Fields)) {
		switch field := object.Fields[key]; {
		case field == nil:
		case name == "keys":
			list = append(list, key)
		default:
			list = append(list, field)
		}
	}
	if object.Open {
		return Prefix(list)
	}
	return list
}

func (m *evaluator) join(v any, options []any) any {
	if isIncomplete(v) {
		return Unknown{}
	}
	list, separator := must[[]any](v, "a list"), mustText(append(options, "")[0])
	m.spend(len(list) * (len(separator)/bytesPerStep + 1))
	return join(list, separator)
}

func join(values []any, separator string) any {
	if slices.ContainsFunc(values, isUnknown) {
		return Unknown{}
	}
	if slices.Contains(values, nil) {
		return nil
	}
	return strings.Join(spell(values), separator)
}

func spell(values []any) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = mustText(v)
	}
	return texts
}

func (m *evaluator) textual(name string, s []string) any {
	switch name {
	case "lower":
		return strings.ToLower(s[0])
	case "upper":
		return strings.ToUpper(s[0])
	case "trim":
		if len(s) == 1 {
			return strings.TrimSpace(s[0])
		}
		m.spend(len(s[0]) / bytesPerStep * len(s[1]))
		return strings.Trim(s[0], s[1])
	case "trimPrefix":
		return strings.TrimPrefix(s[0], s[1])
	case "trimSuffix":
		return strings.TrimSuffix(s[0], s[1])
	case "hex":
		digits := strings.TrimPrefix(strings.ToLower(s[0]), "0x")
		if len(digits) > maxDigits || digits == "" || strings.Trim(digits, "0123456789abcdef") != "" {
			panic(failure{mistyped(s[0], "a hexadecimal number")})
		}
		n, _ := new(big.Int).SetString(digits, 16) // It holds only digits.
		return new(big.Rat).SetInt(n)
	case "indexOf":
		return whole(strings.Index(s[0], s[1]))
	case "fromJSON":
		m.spend(len(s[0]) / bytesPerStep * 4)
		return FromJSON([]byte(s[0]))
	case "replace":
		m.spend(strings.Count(s[0], s[1]) * (len(s[2])/bytesPerStep + 1))
		return strings.ReplaceAll(s[0], s[1], s[2])
	case "split":
		m.spend(strings.Count(s[0], s[1]))
		return List(strings.Split(s[0], s[1]))
	}
	return s[0]
}

func (m *evaluator) iterate(n *node) any {
	v := m.unwrap(m.eval(n.args[0]))
	if v == nil || isUnknown(v) {
		return Unknown{}
	}
	items, partial := v.(Prefix)
	if !partial {
		items = must[[]any](v, "a list")
	}
	m.spend(len(items))
	results := []any(items)
	if len(n.args) == 2 {
		results = make([]any, len(items))
		for i, item := range items {
			results[i] = m.with(n.args[1], binding{"#", item}, binding{"#index", whole(i)})
		}
	}
	switch {
	case n.name == "map" && partial:
		return Prefix(results)
	case n.name == "map":
		return results
	case n.name == "sum" && partial && !m.floor:
		return Unknown{}
	case n.name == "sum":
		return m.sum(results)
	}
	return pick(n.name, items, results, !partial)
}

func (m *evaluator) sum(terms []any) any {
	var total any = whole(0)
	for _, term := range terms {
		if term != nil || !m.floor {
			total = arithmetic("+", total, term)
			m.weigh(total)
		}
	}
	return total
}

// pick evaluates the functions that test each item of a list. Its answer is known when no undecided item could change
// it.
func pick(name string, items, verdicts []any, complete bool) any {
	passed, failed, sure := []any{}, false, true
	for i, verdict := range verdicts {
		switch v := truth(verdict); {
		case v == true && (name == "any" || name == "none"):
			return name == "any"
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
		return false
	case name == "find" && len(passed) > 0:
		return passed[0]
	case name == "filter" && !sure:
		return Prefix(passed)
	case !sure:
		return Unknown{}
	case name == "filter":
		return passed
	case name == "count":
		return whole(len(passed))
	case name == "find":
		return nil
	}
	return name != "any"
}
