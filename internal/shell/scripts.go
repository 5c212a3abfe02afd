package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// runText analyses text that a shell is given to run.
func (a *analyzer) runText(code Word, s scope) {
	if code.Text != Hole {
		a.script(code, s)
		return
	}
	s = s.doubted("the shell text is computed").repeated("the shell text is computed")
	a.emit(Invocation{Code: &Code{Language: "shell", Text: code.Guess()}}, s)
	a.unquote(code.Hint, s)
}

// unquote parses guessed text, and adds the invocations that a plain search would miss because of quoting,
// such as pay\cli 'send'.
func (a *analyzer) unquote(text string, s scope) {
	if !strings.ContainsAny(text, `\'"{`) {
		return
	}
	// A guess for what a command prints holds the command itself, so take off the names of echo and printf.
	text = strings.TrimPrefix(strings.TrimSpace(strings.TrimPrefix(text, "/dev/fd/")), word.Substituted)
	text = strings.NewReplacer("\necho -e ", "\n", "\necho ", "\n", "\nprintf %s ", "\n", "\nprintf ",
		"\n").Replace("\n" + text)
	start := len(a.out)
	s.guessed = true
	a.unlessActive("quoted "+text, func() { a.subshell(func() { a.script(Word{Text: text}, s) }) })
	hidden := slices.DeleteFunc(a.out[start:], func(inv Invocation) bool {
		spelled := join(append([]Word{inv.Path}, inv.Args[:min(len(inv.Args), 1)]...), " ").Text
		if inv.Code != nil {
			spelled = inv.Code.Text
		}
		return strings.Contains(text, spelled)
	})
	a.out = a.out[:start+len(hidden)]
}

// runInput analyses standard input as shell text.
func (a *analyzer) runInput(s scope) {
	if s.stdin == nil {
		return
	}
	code := *s.stdin
	s.stdin = nil
	if s.piped {
		s = s.doubted("it is piped into a shell")
	}
	a.runText(code, s)
}

func (a *analyzer) shellInput(inv Invocation, s scope) {
	a.emit(inv, s)
	a.subshell(func() { a.runInput(s.under(inv.Program)) })
}

func isStdin(file Word) bool { return text.Among(file.Text, "- /dev/stdin /dev/fd/0") }

func (a *analyzer) shell(inv Invocation, s scope) {
	args := slices.Clone(inv.Args)
	for i, w := range args {
		if text.Among(w.Text, "+o +O +e +x +u") {
			args[i].Text = "-" + w.Text[1:]
		}
	}
	p := programs.Named("sh")
	opts := ownOptions(args, p)
	rest := opts.Operands
	switch {
	case opts.Has("--version --help " + p.Idle):
		a.emit(inv, s)
	case opts.Has("-c --command") && len(rest) > 0:
		inner := s.under(inv.Program).with(rest[min(2, len(rest)):])
		if len(rest) > 1 {
			inner.bound = inner.bound && !rest[1].Splits
			a.assign("0", rest[1])
		}
		a.runText(rest[0], inner)
	case len(rest) == 0 || opts.Has(p.Prompt):
		a.shellInput(inv, s.with(rest))
	default:
		a.runScript(inv, rest[0], rest[1:], s)
	}
}

// runScript records a shell that is told to run a file.
func (a *analyzer) runScript(inv Invocation, file Word, args []Word, s scope) {
	if isStdin(file) {
		a.emit(inv, s)
		a.runInput(s.under(inv.Program).with(args))
		return
	}
	inv.Script = file
	a.unknownProgram(inv, inv.Args, s)
	if strings.HasPrefix(file.Text, "/dev/fd/") && file.Computed() {
		a.runText(unknown(file.Hint), s)
	}
	a.scriptFile(file, args, false, s.under(inv.Program))
}

