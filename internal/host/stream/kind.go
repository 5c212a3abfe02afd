package stream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/resolve"
)

// classify sets the kind of a call: the one that the request states, else the one that its tool's name suggests.
// An unknown tool is the user's own, unless the request is a host's payload.
func classify(c *resolve.Call, stated resolve.Kind, fromHost bool) error {
	kinds := []resolve.Kind{"", resolve.KindShell, resolve.KindWrite, resolve.KindRead, resolve.KindMCP, resolve.KindCustom, resolve.KindOther}
	switch {
	case !slices.Contains(kinds, stated):
		return errors.New(`"kind" must be "shell", "write", "read", "mcp", "custom" or "other"`)
	case stated == "" && !c.Is(resolve.KindOther): // Every host agrees on these names.
		return nil
	case stated == resolve.KindMCP && !c.Is(resolve.KindMCP):
		return errors.New(`a tool of the kind "mcp" must be named mcp__SERVER__TOOL`)
	}
	if c.Kind = cmp.Or(stated, kindOfName(c.Tool)); c.Kind == "" && !fromHost {
		c.Kind = resolve.KindCustom
	}
	if c.Kind != resolve.KindShell {
		return nil
	}
	line, found, err := lineOf(c.Input)
	switch c.Line = line; {
	case found || err != nil:
	case stated == "":
		c.Kind = resolve.KindCustom // The name was misleading.
	default:
		err = errors.New(`a call of the kind "shell" needs its line in tool_input.command`)
	}
	return err
}

// kindOfName knows the names that frameworks give their shell and file tools, in any case and spelling.
func kindOfName(tool string) resolve.Kind {
	words := text.Words(tool[:min(len(tool), 200)])
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return text.Among(word, list) })
	}
	switch {
	case has("bash sh zsh shell terminal exec"), has("command commands cmd") && (len(words) == 1 || has("run execute")):
		return resolve.KindShell
	case has("write edit editor replace create append") && (len(words) == 1 || has("file str text")):
		return resolve.KindWrite
	case has("read view") && (len(words) == 1 || has("file")):
		return resolve.KindRead
	}
	return ""
}

// lineOf finds the shell line in a tool's input. The input may be the line itself. Under "command" or "cmd" a list is
// one program with its arguments, and under "commands" it is several lines.
func lineOf(input wire.Raw) (line string, found bool, err error) {
	if input.Kind() == '"' {
		return wire.Text(input), true, nil
	}
	var lines []string
	_ = wire.Members(input, func(name string, value wire.Raw) { // Any other input has no line.
		var list []string
		switch {
		case !text.Among(name, "command cmd commands") || value.Kind() == 'n':
		case value.Kind() == '"':
			lines = append(lines, wire.Text(value))
		case wire.Decode(value, &list) != nil:
			err = fmt.Errorf("tool_input.%s must be text or a list of texts", name)
		case name == "commands":
			lines = append(lines, list...)
		default:
			for i := range list {
				list[i] = "'" + strings.ReplaceAll(list[i], "'", `'\''`) + "'"
			}
			lines = append(lines, strings.Join(list, " "))
		}
	})
	return strings.Join(lines, "\n"), lines != nil, err
}
