package protocol

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Reply is a hook's answer. The zero value is no opinion, which leaves the call to the host's own permission rules.
// There is no way to answer "allow": it would skip the host's prompt for a whole shell line.
type Reply struct {
	Deny    string // why the call must not run; wins over Ask
	Ask     string // why a person must decide
	Message string // shown to the user
	Context string // told to the model
	Stop    string // why the turn must end; wins over Deny
}

const exitBlock = 2

// Write answers the named event and gives the exit code that the hook must end with.
//
// Deny and Ask act before a tool runs, and on an event whose name is empty because it could not be read. Deny also
// acts on ConfigChange. On any other event nothing can be stopped: the reason is shown to the user and the code is 0.
// Stop denies a call and ends the turn, ends it at PostToolBatch, and refuses the prompt at UserPromptSubmit.
func (r Reply) Write(event string, stdout, stderr io.Writer) int {
	event = cmp.Or(event, PreToolUse)
	gate := Payload{Event: event}.Gates()
	var top, specific object
	code := 0
	if r.Stop != "" && (gate || event == PostToolBatch) {
		top = top.raw("continue", "false").text("stopReason", r.Stop)
	}
	if r.Stop != "" && (gate || event == UserPromptSubmit) {
		r.Deny = r.Stop
	}
	switch {
	case gate && r.Deny != "":
		specific = specific.text("permissionDecision", "deny").text("permissionDecisionReason", r.Deny)
		code = exitBlock
	case gate && r.Ask != "":
		specific = specific.text("permissionDecision", "ask").text("permissionDecisionReason", r.Ask)
	case event == ConfigChange && r.Deny != "", event == UserPromptSubmit && r.Stop != "":
		top = top.text("decision", "block").text("reason", r.Deny)
		code = exitBlock
	default:
		r.Message = cmp.Or(r.Message, r.Deny, r.Ask)
	}
	specific = specific.text("additionalContext", r.Context)
	if specific != nil {
		top = top.raw("hookSpecificOutput", "{"+string(specific.text("hookEventName", event))+"}")
	}
	_, err := io.WriteString(stdout, "{"+string(top.text("systemMessage", r.Message))+"}\n")
	switch {
	case code == exitBlock:
		fmt.Fprintln(stderr, text.Safe(r.Deny))
	case err != nil && gate && r.Ask != "":
		// The host runs the tool if the reply is cut off, so exit 2 must block it.
		fmt.Fprintln(stderr, text.Safe(r.Ask))
		return exitBlock
	}
	return code
}

// object is the members of a JSON object. Building it by hand spares each hook process the encoder's reflection.
type object []byte

func (o object) raw(name, value string) object {
	if o != nil {
		o = append(o, ',')
	}
	return append(o, `"`+name+`":`+value...)
}

// text adds a string member, unless it is empty. The host puts it on a terminal.
func (o object) text(name, value string) object {
	if value == "" {
		return o
	}
	lines := strings.Split(value, "\n")
	for i := range lines {
		lines[i] = text.Safe(lines[i])
	}
	return o.raw(name, string(wire.AppendString(nil, strings.Join(lines, "\n"))))
}
