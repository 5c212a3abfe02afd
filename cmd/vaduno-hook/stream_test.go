package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit"
	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
)

// resident starts a command that stays, and gives its standard input and a line reader for each of its outputs.
func resident(t *testing.T, home string, args ...string) (stdin io.Writer, stdout, stderr func() string) {
	cmd := exec.CommandContext(t.Context(), "vaduno-hook", append(args, "--home", home)...)
	cmd.Env = []string{"HOME=" + home}
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	errs, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := func(r io.Reader) func() string {
		buffered := bufio.NewReader(r)
		return func() string { line, _ := buffered.ReadString('\n'); return line }
	}
	return in, lines(out), lines(errs)
}

func wantText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Fatalf("want %s in: %.2000s", part, got)
		}
	}
}

func TestStream(t *testing.T) {
	home := demoHome(t)
	in, answer, logged := resident(t, home, "stream")
	send := func(request string, want ...string) {
		t.Helper()
		fmt.Fprint(in, request, "\r\n\n")
		wantText(t, answer(), want...)
	}
	decide := func(id string, cents int) string {
		return fmt.Sprintf(
			`{"id":7,"op":"decide","tool_use_id":%q,"tool_name":"mcp__shop__buy_credits","tool_input":{"cents":%d}}`,
			id, cents)
	}
	send("\ufeff"+decide("a", 500), `{"id":7,"decision":"authorized"`)
	send(`{"op":"settle","tool_use_id":"a","outcome":"failed"}`, `"state":"failed"`)
	send(decide("b", 900), `"decision":"ask"`)
	send(`{"op":"settle","tool_use_id":"b","outcome":"never_ran"}`, `"state":"released"`)
	send(string(eventJSON("Pre", "c", "ls")), `"decision":"none"`)
	send(strings.Replace(string(eventJSON("Pre", "skill", "paycli send -a 50")), "PreToolUse", "PreSkillShellCommand",
		1), "PER_TXN_LIMIT_EXCEEDED")
	for _, bad := range []string{
		`{"op":"decide"`, `[]`, `{"op":"pay"}`, `{"op":"decide"}`, `{"op":"settle","outcome":"x"}`,
		strings.Repeat("x", 64<<20+9),
	} {
		send(bad, `"decision":"deny","code":"PAYLOAD_INVALID"`)
	}

	// A one-shot hook gets the ledger while the sidecar waits.
	if out, code := inHome(home, eventJSON("Pre", "d", "paycli send -a 8"), "hook"); code != 0 {
		t.Fatal(out)
	}
	send(decide("e", 701), "BUDGET_EXCEEDED")

	// An editor saves by rename. The edit is noticed with no request to prompt it.
	for _, edit := range [][3]string{
		{`"20.00"`, "config reloaded", `"authorized"`}, {`"30.00"`, "config is fixed", "CONFIG_INVALID"},
	} {
		config := bytes.Replace(demoConfig, []byte(edit[0]), []byte(`"30.00"`), 1)
		if edit[2] == "CONFIG_INVALID" {
			config = append(config, "per_dya = 1"...)
		}
		draft := filepath.Join(home, "draft")
		if err := os.WriteFile(draft, config, 0o600); err != nil ||
			os.Rename(draft, filepath.Join(home, "vaduno.toml")) != nil {
			t.Fatal("saving failed", err)
		}
		wantText(t, logged(), edit[1])
		send(decide(edit[1], 701), edit[2])
	}
}

func TestLogFollowsOtherProcesses(t *testing.T) {
	home := demoHome(t)
	_, next, _ := resident(t, home, "log", "--follow", "--json")
	wantText(t, next(), `"kind":"ledger.created"`)
	inHome(home, nil, "freeze", "audit")
	wantText(t, next()+next()+next(), `"kind":"grant.issued"`, `"kind":"ledger.frozen"`)
	inHome(home, eventJSON("Pre", "a", "paycli send -a 1"), "hook")
	wantText(t, next(), `"kind":"call.denied"`, `"code":"FROZEN"`)
}

func TestFrameworkBindings(t *testing.T) {
	examples, _ := filepath.Abs("../../examples/frameworks")
	node, err := exec.LookPath("node")
	if _, missing := os.Stat(filepath.Join(examples, "dist")); err != nil || missing != nil {
		testkit.Skip(t, "needs node, and 'npm ci && npm run build' in examples/frameworks")
	}
	binary, _ := exec.LookPath("vaduno-hook")
	for _, framework := range []string{"vercel-ai", "openai-agents", "langchain", "claude-agent-sdk"} {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			host, home := hosttest.New(t), demoHome(t)
			host.Exec("cp", filepath.Join(examples, "vaduno.toml"), home)
			var script []hosttest.Call // The other trials carry their model with them.
			if framework == "claude-agent-sdk" {
				script = []hosttest.Call{
					buyCredits("small", 150), buyCredits("large", 99900), buyCredits("declined", 200),
				}
			}
			trial := filepath.Join(examples, "dist", "trials", framework+".js")
			_, out := host.Drive(script, node, trial, binary, home)
			wantText(t, out, "ran small\nran declined\n", "vaduno: PER_TXN_LIMIT_EXCEEDED")
			entries, _ := inHome(home, nil, "entries", "--json")
			shopper{t: t}.wantLines(entries, []string{"state", "amount"}, []string{"executed 1.50", "failed 2.00"})

			_, out = host.Drive(script, node, trial, binary+"-missing", home)
			if strings.Contains(out, "ran small") {
				t.Fatalf("without the sidecar:\n%s", out)
			}
			wantText(t, out, "LEDGER_UNAVAILABLE")
		})
	}
}
