package shell

import (
	"cmp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// An analyzer holds the variables, functions and files that a line has defined so far. It never forgets one of
// them, since a branch or a subshell may or may not have replaced it.
type analyzer struct {
	opts Options
	line *source
	out  []Invocation
	dir  Word

	vars    map[string]string    // all the text assigned to each variable
	files   map[string][]Word    // what the line writes, by base name
	scripts map[[2]string]string // what ReadScript gave, by folder and path
	aliases map[string]Word
	funcs   map[string][]*function
	defined []*function
	active  []string // the scripts, aliases and functions being analysed

	steps      *stepList // what the commands so far have done to this shell's environment
	stepsTaken int

	lastAbsolute string // the last folder that was not given as a relative path

	depth, work int
	credit      int  // the extra work that its statements may still be allowed
	cutShort    bool // the work ran out in some statement
	recursive   bool // a script was seen to run itself
}

// A scope is what a command inherits from the text around it.
type scope struct {
	repeats, doubt, origin string

	text         string // the shell text being walked
	holes        string // the guess for holes in that text
	guessed      bool   // the text is itself a guess, so there is no guess for its holes
	stdin        *Word
	piped        bool // stdin is another command's output
	fromTerminal bool // stdin is redirected from the terminal
	wrappers     []string
	env          []Assignment
	steps        *stepList
	search       *search // set among the arguments of an unknown program

	params   []Word // $1 and on
	bound    bool   // params are exactly those that the shell has
	loopVars map[string]string
	passes   int // how many times the loops around it are analysed
}

func (s scope) repeated(why string) scope {
	s.repeats = cmp.Or(s.repeats, why)
	return s
}

func (s scope) doubted(why string) scope {
	s.doubt = cmp.Or(s.doubt, why)
	return s
}

func (s scope) under(wrapper string) scope {
	s.wrappers = append(slices.Clip(s.wrappers), wrapper)
	return s
}

// with gives the scope of a script or a function that is given these positional parameters.
func (s scope) with(params []Word) scope {
	s.params, s.loopVars = params, nil
	s.bound = !slices.ContainsFunc(params, func(w Word) bool { return w.Splits || w.Glob })
	return s
}

// input returns the guess for a command's standard input.
func (s scope) input() string {
	if s.stdin == nil {
		return ""
	}
	return s.stdin.Guess()
}

func (a *analyzer) outOfWork() bool { return a.work >= maxWork }

// addWork counts work against maxWork, and reports whether any is left.
func (a *analyzer) addWork(work int) bool {
	a.work = min(a.work+work, maxWork)
	return !a.outOfWork()
}

// descend enters one more level of nesting, and reports whether the analysis may go on. Defer ascend before it.
func (a *analyzer) descend() bool {
	a.depth++
	if a.depth > maxDepth {
		a.addWork(maxWork)
	}
	return a.addWork(wordWork)
}

func (a *analyzer) ascend() { a.depth-- }

// unlessActive runs analyse unless it is already running for that name.
func (a *analyzer) unlessActive(name string, analyse func()) (ran bool) {
	if slices.Contains(a.active, name) {
		return false
	}
	a.active = append(a.active, name)
	analyse()
	a.active = a.active[:len(a.active)-1]
	return true
}

// put sets a key in a map that may still be nil.
func put[K comparable, V any](m *map[K]V, key K, v V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = v
}

// emit records an invocation with what it inherits from its scope.
func (a *analyzer) emit(inv Invocation, s scope) {
	if !a.addWork(invocationWork) {
		return
	}
	inv.Wrappers, inv.Env, inv.Dir, inv.line = s.wrappers, s.env, a.dir, a.line
	inv.Repeats, inv.Doubt, inv.Origin = s.repeats, s.doubt, s.origin
	inv.earlier, inv.around = a.steps, s.steps
	if !s.fromTerminal {
		inv.input = s.stdin
	}
	if s.stdin != nil && s.stdin.Text != Hole {
		inv.Stdin = s.stdin
	}
	if len(a.out) == cap(a.out) {
		a.out = slices.Grow(a.out, len(a.out)) // append would copy a long list more often
	}
	a.out = append(a.out, inv)
}

// doubtFrom marks the invocations from a.out[start] on as doubtful.
func (a *analyzer) doubtFrom(start int, why string) {
	for i := start; i < len(a.out); i++ {
		a.out[i].Doubt = cmp.Or(a.out[i].Doubt, why)
	}
}

// subshell calls run, and then undoes any change of folder or environment that it made.
func (a *analyzer) subshell(run func()) {
	dir, steps := a.dir, a.steps
	run()
	a.dir, a.steps = dir, steps
}

func (a *analyzer) stmts(list []*syntax.Stmt, s scope) {
	for _, stmt := range list {
		a.stmt(stmt, s)
	}
}

func (a *analyzer) stmt(stmt *syntax.Stmt, s scope) {
	defer a.ascend()
	if !a.descend() || stmt == nil {
		return
	}
	dir := a.dir
	redirects, inner := a.redirects(stmt.Redirs, s)
	start := len(a.out)
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	if simple {
		words := a.words(call.Args, s)
		if len(call.Assigns) > 0 && a.addWork(wordWork*len(s.env)) {
			values := a.assigns(call.Assigns, s)
			inner.env = slices.Concat(s.env, values)
			for _, step := range assigned(call.Assigns, values, s) {
				if len(words) == 0 {
					a.export(step)
				} else {
					inner = a.enter(inner, step)
				}
			}
		}
		start = len(a.out)
		a.call(words, inner)
	} else {
		a.compound(stmt.Cmd, inner)
	}
	if stmt.Background {
		a.dir = dir
	}
	if len(redirects) == 0 {
		return
	}
	for _, r := range redirects {
		if r.Writes && r.Target.Text != "/dev/null" {
			a.write(r.Target, a.output(start, inner))
		}
	}
	if !simple || len(a.out) != start+1 || a.out[start].Dir != dir {
		start = len(a.out)
		a.subshell(func() {
			a.dir = dir
			a.emit(Invocation{}, inner)
		})
	}
	if start < len(a.out) {
		a.out[start].Redirects = append(a.out[start].Redirects, redirects...)
	}
	a.feedSubstitutions(stmt.Redirs, start, s)
}

func (a *analyzer) compound(cmd syntax.Command, s scope) {
	switch c := cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		a.chain(c, s)
	case *syntax.Subshell:
		a.subshell(func() { a.stmts(c.Stmts, s) })
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			a.stmts(c.Cond, s)
			a.stmts(c.Then, s)
		}
	case *syntax.WhileClause:
		a.walk(c, s.repeated("it is in a loop"))
	case *syntax.ForClause:
		a.loop(c, s)
	case *syntax.DeclClause:
		a.declare(c, s)
	case *syntax.FuncDecl:
		f := &function{body: c.Body, scope: s}
		a.defined = append(a.defined, f)
		if c.Name != nil {
			put(&a.funcs, c.Name.Value, append(a.funcs[c.Name.Value], f))
		}
	case *syntax.CoprocClause:
		a.coprocess(c, s)
	default:
		a.walk(c, s)
	}
}

