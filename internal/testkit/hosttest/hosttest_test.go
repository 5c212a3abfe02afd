package hosttest

import (
	"strings"
	"testing"
)

func TestTheHostRunsTheScriptInAnEmptyEnvironment(t *testing.T) {
	t.Setenv("CALLERS_OWN", "leaked")
	h := New(t)
	told := h.Run([]string{"--allowedTools", "Bash"},
		Call{Tool: "Bash", Input: map[string]any{"command": "printenv HOME CALLERS_OWN; true"}},
		Call{Tool: "Bash", Input: map[string]any{"command": "exit 3"}})
	if strings.TrimSpace(told[0].Text) != h.Home || told[0].IsError || !told[1].IsError {
		t.Errorf("got %+v", told)
	}
}
