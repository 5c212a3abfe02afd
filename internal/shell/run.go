package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/vaduno/vaduno-hook/internal/text"
)

func invocation(words []Word) Invocation {
	inv := Invocation{Path: words[0], Args: words[1:]}
	if name := programName(words[0].Shape()); !strings.Contains(name, Hole) {
		inv.Program = name
	}
	return inv
}

// run records a program and whatever it runs in turn.
func (a *analyzer) run(words []Word, s scope) {
	defer a.ascend()
	if !a.descend() || len(words) == 0 || !a.charge(wordWork*len(words)) {
		return
	}
	inv := invocation(words)
	name, args := inv.Program, inv.Args
	if w, ok := wrapperFor(name); ok {
		a.peel(inv, w, args, s)
		return
	}
	if w, rest, ok := launcherFor(name, args); ok {
		a.peel(inv, w, rest, s)
		return
	}
	if isMeteredRun(name, args) {
		a.meter(inv, s)
		return
	}
	if isShell(name) || name == "" && text.Among(inv.Path.Text, Hole) && len(args) > 1 && text.Among(args[0].Text, "-c -lc -ic -ec") &&
		strings.Contains(a.line.text, "SHELL") {
		a.subshell(func() { a.shell(inv, s) })
		return
	}
	if isPowerShell(name) {
		a.subshell(func() { a.pwsh(inv, s) })
		return
	}
	if a.runner(inv, s) {
		return
	}
	if onlyMentions(name, args) {
		a.emit(inv, s)
		a.remember(inv, s)
		return
	}
	if in, ok := interpreterFor(name); ok {
		a.interpret(inv, in, s)
		return
	}
	if _, written := a.files[fileKey(inv.Path)]; written || strings.Contains(inv.Path.Text, "/") {
		inv.Script = inv.Path
	}
	a.stranger(inv, args, s)
	if inv.Script.Text != "" {
		a.subshell(func() { a.scriptFile(inv.Script, args, true, s) })
	}
}

// peel runs the command that a known wrapper is given.
func (a *analyzer) peel(inv Invocation, w wrapper, args []Word, s scope) {
	opts := readUntil(args, w.valued, w.split)
	rest := opts.Operands
	inner := a.wrapped(inv.Program, opts, s.under(inv.Program))
	if slices.ContainsFunc(opts.Options, func(o Option) bool { return strings.Contains(o.Name, Hole) }) {
		inner = inner.doubted("an option of " + inv.Program + " is computed")
	}
	if opts.Has("--help --version " + w.idle) {
		a.emit(inv, s)
		return
	}
	if line, ok := opts.last(w.script); ok {
		a.subshell(func() { a.script(join(append([]Word{line}, rest...), " "), inner) })
		return
	}
	if line, ok := opts.last(w.split); ok {
		line.Text, s.steps = strings.ReplaceAll(line.Text, `\_`, " "), inner.steps
		a.script(join([]Word{{Text: "env"}, line, {Text: `"$@"`}}, " "), s.with(rest))
		return
	}
	rest = rest[min(w.operands, len(rest)):]
	inner.env = slices.Clip(inner.env)
	for len(rest) > 0 {
		name, value, assigns := rest[0].Cut()
		if assigns && !w.packaged && syntax.ValidName(name) {
			inner.env = append(inner.env, Assignment{name, value})
			inner = a.enter(inner, assignment(name, value, s.text[:min(len(s.text), 4<<10)]))
			a.assign(name, value)
		} else if !text.Among(rest[0].Text, "- --") {
			break
		}
		rest = rest[1:]
	}
	switch {
	case len(rest) == 0 && inv.Program == "sudo" && opts.Has("-s -i --shell --login"):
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
	case w.packaged && !strings.HasPrefix(rest[0].Text, ".") && !rest[0].Splits:
		rest = append([]Word{{Text: packageName(rest[0].Text), Hint: rest[0].Hint}}, rest[1:]...)
	}
	if dir, ok := opts.last(w.chdir); ok {
		a.subshell(func() {
			a.chdir(dir)
			a.run(rest, inner)
		})
		return
	}
	a.run(rest, inner)
}

// stranger records an unknown program, which may be a wrapper that runs some of args. Match later looks among them
// for a rule's program. Arguments that must be parsed before they can match, such as shell text, are analysed here.
func (a *analyzer) stranger(inv Invocation, args []Word, s scope) {
	name := inv.Program
	inner := a.enter(s.under(name).doubted(behind(name)), Step{Kind: Leaves, Name: name})
	if text.Among(name, repeaters) {
		s = s.repeated(name + " runs it any number of times")
		inner.repeats = s.repeats
	}
	end := a.nestedRunner(args)
	inv.tail, inv.starts = args, end
	if i := slices.IndexFunc(args, func(w Word) bool { return w.Text == "--" }); i >= 0 && i+1 < end &&
		onlyMentions(programName(args[i+1].Text), args[i+2:]) {
		inv.starts = i
	}
	a.emit(inv, s)
	a.subshell(func() {
		for i, w := range args[:end] {
			option, value, attached := w.Cut()
			const carriers = "-c -lc -ic -qc -qec --command --cmd --run --exec --shell"
			switch {
			case attached && text.Among(option, carriers):
				w = value
			case option == "--entrypoint" && attached:
				a.entrypoint(value, args[i+1:], inner)
			case option == "--entrypoint" && i+1 < end:
				a.entrypoint(args[i+1], args[i+2:], inner)
			case !text.Among(name, lineTakers) && (i == 0 || !text.Among(args[i-1].Text, carriers)):
				continue
			}
			if strings.ContainsAny(w.Guess(), " \t\n") {
				a.script(w, inner.with([]Word{{Splits: true}}))
			}
		}
		// A name in the last place is usually a package or an image. It counts as a program only if it is a path or has input.
		if end < len(args)-1 || end < len(args) && (s.stdin != nil || strings.Contains(args[end].Text, "/")) {
			a.run(args[end:], inner)
		}
	})
}

// nestedRunner returns the position of the first argument that names a script or a program that runs text, or len(args).
func (a *analyzer) nestedRunner(args []Word) int {
	for i, w := range args {
		program := programName(w.Text)
		_, interprets := interpreterFor(program)
		script := strings.HasPrefix(w.Text, "./") && (len(a.files[program]) > 0 || i > 0 && args[i-1].Text == "--")
		if script || interprets || isShell(program) || isPowerShell(program) || text.Among(program, "curl ssh su eval xargs parallel watch") ||
			isMeteredRun(program, args[i+1:min(len(args), i+16)]) {
			return i
		}
	}
	return len(args)
}

// entrypoint runs a container's program on the arguments after the image.
func (a *analyzer) entrypoint(program Word, args []Word, s scope) {
	if rest := skipOptions(args, "-e -v -w -u -p --env --env-file --volume --name --network --user --workdir"); len(rest) > 1 {
		a.run(append([]Word{program}, rest[1:]...), s)
	}
}

func behind(program string) string {
	if program == "" {
		return "it follows a computed program name"
	}
	return "it is an argument of " + program + ", which may run it"
}
