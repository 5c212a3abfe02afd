package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolled bounds the passes over the body of nested loops whose items are all written out.
const maxUnrolled = 32

type function struct {
	body   *syntax.Stmt
	scope  scope
	called bool
}

func (a *analyzer) loop(c *syntax.ForClause, s scope) {
	body := s.repeated("it is in a loop")
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		a.walk(c, body)
		return
	}
	name, items := iter.Name.Value, a.words(iter.Items, s)
	a.assign(name, join(items, " "))
	body.passes = max(s.passes, 1) * len(items)
	if len(items) == 0 || body.passes > maxUnrolled || c.Select || len(a.defined) > 0 ||
		slices.ContainsFunc(items, func(w Word) bool { return !w.Known() }) || !a.onlyReads(c, name, s) {
		body.passes, body.loopVars = s.passes, nil
		a.stmts(c.Do, body)
		return
	}
	for _, item := range items {
		body.loopVars = maps.Clone(s.loopVars)
		put(&body.loopVars, name, item.Text)
		a.stmts(c.Do, body)
	}
}

// onlyReads reports whether a loop's body cannot change the loop variable, because it names it only in expansions.
func (a *analyzer) onlyReads(c *syntax.ForClause, name string, s scope) bool {
	body := s.between(c.DoPos, c.DonePos)
	a.addWork(len(body))
	for _, token := range strings.FieldsFunc(strings.ReplaceAll(body, "${", "$"), func(r rune) bool {
		return r != '$' && !isNameRune(r)
	}) {
		if token == name || token == "eval" || token == "source" {
			return false
		}
	}
	return body != ""
}

func (s scope) between(from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(s.text))
	return s.text[min(int(from.Offset()), end):end]
}

// call runs a simple command, whose first word may be an alias or a function of the line's own.
func (a *analyzer) call(words []Word, s scope) {
	if len(words) == 0 {
		return
	}
	name, args := words[0].Text, words[1:]
	value, ok := a.aliases[name]
	if ok {
		a.unlessActive("alias "+name, func() {
			a.script(join([]Word{value, {Text: `"$@"`}}, " "), s.with(args).doubted("it runs through an alias"))
		})
	}
	exact := len(a.funcs[name]) > 0
	for _, f := range a.funcs[name] {
		inner := s.with(args)
		inner.text, inner.holes = f.scope.text, f.scope.holes
		body := inner.between(f.body.Pos(), f.body.End())
		a.addWork(len(body))
		inner.bound = inner.bound && !strings.Contains(body, "shift") && !strings.Contains(body, "set --")
		if !a.unlessActive("function "+name, func() { a.function(f, inner) }) {
			// One pass with unknown arguments stands for every depth of recursion.
			inner.bound = false
			a.unlessActive("recursive "+name, func() { a.function(f, inner) })
		}
		exact = exact && inner.bound
	}
	switch {
	case exact:
		a.emit(invocation(words), s)
	case len(a.funcs[name]) > 0:
		a.run(words, s.repeated("it is passed to a function"))
	default:
		a.run(words, s)
	}
}

func (a *analyzer) function(f *function, s scope) {
	f.called = true
	a.stmt(f.body, s.repeated("it is in a function"))
}

// uncalledFunctions analyses the functions for which we saw no call: the line may reach them in ways that we do not
// follow.
func (a *analyzer) uncalledFunctions() {
	for i := 0; i < len(a.defined) && !a.outOfWork(); i++ {
		f := a.defined[i]
		if !f.called {
			s := f.scope.with(nil)
			s.bound = false
			a.function(f, s)
		}
	}
}
