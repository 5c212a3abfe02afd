package exact

import (
	"fmt"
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

// A failure ends a parse or an evaluation. It unwinds the recursion as a panic, and recoverFailure turns it back into
// an error before it can leave the package.
type failure struct{ err error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// recoverFailure must be deferred by every function that starts a parse or an evaluation.
func recoverFailure(err *error) {
	switch p := recover().(type) {
	case nil:
	case failure:
		*err = p.err
	default:
		panic(p)
	}
}

type binding struct {
	name  string
	value any
}

// An evaluator holds the state of one evaluation. With floor set, it evaluates as [Template.Floor] describes.
type evaluator struct {
	env    Env
	floor  bool
	locals []binding
	work   int
}

func (m *evaluator) spend(steps int) {
	m.work += steps
	if m.work > maxWork {
		fail("the expression needs too much work on this input")
	}
}

// weigh counts the work of reading the values in full. Lists may share items, so their size in memory does not bound
// that work.
func (m *evaluator) weigh(values ...any) {
	for _, v := range values {
		s, _ := str(v)
		m.spend(1 + len(s)/bytesPerStep)
		switch v := v.(type) {
		case *big.Rat:
			m.spend((v.Num().BitLen() + v.Denom().BitLen()) / 32)
		case []any:
			m.weigh(v...)
		case Prefix:
			m.weigh(v...)
		case Object:
			m.weigh(slices.Collect(maps.Values(v.Fields))...)
		}
	}
}

func (m *evaluator) unwrap(v any) any {
	s, _ := str(v)
	m.spend(len(s) / bytesPerStep * 4)
	return unwrap(v)
}

func (m *evaluator) eval(n *node) any {
	m.spend(1)
	v := m.step(n)
	u, ok := v.(Unknown)
	if ok && m.floor {
		top := largest(u.Written)
		if top != nil {
			return top[0]
		}
		if len(u.Written) > 0 {
			return u.Written[0] // The expression may still turn text such as "$5" or "2ether" into a number.
		}
		return nil
	}
	return v
}

func (m *evaluator) all(nodes []*node) []any {
	values := make([]any, len(nodes))
	for i, n := range nodes {
		values[i] = m.eval(n)
	}
	return values
}

func (m *evaluator) with(n *node, locals ...binding) any {
	m.locals = append(m.locals, locals...)
	v := m.eval(n)
	m.locals = m.locals[:len(m.locals)-len(locals)]
	return v
}

func (m *evaluator) step(n *node) any {
	switch n.op {
	case opValue:
		return n.value
	case opVariable:
		return m.env(n.name)
	case opLocal:
		i := len(m.locals) - 1
		for m.locals[i].name != n.name {
			i--
		}
		return m.locals[i].value
	case opCall:
		return m.call(n)
	case opIf:
		switch truth(m.eval(n.args[0])) {
		case true:
			return m.eval(n.args[1])
		case false:
			return m.eval(n.args[2])
		}
		return Unknown{}
	case opLet:
		return m.with(n.args[1], binding{n.name, m.eval(n.args[0])})
	case opList:
		return m.all(n.args)
	case opObject:
		fields := map[string]any{}
		for pair := range slices.Chunk(m.all(n.args), 2) {
			fields[mustText(pair[0])] = pair[1]
		}
		return Object{Fields: fields}
	case opMember:
		return m.member(m.eval(n.args[0]), m.eval(n.args[1]))
	case "!":
		return not(truth(m.eval(n.args[0])))
	case "&&", "and":
		return m.logic(n, false)
	case "||", "or":
		return m.logic(n, true)
	case "??":
		v := m.eval(n.args[0])
		if v != nil {
			return v
		}
		return m.eval(n.args[1])
	}
	return m.operate(n, m.all(n.args))
}

func (m *evaluator) operate(n *node, args []any) any {
	a, b := args[0], args[1]
	// Comparing a value with nil does not read it.
	if n.op != "==" && n.op != "!=" || a != nil && b != nil {
		m.weigh(args...)
	}
	switch n.op {
	case opSlice:
		return slice(a, b, args[2])
	case "==":
		return equal(a, b)
	case "!=":
		return not(equal(a, b))
	case "in":
		return within(a, unwrap(b))
	case "contains", "startsWith", "endsWith", "matches":
		return m.search(n, a, b)
	}
	return arithmetic(n.op, a, b)
}

// truth returns true, false or Unknown. An absent value is false.
func truth(v any) any {
	switch v.(type) {
	case nil:
		return false
	case bool, Unknown, Word:
		return equal(v, true)
	}
	panic(failure{mistyped(v, "true or false")})
}

func not(v any) any {
	b, ok := v.(bool)
	if ok {
		return !b
	}
	return Unknown{}
}

// logic evaluates "or" if decisive is true, and "and" if it is false. A side that has the value of decisive gives the
// result, even if the other side is unknown.
func (m *evaluator) logic(n *node, decisive bool) any {
	var result any = !decisive
	for _, side := range n.args {
		v := truth(m.eval(side))
		if v == decisive {
			return v
		} else if isUnknown(v) {
			result = v
		}
	}
	return result
}

func (m *evaluator) member(of, key any) any {
	of = m.unwrap(of)
	if isUnknown(of) || of != nil && isUnknown(key) {
		return Unknown{}
	}
	i, isIndex := integer(key)
	switch of := of.(type) {
	case Object:
		name := ""
		m.weigh(key)
		if key != nil {
			name = mustText(key)
		}
		v, ok := of.Fields[name]
		if ok || !of.Open {
			return v
		}
		return Unknown{}
	case Prefix:
		if isIndex && i >= 0 && i < len(of) {
			return of[i]
		}
		return Unknown{}
	case []any:
		if isIndex && i >= -len(of) && i < len(of) {
			return of[(i+len(of))%len(of)]
		}
	}
	return nil
}

func integer(v any) (int, bool) {
	n, ok := Number(v)
	if !ok || !n.IsInt() || n.Num().BitLen() > 30 {
		return 0, false
	}
	return int(n.Num().Int64()), true
}

func slice(of, from, to any) any {
	if isIncomplete(of) || isUnknown(from) || isUnknown(to) {
		return Unknown{}
	}
	list, isList := of.([]any)
	s, isText := str(of)
	runes := []rune(s)
	size := len(list) + len(runes)
	bounds := [2]int{0, size}
	for side, v := range []any{from, to} {
		switch i, ok := integer(v); {
		case ok && i < 0:
			bounds[side] = max(0, size+i)
		case ok:
			bounds[side] = min(i, size)
		case v != nil:
			panic(failure{mistyped(v, "a position")})
		}
	}
	switch lo, hi := min(bounds[0], bounds[1]), bounds[1]; {
	case of == nil:
		return nil
	case isList:
		return list[lo:hi]
	case isText:
		return string(runes[lo:hi])
	}
	panic(failure{mistyped(of, "a list or text")})
}

func (m *evaluator) search(n *node, a, b any) any {
	switch {
	case a == nil || b == nil:
		return false
	case isUnknown(a) || isUnknown(b):
		return Unknown{}
	}
	s, part := mustText(a), mustText(b)
	switch {
	case n.op == "contains":
		return strings.Contains(s, part)
	case n.op == "startsWith", n.name == "hasPrefix":
		return strings.HasPrefix(s, part)
	case n.op == "endsWith", n.name == "hasSuffix":
		return strings.HasSuffix(s, part)
	case n.pattern != nil:
		m.spend(len(s) / 4)
		return n.pattern.MatchString(s)
	}
	m.spend(1000 + min(len(part), maxWork)*min(100+len(s), 2000) + len(s))
	pattern, err := regexp.Compile(part)
	if err != nil {
		fail("the pattern is not a regular expression")
	}
	return pattern.MatchString(s)
}
