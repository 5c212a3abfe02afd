package codex

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
	"github.com/vaduno/vaduno-hook/internal/text"
)

var layout = hookfile.JSON{
	Events: []hookfile.Event{
		{Name: preToolUse, Gate: true, Observed: true}, {Name: postToolUse, Observed: true}, {Name: sessionStart},
	},
	// The host runs the tool when a hook times out, so it is told to wait for a year.
	GateSeconds: 365 * 24 * 60 * 60,
}

// format is the layout as strictly as the host reads it. One mistake anywhere makes it skip the whole file.
type format struct{}

func (format) Read(data []byte) hookfile.View {
	v := layout.Read(data)
	v.Unusable = cmp.Or(v.Unusable, misshapen(data))
	return v
}

func (format) Edit(path string, data []byte, r *hookfile.Registration) ([]byte, error) {
	after, err := layout.Edit(path, data, r)
	if err != nil || r == nil {
		return after, err
	}
	_, after = text.CutMark(after)
	if err := misshapen(after); err != nil {
		return nil, fault.Hint(fmt.Errorf("%s would be skipped by Codex: %w", path, err),
			"nothing was changed; fix the file and run this again")
	}
	return after, nil
}

func misshapen(data []byte) error {
	mark, _ := text.CutMark(data)
	if len(mark) > 0 {
		return errors.New("it starts with a byte order mark")
	}
	doc, err := jsondoc.Read(data, false)
	if err != nil {
		return nil //nolint:nilerr // layout.Read reports invalid JSON.
	}
	for _, field := range doc.Root.Children {
		if !text.Among(field.Name, "hooks description") || doc.Root.Member(field.Name) != field {
			return fmt.Errorf("it does not allow this %q at the top", field.Name)
		}
	}
	events := doc.Root.Member("hooks")
	for _, event := range events.Of('{') {
		if !text.Among(event.Name, preToolUse+" "+postToolUse+" "+sessionStart+" "+otherEvents) {
			continue
		}
		if !event.Is("[") || events.Member(event.Name) != event {
			return fmt.Errorf("%q must be one list", event.Name)
		}
		for _, group := range event.Children {
			if !isGroup(group) {
				return fmt.Errorf("an entry of %q has a field that is missing or of the wrong type", event.Name)
			}
		}
	}
	return nil
}

func isGroup(group *jsondoc.Node) bool {
	// optional reports whether a field is left out, or starts with one of the characters.
	optional := func(field *jsondoc.Node, starts string) bool { return field == nil || field.Is(starts) }
	ok := group.Is("{") && optional(group.Member("matcher"), `"n`) && optional(group.Member("hooks"), "[")
	for _, hook := range group.Member("hooks").Of('[') {
		kind, timeout := hook.Member("type").Text(), hook.Member("timeout")
		ok = ok && text.Among(kind, "command mcp_tool prompt agent")
		if kind == "command" {
			ok = ok && hook.Member("command").Is(`"`) && optional(hook.Member("async"), "tf") &&
				optional(hook.Member("statusMessage"), `"n`) &&
				(optional(timeout, "n") ||
					timeout.Is("0") && timeout.Number() >= 0 && timeout.Number() == math.Trunc(timeout.Number()))
		}
	}
	return ok
}
