package hookfile

import (
	"path"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Event is one of a host's events that the hook registers for.
type Event struct {
	Name string
	// Gate marks an event that comes before a tool runs. A broken hook blocks only these events,
	// because blocking any other could keep a user from removing it.
	Gate bool
	// Observed marks the events of a tool call, which the observer records.
	Observed bool
	// Optional marks an event that only newer versions of the host know.
	Optional bool
}

// Registration is how one settings file has its host run the hook.
type Registration struct {
	host.Registration
	// Host is empty for the default host. Via must differ between the files that one session may read.
	Host, Via string
	// WithOptional also registers the events that are Optional.
	WithOptional bool
}

// Block ends a command line so that the tool is blocked. Some hosts obey exit 2 only if a reason is printed.
const Block = `{ echo "` + CrashReason + `" >&2; exit 2; }`

// CrashReason is the reason for blocking a call about which the hook gave no answer. It needs no escaping in JSON or in
// double quotes.
const CrashReason = "vaduno: INTERNAL_ERROR: the spend guard is missing or has crashed, so no tool may run. " +
	"Ask the user to run vaduno-hook doctor."

// Args gives the program and its arguments, for a host that runs them without a shell.
func (r Registration) Args() []string { return r.words(func(word string) string { return word }) }

func (r Registration) words(quote func(string) string) []string {
	words := []string{quote(filepath.ToSlash(r.Binary)), "hook"}
	if r.Host != "" {
		words = append(words, "--host", r.Host)
	}
	words = append(words, "--home", quote(filepath.ToSlash(r.Home)))
	if r.Observe {
		words[1] = "observe"
		return words
	}
	words = append(words, "--via", r.Via)
	if r.Agent != "" {
		words = append(words, "--agent", quote(r.Agent))
	}
	if r.Workspace != "" {
		words = append(words, "--workspace", quote(r.Workspace))
	}
	return words
}

// Line gives the shell line for an event. For a gate, the line runs block if the hook crashes or is missing.
func (r Registration) Line(e Event, block string) string {
	line := strings.Join(r.words(text.Quote), " ")
	switch {
	case r.Observe: // The Go runtime exits 2 when it crashes, which a host takes for a denial.
		return line + " || true"
	case e.Gate:
		return line + " || " + block
	}
	return line
}

// Hook is one of our entries in a host's settings.
type Hook struct {
	Event, Command string
	// Binary, Host, Home and Via are taken from the command, without any part that the shell would compute.
	Binary, Host, Home, Via string
	Observer                bool
	// Flaws are the ways in which a call could get past the entry.
	Flaws []string
}

// HookOf reads the command of an entry.
func HookOf(event, command string) Hook {
	h := Hook{Event: event, Command: command}
	words, _ := Words(command)
	if len(words) == 0 {
		return h
	}
	h.Binary, h.Observer = words[0], len(words) > 1 && words[1] == "observe"
	args := make([]shell.Word, len(words))
	for i, word := range words {
		args[i].Text = word
	}
	for _, o := range shell.ReadArgs(args, "--host --home --via --agent --workspace").Options {
		switch o.Name {
		case "--host":
			h.Host = o.Value.Text
		case "--home":
			h.Home = o.Value.Text
		case "--via":
			h.Via = o.Value.Text
		}
	}
	return h
}

// Flaw notes a flaw if the entry has it.
func (h *Hook) Flaw(has bool, what string) {
	if has {
		h.Flaws = append(h.Flaws, what)
	}
}

// HomeDir gives the home that the entry names, and "" if that is not an absolute path.
func (h Hook) HomeDir() string {
	home := filepath.FromSlash(h.Home)
	if filepath.IsAbs(home) {
		return filepath.Clean(home)
	}
	return ""
}

// Ours reports whether a command does nothing but run this product as a hook or an observer.
// Under another program name, a command counts only if it has exactly the form that a [Registration] writes.
func Ours(command string) bool {
	words, fallback := Words(command)
	if len(words) == 0 {
		return false
	}
	program, args := path.Base(strings.ReplaceAll(words[0], `\`, "/")), words[1:]
	if strings.TrimSuffix(program, ".exe") == "vaduno-hook" {
		return len(args) == 0 || text.Among(args[0], "hook observe --home --host")
	}
	if len(args) < 3 {
		return false
	}
	verb, start, args := args[0], text.Quote(words[0])+" "+args[0], args[1:]
	if args[0] == "--host" {
		start, args = start+" --host "+args[1], args[2:]
	}
	if len(args) < 2 || !strings.HasPrefix(command, start+" --home "+text.Quote(args[1])+" ") {
		return false
	}
	return verb == "hook" && len(args) > 3 && args[2] == "--via" || verb == "observe" && len(args) == 2 && fallback
}

// Words gives the words of a line that runs one program, and whether "||" follows with a way to end, such as "exit 2",
// "true" or [Block]. It gives none for any other line.
func Words(line string) (words []string, fallback bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, false
	}
	stmt := file.Stmts[0]
	or, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || or.Op != syntax.OrStmt {
		return wordsOf(stmt), false
	}
	ending := []*syntax.Stmt{or.Y}
	block, ok := or.Y.Cmd.(*syntax.Block)
	if ok {
		ending = block.Stmts
	}
	for _, stmt := range ending {
		then := wordsOf(stmt)
		if len(then) == 0 || !text.Among(then[0], "exit true echo") {
			return nil, false
		}
	}
	return wordsOf(or.X), true
}

func wordsOf(stmt *syntax.Stmt) []string {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = literal(word.Parts)
	}
	return words
}

// literal gives a word without its quotes, and with whatever the shell would compute left out.
// The library's expand package would do, but it links the C library, which slows every start.
func literal(parts []syntax.WordPart) (word string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word += strings.NewReplacer(`\'`, `'`, `\ `, ` `).Replace(part.Value)
		case *syntax.SglQuoted:
			word += part.Value
		case *syntax.DblQuoted:
			word += literal(part.Parts)
		}
	}
	return word
}
