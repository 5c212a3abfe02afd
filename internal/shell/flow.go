package shell

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// This file follows text through variables, pipes and files, because a later command may run that text.

func (a *analyzer) assign(name string, value Word) {
	text := value.Guess()
	old := a.vars[name]
	if old != "" && !strings.HasPrefix(text, old) {
		text = old + " " + text
	}
	// A variable that is built from itself again and again would double each time.
	text = text[:min(len(text), MaxLine)]
	if a.addWork(len(text)) {
		put(&a.vars, name, text)
	}
	// Arithmetic on a variable that holds a[$(command)] runs the command.
	before, _, found := strings.Cut(value.Text, "[$(")
	if found && strings.TrimRightFunc(before, isNameRune) != before {
		a.runText(unknown(value.Text[len(before)+1:]), scope{})
	}
}

func (a *analyzer) assigns(list []*syntax.Assign, s scope) []Assignment {
	var out []Assignment
	for _, as := range list {
		value := a.word(as.Value, s)
		value.Splits, value.Glob = false, false
		if as.Index != nil {
			a.walk(as.Index, s)
		}
		if as.Array != nil {
			var items []Word
			for _, e := range as.Array.Elems {
				if e.Index != nil {
					a.walk(e.Index, s)
				}
				items = append(items, a.word(e.Value, s))
			}
			value = unknown(join(items, " ").Guess())
		}
		if as.Name != nil {
			a.assign(as.Name.Value, value)
			out = append(out, Assignment{as.Name.Value, value})
		}
	}
	return out
}

// redirects returns the files opened, and the scope with the standard input that they give.
func (a *analyzer) redirects(list []*syntax.Redirect, s scope) ([]Redirect, scope) {
	var out []Redirect
	inner := s
	for _, r := range list {
		var input Word
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input = a.heredoc(r, s)
		case syntax.WordHdoc:
			input = join([]Word{a.word(r.Word, s)}, "")
		case syntax.RdrIn:
			target := a.word(r.Word, s)
			out = append(out, Redirect{Target: target})
			input, inner.fromTerminal = unknown(a.contents(target)), target.Text == "/dev/tty" ||
				isStdin(target) && s.stdin == nil
		default:
			target := a.word(r.Word, s)
			if r.Op != syntax.DplIn && (r.Op != syntax.DplOut || strings.Trim(target.Text, "0123456789-") != "") {
				out = append(out, Redirect{Target: target, Writes: true})
			}
			continue
		}
		if r.N != nil && r.N.Value != "0" {
			a.write(Word{Text: r.N.Value}, input) // as /dev/fd/N
			continue
		}
		inner.stdin, inner.piped = &input, false
	}
	return out, inner
}

// feedSubstitutions handles `command > >(shell)`, which works like a pipe into that shell.
func (a *analyzer) feedSubstitutions(list []*syntax.Redirect, start int, s scope) {
	for _, r := range list {
		if r.Word == nil || len(r.Word.Parts) != 1 {
			continue
		}
		sub, ok := r.Word.Parts[0].(*syntax.ProcSubst)
		if !ok || sub.Op != syntax.CmdOut || len(sub.Stmts) != 1 {
			continue
		}
		call, ok := sub.Stmts[0].Cmd.(*syntax.CallExpr)
		if ok && len(call.Args) == 1 && programs.Named(programName(call.Args[0].Lit())).Kind == programs.Shell {
			a.runText(a.output(start, s), s.repeated("it is piped into a shell"))
		}
	}
}

func fileKey(name Word) string { return path.Base(name.Guess()) }

func (a *analyzer) write(name, content Word) {
	key := fileKey(name)
	put(&a.files, key, append(a.files[key], content))
}

// written returns all that the line has written to a file, or to any file that a computed name may stand for.
func (a *analyzer) written(name Word) (content Word, ok bool) {
	key := fileKey(name)
	parts := a.files[key]
	if len(parts) == 0 && !name.Known() && a.addWork(wordWork*len(a.files)) {
		for _, other := range slices.Sorted(maps.Keys(a.files)) {
			if a.addWork(len(key)*len(other)) && word.MayBe(strings.ReplaceAll(key, Hole, "*"), other) {
				parts = append(parts, a.files[other]...)
			}
		}
	}
	content = join(parts, "\n")
	if slices.ContainsFunc(parts, func(w Word) bool { return w.Text == Hole }) {
		content = unknown(content.Guess())
	}
	return content, a.addWork(len(content.Guess())) && len(parts) > 0
}

// contents is the guess for what reading a file gives.
func (a *analyzer) contents(name Word) string {
	content, _ := a.written(name)
	return name.Hint + " " + content.Guess()
}

