package host

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Fields reads an event's top-level members in one pass, without reflection. Each target is a *string or a *[]byte,
// which gets JSON that shares memory with data. A member that is missing or null leaves its target alone. One that is
// repeated, or is not text where text is wanted, is an error; the other targets are filled all the same.
func Fields(data []byte, targets map[string]any) (bad error) {
	seen := make([]any, 0, len(targets))
	visit := func(name string, value wire.Raw) {
		target := targets[name]
		if target == nil || value.Kind() == 'n' {
			return
		}
		repeated := slices.Contains(seen, target)
		seen = append(seen, target)
		if repeated {
			bad, value = cmp.Or(bad, fmt.Errorf("the payload has %s twice", name)), nil
		}
		switch target := target.(type) {
		case *[]byte:
			*target = value
		case *string:
			*target = wire.Text(value)
			if value.Kind() != '"' {
				bad = cmp.Or(bad, fmt.Errorf("the payload's %s is not a string", name))
			}
		}
	}
	if len(data) > wire.MaxEvent {
		_ = wire.Members(data[:64<<10], visit) // A host names the event before it writes anything long.
		return fmt.Errorf("the payload is larger than %d MiB", wire.MaxEvent>>20)
	}
	if err := wire.Members(data, visit); err != nil {
		return fmt.Errorf("the payload %w", err)
	}
	return bad
}

// NameMCP makes the event a call of an MCP tool whose name joins its server's and its own with a separator. Either may
// hold that separator too, so every split is a reading, and the rules choose the strictest.
func (e *Event) NameMCP(joined, separator string) {
	const most = 16
	e.Kind, e.Readings = resolve.KindMCP, nil
	for at := 1; at < len(joined)-len(separator) && len(e.Readings) < most; at++ {
		if strings.HasPrefix(joined[at:], separator) {
			e.Readings = append(e.Readings, MCPTool(joined[:at], joined[at+len(separator):]))
		}
	}
	if e.Readings == nil {
		e.Readings = []string{MCPTool("", joined)}
	}
	e.Tool = e.Readings[0]
}

// Name gives the tool name that the rules judge. Of several possible names, it gives the strictest.
func (e *Event) Name(rules *resolve.Rules) string {
	readings := e.Readings
	if e.Folded {
		readings = rules.Spellings(e.Tool)
	}
	if len(readings) < 2 {
		return e.Tool
	}
	return rules.Strictest(e.Call.Call, readings)
}

// MCPTool gives the name by which rules know a server's tool.
func MCPTool(server, tool string) string { return "mcp__" + server + "__" + tool }

// Refusal says why the call must not run, and is empty if it may. It is for a host that cannot put a question to a
// person. Its events are Unattended, so a question arrives as the denial of a queued payment.
func (a Answer) Refusal() string {
	d := a.Decision
	if d != nil && d.Verdict != budget.None && d.Verdict != budget.Authorized {
		return cmp.Or(d.Reason, "vaduno: "+string(d.Code))
	}
	return ""
}

// Notice gives what the user should be shown: the message, or else the warnings.
func (a Answer) Notice() string {
	var warnings []string
	if a.Decision != nil {
		warnings = a.Decision.Warnings
	}
	if a.Receipt != nil {
		warnings = a.Receipt.Warnings
	}
	if a.Err != nil {
		warnings = append(warnings, "vaduno: this call could not be settled, and whatever it held stays counted: "+
			text.Safe(fault.Line(a.Err)))
	}
	return cmp.Or(a.Message, strings.Join(warnings, "\n"))
}

// Reply is the members of a JSON object. Building it by hand spares each hook process the encoder's reflection.
type Reply []byte

// Text adds a string member, unless it is empty. A host may put it on a terminal.
func (r Reply) Text(name, value string) Reply {
	if value == "" {
		return r
	}
	lines := strings.Split(value, "\n")
	for i := range lines {
		lines[i] = text.Safe(lines[i])
	}
	return wire.AppendString(r.member(name), strings.Join(lines, "\n"))
}

// Object adds an object, unless it is empty.
func (r Reply) Object(name string, value Reply) Reply {
	if value == nil {
		return r
	}
	return append(r.member(name), "{"+string(value)+"}"...)
}

func (r Reply) member(name string) Reply {
	if r != nil {
		r = append(r, ',')
	}
	return append(r, `"`+name+`":`...)
}

// Write sends the reply and gives the exit code: 0, or 2 if it could not be sent, so that the registration blocks.
func (r Reply) Write(stdout io.Writer) int {
	if _, err := io.WriteString(stdout, "{"+string(r)+"}\n"); err != nil {
		return 2
	}
	return 0
}

// Unknown stands for a host whose name is not known. It refuses in the one way that every host obeys:
// with exit 2, the reason on standard error, and nothing on standard output.
type Unknown struct{ Events }

// Decode treats every event as a tool call, because the event names of an unknown host are unknown too.
func (Unknown) Decode([]byte) (Event, error) { return Event{}, nil }

// Encode implements [Events].
func (Unknown) Encode(_ Event, a Answer, _, stderr io.Writer) int {
	fmt.Fprintln(stderr, text.Safe(a.Refusal()))
	return 2
}
