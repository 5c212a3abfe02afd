// Package gemini is the adapter for Gemini CLI.
package gemini

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	beforeTool   = "BeforeTool"
	afterTool    = "AfterTool"
	sessionStart = "SessionStart"
)

// Host gives the adapter.
func Host() host.Host { return installer.Host(events{}) }

type events struct{}

func (events) Decode(data []byte) (host.Event, error) {
	// The host's "ask" hangs when nobody is there, and a hook cannot tell whether anybody is.
	e := host.Event{NoID: true}
	e.Unattended = true
	var mcp, response []byte
	err := host.Fields(data, map[string]any{
		"hook_event_name": &e.Ref, "session_id": &e.Session, "cwd": &e.Dir,
		"tool_name": &e.Tool, "tool_input": &e.Input, "tool_response": &response, "mcp_context": &mcp,
	})
	e.Project = e.Dir
	switch e.Ref {
	case beforeTool:
	case afterTool:
		e.Phase = host.After
	case sessionStart:
		e.Phase = host.SessionStart
		return e, err
	case "BeforeAgent", "AfterAgent", "BeforeModel", "AfterModel", "BeforeToolSelection", "SessionEnd", "PreCompress",
		"Notification":
		e.Phase = host.Ignored
		return e, err
	default:
		e.Unrecognized = host.UnknownEvent(e.Ref)
		err = cmp.Or(err, errors.New("the payload has no hook_event_name of Gemini CLI"))
	}
	if e.Tool == "" {
		return e, cmp.Or(err, errors.New("the payload has no tool_name"))
	}
	err = cmp.Or(err, classify(&e, mcp))
	if e.Phase == host.After {
		readResult(&e, response)
	}
	return e, err
}

func (events) Classify(e *host.Event) error { return classify(e, nil) }

func classify(e *host.Event, mcp []byte) error {
	switch e.Tool {
	case "run_shell_command":
		var dir string
		e.Kind = resolve.KindShell
		err := host.Fields(e.Input, map[string]any{"command": &e.Line, "dir_path": &dir})
		if err != nil || e.Line == "" {
			return cmp.Or(err, errors.New("a shell call needs its line in tool_input.command"))
		}
		e.Dir = filepath.Join(e.Dir, dir)
		if filepath.IsAbs(dir) {
			e.Dir = dir
		}
	case "write_file", "replace":
		e.Kind = resolve.KindWrite
	case "read_file", "read_many_files", "glob", "grep_search", "search_file_content", "list_directory", "web_fetch",
		"google_web_search":
		e.Kind = resolve.KindRead
	default:
		var server, tool string
		_ = host.Fields(mcp, map[string]any{"server_name": &server, "tool_name": &tool}) // The host may leave it out.
		switch joined, isMCP := strings.CutPrefix(e.Tool, "mcp_"); {
		case server != "" && tool != "":
			e.Kind, e.Tool = resolve.KindMCP, host.MCPTool(server, tool)
		case isMCP:
			e.NameMCP(joined, "_")
		case strings.HasPrefix(e.Tool, "discovered_tool_"):
			return host.Classify(&e.Call.Call, "", resolve.KindCustom)
		default:
			return host.Classify(&e.Call.Call, "", resolve.KindOther)
		}
	}
	return nil
}

// readResult takes the tool's own output out of what the host tells the model.
func readResult(e *host.Event, response []byte) {
	var content, failure []byte
	// The call has run, so an unreadable result is no error.
	_ = host.Fields(response, map[string]any{"llmContent": &content, "error": &failure})
	e.Outcome = budget.Executed
	if failure != nil {
		e.Outcome = budget.Failed
	}
	if e.Kind == resolve.KindRead || e.Kind == resolve.KindWrite {
		return
	}
	result := failedResult(wire.Text(content))
	if failure != nil && result != nil {
		e.Response = result
		return
	}
	parts := []struct {
		Text string `json:"text"`
	}{{wire.Text(content)}}
	if wire.Raw(content).Kind() == '[' {
		_ = wire.Decode(content, &parts)
	}
	var texts []string
	for _, part := range parts {
		texts = append(texts, unwrap(part.Text))
	}
	output := strings.Join(texts, "\n")
	if e.Kind == resolve.KindShell {
		var failed bool
		output, failed = shellOutput(output)
		if failed {
			e.Outcome = budget.Failed
		}
	}
	e.Response = wire.AppendString(nil, output)
}

// failedResult finds an MCP tool's result in the sentence with which the host reports its failure. The call's input
// comes first there, but cannot imitate the marker, because its quotes are escaped.
func failedResult(report string) (result []byte) {
	_, wrapped, _ := strings.Cut(report, `} with response: [{"functionResponse":`)
	// Other kinds of failure have no result.
	_ = host.Fields([]byte(strings.TrimSuffix(wrapped, "}]")), map[string]any{"response": &result})
	return result
}

func unwrap(s string) string {
	if strings.HasPrefix(s, "<untrusted_context") {
		_, s, _ = strings.Cut(s, "\n")
	}
	return strings.TrimSuffix(s, "\n</untrusted_context>")
}

// shellOutput removes the lines that the host puts after a command's output. It names the exit code only if that is not
// 0.
func shellOutput(s string) (output string, failed bool) {
	failed = strings.HasPrefix(s, "Command was ") // cancelled, by the user or for taking too long
	for _, label := range []string{"Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "} {
		last := strings.LastIndexByte(s, '\n')
		if last >= 0 && strings.HasPrefix(s[last+1:], label) {
			failed = failed || label == "Signal: " || label == "Exit Code: " && s[last+1:] != label+"0"
			s = s[:last]
		}
	}
	return strings.TrimPrefix(s, "Output: "), failed
}

// Encode denies with exit 0, because the registration takes any other code for a crash.
func (events) Encode(e host.Event, a host.Answer, stdout, _ io.Writer) int {
	var reply host.Reply
	notice := a.Notice()
	why := a.Refusal()
	if why != "" && e.Phase == host.Before {
		reply = reply.Text("decision", "deny").Text("reason", why)
	} else {
		notice = cmp.Or(notice, why) // After a tool, a denial would hide its result.
	}
	if a.Context != "" {
		reply = reply.Object("hookSpecificOutput",
			host.Reply(nil).Text("hookEventName", e.Ref).Text("additionalContext", a.Context))
	}
	return reply.Text("systemMessage", notice).Write(stdout)
}

// NeverRan finds no proof, because the host's calls have no ids to look for.
func (events) NeverRan(string, []string) []string { return nil }
