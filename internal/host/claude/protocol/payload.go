// Package protocol speaks Claude Code's hook protocol. [ReadPayload] reads one event, [Reply.Write] answers it,
// and [NeverRan] asks a transcript which calls were refused. It knows nothing of rules or storage.
package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// The events of a tool call. A payload may name any other.
const (
	PreToolUse         = "PreToolUse"
	PostToolUse        = "PostToolUse"
	PostToolUseFailure = "PostToolUseFailure"
)

// The other events that the hook answers. No Post event follows PreSkillShellCommand, and nobody can be asked there.
const (
	PreSkillShellCommand = "PreSkillShellCommand"
	SessionStart         = "SessionStart"
	ConfigChange         = "ConfigChange"
)

// The events by which the hook counts and stops the agent's own use of its model. PostToolBatch comes once all the
// calls of a reply have ended, and before the model is sent their results.
const (
	UserPromptSubmit = "UserPromptSubmit"
	PostToolBatch    = "PostToolBatch"
	Stop             = "Stop"
	SessionEnd       = "SessionEnd"
)

// MaxPayload is the size in bytes past which a payload is refused.
const MaxPayload = wire.MaxEvent

// Payload is what Claude Code tells a hook about one event. A field that the event does not carry is empty.
type Payload struct {
	Event          string
	SessionID      string
	ToolUseID      string // for PostToolBatch, the id of the last call
	Tool           string
	Input          []byte // JSON, not decoded; it shares memory with what was parsed
	Response       []byte // JSON, not decoded, like Input
	Error          string // why the tool failed
	Cwd            string
	TranscriptPath string // the transcript of the main session; see [Payload.Transcript]
	AgentID        string // in a subagent
	AgentType      string
	Source         string // of ConfigChange and SessionStart
	FilePath       string // of ConfigChange
}

// ReadPayload reads r to its end and parses it as [ParsePayload] does. It stops reading past [MaxPayload].
func ReadPayload(r io.Reader) (Payload, error) {
	data, readErr := wire.ReadEvent(r)
	p, err := ParsePayload(data)
	return p, cmp.Or(readErr, err)
}

// ParsePayload parses one JSON object, nested at most 10,000 deep. Unknown fields and events are no error.
// With an error, the payload holds the fields that came before the fault, so Event may still be known.
func ParsePayload(data []byte) (Payload, error) {
	p, err := ScanPayload(data, func(string, []byte) {})
	switch {
	case err != nil:
		return p, err
	case p.Event == "":
		return p, errors.New("the payload has no hook_event_name")
	case p.Tool == "" && p.aboutTool():
		return p, errors.New("the payload has no tool_name")
	}
	return p, nil
}

// Settles reports whether the event comes after its tool ran.
func (p Payload) Settles() bool { return p.Event == PostToolUse || p.Event == PostToolUseFailure }

// Gates reports whether the event comes before its tool runs.
func (p Payload) Gates() bool { return p.Event == PreToolUse || p.Event == PreSkillShellCommand }

func (p Payload) aboutTool() bool { return p.Gates() || p.Settles() }

// ScanPayload is [ParsePayload] for a protocol that adds fields of its own. It requires no field, and hands each one
// that it does not know to other, as JSON.
func ScanPayload(data []byte, other func(name string, value []byte)) (p Payload, err error) {
	var badField error // The scan goes on past a bad field, to find the event's name.
	visit := func(name string, value wire.Raw) { badField = cmp.Or(badField, p.set(name, value, other)) }
	if len(data) > MaxPayload {
		_ = wire.Members(data[:64<<10], visit) // The host names the event before it writes anything long.
		return p, fmt.Errorf("the payload is larger than %d MiB", MaxPayload>>20)
	}
	if err := wire.Members(data, visit); err != nil {
		return p, fmt.Errorf("the payload %w", err)
	}
	return p, badField
}

func (p *Payload) set(name string, value wire.Raw, other func(string, []byte)) error {
	if value.Kind() == 'n' {
		return nil
	}
	switch name {
	case "hook_event_name":
		return setText(&p.Event, name, value)
	case "session_id":
		return setText(&p.SessionID, name, value)
	case "tool_use_id":
		return setText(&p.ToolUseID, name, value)
	case "tool_name":
		return setText(&p.Tool, name, value)
	case "agent_type":
		return setText(&p.AgentType, name, value)
	case "tool_input":
		if p.Input != nil {
			return errors.New("the payload has tool_input twice")
		}
		p.Input = value
	// The fields below may be missing, so a host that changes their type stops no work.
	case "tool_response":
		p.Response = value
	case "tool_calls":
		var calls []struct {
			ID string `json:"tool_use_id"`
		}
		if wire.Decode(value, &calls) == nil && len(calls) > 0 && p.Event == PostToolBatch {
			p.ToolUseID = calls[len(calls)-1].ID
		}
	case "error":
		p.Error = wire.Text(value)
	case "cwd":
		p.Cwd = wire.Text(value)
	case "transcript_path":
		p.TranscriptPath = wire.Text(value)
	case "agent_id":
		p.AgentID = wire.Text(value)
	case "source":
		p.Source = wire.Text(value)
	case "file_path":
		p.FilePath = wire.Text(value)
	default:
		other(name, value)
	}
	return nil
}

func setText(field *string, name string, value wire.Raw) error {
	switch {
	case value.Kind() != '"':
		return fmt.Errorf("the payload's %s is not a string", name)
	case *field != "":
		if name == "hook_event_name" {
			*field = "" // An event with two names is denied, whatever they are.
		}
		return fmt.Errorf("the payload has %s twice", name)
	}
	*field = wire.Text(value)
	return nil
}
