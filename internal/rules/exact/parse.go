package exact

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	maxTokens  = 2000
	maxNesting = 100
)

// Scope lists the variables that an expression may name. A variable with a fixed set of fields maps to their names,
// and any other maps to nil.
type Scope map[string][]string

// A node's op is an operator as written, or one of these.
const (
	opValue    = "value"
	opVariable = "variable" // name
	opLocal    = "local"    // name: a let, "#" or "#index"
	opMember   = "member"
	opSlice    = "slice"
	opCall     = "call" // name
	opList     = "list"
	opObject   = "object" // args alternate between names and values
	opIf       = "if"
	opLet      = "let" // name
)

type node struct {
	op, name string
	value    any
	args     []*node
	pattern  *regexp.Regexp
}

// A parser builds nodes from the tokens of expr's lexer. expr's own parser is not used, because it reads number
// literals as floats and links expr's whole runtime.
type parser struct {
	tokens []lexer.Token
	scope  Scope
	locals []string
	depth  int
}

func parse(source string, scope Scope) (n *node, err error) {
	defer recoverFailure(&err)
	tokens, err := lexer.Lex(file.NewSource(source))
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(reason)
	}
	if len(tokens) > maxTokens {
		return nil, fmt.Errorf("the expression has more than %d words: split the rule", maxTokens)
	}
	p := &parser{tokens: tokens, scope: scope}
	n = p.expression(0)
	if p.peek().Kind != lexer.EOF {
		p.unexpected()
	}
	return n, nil
}

func (p *parser) unexpected() {
	switch t := p.peek(); {
	case t.Kind == lexer.EOF:
		fail("the expression ends too early")
	case t.Is(lexer.Operator, "="):
		fail("unexpected \"=\": compare with ==")
	default:
		fail("unexpected %q in the expression", t.Value)
	}
}

func (p *parser) peek() lexer.Token {
	if len(p.tokens) == 0 {
		return lexer.Token{Kind: lexer.EOF}
	}
	return p.tokens[0]
}

