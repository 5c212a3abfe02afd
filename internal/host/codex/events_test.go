package codex

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

func TestRecordedPayloads(t *testing.T) {
	data, err := os.ReadFile("../../../fixtures/hosts/codex.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range bytes.Lines(data) {
		e, err := Host().Decode(line)
		if err != nil || e.Session == "" || !e.Unattended || !e.UnseenInput {
			t.Errorf("%s: %+v, %v", line, e, err)
		}
		got = append(got,
			strings.Join(strings.Fields(fmt.Sprintf("%d %s %s %s %s %s %s", e.Phase, e.ID, e.Tool, e.Kind,
				filepath.Base(e.Dir), e.Outcome, e.Response)), " "))
	}
	want := []string{
		"2 project",
		"0 call_ok Bash shell project", `1 call_ok Bash shell project executed "hello\n"`,
		"0 call_fail Bash shell", "1 call_fail Bash shell project executed",
		"0 call_write apply_patch write", "1 call_write apply_patch write project executed",
		"0 call_mcp mcp__shop__buy_credits mcp", `1 call_mcp mcp__shop__buy_credits mcp project executed {"content"`,
		"0 call_mcperror", "0 call_tty", "1 call_tty",
		"0 call_workdir Bash shell .codex", "1 call_workdir Bash shell .codex",
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestAWorkdirDoesNotChooseTheProject(t *testing.T) {
	dir := t.TempDir()
	transcript := filepath.Join(dir, "rollout.jsonl")
	write(t, transcript,
		fmt.Sprintf(`{"type":"session_meta","payload":{"id":"s","cwd":%q,"base_instructions":{"text":"%s"}}}`, dir,
			strings.Repeat("a", 20_000)))
	for path, want := range map[string]string{transcript: dir, transcript + ".gone": "/other"} {
		e, err := Host().Decode(fmt.Appendf(
			nil,
			`{"hook_event_name":"PreToolUse","cwd":"/other","transcript_path":%q,"tool_name":"Bash","tool_input":{"command":"ls"}}`,
			path,
		))
		if err != nil || e.Project != want || e.Dir != "/other" {
			t.Errorf("%s: project %s, folder %s, %v", path, e.Project, e.Dir, err)
		}
	}
}

func TestWhatCannotBeReadIsACallToDeny(t *testing.T) {
	const before = `{"hook_event_name":"PreToolUse",`
	for _, payload := range []string{
		"", "[]", "{}", before, before + `"tool_name":5}`, before + `"tool_name":"a","hook_event_name":"PostToolUse"}`,
		before + `"tool_name":"Bash","tool_input":{"command":"ls","command":"pay"}}`,
		before + `"tool_name":"Bash","tool_input":{"command":["pay"]}}`,
		before + `"tool_name":"Bash"}`, before + `"tool_name":"apply_patch","tool_input":{"command":{}}}`,
		`{"hook_event_name":"BeforeTool","tool_name":"a"}`,
	} {
		e, err := Host().Decode([]byte(payload))
		if err == nil || e.Phase != host.Before {
			t.Errorf("%s: phase %d, %v", payload, e.Phase, err)
		}
	}
}

// The host runs the tool on "ask", and on a denial that has any other field.
func TestADenialHasExactlyTheFieldsThatAreObeyed(t *testing.T) {
	const denied = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"no"}}`
	for verdict, want := range map[budget.Verdict]string{
		budget.Deny: denied, budget.Ask: denied, budget.Authorized: "{}", budget.None: "{}",
	} {
		var out strings.Builder
		code := Host().Encode(host.Event{}, host.Answer{Decision: &budget.Decision{Verdict: verdict, Reason: "no"}},
			&out, nil)
		if code != 0 || out.String() != want+"\n" {
			t.Errorf("%v: exit %d, %s", verdict, code, &out)
		}
	}
}

func TestCommandsCountAsMeteredOnlyIfTheConfigLetsThemReachTheMeter(t *testing.T) {
	project := scratch(t)
	t.Setenv(meterctl.AddressVariable, "")
	if shellIn(project) != nil {
		t.Error("a host outside any meter has a shell to meter")
	}
	t.Setenv(meterctl.AddressVariable, "http://127.0.0.1:1")
	const network = "sandbox_workspace_write.network_access = true\n"
	for config, metered := range map[string]bool{
		"": false, network: true, `sandbox_mode = "danger-full-access"`: true,
		network + `sandbox_mode = "read-only"`:                    false,
		network + `shell_environment_policy.inherit = "core"`:     false,
		network + `shell_environment_policy.set.HTTPS_PROXY = ""`: false,
		network + `shell_environment_policy.set.CI = "1"`:         true,
	} {
		write(t, userConfig(), config)
		if (shellIn(project).Sandbox() == "") != metered {
			t.Errorf("%s: %q", config, shellIn(project).Sandbox())
		}
	}
}
