// Package claude speaks Claude Code's hook protocol, for a Go program that is a hook of its own.
//
// [ReadPayload] reads one event, and [Reply.Write] answers it. The package knows nothing of rules or budgets.
package claude

import (
	"io"

	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
)

// The events of a tool call. A payload may name any other.
const (
	PreToolUse         = "PreToolUse"
	PostToolUse        = "PostToolUse"
	PostToolUseFailure = "PostToolUseFailure"
)

// Payload is what Claude Code tells a hook about one event. A field that the event does not carry is empty.
type Payload struct {
	Event     string
	SessionID string
	ToolUseID string
	Tool      string
	// Input and Response are JSON.
	Input, Response []byte
	// Error is why the tool failed.
	Error          string
	Cwd            string
	TranscriptPath string
	// AgentID and AgentType are set in a subagent.
	AgentID, AgentType string
}

// ReadPayload reads r to its end and parses it as [ParsePayload] does. It stops reading at a limit on size.
func ReadPayload(r io.Reader) (Payload, error) { return payloadOf(protocol.ReadPayload(r)) }

// ParsePayload parses one JSON object. Unknown fields and events are no error.
// With an error, the payload holds the fields that came before the fault, so Event may still be known.
func ParsePayload(data []byte) (Payload, error) { return payloadOf(protocol.ParsePayload(data)) }

func payloadOf(p protocol.Payload, err error) (Payload, error) {
	return Payload{
		Event: p.Event, SessionID: p.SessionID, ToolUseID: p.ToolUseID, Tool: p.Tool, Input: p.Input,
		Response: p.Response,
		Error:    p.Error, Cwd: p.Cwd, TranscriptPath: p.TranscriptPath, AgentID: p.AgentID, AgentType: p.AgentType,
	}, err
}

// Reply is a hook's answer. The zero value is no opinion, which leaves the call to the host's own permission rules.
// There is no way to answer "allow", because that would skip the host's prompt for a whole shell line.
type Reply struct {
	Deny    string // why the call must not run; wins over Ask
	Ask     string // why a person must decide
	Message string // shown to the user
	Context string // told to the model
}

// Write answers the named event, and gives the exit code that the hook must end with.
//
// Deny and Ask act before a tool runs, and when the event's name is empty because it could not be read. After a tool
// has run nothing can be stopped, so their reason is only shown to the user.
func (r Reply) Write(event string, stdout, stderr io.Writer) int {
	reply := protocol.Reply{Deny: r.Deny, Ask: r.Ask, Message: r.Message, Context: r.Context}
	return reply.Write(event, stdout, stderr)
}