// coprocess puts back the first word of a simple command, which the parser may take for the coprocess's name.
func (a *analyzer) coprocess(c *syntax.CoprocClause, s scope) {
	first := c.Stmt
	for first != nil && c.Name != nil {
		switch cmd := first.Cmd.(type) {
		case *syntax.BinaryCmd:
			first = cmd.X
			continue
		case *syntax.CallExpr:
			cmd.Args, c.Name = slices.Insert(cmd.Args, 0, c.Name), nil
		}
		break
	}
	a.walk(c, s)
}

// walk analyses every statement and word under a node that needs no special handling.
func (a *analyzer) walk(root syntax.Node, s scope) {
	depth := 0
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil:
			depth--
		case *syntax.Stmt:
			a.stmt(n, s)
		case *syntax.Word:
			a.word(n, s)
		default:
			// A long sum is a deep tree, though the parser reads it without recursion.
			depth++
			if depth > maxFrames {
				a.addWork(maxWork)
			}
			return !a.outOfWork()
		}
		return false
	})
}

// chain walks a pipeline or a list of && and ||. The parser nests these to the left, so chain flattens them
// to keep a long list from counting as deep nesting.
func (a *analyzer) chain(c *syntax.BinaryCmd, s scope) {
	isPipe := func(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }
	parts := []*syntax.Stmt{c.Y}
	for {
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || len(c.X.Redirs) > 0 || isPipe(left) != isPipe(c) {
			break
		}
		c = left
		parts = append(parts, c.Y)
	}
	parts = append(parts, c.X)
	slices.Reverse(parts)
	if !isPipe(c) {
		a.out = slices.Grow(a.out, min(len(parts), maxWaiting))
		a.stmts(parts, s)
		return
	}
	for i, part := range parts {
		start := len(a.out)
		a.subshell(func() { a.stmt(part, s) })
		if i < len(parts)-1 {
			output := a.output(start, s)
			s.stdin, s.piped = &output, true
		}
	}
}
