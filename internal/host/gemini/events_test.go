package gemini

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// summary gives what the engine would take from an event.
func summary(e host.Event) string {
	if e.Kind == resolve.KindWrite {
		e.Response = nil
	}
	return strings.Join(strings.Fields(fmt.Sprintf("%d %s %s %s %s", e.Phase, e.Tool, e.Kind, e.Outcome, e.Response)),
		" ")
}

func recorded(t *testing.T, name string) (summaries []string) {
	data, err := os.ReadFile("../../../fixtures/hosts/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		e, err := Host().Decode(line)
		if err != nil || e.Session == "" || e.Dir != "/home/user/project" || !e.NoID || !e.Unattended {
			t.Errorf("%s: %+v, %v", line, e, err)
		}
		summaries = append(summaries, text.Clip(summary(e), 80))
	}
	return summaries
}

func TestRecordedPayloads(t *testing.T) {
	want := []string{
		"2",
		"0 run_shell_command shell", `1 run_shell_command shell executed "hello"`,
		"0 run_shell_command shell", `1 run_shell_command shell failed "declined"`,
		"0 write_file write", "1 write_file write executed",
		"0 mcp__shop__buy_credits mcp", `1 mcp__shop__buy_credits mcp executed "{\"charged_cents\":500}"`,
		"0 mcp__shop__buy_credits mcp", `1 mcp__shop__buy_credits mcp failed {"content":[{"type":"text","text":"card`,
		"0 replace write", "1 replace write executed",
	}
	got := recorded(t, "gemini")
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestACallIsNamedAndPlaced(t *testing.T) {
	for fields, want := range map[string]string{
		`"tool_name":"mcp_my_shop_buy","mcp_context":{"server_name":"my_shop","tool_name":"buy"}`: "mcp__my_shop__buy [] /p",
		`"tool_name":"mcp_my_shop_buy"`: "mcp__my__shop_buy [mcp__my__shop_buy mcp__my_shop__buy] /p",
		`"tool_name":"run_shell_command","tool_input":{"command":"ls","dir_path":"sub"}`:    "run_shell_command [] /p/sub",
		`"tool_name":"run_shell_command","tool_input":{"command":"ls","dir_path":"/other"}`: "run_shell_command [] /other",
	} {
		e, err := Host().Decode([]byte(`{"hook_event_name":"BeforeTool","cwd":"/p",` + fields + `}`))
		got := fmt.Sprint(e.Tool, " ", e.Readings, " ", filepath.ToSlash(e.Dir))
		if err != nil || got != want || e.Project != "/p" {
			t.Errorf("%s: %s, %v", fields, got, err)
		}
	}
}

func TestWhatCannotBeReadIsACallToDeny(t *testing.T) {
	const before = `{"hook_event_name":"BeforeTool",`
	for _, payload := range []string{
		"", "[]", "{}", before, before + `"tool_name":5}`, before + `"tool_name":"a","hook_event_name":"AfterTool"}`,
		before + `"tool_name":"run_shell_command","tool_input":{"command":"ls","command":"pay"}}`,
		before + `"tool_name":"run_shell_command","tool_input":{"command":["pay"]}}`,
		`{"hook_event_name":"PreToolUse","tool_name":"Bash"}`,
	} {
		e, err := Host().Decode([]byte(payload))
		if err == nil || e.Phase != host.Before {
			t.Errorf("%s: phase %d, %v", payload, e.Phase, err)
		}
	}
}

func TestTheLongestRuleDecidesTrust(t *testing.T) {
	for rules, want := range map[string]int{
		`{"/a":"DO_NOT_TRUST"}`: 1, `{"/a/bc":"DO_NOT_TRUST"}`: 0, `{"/a/b":"TRUST_FOLDER","/a":"DO_NOT_TRUST"}`: 0,
		`{"/a":"TRUST_FOLDER","/a/b":"DO_NOT_TRUST"}`: 1, `{"/a":"DO_NOT_TRUST","/a/other":"TRUST_PARENT"}`: 0,
	} {
		got := distrust([]byte(rules), "/a/b")
		if len(got) != want {
			t.Errorf("%s: %v", rules, got)
		}
	}
}
