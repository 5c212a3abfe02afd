package copilot

import (
	"bytes"
	"fmt"
	"os"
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

func TestBothDialectsGiveTheSameCalls(t *testing.T) {
	want := []string{
		"2",
		"0 bash shell", `1 bash shell executed "hello\n"`,
		"0 bash shell", `1 bash shell failed "declined\n"`,
		"0 create write", "1 create write executed",
		"0 mcp__shop__buy_credits mcp", `1 mcp__shop__buy_credits mcp executed "{\"charged_cents\":500}"`,
		"0 mcp__shop__buy_credits mcp", "1 mcp__shop__buy_credits mcp failed",
		"0 edit write", "1 edit write executed",
	}
	for name, want := range map[string][]string{"copilot": want, "copilot-as-claude": want[1:]} {
		got := recorded(t, name)
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n%s", name, strings.Join(got, "\n"))
		}
	}
}

func TestEveryWayToRunALineIsAShellCall(t *testing.T) {
	for _, payload := range []string{
		`{"toolName":"bash","toolArgs":"{\"command\":\"pay\"}"}`,
		`{"toolName":"write_bash","toolArgs":{"shellId":"1","input":"pay{enter}"}}`,
	} {
		e, err := Host().Decode([]byte(payload))
		line, _ := e.Shell()
		if err != nil || strings.TrimSpace(line) != "pay" {
			t.Errorf("%s: %q, %v", payload, line, err)
		}
	}
}

func TestWhatCannotBeReadIsACallToDeny(t *testing.T) {
	for _, payload := range []string{
		"", "[]", "{}", `{"source":"new","toolArgs":{}}`, `{"source":"new","toolName":5}`, `{"toolName":"bash"`,
		`{"toolName":"bash","toolArgs":{}}`,
		`{"toolName":"view","tool_name":"Bash"}`, `{"hook_event_name":"PreToolUse"}`,
	} {
		e, err := Host().Decode([]byte(payload))
		if err == nil || e.Phase != host.Before {
			t.Errorf("%s: phase %d, %v", payload, e.Phase, err)
		}
	}
}

func TestAClaudeCodeStartedFromCopilotIsNotTakenForIt(t *testing.T) {
	const own, claudes = `{"hook_event_name":"PreToolUse"}`, `{"hook_event_name":"PreToolUse","tool_use_id":"a"}`
	t.Setenv("COPILOT_CLI", "")
	if sentByCopilot([]byte(own)) {
		t.Error("without the variable, the event was taken for Copilot's")
	}
	t.Setenv("COPILOT_CLI", "1")
	if !sentByCopilot([]byte(own)) || sentByCopilot([]byte(claudes)) {
		t.Error("with the variable, the payload must decide")
	}
}