// output returns what the invocations from a.out[start] on may print. For a single echo or cat that is the text itself.
// Otherwise it is a Hole, and its guess holds all their arguments and input.
func (a *analyzer) output(start int, s scope) Word {
	made := a.out[min(start, len(a.out)):]
	if len(made) == 1 && made[0].Repeats == s.repeats {
		switch inv := made[0]; {
		case inv.Program == "cat" && len(inv.Args) == 0 && inv.Stdin != nil:
			return *inv.Stdin
		case inv.Program == "echo" && len(inv.Args) > 0 && !isOption(inv.Args[0]):
			text := join(inv.Args, " ")
			if !strings.Contains(text.Text, `\`) {
				return text
			}
		}
	}
	var b strings.Builder
	add := func(text, end string) {
		if a.addWork(len(text) + 1) {
			b.WriteString(text)
			b.WriteString(end)
		}
	}
	add(s.input(), "\n")
	for _, inv := range made {
		add(inv.Path.Guess(), " ")
		for _, arg := range inv.Args {
			add(arg.Guess(), " ")
		}
		add("", "\n")
		var files []Word
		if len(a.files) > 0 && !text.Among(inv.Program, "echo printf") {
			files = slices.Clip(inv.Args)
		}
		for _, r := range inv.Redirects {
			if !r.Writes {
				files = append(files, r.Target)
			}
		}
		for _, name := range files {
			content, ok := a.written(name)
			if ok {
				add(content.Guess(), "\n")
			}
		}
		if inv.Stdin != nil && inv.Stdin != s.stdin {
			add(inv.Stdin.Guess(), "\n")
		}
	}
	return unknown(strings.TrimSpace(b.String()))
}

// applyEffects records how a builtin or a file tool changes the folder, aliases, variables or files for the rest of the
// line.
func (a *analyzer) applyEffects(inv Invocation, s scope) {
	args := inv.Args
	switch inv.Program {
	case "cd", "pushd", "popd":
		rest := skipOptions(args, "")
		switch {
		case len(rest) > 0 && rest[0].Text != "-":
			a.chdir(rest[0])
		case inv.Program == "cd" && len(args) == 0:
			a.dir = Word{Text: "~"}
		default:
			a.dir = unknown("")
		}
	case "unset":
		a.unset(args)
	case "alias":
		for _, arg := range args {
			name, value, ok := arg.Cut()
			if ok {
				put(&a.aliases, name, value)
			}
		}
	case "read", "mapfile", "readarray":
		for _, arg := range append(slices.Clip(args), Word{Text: "REPLY"}) {
			a.assign(arg.Text, unknown(s.input()))
		}
	case "printf":
		if len(args) > 2 && args[0].Text == "-v" {
			a.assign(args[1].Text, join(args[2:], " "))
		}
	case "set":
		rest := skipOptions(args, "-o")
		if len(rest) > 0 {
			a.assign("@", join(rest, " "))
		}
	case "tee":
		for _, arg := range args {
			if s.stdin != nil && !isOption(arg) {
				a.write(arg, *s.stdin)
			}
		}
	case "cp", "mv", "install", "ln":
		n := len(args)
		if n >= 2 {
			content, ok := a.written(args[n-2])
			if ok && fileKey(args[n-2]) != fileKey(args[n-1]) {
				a.write(args[n-1], content)
			}
		}
	case "sed":
		n := len(args)
		if n >= 2 && strings.HasPrefix(args[0].Text, "-i") {
			a.write(args[n-1], unknown(strings.ReplaceAll(join(args[:n-1], " ").Guess(), "/", "\n")))
		}
	}
}

// maxDescent is how many folders deep a run of cd commands is followed, since each one lengthens the path of every
// later command. Past it, the folder counts as unknown.
const maxDescent = 32

func (a *analyzer) chdir(to Word) {
	if !strings.HasPrefix(to.Text, "/") && !strings.HasPrefix(to.Text, "~") && !strings.HasPrefix(to.Text, Hole) {
		glob := to.Glob || a.dir.Glob
		to = join([]Word{a.dir, to}, "/")
		to.Glob = glob
		if strings.Count(a.dir.Guess(), "/") > strings.Count(a.lastAbsolute, "/")+maxDescent {
			to = unknown(a.lastAbsolute)
		}
	} else {
		a.lastAbsolute = to.Guess()
	}
	// Cleaning "~/.." or a computed part followed by ".." would lose where the path starts.
	if !strings.Contains(to.Text, "..") || !to.Computed() && !strings.HasPrefix(to.Text, "~") {
		to.Text = path.Clean(to.Text)
	}
	a.addWork(4 * len(to.Guess()))
	a.dir = to
}
