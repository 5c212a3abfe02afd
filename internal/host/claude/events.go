// Package claude is the adapter for Claude Code. Package protocol holds its wire format.
package claude

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/toolcall"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Host gives the adapter.
func Host() host.Host {
	h := base.Host(events{})
	h.Installer, h.OwnUse = installer{}, ownUse{}
	return h
}

// otherEvents are those that the host is known to send, and that have no bearing on a tool call.
const otherEvents = "UserPromptSubmit UserPromptExpansion PostToolBatch PermissionRequest PermissionDenied " +
	"Notification Stop StopFailure Interrupt SubagentStart SubagentStop PreCompact PostCompact Setup TeammateIdle " +
	"TaskCreated TaskCompleted Elicitation ElicitationResult WorktreeCreate WorktreeRemove InstructionsLoaded " +
	"CwdChanged FileChanged"

type events struct{}

func (events) Decode(data []byte) (host.Event, error) {
	p, err := protocol.ParsePayload(data)
	e := EventOf(p)
	e.Turn = turnOf(p)
	e.Unattended = e.Unattended || nobodyAnswers()
	return e, cmp.Or(err, host.Classify(&e.Call.Call, "", resolve.KindOther))
}

// nobodyAnswers reports whether the host would refuse a question without showing it to anyone, as it does under -p.
// The payload does not say; the hook's environment does. The Agent SDKs are called unattended too, but their
// caller can answer in canUseTool.
func nobodyAnswers() bool {
	return os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") == "0" &&
		!text.Among(os.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk-ts sdk-py")
}

// EventOf translates a payload.
func EventOf(p protocol.Payload) host.Event {
	e := host.Event{Ref: p.Event, Settings: p.FilePath, Source: p.Source, Call: toolcall.Call{
		Call: resolve.Call{
			Session: p.SessionID, ID: p.ToolUseID, Tool: p.Tool, Input: p.Input, Dir: p.Cwd, Response: p.Response,
		},
		Caller:     budget.Caller{Project: os.Getenv("CLAUDE_PROJECT_DIR"), Subagent: p.AgentType},
		Transcript: p.Transcript(),
	}}
	// Only these tools are known to run the session's env file. A request without an event comes from a framework.
	if p.Tool == "" || p.Event != "" && text.Among(p.Tool, "Bash Monitor") {
		e.SessionShell = sessionShell{cmp.Or(e.Project, e.Dir), e.Transcript}
	}
	switch p.Event {
	case protocol.PreToolUse:
	case "":
		e.Unrecognized = errors.New("the payload has no hook_event_name")
	case protocol.PreSkillShellCommand:
		e.Unattended = true // The host treats "ask" as a denial at this event, so questions are queued.
	case protocol.PostToolUse:
		e.Phase, e.Outcome = host.After, budget.Executed
	case protocol.PostToolUseFailure:
		e.Phase, e.Outcome = host.After, budget.Failed
	case protocol.SessionStart:
		e.Phase = host.SessionStart
	case protocol.SessionEnd:
		e.Phase = host.SessionEnd
	case protocol.ConfigChange:
		e.Phase = host.SettingsChange
	default:
		e.Phase = host.Ignored
		if !text.Among(p.Event, otherEvents) {
			e.Unrecognized = host.UnknownEvent(p.Event)
		}
	}
	return e
}

func (events) Encode(e host.Event, a host.Answer, stdout, stderr io.Writer) int {
	if e.Ref == protocol.SessionEnd && a.Stop != "" && e.Unattended {
		return sayWhyStopped(a.Stop, stderr)
	}
	reply := protocol.Reply{Message: a.Notice(), Context: a.Context, Stop: a.Stop}
	d := a.Decision
	if d != nil {
		switch d.Verdict {
		case budget.None, budget.Authorized:
		case budget.Ask:
			reply.Ask = d.Reason
		default:
			reply.Deny = d.Reason
		}
	}
	return reply.Write(e.Ref, stdout, stderr)
}

func (events) NeverRan(transcript string, ids []string) []string {
	return protocol.NeverRan(transcript, ids)
}

// StatusLine reads the session and its project from what Claude Code gives the command of a status line.
// Whatever the input lacks is left empty.
func StatusLine(input []byte) (session, project string) {
	var line struct {
		Session   string `json:"session_id"`
		Workspace struct {
			Project string `json:"project_dir"`
		} `json:"workspace"`
	}
	_ = wire.Decode(input, &line)
	return line.Session, cmp.Or(line.Workspace.Project, os.Getenv("CLAUDE_PROJECT_DIR"))
}
