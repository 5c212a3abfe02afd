package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Classify sets the kind of a call whose tool an adapter does not know: the stated kind, else the one that the words in
// the tool's name suggest, else the fallback. It also finds a shell call's line.
func Classify(c *resolve.Call, stated, fallback resolve.Kind) error {
	if stated == "" && !c.Is(resolve.KindOther) {
		return nil
	}
	words := text.Words(c.Tool[:min(len(c.Tool), 200)])
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return text.Among(word, list) })
	}
	surelyShell := stated == resolve.KindShell ||
		fallback == resolve.KindCustom && has("bash sh zsh shell pwsh powershell terminal")
	switch {
	case stated != "":
		c.Kind = stated
	case has("bash sh zsh shell pwsh powershell terminal console exec execute run cli system subprocess"),
		len(words) == 1 && has("command cmd"):
		c.Kind = resolve.KindShell
	case has("write overwrite edit editor replace create append") && (len(words) == 1 || has("file str text")):
		c.Kind = resolve.KindWrite
	case has("read view") && (len(words) == 1 || has("file")):
		c.Kind = resolve.KindRead
	default:
		c.Kind = fallback
	}
	inner := wire.Raw(wire.Text(c.Input))
	if inner.Kind() == '{' && inner.IsValid() && c.Kind != fallback {
		c.Input = inner // A model's arguments are often passed on as a string of JSON.
	}
	if c.Kind != resolve.KindShell {
		return nil
	}
	line, others, err := lineOf(c.Input)
	c.Line = line
	if surelyShell {
		c.Line = cmp.Or(line, others)
	}
	switch {
	case c.Line != "" && err == nil:
	case !surelyShell:
		c.Kind = fallback // The name was misleading.
	case err != nil:
		return err
	case c.Input == nil:
		return errors.New("a shell call needs its line in tool_input.command")
	}
	return nil
}

// lineOf finds the shell line in a tool's input. Under "command" or "cmd" a list is one program with its arguments,
// which "args" continues. Under "commands" it is several lines. others is every other text in the input, a line each.
func lineOf(input wire.Raw) (line, others string, err error) {
	lines, rest, args := []string(nil), []string{wire.Text(input)}, ""
	_ = wire.Members(input, func(name string, value wire.Raw) { // Any other input has no members.
		list, named := []string{wire.Text(value)}, text.Among(name, "command cmd commands")
		if value.Kind() != '"' && wire.Decode(value, &list) != nil && named {
			err = fmt.Errorf("tool_input.%s must be text or a list of texts", name)
		}
		if value.Kind() == '[' && name != "commands" {
			for i := range list {
				list[i] = text.Quote(list[i])
			}
			list = []string{strings.Join(list, " ")}
		}
		switch {
		case named:
			lines = append(lines, list...)
		case text.Among(name, "args argv arguments"):
			args = " " + strings.Join(list, " ")
			fallthrough
		default:
			rest = append(rest, list...)
		}
	})
	line = strings.Join(lines, "\n")
	if line != "" {
		line += args
	}
	return line, strings.TrimSpace(strings.Join(rest, "\n")), err
}
