// Package hosttest drives the real Claude Code against a scripted model on loopback.
//
// The host gets a scratch HOME, a made-up key and nothing of the caller's environment, so no test can reach
// anyone's settings, transcripts or account.
package hosttest

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/testkit"
)

// Host is one scratch installation of Claude Code. Its sessions share their folders.
type Host struct {
	Home    string // its HOME
	Project string // its working directory
	// Env is the whole environment of the host, and of what Exec runs.
	Env []string

	t      testing.TB
	binary string
	calls  int
}

// New prepares a host from the binary that VADUNO_TEST_CLAUDE names, or skips the test. PATH is never searched:
// the claude there is someone's own.
func New(t testing.TB) *Host {
	t.Helper()
	binary := testkit.Need(t, "VADUNO_TEST_CLAUDE", "the absolute path of a claude binary installed from npm, as .ci/run does")
	if !filepath.IsAbs(binary) {
		t.Fatalf("VADUNO_TEST_CLAUDE must be an absolute path, not %q", binary)
	}
	managed := filepath.Dir(settings.SourcesFor("").Managed)
	if _, err := os.Stat(managed); err == nil {
		testkit.Skip(t, "the host would obey this machine's managed settings in %s", managed)
	}
	root := t.TempDir()
	h := &Host{Home: filepath.Join(root, "home"), Project: filepath.Join(root, "project"), t: t, binary: binary}
	tmp := filepath.Join(root, "tmp")
	for _, dir := range []string{h.Home, h.Project, tmp} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	h.Env = []string{
		"HOME=" + h.Home, "TMPDIR=" + tmp, "CLAUDE_CODE_TMPDIR=" + tmp, "XDG_RUNTIME_DIR=" + tmp,
		"PATH=/usr/bin:/bin", "SHELL=/bin/bash", "LANG=C.UTF-8",
		"ANTHROPIC_API_KEY=made-up-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false",
	}
	return h
}

// Call is a tool call that the model makes.
type Call struct {
	Tool  string
	Input map[string]any
	// inner, if set, is made by the subagent that this call starts.
	inner *Call
}

// InSubagent gives a call that has a subagent make another. A session may have one of these.
func InSubagent(inner Call) Call {
	return Call{Tool: "Agent", Input: map[string]any{"description": "Work", "prompt": subagentPrompt, "subagent_type": "general-purpose"}, inner: &inner}
}

// Result is what the model was told of a call.
type Result struct {
	ID      string // the tool_use_id, unique within a Host
	Text    string
	IsError bool
}

// Run plays one non-interactive session, with extra flags, in which the model makes the calls one after another.
func (h *Host) Run(flags []string, calls ...Call) []Result {
	h.t.Helper()
	results, _ := h.Drive(calls, h.binary, append([]string{"-p", "Go ahead.", "--output-format", "json", "--permission-mode", "default"}, flags...)...)
	return results
}

// Drive is [Host.Run] for any program that starts a host. It gives the program's output too.
func (h *Host) Drive(calls []Call, program string, args ...string) ([]Result, string) {
	h.t.Helper()
	m := newModel(calls, h.calls)
	h.calls += len(calls)
	server := httptest.NewServer(m)
	defer server.Close()

	// The model is also the proxy, and refuses to be one: a request for any other address stays on this machine.
	env := []string{"ANTHROPIC_BASE_URL=" + server.URL, "HTTPS_PROXY=" + server.URL, "HTTP_PROXY=" + server.URL, "NO_PROXY=127.0.0.1"}
	out := h.exec(env, program, args)
	results := m.results()
	if len(results) != len(calls) {
		h.t.Fatalf("the host answered %d of %d calls:\n%s", len(results), len(calls), out)
	}
	return results, out
}

// Exec runs a program as the host's user would, in the project, and gives its output. It must succeed.
func (h *Host) Exec(program string, args ...string) string {
	h.t.Helper()
	return h.exec(nil, program, args)
}

func (h *Host) exec(env []string, program string, args []string) string {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = h.Project, slices.Concat(env, h.Env), 5*time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}
