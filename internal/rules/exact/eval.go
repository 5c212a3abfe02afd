package exact

import (
	"errors"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// maxWork bounds one evaluation. A step is a node, an item of a list, or bytesPerStep bytes of text.
const (
	maxWork      = 1_000_000
	bytesPerStep = 32
)

var errWork = errors.New("the expression needs too much work on this input")

type binding struct {
	name  string
	value any
}

type machine struct {
	env    Env
	floor  bool
	locals []binding
	work   int
}

func (m *machine) spend(steps int) error {
	if m.work += steps; m.work > maxWork {
		return errWork
	}
	return nil
}

// weigh charges for reading the whole of some values. Lists may share items, so their size in memory is no bound.
func (m *machine) weigh(values ...any) error {
	for _, v := range values {
		s, _ := str(v)
		steps := 1 + len(s)/bytesPerStep
		var inner []any
		switch v := v.(type) {
		case *big.Rat:
			steps += (v.Num().BitLen() + v.Denom().BitLen()) / 32
		case []any:
			inner = v
		case Prefix:
			inner = v
		case Object:
			inner = slices.Collect(maps.Values(v.Fields))
		}
		if m.spend(steps) != nil || m.weigh(inner...) != nil {
			return errWork
		}
	}
	return nil
}

func (m *machine) unwrap(v any) (any, error) {
	s, _ := str(v)
	if err := m.spend(len(s) / bytesPerStep * 4); err != nil {
		return nil, err
	}
	return unwrap(v), nil
}

func (m *machine) eval(n *node) (any, error) {
	if err := m.spend(1); err != nil {
		return nil, err
	}
	v, err := m.step(n)
	if u, ok := v.(Unknown); ok && m.floor {
		if top := largest(u.Written); top != nil {
			return top[0], err
		}
		if len(u.Written) > 0 {
			return u.Written[0], err // An expression may yet make a number of it, as of "$5" or "2ether".
		}
		return nil, err
	}
	return v, err
}

func (m *machine) all(nodes []*node) ([]any, error) {
	values := make([]any, len(nodes))
	for i, n := range nodes {
		var err error
		if values[i], err = m.eval(n); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (m *machine) with(n *node, locals ...binding) (any, error) {
	m.locals = append(m.locals, locals...)
	v, err := m.eval(n)
	m.locals = m.locals[:len(m.locals)-len(locals)]
	return v, err
}

func (m *machine) step(n *node) (any, error) {
	switch n.op {
	case opValue:
		return n.value, nil
	case opVariable:
		return m.env(n.name), nil
	case opLocal:
		i := len(m.locals) - 1
		for m.locals[i].name != n.name {
			i--
		}
		return m.locals[i].value, nil
	case opCall:
		return m.call(n)
	case opIf:
		return m.choose(n)
	case "!":
		v, err := m.truth(n.args[0])
		return not(v), err
	case "&&", "and":
		return m.logic(n, false)
	case "||", "or":
		return m.logic(n, true)
	case opLet, "??":
		v, err := m.eval(n.args[0])
		switch {
		case err == nil && n.op == opLet:
			return m.with(n.args[1], binding{n.name, v})
		case err == nil && v == nil:
			return m.eval(n.args[1])
		}
		return v, err
	}
	args, err := m.all(n.args)
	if err != nil {
		return nil, err
	}
	switch n.op {
	case opList:
		return args, nil
	case opObject:
		fields := map[string]any{}
		for pair := range slices.Chunk(args, 2) {
			name, _ := str(pair[0])
			fields[name] = pair[1]
		}
		return Object{Fields: fields}, nil
	case opMember:
		return m.member(args[0], args[1])
	}
	return m.operate(n, args)
}

func (m *machine) operate(n *node, args []any) (any, error) {
	a, b := args[0], args[1]
	if (n.op == "==" || n.op == "!=") && (a == nil || b == nil) {
		args = nil
	}
	if err := m.weigh(args...); err != nil {
		return nil, err
	}
	switch n.op {
	case opSlice:
		return slice(a, b, args[2])
	case "==":
		return equal(a, b), nil
	case "!=":
		return not(equal(a, b)), nil
	case "in":
		return within(a, unwrap(b))
	case "contains", "startsWith", "endsWith", "matches":
		return m.search(n, a, b)
	}
	return arithmetic(n.op, a, b)
}

// truth gives true, false or Unknown. What is absent is false.
func (m *machine) truth(n *node) (any, error) {
	v, err := m.eval(n)
	if err != nil {
		return nil, err
	}
	return truth(v)
}

func truth(v any) (any, error) {
	switch v.(type) {
	case nil:
		return false, nil
	case bool:
		return v, nil
	case Unknown, Word:
		return equal(v, true), nil
	}
	return nil, mistyped(v, "true or false")
}

func not(v any) any {
	if b, ok := v.(bool); ok {
		return !b
	}
	return Unknown{}
}

// logic is "or" when decisive is true and "and" when it is false. A decisive side settles it even if the other is unknown.
func (m *machine) logic(n *node, decisive bool) (any, error) {
	var result any = !decisive
	for _, side := range n.args {
		v, err := m.truth(side)
		if err != nil || v == decisive {
			return v, err
		}
		if isUnknown(v) {
			result = v
		}
	}
	return result, nil
}

func (m *machine) choose(n *node) (any, error) {
	condition, err := m.truth(n.args[0])
	switch {
	case err != nil || isUnknown(condition):
		return Unknown{}, err
	case condition == true:
		return m.eval(n.args[1])
	}
	return m.eval(n.args[2])
}

func (m *machine) member(of, key any) (any, error) {
	of, err := m.unwrap(of)
	if err != nil || isUnknown(of) || of != nil && isUnknown(key) {
		return Unknown{}, err
	}
	i, isIndex := integer(key)
	switch of := of.(type) {
	case Object:
		name, err := Text(key)
		if key != nil && err != nil {
			return nil, err
		}
		v, ok := of.Fields[name]
		if !ok && of.Open {
			return Unknown{}, nil
		}
		return v, m.weigh(key)
	case Prefix:
		if isIndex && i >= 0 && i < len(of) {
			return of[i], nil
		}
		return Unknown{}, nil
	case []any:
		if isIndex && i >= -len(of) && i < len(of) {
			return of[(i+len(of))%len(of)], nil
		}
	}
	return nil, nil
}

func integer(v any) (int, bool) {
	n, ok := Number(v)
	if !ok || !n.IsInt() || n.Num().BitLen() > 30 {
		return 0, false
	}
	return int(n.Num().Int64()), true
}

func slice(of, from, to any) (any, error) {
	if _, partial := of.(Prefix); partial || isUnknown(of) || isUnknown(from) || isUnknown(to) {
		return Unknown{}, nil
	}
	list, isList := of.([]any)
	s, isText := str(of)
	runes := []rune(s)
	size := len(list) + len(runes)
	bounds := [2]int{0, size}
	for side, v := range []any{from, to} {
		i, ok := integer(v)
		switch {
		case ok && i < 0:
			bounds[side] = max(0, size+i)
		case ok:
			bounds[side] = min(i, size)
		case v != nil:
			return nil, mistyped(v, "a position")
		}
	}
	switch lo, hi := min(bounds[0], bounds[1]), bounds[1]; {
	case of == nil:
		return nil, nil
	case isList:
		return list[lo:hi], nil
	case isText:
		return string(runes[lo:hi]), nil
	}
	return nil, mistyped(of, "a list or text")
}

func (m *machine) search(n *node, a, b any) (any, error) {
	switch {
	case a == nil || b == nil:
		return false, nil
	case isUnknown(a) || isUnknown(b):
		return Unknown{}, nil
	}
	s, errA := Text(a)
	part, errB := Text(b)
	switch {
	case errA != nil:
		return nil, errA
	case errB != nil:
		return nil, errB
	case n.op == "contains":
		return strings.Contains(s, part), nil
	case n.op == "startsWith":
		return strings.HasPrefix(s, part), nil
	case n.op == "endsWith":
		return strings.HasSuffix(s, part), nil
	case n.pattern != nil:
		return m.spend(len(s)/4) == nil && n.pattern.MatchString(s), m.spend(0)
	}
	if err := m.spend(1000 + min(len(part), maxWork)*min(100+len(s), 2000)); err != nil {
		return nil, err
	}
	pattern, err := regexp.Compile(part)
	if err != nil {
		return nil, errors.New("the pattern is not a regular expression")
	}
	return m.spend(len(s)) == nil && pattern.MatchString(s), m.spend(0)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
