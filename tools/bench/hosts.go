//go:build linux

package main

import (
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

type object = map[string]any

// dialect is how one host words a call that spends nothing, and its answer.
type dialect struct {
	host, shellTool, mcpTool, noOpinion string
	// events gives the payloads before and after a call.
	events func(b bench, c toolCall) (pre, post object)
}

func with(o, more object) object {
	o = maps.Clone(o)
	maps.Copy(o, more)
	return o
}

// namedEvents gives the events of the three hosts whose payloads have Claude Code's shape.
func namedEvents(pre, post string, response any) func(bench, toolCall) (object, object) {
	return func(b bench, c toolCall) (object, object) {
		call := object{
			"hook_event_name": pre, "session_id": "bench", "transcript_path": b.path("transcript.jsonl"), "cwd": "/tmp",
			"tool_name": c.tool, "tool_input": c.input, "tool_use_id": "call_1",
		}
		if pre == "BeforeTool" && c.tool != "run_shell_command" {
			call["mcp_context"] = object{"server_name": "github", "tool_name": "list_issues"}
		}
		return call, with(call, object{"hook_event_name": post, "tool_response": response})
	}
}

// dialects starts with the host that the others are compared with.
var dialects = []dialect{
	{"claude", "Bash", mcp.tool, noOpinion, namedEvents("PreToolUse", "PostToolUse", object{"stdout": "ok"})},
	{"codex", "Bash", mcp.tool, noOpinion, namedEvents("PreToolUse", "PostToolUse", "ok")},
	{"gemini", "run_shell_command", "mcp_github_list_issues", noOpinion,
		namedEvents("BeforeTool", "AfterTool", object{"llmContent": "<untrusted_context>\nok\n</untrusted_context>"})},
	{"opencode", "bash", "github_list_issues", `{"decision":"pass"}` + "\n",
		func(_ bench, c toolCall) (object, object) {
			input := object{"tool": c.tool, "sessionID": "bench", "callID": "call_1"}
			pre := object{
				"event": "tool.execute.before", "directory": "/tmp", "session": "bench", "input": input,
				"output": object{"args": c.input},
			}
			return pre, with(pre, object{
				"event": "tool.execute.after", "input": with(input, object{"args": c.input}),
				"output": object{"output": "ok", "metadata": object{"exit": 0}},
			})
		}},
	{"copilot", "bash", "github-list_issues", noOpinion, func(_ bench, c toolCall) (object, object) {
		pre := object{"sessionId": "bench", "cwd": "/tmp", "toolName": c.tool, "toolArgs": c.input}
		return pre, with(pre, object{"toolResult": object{"resultType": "success", "textResultForLlm": "ok"}})
	}},
}

// measureHosts times the same free calls in each host's dialect, in a home that all of them are registered for.
func (b bench) measureHosts() {
	home, s := b.newHome("hosts", unbounded), samples{}
	// The adapter of Codex reads the start of the transcript.
	check(os.WriteFile(b.path("transcript.jsonl"),
		fmt.Appendf(nil, `{"payload":{"cwd":"/tmp","instructions":%q}}`+"\n", strings.Repeat("word ", 4000)), 0o600))
	cases := []string{"a shell line, Pre", "a shell line, Post", "an MCP call, Pre", "an MCP call, Post"}
	var steps []func(int)
	for _, d := range dialects {
		b.hook(home, "init", "--host", d.host)
		shellPre, shellPost := d.events(b, toolCall{d.shellTool, line.input})
		mcpPre, mcpPost := d.events(b, toolCall{d.mcpTool, mcp.input})
		for i, event := range []object{shellPre, shellPost, mcpPre, mcpPost} {
			payload, name := must(wire.Encode(event)), d.host+cases[i]
			steps = append(steps, func(int) {
				cmd := b.command(home, payload)
				cmd.Args = append(cmd.Args, "--host", d.host)
				s[name] = append(s[name], timeAnswer(cmd, d.noOpinion))
			})
		}
	}
	interleave(*runs, steps...)

	fmt.Printf("| `--host` | %s | Target |\n|---|%s---|\n", strings.Join(cases, " | "),
		strings.Repeat("---|", len(cases)))
	for _, d := range dialects {
		fmt.Printf("| `%s` |", d.host)
		for _, name := range cases {
			took, against := quantile(s[d.host+name], 0.5), quantile(s[dialects[0].host+name], 0.5)
			fmt.Printf(" %s, %.2f |", ms(took), float64(took)/float64(against))
		}
		fmt.Println(" 1.10 |")
	}
}
