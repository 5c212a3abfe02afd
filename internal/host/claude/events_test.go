package claude

import (
	"io"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
)

func TestOnlyAnEventThatCanBeStoppedIsBlocked(t *testing.T) {
	denial := budget.Denied("RULE_DENIED", "no")
	for name, want := range map[string]struct {
		phase host.Phase
		code  int
	}{
		"PreToolUse": {host.Before, 2}, "PreSkillShellCommand": {host.Before, 2}, "": {host.Before, 2},
		"ConfigChange": {host.SettingsChange, 2},
		"PostToolUse":  {host.After, 0}, "PostToolUseFailure": {host.After, 0}, "SessionStart": {host.SessionStart, 0},
		"Stop": {host.Ignored, 0},
	} {
		e, _ := Host().Decode([]byte(`{"hook_event_name":"` + name + `","tool_name":"Bash"}`))
		var out strings.Builder
		code := Host().Encode(e, host.Answer{Decision: &denial}, &out, io.Discard)
		if e.Phase != want.phase || code != want.code || !strings.Contains(out.String(), "RULE_DENIED") ||
			e.Unattended != (name == "PreSkillShellCommand") {
			t.Errorf("%s: phase %d, exit %d: %s", name, e.Phase, code, &out)
		}
	}
}
