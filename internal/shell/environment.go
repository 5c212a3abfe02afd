package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// This file follows what a line does to the environment that its programs inherit.

// StepKind says what a [Step] does.
type StepKind int

// The kinds of step.
const (
	// Sets replaces the variable Name with Value.
	Sets StepKind = iota
	// Extends gives the variable Name a Value that is built from its earlier one.
	Extends
	// Unsets removes the variable Name, which may hold Hole.
	Unsets
	// Clears is the program Name, which starts its command without the variables that it inherited.
	Clears
	// Leaves is the program Name, which runs its command in an environment that we do not know.
	Leaves
	// Meters is 'vaduno-hook run' with its Options.
	Meters
)

// A Step is one change to the environment on the way from the start of a line to an invocation.
type Step struct {
	Kind    StepKind
	Name    string
	Value   Word
	Options Args
}

// stepList is a list of steps, the newest first. Invocations share these lists, so a long line stays cheap.
type stepList struct {
	Step
	order  int
	before *stepList
}

// Steps gives the changes that the line may have made to the invocation's environment, in order.
func (inv Invocation) Steps() (steps []Step) {
	for newer, other := inv.earlier, inv.around; newer != nil || other != nil; newer = newer.before {
		if newer == nil || other != nil && other.order > newer.order {
			newer, other = other, newer
		}
		steps = append(steps, newer.Step)
	}
	slices.Reverse(steps)
	return steps
}

// enter gives the scope of a command that a step applies to.
func (a *analyzer) enter(s scope, step Step) scope {
	s.steps = a.extend(s.steps, step)
	return s
}

// export applies a step to the rest of the shell that is being analysed.
func (a *analyzer) export(step Step) { a.steps = a.extend(a.steps, step) }

func (a *analyzer) extend(t *stepList, step Step) *stepList {
	a.stepsTaken++
	return &stepList{step, a.stepsTaken, t}
}

// assignment gives the step for NAME=value, where source is the text that the value is written in.
func assignment(name string, value Word, source string) Step {
	if value.Computed() && (strings.Contains(source, "$"+name) || strings.Contains(source, "${"+name)) {
		return Step{Kind: Extends, Name: name, Value: value}
	}
	return Step{Kind: Sets, Name: name, Value: value}
}

// assigned gives the steps for a list of assignments, whose values [analyzer.assigns] has worked out.
func assigned(list []*syntax.Assign, values []Assignment, s scope) (steps []Step) {
	for _, as := range list {
		if as.Name == nil {
			continue
		}
		step := assignment(as.Name.Value, values[0].Value, s.between(as.Pos(), as.End()))
		values = values[1:]
		if as.Append {
			step.Kind = Extends
		}
		if !as.Naked {
			steps = append(steps, step)
		}
	}
	return steps
}

// declare analyses export, declare and their like. Assigning to an inherited variable changes it even without export.
func (a *analyzer) declare(c *syntax.DeclClause, s scope) {
	values := a.assigns(c.Args, s)
	for _, step := range assigned(c.Args, values, s) {
		a.export(step)
	}
	withdraws := func(as *syntax.Assign) bool {
		return as.Name == nil && as.Value != nil &&
			(as.Value.Lit() == "+x" || as.Value.Lit() == "-n" && c.Variant.Value == "export")
	}
	if slices.ContainsFunc(c.Args, withdraws) {
		for _, v := range values {
			a.export(Step{Kind: Unsets, Name: v.Name})
		}
	}
}

func (a *analyzer) unset(args []Word) {
	opts := readLeading(args, "")
	if !opts.Has("-f") {
		for _, name := range opts.Operands {
			a.export(Step{Kind: Unsets, Name: name.Text})
		}
	}
}

// wrapped gives the scope of the command that a known wrapper runs, after what the wrapper's options do to the
// environment.
func (a *analyzer) wrapped(program string, opts Args, s scope) scope {
	switch {
	case program == "env" && (opts.Has("-i --ignore-environment") || opts.Operand(0) == "-"):
		return a.enter(s, Step{Kind: Clears, Name: "env -i"})
	case program == "env":
		for _, name := range opts.Values("-u --unset") {
			s = a.enter(s, Step{Kind: Unsets, Name: name.Text})
		}
	case program == "exec" && opts.Has("-c"):
		return a.enter(s, Step{Kind: Clears, Name: "exec -c"})
	case program == "sudo" && opts.Has("-E --preserve-env"):
		return a.enter(s, Step{Kind: Leaves, Name: program}) // Its own policy still decides what is kept.
	case text.Among(program, "sudo doas"):
		return a.enter(s, Step{Kind: Clears, Name: program})
	}
	return s
}

const (
	meterProgram = "vaduno-hook"
	meterOptions = "--home -home --agent -agent --workspace -workspace --budget -budget " +
		"--name -name --summary -summary"
)

// MeteredRun splits the arguments of 'vaduno-hook run' into its own options and the command, which is in Operands.
// It reports false for any other command of that program.
func MeteredRun(args []Word) (Args, bool) {
	before := readLeading(args, meterOptions)
	if before.Operand(0) != "run" {
		return Args{}, false
	}
	run := readLeading(before.Rest(), meterOptions)
	run.Options = append(before.Options, run.Options...)
	return run, true
}

func isMeteredRun(program string, args []Word) bool {
	if program != meterProgram {
		return false
	}
	_, ok := MeteredRun(args)
	return ok
}

// meteredRun records 'vaduno-hook run' without its command, and then the command.
func (a *analyzer) meteredRun(inv Invocation, s scope) {
	run, _ := MeteredRun(inv.Args)
	inv.Args = inv.Args[:len(inv.Args)-len(run.Operands)]
	own := s
	own.stdin = nil
	a.emit(inv, own)
	inner := a.enter(s.under(inv.Program), Step{Kind: Meters, Options: Args{Options: run.Options}})
	if slices.ContainsFunc(run.Options, func(o Option) bool {
		return strings.Contains(o.Name, Hole) || o.Value.Splits
	}) {
		inner = inner.doubted("an option of " + inv.Program + " is computed")
	}
	a.subshell(func() { a.run(run.Operands, inner) })
}