// scriptFile analyses what the line wrote to a file, and what the file holds already.
// If the file is executed directly, its first line decides the language.
func (a *analyzer) scriptFile(file Word, args []Word, executed bool, s scope) {
	analyse := func(code Word, s scope) {
		language := shebang(code.Text)
		if isPowerShellFile(file.Text) || language == "powershell" ||
			!executed && s.wrappers[len(s.wrappers)-1] == "pwsh" {
			a.assign("ARGS", join(args, " "))
			a.powerShell(code, s)
			return
		}
		if executed && language != "shell" {
			a.emit(Invocation{Script: file, Args: args, Code: &Code{Language: language, Text: code.Guess()}}, s)
			return
		}
		a.runText(code, s.with(args))
	}
	key := fileKey(file)
	start := len(a.out)
	code, ok := a.written(file)
	if ok {
		const why = "it is in a script that this line writes"
		a.unlessActive("written "+key, func() { analyse(code, s.doubted(why).repeated(why)) })
	}
	if a.opts.ReadScript == nil || !file.Known() || !a.dir.Known() && !path.IsAbs(file.Text) {
		return
	}
	name := "script " + path.Join(a.dir.Text, file.Text)
	text := a.read(file.Text)
	if text == "" {
		return
	}
	s.origin = file.Text
	if !a.unlessActive(name, func() { analyse(Word{Text: text}, s) }) {
		a.recursive = true
	}
	for i := start; a.recursive && i < len(a.out) && a.addWork(1); i++ {
		if a.out[i].Repeats == "" {
			a.out[i].Repeats = "it is in a script that runs itself"
		}
	}
}

// read returns a script's text, or nothing for one that is missing or a binary.
func (a *analyzer) read(file string) string {
	key := [2]string{a.dir.Text, file}
	text, seen := a.scripts[key]
	if seen || !a.addWork(readWork) {
		return text
	}
	text, ok := a.opts.ReadScript(a.dir.Text, file)
	if !ok || strings.Contains(text, "\x00") {
		text = ""
	}
	put(&a.scripts, key, text)
	return text
}

// shebang returns the language that a script's first line asks for.
func shebang(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(line, "#!") {
		return "shell"
	}
	for field := range strings.FieldsSeq(line[2:]) {
		p := programs.Named(programName(field))
		switch {
		case p.Kind == programs.Interpreter:
			return p.Language
		case p.Kind == programs.PowerShell:
			return "powershell"
		case field == "uv":
			return "python"
		}
	}
	return "shell"
}

// interpret records an interpreter with the code, the module or the script that it is given.
func (a *analyzer) interpret(inv Invocation, p programs.Program, s scope) {
	var code []Word
	rest := inv.Args
	if text.Among(inv.Program, "deno bun tsx") && len(rest) > 1 && text.Among(rest[0].Text, "run eval watch") {
		if rest[0].Text == "eval" {
			code = slices.Clone(rest[1:])
		}
		rest = rest[1:]
	}
	opts := ownOptions(rest, p)
	code, rest = append(code, opts.Values(p.Inline)...), opts.Operands
	dir, ok := opts.last(p.Chdir)
	if ok {
		defer func(before Word) { a.dir = before }(a.dir)
		a.chdir(dir)
		if len(rest) > 1 && rest[0].Text == "run" {
			rest = rest[1:]
		}
	}
	name, isModule := opts.last(p.Module)
	if inv.Program == "deno" && len(rest) > 0 && strings.HasPrefix(rest[0].Text, "npm:") {
		name, rest, isModule = rest[0], rest[1:], true
	}
	program, ok := knownAs(name.Text)
	if ok {
		a.emit(inv, s) // The module may also be a file of the project's own.
		a.run(append([]Word{{Text: program}}, rest...), s.under(inv.Program))
		return
	}
	if isModule {
		a.unknownProgram(inv, append([]Word{name}, rest...), s)
		return
	}
	switch {
	case len(code) > 0:
	case p.Language == "awk" && len(rest) > 0:
		code = rest[:1]
	case len(rest) == 0 || isStdin(rest[0]):
		if s.stdin != nil {
			code = []Word{*s.stdin}
		}
	default:
		inv.Script = rest[0]
		written, ok := a.written(rest[0])
		if ok {
			code = []Word{written}
		} else if strings.HasPrefix(rest[0].Text, "/dev/fd/") {
			code = rest[:1]
		}
	}
	if len(code) > 0 {
		inv.Code = &Code{Language: p.Language, Text: join(code, "\n").Guess()}
	}
	if inv.Script.Text == "" {
		a.emit(inv, s)
		return
	}
	a.unknownProgram(inv, rest, s)
}