func (p *parser) next() lexer.Token {
	t := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

func (p *parser) at(sign string) bool {
	t := p.peek()
	return t.Value == sign && (t.Kind == lexer.Operator || t.Kind == lexer.Bracket)
}

func (p *parser) accept(sign string) bool { return p.at(sign) && p.next().Value == sign }

func (p *parser) expect(sign string) {
	if !p.accept(sign) {
		p.unexpected()
	}
}

// name reads an identifier. After a dot, a word such as "in" is one too.
func (p *parser) name() string {
	t := p.peek()
	if t.Kind != lexer.Identifier && (t.Kind != lexer.Operator || t.Value[0] < 'a' || t.Value[0] > 'z') {
		p.unexpected()
	}
	return p.next().Value
}

func precedence(op string) int {
	switch op {
	case "|":
		return 0
	case "or", "||":
		return 10
	case "and", "&&":
		return 15
	case "==", "!=", "<", ">", "<=", ">=", "in", "matches", "contains", "startsWith", "endsWith", "not":
		return 20
	case "+", "-":
		return 30
	case "*", "/", "%":
		return 60
	case "**", "^":
		return 100
	case "??":
		return 500
	}
	return -1
}

func operation(op string, args ...*node) *node { return &node{op: op, args: args} }

func constant(v any) *node { return &node{op: opValue, value: v} }

func isOrder(op string) bool { return op == "<" || op == ">" || op == "<=" || op == ">=" }

func (p *parser) expression(least int) *node {
	p.depth++
	if p.depth > maxNesting {
		fail("the expression is nested more than %d deep", maxNesting)
	}
	defer func() { p.depth-- }()
	switch {
	case least == 0 && p.accept("let"):
		n := &node{op: opLet, name: p.name()}
		p.expect("=")
		value := p.expression(0)
		p.expect(";")
		n.args = []*node{value, p.with(func() *node { return p.expression(0) }, n.name)}
		return n
	case least == 0 && p.accept("if"):
		condition, then := p.expression(0), p.block()
		p.expect("else")
		if p.at("if") {
			return operation(opIf, condition, then, p.expression(0))
		}
		return operation(opIf, condition, then, p.block())
	}
	left := p.operators(p.unary(), least)
	if least == 0 && p.accept("?") {
		then := p.expression(0)
		p.expect(":")
		return operation(opIf, left, then, p.expression(0))
	}
	return left
}

func (p *parser) block() *node {
	p.expect("{")
	n := p.expression(0)
	p.expect("}")
	return n
}

func (p *parser) with(read func() *node, locals ...string) *node {
	outer := p.locals
	p.locals = slices.Concat(outer, locals)
	defer func() { p.locals = outer }()
	return read()
}

func (p *parser) operators(left *node, least int) *node {
	for previous := ""; p.peek().Kind == lexer.Operator && precedence(p.peek().Value) >= least; {
		op := p.next().Value
		negated := op == "not"
		if negated {
			op = p.name()
			if precedence(op) != 20 || op == "not" {
				fail("\"not\" goes before in, matches, contains, startsWith or endsWith")
			}
		}
		switch {
		case op == "|":
			left = p.call(p.name(), left)
		case previous == "??" && op != "??":
			fail("?? and %s need brackets between them: write (a ?? b) %[1]s c", op)
		case isOrder(op) && isOrder(previous):
			fail("write a < b && b < c in place of a < b < c")
		case op == "**" || op == "^":
			left = operation("**", left, p.expression(precedence(op)))
		default:
			left = operation(op, left, p.expression(precedence(op)+1))
		}
		pattern, ok := left.literalPattern()
		if ok && left.pattern == nil {
			var err error
			left.pattern, err = regexp.Compile(pattern)
			if err != nil {
				fail("%v", err)
			}
		}
		previous = op
		if negated {
			left = operation("!", left)
		}
	}
	return left
}

func (n *node) literalPattern() (string, bool) {
	if n.op != "matches" {
		return "", false
	}
	return str(n.args[1].value)
}

func (p *parser) unary() *node {
	switch {
	case p.accept("!"), p.accept("not"):
		return operation("!", p.expression(50))
	case p.accept("-"):
		return operation("-", constant(new(big.Rat)), p.expression(90))
	case p.accept("+"):
		return operation("-", p.expression(90), constant(new(big.Rat)))
	}
	n := p.primary()
	for {
		switch {
		case p.accept("."):
			n = p.member(n, constant(p.name()))
		case p.accept("?."):
			if !p.at("[") {
				n = p.member(n, constant(p.name()))
			}
		case p.accept("["):
			n = p.index(n)
		case p.at("("):
			fail("a value has no methods: write lower(a) in place of a.lower()")
		default:
			return n
		}
	}
}

func (p *parser) index(of *node) *node {
	from, to := constant(nil), constant(nil)
	if !p.at(":") {
		from = p.expression(0)
	}
	if p.accept("]") {
		return p.member(of, from)
	}
	p.expect(":")
	if !p.at("]") {
		to = p.expression(0)
	}
	p.expect("]")
	return operation(opSlice, of, from, to)
}

func (p *parser) member(of, key *node) *node {
	name, ok := key.value.(string)
	if ok && of.op == opVariable && p.scope[of.name] != nil && !slices.Contains(p.scope[of.name], name) {
		fail("%s.%s is not declared in the rule: %s", of.name, name, text.Suggest(name, p.scope[of.name]))
	}
	return operation(opMember, of, key)
}

func (p *parser) primary() *node {
	switch t := p.peek(); {
	case t.Kind == lexer.String:
		return constant(p.next().Value)
	case t.Kind == lexer.Number:
		n, ok := Number(strings.ReplaceAll(p.next().Value, "_", ""))
		if !ok {
			fail("%s is not a decimal number of at most %d digits", t.Value, maxDigits)
		}
		return constant(n)
	case t.Kind == lexer.Identifier:
		return p.identifier(p.next().Value)
	case p.at("#"), p.at("."):
		n := &node{op: opLocal, name: "#"}
		if p.accept("#") && p.peek().Is(lexer.Identifier, "index") {
			n.name += p.next().Value
		}
		if !slices.Contains(p.locals, "#") {
			fail("%q stands for an item only inside a function such as map or sum", t.Value)
		}
		return n
	case p.accept("("):
		n := p.expression(0)
		p.expect(")")
		return n
	case p.accept("["):
		n := operation(opList)
		p.sequence("]", func() { n.args = append(n.args, p.expression(0)) })
		return n
	case p.accept("{"):
		n := operation(opObject)
		p.sequence("}", func() {
			k := p.peek().Kind
			if k != lexer.Identifier && k != lexer.String && k != lexer.Number {
				p.unexpected()
			}
			name := constant(p.next().Value)
			p.expect(":")
			n.args = append(n.args, name, p.expression(0))
		})
		return n
	}
	p.unexpected()
	return constant(nil)
}

func (p *parser) sequence(end string, item func()) {
	for !p.accept(end) {
		item()
		if !p.at(end) {
			p.expect(",")
		}
	}
}

func (p *parser) identifier(name string) *node {
	switch {
	case p.at("("):
		return p.call(name)
	case name == "true" || name == "false":
		return constant(name == "true")
	case name == "nil":
		return constant(nil)
	case slices.Contains(p.locals, name):
		return &node{op: opLocal, name: name}
	case name == "null":
		fail("write nil in place of null")
	}
	_, ok := p.scope[name]
	if !ok {
		fail("this rule has no variable %q (text needs quotes): %s", name,
			text.Suggest(name, slices.Sorted(maps.Keys(p.scope))))
	}
	return &node{op: opVariable, name: name}
}

func (p *parser) call(name string, piped ...*node) *node {
	n := &node{op: opCall, name: name, args: piped}
	least, most, iterates := signature(name)
	if most == 0 {
		fail("there is no function %q: %s", name, text.Suggest(name, strings.Fields(functionNames)))
	}
	p.expect("(")
	p.sequence(")", func() {
		read := func() *node { return p.expression(0) }
		switch {
		case !iterates || len(n.args) != 1:
			n.args = append(n.args, read())
		case p.at("{"):
			n.args = append(n.args, p.with(p.block, "#", "#index"))
		default:
			n.args = append(n.args, p.with(read, "#", "#index"))
		}
	})
	if len(n.args) < least || len(n.args) > most {
		fail("%s cannot take %d arguments", name, len(n.args))
	}
	return n
}
