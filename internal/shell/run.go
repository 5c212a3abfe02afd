package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
)

func invocation(words []Word) Invocation {
	inv := Invocation{Path: words[0], Args: words[1:]}
	name := programName(words[0].Shape())
	if !strings.Contains(name, Hole) {
		inv.Program = name
	}
	return inv
}

// run records a program and whatever it runs in turn.
func (a *analyzer) run(words []Word, s scope) {
	defer a.ascend()
	if !a.descend() || len(words) == 0 || !a.addWork(wordWork*len(words)) {
		return
	}
	inv := invocation(words)
	name, args, p := inv.Program, inv.Args, programs.Named(inv.Program)
	if s.search != nil {
		s.search.done[commandKey(words)] = true
	}
	if p.Launches {
		p, args = launcher(name, p, args)
	}
	userShell := inv.Path.Text == Hole && len(args) > 1 && text.Among(args[0].Text, "-c -lc -ic -ec") &&
		strings.Contains(a.line.text, "SHELL")
	switch {
	case p.Kind == programs.Wrapper:
		a.unwrap(inv, p, args, s)
	case isMeteredRun(name, args):
		a.meteredRun(inv, s)
	case p.Kind == programs.Shell, userShell:
		a.subshell(func() { a.shell(inv, s) })
	case p.Kind == programs.PowerShell:
		a.subshell(func() { a.pwsh(inv, s) })
	case a.runner(inv, p, s):
	case inv.OnlyMentions():
		a.emit(inv, s)
		a.applyEffects(inv, s)
	case p.Kind == programs.Interpreter:
		a.interpret(inv, p, s)
	default:
		a.execute(inv, s)
	}
}

// OnlyMentions reports whether the program is an everyday one that never runs its arguments, such as grep or mkdir.
func (inv Invocation) OnlyMentions() bool {
	if inv.Program == meterProgram {
		return !isMeteredRun(inv.Program, inv.Args)
	}
	return programs.Named(inv.Program).RunsNoArgument(Args{Operands: inv.Args}.Operand(0))
}

// ownOptions reads the options of a program in the table. What follows them is its script or its command.
func ownOptions(args []Word, p programs.Program) Args {
	return readUntil(args, p.Valued+" "+p.Inline, p.Module+p.Split)
}

// launcher finds a subcommand that is a wrapper, as in `uv --directory app run`. It gives that wrapper and the
// arguments without the subcommand, because such programs take the same options before and after it.
// If there is none, it gives p and args back.
func launcher(name string, p programs.Program, args []Word) (programs.Program, []Word) {
	for _, verb := range [...]string{"run", "exec", "x", "dlx", "tool run"} {
		wrapper := programs.Named(name + " " + verb)
		if wrapper.Kind != programs.Wrapper {
			continue
		}
		after, n := ownOptions(args, wrapper).Operands, strings.Count(verb, " ")+1
		if len(after) >= n && join(after[:n], " ").Text == verb {
			return wrapper, slices.Concat(args[:len(args)-len(after)], after[n:])
		}
	}
	return p, args
}

// execute records a program that is not in the table. If it is named by a path, it may be a script.
func (a *analyzer) execute(inv Invocation, s scope) {
	args := inv.Args
	_, written := a.files[fileKey(inv.Path)]
	if written || strings.Contains(inv.Path.Text, "/") {
		inv.Script = inv.Path
	}
	a.unknownProgram(inv, args, s)
	if inv.Script.Text != "" {
		a.subshell(func() { a.scriptFile(inv.Script, args, true, s) })
	}
}

// unwrap analyses the command that a known wrapper is given.
func (a *analyzer) unwrap(inv Invocation, w programs.Program, args []Word, s scope) {
	opts := ownOptions(args, w)
	rest := opts.Operands
	inner := a.wrapped(inv.Program, opts, s.under(inv.Program))
	if slices.ContainsFunc(opts.Options, func(o Option) bool { return strings.Contains(o.Name, Hole) }) {
		inner = inner.doubted("an option of " + inv.Program + " is computed")
	}
	if opts.Has("--help --version " + w.Idle) {
		a.emit(inv, s)
		return
	}
	line, ok := opts.last(w.Inline)
	if ok {
		a.subshell(func() { a.script(join(append([]Word{line}, rest...), " "), inner) })
		return
	}
	line, ok = opts.last(w.Split)
	if ok {
		line.Text, s.steps = strings.ReplaceAll(line.Text, `\_`, " "), inner.steps
		a.script(join([]Word{{Text: "env"}, line, {Text: `"$@"`}}, " "), s.with(rest))
		return
	}
	rest = rest[min(w.Operands, len(rest)):]
	inner.env = slices.Clip(inner.env)
	for len(rest) > 0 {
		name, value, assigns := rest[0].Cut()
		if assigns && !w.Packaged && syntax.ValidName(name) {
			inner.env = append(inner.env, Assignment{name, value})
			inner = a.enter(inner, assignment(name, value, s.text[:min(len(s.text), 4<<10)]))
			a.assign(name, value)
		} else if !text.Among(rest[0].Text, "- --") {
			break
		}
		rest = rest[1:]
	}
	switch {
	case len(rest) == 0 && opts.Has(w.Prompt):
		s.steps = inner.steps
		a.shellInput(inv, s)
		return
	case len(rest) == 0:
		a.emit(inv, s)
		return
	case inv.Program == "uv" && opts.Has("-m --module"):
		rest = append([]Word{{Text: "python"}, {Text: "-m"}}, rest...)
	case text.Among(inv.Program, "uv pipx pdm") && (strings.HasSuffix(rest[0].Text, ".py") || opts.Has("-s --script")):
		rest = append([]Word{{Text: "python"}}, rest...)
	case w.Packaged && !strings.HasPrefix(rest[0].Text, ".") && !rest[0].Splits:
		rest = append([]Word{{Text: packageName(rest[0].Text), Hint: rest[0].Hint}}, rest[1:]...)
	}
	dir, ok := opts.last(w.Chdir)
	if ok {
		a.subshell(func() {
			a.chdir(dir)
			a.run(rest, inner)
		})
		return
	}
	a.run(rest, inner)
}
