// Package codex is the adapter for Codex.
package codex

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	preToolUse   = "PreToolUse"
	postToolUse  = "PostToolUse"
	sessionStart = "SessionStart"
	otherEvents  = "PermissionRequest UserPromptSubmit PreCompact PostCompact SubagentStart SubagentStop Stop " +
		"Interrupt SessionEnd"
)

// Host gives the adapter.
func Host() host.Host { return installer.Host(events{}) }

type events struct{}

func (events) Decode(data []byte) (host.Event, error) {
	var e host.Event
	e.Unattended = true  // The host runs the tool when a hook answers "ask".
	e.UnseenInput = true // The host sends no event for write_stdin.
	var transcript string
	var response []byte
	err := host.Fields(data, map[string]any{
		"hook_event_name": &e.Ref, "session_id": &e.Session, "cwd": &e.Dir, "transcript_path": &transcript,
		"tool_name": &e.Tool, "tool_use_id": &e.ID, "tool_input": &e.Input, "tool_response": &response,
	})
	e.Project = cmp.Or(startedIn(transcript), e.Dir)
	switch e.Ref {
	case preToolUse:
	case postToolUse:
		// The event has no exit code, and an MCP call that fails has no event.
		e.Phase, e.Outcome, e.Response = host.After, budget.Executed, response
	case sessionStart:
		e.Phase, e.SessionShell = host.SessionStart, shellIn(e.Project)
		return e, err
	default:
		if text.Among(e.Ref, otherEvents) {
			e.Phase = host.Ignored
			return e, err
		}
		e.Unrecognized = host.UnknownEvent(e.Ref)
		err = cmp.Or(err, errors.New("the payload has no hook_event_name of Codex"))
	}
	if e.Tool == "" {
		return e, cmp.Or(err, errors.New("the payload has no tool_name"))
	}
	return e, cmp.Or(err, events{}.Classify(&e))
}

// startedIn gives the folder that a session started in, from the first row of its transcript.
// An event's own cwd is the call's workdir, with which a model could choose whose caps apply.
func startedIn(transcript string) (dir string) {
	if transcript == "" {
		return ""
	}
	head, _ := disk.Head(transcript, 8<<10) // The rest of the row holds the model's long instructions.
	row, _, _ := bytes.Cut(head, []byte("\n"))
	at := bytes.Index(row, []byte(`"cwd":`))
	if at >= 0 {
		_ = host.Fields(append([]byte("{"), row[at:]...), map[string]any{"cwd": &dir})
	}
	if !filepath.IsAbs(dir) {
		return ""
	}
	return dir
}

func (events) Classify(e *host.Event) error {
	switch {
	case e.Tool == "Bash":
		e.Kind, e.SessionShell = resolve.KindShell, shellIn(e.Project)
		err := host.Fields(e.Input, map[string]any{"command": &e.Line})
		if err != nil || e.Line == "" {
			return cmp.Or(err, errors.New("a shell call needs its line in tool_input.command"))
		}
	case e.Tool == "apply_patch":
		var patch []byte
		e.Kind = resolve.KindWrite
		err := host.Fields(e.Input, map[string]any{"command": &patch})
		if err != nil || wire.Raw(patch).Kind() != '"' {
			return cmp.Or(err, errors.New("a patch must be text in tool_input.command"))
		}
	case strings.HasPrefix(e.Tool, "mcp__"):
		e.Kind, e.Folded = resolve.KindMCP, true
	default:
		return host.Classify(&e.Call.Call, "", resolve.KindOther)
	}
	return nil
}

// Encode writes no field beyond those that the host knows, because it runs the tool if a denial has one more.
// It denies with exit 0, because the registration takes any other code for a crash.
func (events) Encode(e host.Event, a host.Answer, stdout, _ io.Writer) int {
	var specific host.Reply
	notice := a.Notice()
	switch why := a.Refusal(); {
	case why != "" && e.Phase == host.Before:
		specific = specific.Text("hookEventName", preToolUse).Text("permissionDecision",
			"deny").Text("permissionDecisionReason", why)
	case a.Context != "":
		specific = specific.Text("hookEventName", e.Ref).Text("additionalContext", a.Context)
	default:
		notice = cmp.Or(notice, why) // After a tool, a denial would hide its result.
	}
	return host.Reply(nil).Object("hookSpecificOutput", specific).Text("systemMessage", notice).Write(stdout)
}

// NeverRan finds no proof, because the host's transcript words a refusal like any other output of a tool.
func (events) NeverRan(string, []string) []string { return nil }
