// Package shell tells which programs a shell line may run, from its syntax tree and without running anything.
//
// Analyze lists the invocations. Invocation.Match compares one with a program and subcommand, and
// Invocation.MatchHTTP compares it with an endpoint. Whatever the text does not fix is reported as unknown, never
// guessed.
package shell

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/request"
)

// MaxLine is the size in bytes of the longest text that is followed through a variable.
const MaxLine = 1 << 20

// ErrTooComplex is the only error of Analyze.
var ErrTooComplex = errors.New("the shell line is nested too deeply or expands too far, and spells words with escapes")

// Options tell Analyze about the world outside the line.
type Options struct {
	// Dir is the folder in which the line starts. Empty stands for ".".
	Dir string
	// ReadScript, when set, supplies the text of a script that the line runs, so that a shell script is analysed
	// like the line itself. dir is the invocation's Dir; path is as written, and either may start with "~".
	ReadScript func(dir, path string) (text string, ok bool)
}

// An Invocation is one program that a line may run, without the known wrappers, such as sudo, around it.
// One with no Program is a bare redirection, a computed program name, or Code that could not be read.
type Invocation struct {
	Program   string // base name; empty when it is computed
	Path      Word   // the program as written
	Args      []Word
	Wrappers  []string // the programs that it runs under, outermost first
	Env       []Assignment
	Redirects []Redirect
	Stdin     *Word // standard input, when the line itself supplies it
	Dir       Word  // Options.Dir as changed by cd

	// Repeats says why the number of runs is unknown. It is empty for at most one run.
	Repeats string
	// Doubt says why the program may not run as written, such as a wrapper that we do not know.
	Doubt string

	Script Word   // the file that a shell or an interpreter is told to run, if any
	Code   *Code  // text that is run but that is not analysed as shell
	Origin string // the script, supplied by Options.ReadScript, in which it stands; empty for the line itself

	tail   []Word           // the arguments of an unknown program, which may hold a command that it runs
	starts int              // that command starts in tail[:starts]
	names  func() nameIndex // the programs that tail[:starts] may name
	found  []Invocation     // the commands in tail that are invocations of their own
	input  *Word            // what a pipe or a redirection gives it; nil if it reads the terminal
	line   *source          // shared by the invocations of one line

	// sends holds the requests of a client. For a computed name, it holds those of each client that it may be.
	sends [][]request.Request

	earlier, around *stepList // the steps of earlier commands, and those of its own prefixes and wrappers
}

// Input gives the guess for what a pipe or a redirection feeds the invocation, even where Stdin is not known.
func (inv Invocation) Input() string {
	if inv.input == nil {
		return ""
	}
	return inv.input.Guess()
}

// An Assignment is a NAME=value prefix.
type Assignment struct {
	Name  string
	Value Word
}

// A Redirect is a file that the shell opens for an invocation.
type Redirect struct {
	Target Word
	Writes bool
}

// Code is program text that is run, but that this package cannot analyse.
type Code struct {
	// Language is "python", "javascript", "ruby", "perl", "php", "awk" or another interpreter's name, or
	// "shell" for shell text that is computed or does not parse.
	Language string
	Text     string // may hold Hole
}

// Analyze returns every program that line may run, in the order of the text.
// A line that does not parse, or that is past the bounds on the work, also gives an invocation with its text as Code.
// That is an error only if a search of the text could not see its words.
func Analyze(line string, opts Options) ([]Invocation, error) {
	a := analyzer{opts: opts, line: &source{text: line}, dir: Word{Text: cmp.Or(opts.Dir, ".")}, credit: maxCredit}
	a.lastAbsolute = a.dir.Text
	a.script(Word{Text: line}, scope{})
	a.uncalledFunctions()
	for i := range a.out {
		a.out[i].readRequests()
	}
	if !a.outOfWork() && !a.cutShort {
		return a.out, nil
	}
	if spellsWithEscapes(line) {
		return nil, ErrTooComplex
	}
	a.dir = Word{Text: cmp.Or(opts.Dir, ".")}
	a.unread(line, "")
	for _, key := range slices.SortedFunc(maps.Keys(a.scripts), func(x, y [2]string) int {
		return slices.Compare(x[:], y[:])
	}) {
		a.unread(a.scripts[key], key[1])
	}
	return a.out, nil
}

// spellsWithEscapes reports whether a line may write a letter by its number, as in $'\x70'.
func spellsWithEscapes(line string) bool {
	for _, quoted := range strings.Split(line, "$'")[1:] {
		quoted, _, _ = strings.Cut(quoted, "'")
		if slices.ContainsFunc([]string{`\x`, `\u`, `\U`, `\1`}, func(escape string) bool {
			return strings.Contains(quoted, escape)
		}) {
			return true
		}
	}
	return false
}

// unread records text that was not analysed to its end.
func (a *analyzer) unread(text, origin string) {
	if text != "" {
		a.out = append(a.out, Invocation{Code: searchable(text), Origin: origin, Dir: a.dir, line: a.line})
	}
}

// searchable gives shell text to be searched for names, both as it is and without the quoting that may split a name.
func searchable(text string) *Code {
	plain := strings.NewReplacer("\\\n", "", `\`, "", `'`, "", `"`, "").Replace(text)
	if len(plain) < len(text) {
		text += "\n" + plain
	}
	return &Code{Language: "shell", Text: text}
}
