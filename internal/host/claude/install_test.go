package claude

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"

	"github.com/vaduno/vaduno-hook/internal/host"
)

// scratch gives a target whose every scope lies in a temporary folder, and a home.
func scratch(t *testing.T) (target host.Target, home string) {
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	return host.Target{
		Scope: host.User, Project: t.TempDir(), ManagedFile: user + "/etc/managed.json", Program: user + "/absent",
	}, t.TempDir()
}

func register(t *testing.T, target host.Target, home string) (scope string) {
	t.Helper()
	_, err := installer{}.Register(t.Context(), target, func(s string) (host.Registration, error) {
		scope = s
		return host.Registration{Binary: "/opt/vaduno-hook", Home: home}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return scope
}

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700),
		os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestAFileIsKnownByItsScope(t *testing.T) {
	target, home := scratch(t)
	for file, want := range map[string]string{
		os.Getenv("HOME") + "/.claude/settings.json": host.User,
		target.Project + "/.claude/settings.json":    host.Project,
		target.ManagedFile:                           host.Managed,
		target.Project + "/mine.json":                "",
	} {
		target.File = file
		got := register(t, target, home)
		if got != want {
			t.Errorf("%s: got the scope %q, want %q", file, got, want)
		}
		homes, _, err := (installer{}).Unregister(target, "/unrelated")
		if err != nil || !slices.Equal(homes, []string{home}) {
			t.Errorf("%s: unregistered %v, %v", file, homes, err)
		}
	}
}

func TestDiagnoseOffersAProbeThatTheAdapterCanReadAndAnswer(t *testing.T) {
	target, home := scratch(t)
	target.Scope = host.Project
	register(t, target, home)
	var hooks []host.Hook
	d := installer{}.Diagnose(t.Context(), target, func(h host.Hook) host.Findings {
		hooks = append(hooks, h)
		return host.Findings{{Check: "probed"}}
	})
	if len(hooks) != 1 || hooks[0].Home != home || !hooks[0].FromProject || d.Findings[0].Check != "probed" ||
		!slices.Equal(d.Registered, []string{hooks[0].File}) {
		t.Fatalf("got %+v and %+v", hooks, d)
	}
	e, err := Host().Decode(hooks[0].Probe)
	if err != nil || e.Phase != host.Before || e.Tool != host.ProbeTool {
		t.Fatalf("the probe reads as %+v, %v", e, err)
	}
	denial := budget.Denied(policy.RuleDenied, "no")
	for want, answer := range map[string]host.Answer{
		denial.Reason: {Decision: &denial}, "": {Decision: &budget.Decision{Verdict: budget.Ask, Reason: "well?"}},
	} {
		var out bytes.Buffer
		Host().Encode(e, answer, &out, io.Discard)
		got := hooks[0].Denial(out.Bytes())
		if got != want {
			t.Errorf("%s: got %q, want %q", &out, got, want)
		}
	}
}

func TestThePluginRunsWhileItIsEnabledAndInstalled(t *testing.T) {
	target, _ := scratch(t)
	dir, home := os.Getenv("HOME")+"/.claude", os.Getenv("HOME")+"/.vaduno"
	root, err := filepath.Abs("../../../plugin")
	if err != nil {
		t.Fatal(err)
	}
	want := func(why string, live bool) {
		t.Helper()
		_, got := (installer{}).Runs(target, home)
		if got != live {
			t.Errorf("%s: live should be %v", why, live)
		}
	}
	const enabled = `{"enabledPlugins": {"vaduno-hook@vaduno": true}}`
	put(t, dir+"/settings.json", enabled)
	want("not installed", false)
	put(t, dir+"/plugins/installed_plugins.json", `{"plugins": {"vaduno-hook@vaduno": [{"installPath": "`+root+`"}]}}`)
	want("installed", true)
	put(t, target.Project+"/.claude/settings.json", strings.Replace(enabled, "true", "false", 1))
	want("disabled by the project", false)
}

func TestCallsAreReadFromEventsAndTranscripts(t *testing.T) {
	for record, want := range map[string]string{
		`{"hook_event_name":"PreSkillShellCommand","tool_name":"Bash"}`:                                                              "Bash",
		`{"hook_event_name":"PostToolUseFailure","tool_name":"Edit"}`:                                                                "Edit",
		`{"hook_event_name":"SessionStart","tool_name":"Bash"}`:                                                                      "",
		`{"type":"assistant","message":{"content":[{"type":"tool_use","name":"A"},{"type":"text"},{"type":"tool_use","name":"B"}]}}`: "AB",
		`{"type":"user","message":{"content":[{"type":"tool_use","name":"A"}]}}`:                                                     "",
	} {
		got := ""
		for _, call := range (installer{}).Calls([]byte(record)) {
			got += call.Tool
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", record, got, want)
		}
	}
}
