//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const nestingConfig = `packs = ["stripe"]
release_refused = true
policy = { currency = "USD", per_transaction = 5, limits = [{ amount = 1000, per = "24h" }] }
[[rule]]
name = "buy"
tool = "buy"
amount = "${input.amount}"
charged = "${response.charged}"
`

// A reader that recurses would overflow its stack on these, and no recover can catch that.
func TestDeeplyNestedJSONCrashesNothing(t *testing.T) {
	t.Parallel()
	h := newHome(t, nestingConfig)
	h.run("vaduno-hook", "init", "--managed-settings", filepath.Join(h.dir, "managed.json"))
	s := h.serve()
	run := func(input string, args ...string) string {
		t.Helper()
		cmd := h.command("vaduno-hook", args...)
		cmd.Dir, cmd.Stdin = h.dir, strings.NewReader(input)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() < 0 || strings.Contains(string(out), "fatal error") {
			t.Errorf("%v with %.150s crashed: %.300s", args, input, out)
		}
		return string(out)
	}
	transcript, settings := filepath.Join(h.dir, "transcript"), filepath.Join(h.dir, ".claude", "settings.json")
	hook := func(event, id, tool, input, response string) string {
		t.Helper()
		const payload = `{"hook_event_name":%q,"session_id":"s","tool_use_id":%q,"transcript_path":%q,"cwd":%q,` +
			`"tool_name":%q,"tool_input":%s,"tool_response":%s}`
		return run(fmt.Sprintf(payload, event, id, transcript, h.dir, tool, input, response), "hook")
	}
	for i, opener := range []string{"[", `{"a":`} {
		deep, id := strings.Repeat(opener, (8<<20)/len(opener)), strconv.Itoa(i)
		wantText(t, hook("PreToolUse", id, "buy", deep, "0"), "nested more than 10,000 deep")
		curl := strconv.Quote(`curl https://api.stripe.com/v1/refunds -d '{"amount":1,"a":` + deep[:1<<19] + "'")
		wantText(t, hook("PreToolUse", "curl"+id, "Bash", `{"command":`+curl+"}", "0"), "permissionDecision")
		hook("PreToolUse", "edit"+id, "Write", fmt.Sprintf(`{"file_path":%q,"content":%q}`, settings, `{"a":`+deep),
			"0")

		// The next payment reads the transcript for this hold, and a response may hold JSON inside a string.
		hook("PreToolUse", id, "buy", `{"amount":"1"}`, "0")
		row := fmt.Appendf(nil, `{"tool_use_id":%q,"is_error":true,"message":%s`+"\n", id, deep)
		must(0, os.WriteFile(transcript, row, 0o600))
		hook("PreToolUse", "next"+id, "buy", `{"amount":"1"}`, "0")
		hook("PostToolUse", id, "buy", `{"amount":"1"}`, strconv.Quote(deep))
		wantText(t, run("", "entries", "--state", "executed", "--json"), `"tool_use_id":"`+id+`"`)

		must(0, os.WriteFile(settings, []byte(`{"a":`+deep), 0o600))
		wantText(t, run("", "status"), "spent")
		run("", "doctor", "--managed-settings", filepath.Join(h.dir, "managed.json"))
		for _, line := range []string{"stream", "check", "import -", "replay transcript", "status --line"} {
			run(`{"a":`+deep+"\n", strings.Fields(line)...)
		}
		s.want(s.token, "/v1/grants", `{"policy":`+deep[:1<<19], "400 ")
	}
}
