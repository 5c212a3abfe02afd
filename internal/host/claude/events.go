// Package claude is the adapter for Claude Code. The released package of the same name holds the wire format.
package claude

import (
	"cmp"
	"io"
	"os"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/hooks"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/resolve"
)

// Host gives the adapter.
func Host() host.Host {
	return host.Host{
		Name: "claude", Title: "Claude Code", Events: events{}, Installer: installer{}, MetersSessions: true, OwnUse: ownUse{},
	}
}

type events struct{}

func (events) Decode(data []byte) (host.Event, error) {
	p, err := claude.ParsePayload(data)
	e := EventOf(p)
	e.Turn = turnOf(p)
	e.Unattended = e.Unattended || nobodyAnswers()
	return e, cmp.Or(err, host.Classify(&e.Call.Call, "", resolve.KindOther))
}

// nobodyAnswers reports whether the host would refuse a question without showing it to anyone, as it does under -p.
// The payload does not say; the hook's environment does. The Agent SDKs are called unattended too, but their
// caller can answer in canUseTool.
func nobodyAnswers() bool {
	return os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") == "0" && !text.Among(os.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk-ts sdk-py")
}

// EventOf translates a payload.
func EventOf(p claude.Payload) host.Event {
	e := host.Event{Ref: p.Event, Settings: p.FilePath, Source: p.Source, Call: hooks.Call{
		Call:       resolve.Call{Session: p.SessionID, ID: p.ToolUseID, Tool: p.Tool, Input: p.Input, Dir: p.Cwd, Response: p.Response},
		Caller:     guard.Caller{Project: os.Getenv("CLAUDE_PROJECT_DIR"), Subagent: p.AgentType},
		Transcript: p.Transcript(),
	}}
	// Only these tools are known to run the session's env file. A request with a tool and no event is a framework's.
	if p.Tool == "" || p.Event != "" && text.Among(p.Tool, "Bash Monitor") {
		e.SessionShell = sessionShell{cmp.Or(e.Project, e.Dir), e.Transcript}
	}
	switch p.Event {
	case claude.PreToolUse, "":
	case claude.PreSkillShellCommand:
		e.Unattended = true // Here the host takes a question for a refusal, so questions go to the approval queue.
	case claude.PostToolUse:
		e.Phase, e.Outcome = host.After, guard.Executed
	case claude.PostToolUseFailure:
		e.Phase, e.Outcome = host.After, guard.Failed
	case claude.SessionStart:
		e.Phase = host.SessionStart
	case claude.SessionEnd:
		e.Phase = host.SessionEnd
	case claude.ConfigChange:
		e.Phase = host.SettingsChange
	default:
		e.Phase = host.Ignored
	}
	return e
}

func (events) Encode(e host.Event, a host.Answer, stdout, stderr io.Writer) int {
	if e.Ref == claude.SessionEnd && a.Stop != "" && e.Unattended {
		return sayWhyStopped(a.Stop, stderr)
	}
	reply := claude.Reply{Message: a.Notice(), Context: a.Context, Stop: a.Stop}
	if d := a.Decision; d != nil {
		switch d.Verdict {
		case guard.None, guard.Authorized:
		case guard.Ask:
			reply.Ask = d.Reason
		default:
			reply.Deny = d.Reason
		}
	}
	return reply.Write(e.Ref, stdout, stderr)
}

func (events) NeverRan(transcript string, ids []string) []string {
	return claude.NeverRan(transcript, ids)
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
