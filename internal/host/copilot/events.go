// Package copilot is the adapter for GitHub's Copilot CLI.
//
// The host has two dialects. Its own names no event, and is in camel case. A project's registration for Claude Code,
// which it also runs, gets Claude Code's names. It obeys only its own form of reply in both.
package copilot

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Host gives the adapter.
func Host() host.Host {
	h := installer.Host(events{})
	h.SharesDefaultHook = sentByCopilot
	return h
}

// sentByCopilot looks at the event too, because a Claude Code that was started from Copilot's shell inherits the
// variable.
func sentByCopilot(event []byte) bool {
	if os.Getenv("COPILOT_CLI") == "" {
		return false
	}
	var id, transcript []byte
	_ = host.Fields(event, map[string]any{"tool_use_id": &id, "transcript_path": &transcript})
	return id == nil && transcript == nil
}

// namedEvents are the names that events have in a registration for Claude Code. The host's own events have no name.
const namedEvents = "PreToolUse PostToolUse PostToolUseFailure SessionStart SessionEnd UserPromptSubmit Stop " +
	"SubagentStart SubagentStop PreCompact PermissionRequest Notification ErrorOccurred"

type events struct{}

func (events) Decode(data []byte) (host.Event, error) {
	e := host.Event{NoID: true}
	e.Unattended = true // A hook cannot tell whether anybody is there to be asked.
	var result, failure, source []byte
	err := host.Fields(data, map[string]any{
		"sessionId": &e.Session, "toolName": &e.Tool, "toolArgs": &e.Input, "toolResult": &result,
		"session_id": &e.Session, "tool_name": &e.Tool, "tool_input": &e.Input, "tool_result": &result,
		"hook_event_name": &e.Ref, "cwd": &e.Dir, "error": &failure, "source": &source,
	})
	e.Project = cmp.Or(os.Getenv("COPILOT_PROJECT_DIR"), e.Dir)
	unnamed := e.Ref == ""
	if !unnamed && !text.Among(e.Ref, namedEvents) {
		e.Unrecognized = host.UnknownEvent(e.Ref)
	}
	switch {
	case e.Ref == "PostToolUseFailure", unnamed && e.Tool != "" && failure != nil:
		e.Phase, e.Outcome = host.After, budget.Failed
	case e.Ref == "PostToolUse", unnamed && result != nil:
		e.Phase, e.Outcome = host.After, budget.Executed
	case e.Ref == "SessionStart", unnamed && e.Tool == "" && e.Input == nil && source != nil && err == nil:
		e.Phase = host.SessionStart
		return e, err
	case !unnamed && e.Tool == "" && e.Ref != "PreToolUse" && err == nil:
		e.Phase = host.Ignored
		return e, nil
	}
	if e.Tool == "" {
		return e, cmp.Or(err, errors.New("the payload has no toolName"))
	}
	inner := wire.Raw(wire.Text(e.Input))
	if inner.Kind() == '{' && inner.IsValid() {
		e.Input = inner // Some versions pass the arguments on as a string of JSON.
	}
	err = cmp.Or(err, (events{}).Classify(&e))
	if e.Phase == host.After {
		readResult(&e, result)
	}
	return e, err
}

// ownName gives the host's own name for a tool that it shows Claude Code's registration under another.
// One call must have one name, or it would count twice.
func ownName(tool string) string {
	switch tool {
	case "Bash", "Edit", "Glob", "Grep":
		return strings.ToLower(tool)
	case "Write":
		return "create"
	case "Read":
		return "view"
	case "WebFetch":
		return "web_fetch"
	case "WebSearch":
		return "web_search"
	}
	return tool
}

func (events) Classify(e *host.Event) error {
	switch e.Tool = ownName(e.Tool); e.Tool {
	case "bash", "powershell":
		e.Kind = resolve.KindShell
		err := host.Fields(e.Input, map[string]any{"command": &e.Line})
		if err != nil || e.Line == "" {
			return cmp.Or(err, errors.New("a shell call needs its line in toolArgs.command"))
		}
	case "write_bash", "write_powershell": // These type into a shell that is already open.
		err := host.Fields(e.Input, map[string]any{"input": &e.Line})
		e.Kind, e.Line = resolve.KindShell, strings.ReplaceAll(e.Line, "{enter}", "\n")
		return err
	case "str_replace_editor":
		var command string
		// Every command of this tool except "view" may write.
		_ = host.Fields(e.Input, map[string]any{"command": &command})
		e.Kind = resolve.KindWrite
		if command == "view" {
			e.Kind = resolve.KindRead
		}
	case "create", "edit", "apply_patch":
		e.Kind = resolve.KindWrite
	case "view", "glob", "grep", "rg", "web_fetch", "web_search":
		e.Kind = resolve.KindRead
	default:
		if !strings.Contains(e.Tool, "-") || e.Tool == host.ProbeTool { // Only the names of MCP tools contain a hyphen.
			return host.Classify(&e.Call.Call, "", resolve.KindOther)
		}
		e.NameMCP(e.Tool, "-")
	}
	return nil
}

// readResult takes the tool's own output out of what the host tells the model.
func readResult(e *host.Event, result []byte) {
	var kind string
	var output []byte
	_ = host.Fields(result, map[string]any{ // The call has run, so an unreadable result is no error.
		"resultType": &kind, "textResultForLlm": &output, "result_type": &kind, "text_result_for_llm": &output,
	})
	e.Response = output
	if kind != "" && kind != "success" {
		e.Outcome = budget.Failed
	}
	if e.Kind != resolve.KindShell {
		return
	}
	// The last line is the host's, such as "<shellId: 0 completed with exit code 1>".
	printed := wire.Text(output)
	last := strings.LastIndexByte(printed, '\n') + 1
	_, code, ended := strings.Cut(printed[last:], " with exit code ")
	if ended && printed[last] == '<' {
		e.Response = wire.AppendString(nil, printed[:last])
		if code != "0>" {
			e.Outcome = budget.Failed
		}
	}
}

// Encode denies with exit 0, because with any other code the host keeps the reason from the model.
func (events) Encode(e host.Event, a host.Answer, stdout, _ io.Writer) int {
	var reply host.Reply
	notice := a.Notice()
	why := a.Refusal()
	if why != "" && e.Phase == host.Before {
		reply = reply.Text("permissionDecision", "deny").Text("permissionDecisionReason", why)
	} else {
		notice = cmp.Or(notice, why)
	}
	// This host's reply has no field for the user, so the message goes to the model.
	return reply.Text("additionalContext", strings.TrimSpace(a.Context+"\n"+notice)).Write(stdout)
}

// NeverRan finds no proof, because the host's calls have no ids to look for.
func (events) NeverRan(string, []string) []string { return nil }
