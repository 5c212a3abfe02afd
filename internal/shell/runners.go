package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// runner analyses programs such as eval, xargs and ssh, which each run a command in their own way.
// It reports whether inv is one of them.
func (a *analyzer) runner(inv Invocation, p programs.Program, s scope) bool {
	name, args := inv.Program, inv.Args
	inner := s.under(name)
	many := func() scope { return inner.repeated(name + " runs it any number of times") }
	away := func(s scope) scope { return a.enter(s, Step{Kind: Leaves, Name: name}) }
	switch name {
	case "eval":
		if len(args) > 0 && args[0].Text == "--" {
			args = args[1:]
		}
		a.runText(join(args, " "), inner)
	case "source", ".":
		if len(args) == 0 {
			return false
		}
		a.runScript(inv, args[0], args[1:], s)
	case "trap":
		a.emit(inv, s)
		rest := skipOptions(args, "")
		if len(rest) > 1 && rest[0].Text != "-" {
			a.subshell(func() { a.runText(rest[0], many()) })
		}
	case "watch":
		opts := ownOptions(args, p)
		if opts.Has("-x --exec") {
			a.run(opts.Operands, many())
		} else {
			a.subshell(func() { a.runText(join(opts.Operands, " "), many()) })
		}
	case "xargs", "gxargs":
		a.xargs(inv, ownOptions(args, p), many())
	case "parallel":
		a.subshell(func() { a.parallel(ownOptions(args, p), many()) })
	case "find", "gfind":
		a.emit(inv, s)
		a.findActions(args, many())
	case "ssh":
		a.emit(inv, s)
		a.subshell(func() { a.ssh(args, p.Valued, away(inner).doubted("it runs on another machine")) })
	case "at", "batch", "crontab":
		a.shellInput(inv, away(s).repeated(name+" runs it later, any number of times"))
	case "su", "runuser":
		if s.stdin != nil && !slices.ContainsFunc(args, func(w Word) bool {
			return text.Among(w.Text, "-c -lc --command --")
		}) {
			a.shellInput(inv, away(s))
			break
		}
		return false
	case "docker", "podman", "nerdctl", "finch":
		return a.container(inv, s)
	case "git":
		a.emit(inv, s)
		a.subshell(func() { a.git(args, many()) })
	case "make", "just", "npm", "pnpm", "yarn":
		for _, file := range []string{"Makefile", "makefile", "justfile", "package.json"} {
			content, ok := a.written(Word{Text: file})
			if ok && (file == "package.json") != text.Among(name, "make just") && !inv.OnlyMentions() {
				a.runText(unknown(content.Guess()), inner.repeated("it is in a script that this line writes"))
			}
		}
		return false
	default:
		return false
	}
	return true
}

// fill puts a Hole for each placeholder in words.
func (a *analyzer) fill(words []Word, placeholder, guess string) []Word {
	out := slices.Clone(words)
	for i, w := range out {
		n := strings.Count(w.Guess(), placeholder)
		if n > 0 && a.addWork(n*len(guess)) {
			out[i].Text = strings.ReplaceAll(w.Text, placeholder, Hole)
			out[i].Hint = strings.ReplaceAll(w.Guess(), placeholder, cmp.Or(guess, Hole))
		}
	}
	return out
}

func (a *analyzer) xargs(inv Invocation, opts Args, s scope) {
	rest := opts.Operands
	if len(rest) == 0 {
		a.emit(inv, s)
		return
	}
	input := s.input()
	file, ok := opts.last("-a --arg-file")
	if ok {
		input = a.contents(file)
	}
	s.stdin = nil
	placeholder, ok := opts.last("-I -J -i --replace")
	if ok {
		a.run(a.fill(rest, cmp.Or(placeholder.Text, "{}"), input), s)
		return
	}
	a.run(append(slices.Clip(rest), Word{Text: Hole, Splits: true, Hint: input}), s)
}

func (a *analyzer) parallel(opts Args, s scope) {
	rest := opts.Operands
	end := slices.IndexFunc(rest, func(w Word) bool { return strings.HasPrefix(w.Text, ":::") })
	if end < 0 {
		end = len(rest)
	}
	input := strings.TrimSpace(s.input() + "\n" + join(rest[min(end+1, len(rest)):], "\n").Guess())
	s.stdin = nil
	if end == 0 {
		a.runText(unknown(input), s)
		return
	}
	command := rest[:end]
	placeholder, _ := opts.last("-I")
	for _, p := range []string{cmp.Or(placeholder.Text, "{}"), "{.}", "{/}", "{1}", "{2}", "{3}"} {
		command = a.fill(command, p, input)
	}
	if slices.Equal(command, rest[:end]) {
		command = append(command, Word{Text: Hole, Splits: true, Hint: input})
	}
	if opts.Has("-q --quote") {
		a.run(command, s)
		return
	}
	a.runText(join(command, " "), s)
}

func (a *analyzer) findActions(args []Word, s scope) {
	for i := 0; i < len(args); i++ {
		if !text.Among(args[i].Text, "-exec -execdir -ok -okdir") {
			continue
		}
		start := i + 1
		for i < len(args) && args[i].Text != ";" && (args[i].Text != "+" || args[i-1].Text != "{}") {
			i++
		}
		a.run(a.fill(args[start:i], "{}", ""), s)
	}
}

func (a *analyzer) ssh(args []Word, valued string, s scope) {
	args = skipOptions(args, valued)
	if len(args) == 0 {
		return
	}
	a.dir = unknown("")
	s.bound, s.loopVars = false, nil
	command := skipOptions(args[1:], valued)
	if len(command) > 0 {
		a.runText(join(command, " "), s)
	} else {
		a.runInput(s)
	}
}

// git runs a command only through a few of its subcommands, and through aliases.
func (a *analyzer) git(args []Word, s scope) {
	opts := readLeading(args, "-c -C --git-dir --work-tree")
	for _, setting := range opts.Values("-c") {
		key, _, ok := strings.Cut(setting.Text, "=!")
		if ok {
			a.runText(setting.From(len(key)+len("=!")), s)
		}
	}
	if !text.Among(opts.Operand(0), "bisect submodule rebase difftool filter-branch") {
		return
	}
	const commands = "-x --exec --extcmd --tree-filter --index-filter --msg-filter"
	sub := readLeading(opts.Rest(), commands)
	switch sub.Operand(0) {
	case "run":
		a.run(sub.Rest(), s)
	case "foreach":
		a.runText(join(skipOptions(sub.Rest(), ""), " "), s)
	default:
		for _, command := range ReadArgs(opts.Rest(), commands).Values(commands) {
			a.runText(command, s)
		}
	}
}
