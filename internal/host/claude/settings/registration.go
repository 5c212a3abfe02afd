package settings

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// event is one of the host's events that we register for.
type event struct {
	name string
	// gate marks an event that comes before a tool runs. A broken hook blocks only these events,
	// because blocking any other could keep a user from removing it.
	gate bool
	// observed marks the events that the observer records.
	observed bool
}

func events() []event {
	return []event{
		{name: claude.PreToolUse, gate: true, observed: true},
		{name: claude.PostToolUse, observed: true},
		{name: claude.PostToolUseFailure, observed: true},
		{name: claude.SessionStart},
		{name: claude.ConfigChange},
		{name: claude.PreSkillShellCommand, gate: true},
	}
}

func (r Registration) events() []event {
	return slices.DeleteFunc(events(), func(e event) bool {
		return r.Observe && !e.observed || e.name == claude.PreSkillShellCommand && !r.Skills
	})
}

// timeout is how many seconds the host waits for the hook. The hook's own deadline comes well before, and its denial says why.
const timeout = 30

// Registration is how Claude Code is to run the hook.
type Registration struct {
	host.Registration
	// Via must differ between settings files, because the host runs equal commands once, with the fields of the project's copy.
	Via string
	// Skills adds the event for the shell lines inside skills. Older hosts warn about that event.
	Skills bool
}

func (r Registration) command(e event) string {
	binary, home := text.Quote(filepath.ToSlash(r.Binary)), text.Quote(filepath.ToSlash(r.Home))
	if r.Observe {
		// The Go runtime exits 2 when it crashes, which the host takes for a denial.
		return binary + " observe --home " + home + " || true"
	}
	line := binary + " hook --home " + home + " --via " + r.Via
	if r.Agent != "" {
		line += " --agent " + text.Quote(r.Agent)
	}
	if r.Workspace != "" {
		line += " --workspace " + text.Quote(r.Workspace)
	}
	if e.gate {
		line += " || exit 2"
	}
	return line
}

func (r Registration) entry(e event) (wire.Raw, error) {
	entry := struct {
		Type      string `json:"type"`
		Command   string `json:"command"`
		Timeout   int    `json:"timeout"`
		OnFailure string `json:"onFailure,omitzero"`
	}{Type: "command", Command: r.command(e), Timeout: timeout}
	if e.gate && !r.Observe {
		entry.OnFailure = "block"
	}
	return wire.Encode(entry)
}

// ours reports whether a hook's command does nothing but run this product as a hook or an observer.
// Under another program name, a command counts only if it has exactly the form that a Registration writes.
func ours(command string) bool {
	words, fallback := simpleCommand(command)
	if len(words) == 0 {
		return false
	}
	program, args := path.Base(strings.ReplaceAll(words[0], `\`, "/")), words[1:]
	if strings.TrimSuffix(program, ".exe") == "vaduno-hook" {
		return len(args) == 0 || args[0] == "hook" || args[0] == "observe" || args[0] == "--home"
	}
	if len(args) < 3 || !strings.HasPrefix(command, text.Quote(words[0])+" "+args[0]+" --home "+text.Quote(args[2])+" ") {
		return false
	}
	return args[0] == "hook" && len(args) > 4 && args[3] == "--via" || args[0] == "observe" && len(args) == 3 && fallback
}

// simpleCommand gives the words of a line that runs one program, and whether "|| exit N" or "|| true" follows.
// It gives none for any other line.
func simpleCommand(line string) (words []string, fallback bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, false
	}
	stmt := file.Stmts[0]
	if or, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && or.Op == syntax.OrStmt {
		if then := wordsOf(or.Y); len(then) == 0 || !slices.Contains([]string{"exit", "true"}, then[0]) {
			return nil, false
		}
		return wordsOf(or.X), true
	}
	return wordsOf(stmt), false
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
