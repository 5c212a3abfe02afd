package shell

import (
	"slices"
	"strings"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// This file reads the arguments of a program that we do not know. Nothing tells an option's value from the start of a
// command there, so every argument is tried as a start, and no argument ends the search.

// maxStarts is how many arguments of one program may each be analysed as the start of a command. Each analysis reads
// all the arguments after it, so with more than this the arguments are only searched for names.
const maxStarts = 8

// lineOptions are the usual names of an option whose value is a command line.
const lineOptions = "-c -lc -ic -qc -qec --command --cmd --run --exec --shell"

// A search is the state of reading one unknown program's arguments.
type search struct {
	// last is the last of the arguments. A program among them whose own arguments end there needs no second search.
	last *Word
	// done holds the commands and the shell texts that have been analysed, so that each counts once.
	done map[string]bool
}

// unknownProgram records a program that may run some of args. [Invocation.Match] looks among them for a rule's
// program. Those that must be analysed before they can match, such as a shell and its text, are analysed here.
func (a *analyzer) unknownProgram(inv Invocation, args []Word, s scope) {
	name, p := inv.Program, programs.Named(inv.Program)
	if p.Repeats {
		s = s.repeated(name + " runs it any number of times")
	}
	searched := len(args) == 0 || s.search != nil && s.search.last == &args[len(args)-1]
	if !searched {
		inv.tail, inv.starts = args, startsIn(args)
		inv.names = sync.OnceValue(func() nameIndex { return indexOf(args[:startsIn(args)]) })
	}
	a.emit(inv, s)
	if len(args) == 0 || searched && !p.TakesLines || a.outOfWork() {
		return
	}
	first := len(a.out)
	inner := a.enter(s.under(name).doubted(behind(name)), Step{Kind: Leaves, Name: name})
	if !searched {
		inner.search = &search{last: &args[len(args)-1], done: map[string]bool{}}
		a.commandsIn(args, inv.starts, inner)
	}
	code := a.out[first:]
	for i, w := range args[:startsIn(args)] {
		option, value, attached := w.Cut()
		switch {
		case attached && text.Among(option, lineOptions):
			a.lineIn(value, code, inner)
		case p.TakesLines, i > 0 && text.Among(args[i-1].Text, lineOptions):
			a.lineIn(w, code, inner)
		}
	}
	if a.addWork(invocationWork * (len(a.out) - first)) {
		a.out[first-1].found = slices.Clone(a.out[first:])
	}
}

// indexOf indexes arguments by their text, and by the last word of their guess, as in `$(which tool)`.
func indexOf(args []Word) nameIndex {
	index := nameIndex{}
	for i, w := range args {
		index.add(i, w.Text, w.Hint[strings.LastIndexByte(w.Hint, ' ')+1:])
	}
	return index
}

// startsIn gives the number of leading arguments that may start a command. That is all of them, unless "--" announces
// a program that never runs its own.
func startsIn(args []Word) int {
	i := slices.IndexFunc(args, func(w Word) bool { return w.Text == "--" }) + 1
	if i > 0 && i < len(args) && invocation(args[i:]).OnlyMentions() {
		return i + 1
	}
	return len(args)
}

// commandsIn analyses each of the first n arguments that starts a command which a search for names could not read.
func (a *analyzer) commandsIn(args []Word, n int, s scope) {
	var commands [][]Word
	for i := range n {
		words := a.commandAt(args, i, s)
		if words != nil {
			commands = append(commands, words)
		}
		if len(commands) > maxStarts {
			a.emit(Invocation{Code: searchable(join(args, " ").Guess())}, s)
			return
		}
	}
	for _, words := range commands {
		if !s.search.done[commandKey(words)] {
			a.subshell(func() { a.run(words, s) })
		}
	}
}

// commandAt gives the command that starts at an argument, if that names a script, a container's entry point, or a
// program that reads its arguments in a way of its own.
func (a *analyzer) commandAt(args []Word, i int, s scope) []Word {
	w, rest := args[i], args[i+1:]
	name := programName(w.Text)
	switch option, _, _ := w.Cut(); {
	case option == "--entrypoint":
		return entrypoint(args[i:])
	case len(rest) == 0 && s.stdin == nil && !strings.Contains(w.Text, "/"):
		return nil // A bare name in the last place is a package or an image.
	case strings.HasPrefix(w.Text, "./") && (len(a.files[name]) > 0 || i > 0 && args[i-1].Text == "--"):
	case !hasOwnSyntax(name) && !isMeteredRun(name, rest[:min(len(rest), 16)]):
		return nil
	}
	return args[i:]
}

func hasOwnSyntax(name string) bool {
	p := programs.Named(name)
	return p.TakesLines || p.Kind != programs.Unknown && p.Kind != programs.Plain && p.Kind != programs.Wrapper
}

// lineIn analyses an argument that may be a command line. found are the invocations among the arguments.
// If one of those takes it as code in another language, it counts as shell only if it parses as shell.
func (a *analyzer) lineIn(w Word, found []Invocation, s scope) {
	if !strings.ContainsAny(w.Guess(), " \t\n") || s.search.done[w.Text] || !a.addWork(len(found)) {
		return
	}
	isCode := slices.ContainsFunc(found, func(inv Invocation) bool {
		return inv.Code != nil && inv.Code.Text == w.Guess()
	})
	start := len(a.out)
	s.search = nil // The same line may be given twice, and then runs twice.
	a.subshell(func() {
		if !a.script(w, s.with([]Word{{Splits: true}})) && isCode {
			a.out = a.out[:start]
		}
	})
}

// commandKey identifies a command in a search, and differs from every shell text.
func commandKey(words []Word) string { return "\x00" + join(words, "\x00").Text }

func behind(program string) string {
	if program == "" {
		return "it follows a computed program name"
	}
	return "it is an argument of " + program + ", which may run it"
}
