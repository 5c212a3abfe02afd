// Package opencode is the adapter for OpenCode. That host runs no commands as hooks, so plugin.js sends the events:
//
//	{"event": NAME, "directory": PROJECT, "session": ID, "input": …, "output": …}
//
// where input and output are the arguments of the host's callback. The plugin lets a tool run only on {"decision":
// "pass"}.
package opencode

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/resolve"
)

const (
	before, after = "tool.execute.before", "tool.execute.after"
	// The host has no such events. The plugin sends them when a tool throws, and when a session is first used.
	failure, sessionStart = "tool.execute.error", "session.start"
)

// Host gives the adapter.
func Host() host.Host { return installer.Host(events{}) }

type events struct{}

func (events) Decode(data []byte) (host.Event, error) {
	var e host.Event
	e.Unattended = true // A plugin has no way to ask.
	var input, output []byte
	var session string
	err := host.Fields(data, map[string]any{
		"event": &e.Ref, "directory": &e.Dir, "session": &session, "input": &input, "output": &output,
	})
	err = cmp.Or(err,
		members(input, map[string]any{"tool": &e.Tool, "sessionID": &e.Session, "callID": &e.ID, "args": &e.Input}))
	e.Project = e.Dir
	if session != "" && session != e.Session {
		e.Session, e.ID = session, e.Session+"/"+e.ID // Some models number their calls anew for each subagent.
	}
	// The payload holds only a callback's arguments. Its input has "args" only after the tool has run.
	if e.Ref == "" && err == nil {
		e.Ref = before
		if e.Input != nil {
			e.Ref = after
		}
	}
	switch e.Ref {
	case before:
		err = cmp.Or(err, members(output, map[string]any{"args": &e.Input}))
	case after:
		e.Phase, e.Outcome = host.After, budget.Executed
	case failure:
		e.Phase, e.Outcome = host.After, budget.Failed
		err = cmp.Or(err, members(output, map[string]any{"args": &e.Input}))
	case sessionStart:
		e.Phase, e.SessionShell = host.SessionStart, new(sessionShell)
		return e, err
	default:
		e.Unrecognized = host.UnknownEvent(e.Ref)
		err = cmp.Or(err, errors.New("the payload has no event of OpenCode's plugin"))
	}
	if e.Tool == "" {
		return e, cmp.Or(err, errors.New("the payload has no input.tool"))
	}
	err = cmp.Or(err, (events{}).Classify(&e))
	if e.Ref == after {
		readResult(&e, output)
	}
	return e, err
}

// members is [host.Fields] for an object that may be missing.
func members(object []byte, targets map[string]any) error {
	if object == nil {
		return nil
	}
	return host.Fields(object, targets)
}

func (events) Classify(e *host.Event) error {
	switch e.Tool {
	case "bash", "shell":
		var dir string
		e.Kind, e.SessionShell = resolve.KindShell, new(sessionShell)
		err := members(e.Input, map[string]any{"command": &e.Line, "workdir": &dir})
		if err != nil || e.Line == "" {
			return cmp.Or(err, errors.New("a shell call needs its line in args.command"))
		}
		e.Dir = filepath.Join(e.Dir, dir)
		if filepath.IsAbs(dir) {
			e.Dir = dir
		}
	case "write", "edit", "multiedit", "patch", "apply_patch":
		e.Kind = resolve.KindWrite
	case "read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch", "list_mcp_resources",
		"list_mcp_resource_templates", "read_mcp_resource":
		e.Kind = resolve.KindRead
	case "task", "batch", "execute", // These tools only make other calls, and the host reports each of those.
		"todowrite", "todoread", "skill", "question", "plan_enter", "plan_exit", "invalid", host.ProbeTool:
		e.Kind = resolve.KindOther
	default:
		name := e.Tool
		if !strings.Contains(name, "_") {
			return host.Classify(&e.Call.Call, "", resolve.KindCustom)
		}
		e.NameMCP(name, "_")
		e.Readings = append(e.Readings, name) // The host's events do not distinguish an MCP tool from a custom one.
	}
	return nil
}

// readResult takes the tool's own output. An MCP tool's is its result as the server gave it.
func readResult(e *host.Event, output []byte) {
	var metadata, exit, isError []byte
	// The call has run, so an unreadable result is no error.
	_ = members(output, map[string]any{"output": &e.Response, "metadata": &metadata, "isError": &isError})
	_ = members(metadata, map[string]any{"exit": &exit})
	if e.Response == nil {
		e.Response = output
	}
	// A command that was stopped has no code.
	if string(isError) == "true" || e.Kind == resolve.KindShell && string(exit) != "0" {
		e.Outcome = budget.Failed
	}
}

// sessionShell keeps the source of a session's variables for the reply. The plugin then reads it for each command.
type sessionShell struct{ from host.Source }

func (s *sessionShell) Export(from host.Source) error {
	s.from = from
	return nil
}

func (*sessionShell) Sandbox() string { return "" }

func (events) Encode(e host.Event, a host.Answer, stdout, _ io.Writer) int {
	var reply host.Reply
	notice := a.Notice()
	why := a.Refusal()
	if why != "" && e.Phase == host.Before {
		reply = reply.Text("decision", "deny").Text("reason", why)
	} else {
		reply, notice = reply.Text("decision", "pass"), cmp.Or(notice, why)
	}
	s, _ := e.SessionShell.(*sessionShell)
	if s != nil && s.from.Folder != "" {
		reply = reply.Text("while", s.from.OnlyWhile).Text("variables", s.from.Folder.List())
	}
	return reply.Text("context", a.Context).Text("message", notice).Write(stdout)
}

// NeverRan finds no proof, because the host's events name no transcript.
func (events) NeverRan(string, []string) []string { return nil }
