package resolve

import (
	"fmt"
	"maps"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/rules/script"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

// fieldsFlag is the name under which the key=value options of a rule are matched.
const fieldsFlag = "\x00"

// line is an analysed shell line.
type line struct {
	text        string
	invocations []shell.Invocation
	outline
	// reader is set when the line's scripts are read, and codes then lists what it runs that is not shell.
	reader *script.Reader
	codes  []script.Code
}

func analyze(text, dir string, readScripts bool) (l *line, err error) {
	l = (&line{text: text})
	if readScripts {
		l.reader = &script.Reader{Dir: dir}
		l.invocations, l.codes, err = l.reader.Analyze(text)
	} else {
		l.invocations, err = shell.Analyze(text, shell.Options{Dir: dir})
	}
	if err != nil {
		return nil, fmt.Errorf("%w: split it into shorter lines", err)
	}
	l.outline = outlineOf(text, l.invocations)
	return l, nil
}

func (res *resolution) tryLine(r *compiled, at source, invocations []shell.Invocation) error {
	endpoints := make([]request.Endpoint, len(r.HTTP))
	for i, pattern := range r.HTTP {
		var err error
		endpoints[i], err = request.ParseEndpoint(pattern)
		if err != nil {
			return err
		}
	}
	commands := r.commands()
	for i := range invocations {
		inv := &invocations[i]
		m, ok := matchCommand(inv, commands)
		if ok {
			res.record(place{at, i, 0}, match{
				compiled: r, env: res.commandVariables(r, res.lines[at], inv, m), repeats: m.Repeats, doubt: m.Doubt,
			})
		}
		seen := map[int]bool{}
		for _, endpoint := range endpoints {
			for _, req := range inv.MatchHTTP(endpoint) {
				if !seen[req.Index] {
					seen[req.Index] = true
					res.record(place{at, i, req.Index},
						match{compiled: r, env: res.requestVariables(inv, req), repeats: req.Repeats, doubt: req.Doubt})
				}
			}
		}
	}
	return nil
}

func (r *compiled) commands() []shell.Command {
	flags := map[string][]string{fieldsFlag: r.Fields}
	maps.Copy(flags, r.Flags)
	commands := make([]shell.Command, len(r.Commands))
	for i, command := range r.Commands {
		commands[i] = shell.Command{
			Words: strings.Fields(command), Flags: flags, Switches: r.Switches, Valued: r.ValuedFor(command),
			Help:  r.Help,
			Verbs: r.Verbs, Except: r.Except, FreeWith: r.FreeWith,
		}
	}
	return commands
}

// matchCommand prefers a certain match to a doubtful one. The command "*" matches everything that a line does,
// including a bare redirection and code that cannot be read.
func matchCommand(inv *shell.Invocation, commands []shell.Command) (best shell.Match, found bool) {
	for _, command := range commands {
		m, ok := inv.Match(command)
		if !ok && inv.Program == "" && len(command.Words) == 1 && command.Words[0] == "*" {
			m, ok = shell.Match{Repeats: inv.Repeats, Doubt: inv.Doubt}, true
		}
		if ok && m.Doubt == "" {
			return m, true
		}
		if ok && !found {
			best, found = m, true
		}
	}
	return best, found
}
