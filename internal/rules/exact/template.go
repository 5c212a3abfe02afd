package exact

import (
	"errors"
	"strings"
)

// Env gives the value of a variable. It is asked only for those that an evaluation reaches.
type Env func(name string) any

// Condition is an expression that gives true or false.
type Condition struct{ root *node }

// ParseCondition compiles an expression.
func ParseCondition(source string, scope Scope) (Condition, error) {
	if strings.HasPrefix(strings.TrimSpace(source), "${") {
		return Condition{}, errors.New("is an expression already: leave out the ${ }")
	}
	root, err := parse(source, scope)
	return Condition{root}, err
}

// Holds evaluates the condition. decided is false if the evaluation fails or depends on an unknown value.
func (c Condition) Holds(env Env) (holds, decided bool) {
	defer recoverFailure(new(error))
	holds, decided = truth((&evaluator{env: env}).eval(c.root)).(bool)
	return holds, decided
}

// Template is literal text with ${expressions} in it. "$${" stands for "${".
type Template struct{ parts []*node }

// ParseTemplate compiles a template.
func ParseTemplate(source string, scope Scope) (Template, error) {
	var t Template
	for source != "" {
		before, rest, found := strings.Cut(source, "${")
		escaped := found && strings.HasSuffix(before, "$")
		if escaped {
			before, found = before+"{", false
		}
		if before != "" {
			t.parts = append(t.parts, constant(before))
		}
		source = rest
		if !found {
			continue
		}
		end := closingBrace(rest)
		if end < 0 {
			return t, errors.New("a ${ is never closed: add the }, and close each quote")
		}
		part, err := parse(rest[:end], scope)
		if err != nil {
			return t, err
		}
		t.parts, source = append(t.parts, part), rest[end+1:]
	}
	return t, nil
}

func closingBrace(s string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

// Literal returns the value of a template that holds only constants, and false for any other.
func (t Template) Literal() (any, bool) {
	for _, part := range t.parts {
		if part.op != opValue {
			return nil, false
		}
	}
	v, err := t.Eval(nil)
	return v, err == nil
}

// Eval gives the value of a lone expression, and otherwise the parts joined as text.
// The result is unknown if any part is. Otherwise it is absent if any part is.
func (t Template) Eval(env Env) (any, error) { return t.eval(&evaluator{env: env}) }

// Floor returns the least that an unknown amount should be taken for. It replaces each unknown value with the largest
// number that the call wrote for it, or else with the first text. It returns nil if the call wrote nothing.
func (t Template) Floor(env Env) any {
	v, err := t.eval(&evaluator{env: env, floor: true})
	if err != nil || isUnknown(v) {
		return nil
	}
	return v
}

func (t Template) eval(m *evaluator) (v any, err error) {
	defer recoverFailure(&err)
	switch len(t.parts) {
	case 0:
		return nil, nil
	case 1:
		return m.eval(t.parts[0]), nil
	}
	return join(m.all(t.parts), ""), nil
}
