package codex

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := hookfile.Save(path, []byte(content), false); err != nil {
		t.Fatal(err)
	}
}

// scratch makes a user with no settings, and gives a project.
func scratch(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	t.Setenv(homeVariable, "")
	return filepath.Join(dir, "project")
}

// register runs init, and gives the config that a user's review would then write.
func register(t *testing.T, scope string) (target host.Target, path, trust string) {
	project := scratch(t)
	target = host.Target{Scope: scope, Project: project, ManagedFile: filepath.Join(project, "..", "etc", hooksFile)}
	notes, err := installer.Register(context.Background(), target, func(string) (host.Registration, error) {
		return host.Registration{Binary: "/bin/vaduno-hook", Home: "/h"}, nil
	})
	_, errConfig := os.Stat(userConfig())
	if err != nil || errConfig == nil || strings.Contains(fmt.Sprint(notes), "/hooks,") == (scope == host.Managed) {
		t.Fatalf("%v, %v, %v", notes, err, errConfig)
	}
	for _, f := range files(target, os.Getenv) {
		if f.Scope == scope && path == "" {
			path = f.Path
		}
	}
	for _, id := range registered(path) {
		trust += fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", id.key, id.hash)
	}
	return target, path, trust
}

func faults(t host.Target) (messages string) {
	for _, f := range installer.Diagnose(context.Background(), t, func(host.Hook) host.Findings {
		return nil
	}).Findings {
		if f.Level == host.Fault {
			messages += f.Message
		}
	}
	return messages
}

// The key and the hash are those that Codex 0.177.3 lists for this file.
func TestAnEntryIsKnownAsTheHostKnowsIt(t *testing.T) {
	got := identities("/f", []byte(`{"hooks":{"PreToolUse":[{"hooks":[]},{"hooks":[{"type":"command","command":"a"},`+
		`{"type":"command","command":"vaduno-hook hook --agent 'é<\"\u2028\t'","statusMessage":"hi"}]}]}}`))
	want := (identity{
		preToolUse, "/f:pre_tool_use:1:1", "sha256:ca63043a2572e3734169d48addbfd8d1473f5d9874f33af718b62c8277972943",
	})
	if len(got) != 1 || got[0] != want {
		t.Errorf("got %v", got)
	}
}

func TestDoctorFindsWhatKeepsTheHookFromRunning(t *testing.T) {
	target, _, trust := register(t, host.User)
	for config, want := range map[string]string{
		trust: "", "\ufeff" + strings.ReplaceAll(trust, "\n", "\r\n"): "", "": "not trusted it yet",
		strings.ReplaceAll(trust, "sha256:", "sha256:0"):                           "changed or moved",
		strings.ReplaceAll(trust, "trusted_hash", "enabled = false\ntrusted_hash"): "disabled in",
		trust + "[features]\nhooks = false":                                        "features.hooks = false",
		"features = { codex_hooks = false }\n" + trust:                             "features.codex_hooks = false",
	} {
		write(t, userConfig(), config)
		if (faults(target) == "") != (want == "") || !strings.Contains(faults(target), want) {
			t.Errorf("%s: %s", config, faults(target))
		}
	}
	write(t, userConfig(), trust)
	write(t, requirements(target), "allow_managed_hooks_only = true")
	if !strings.Contains(faults(target), "allow_managed_hooks_only") {
		t.Errorf("with only managed hooks allowed: %s", faults(target))
	}
}

func TestAProjectNeedsTrustAndAnAdministratorDoesNot(t *testing.T) {
	target, _, trust := register(t, host.Project)
	write(t, userConfig(), trust)
	if !strings.Contains(faults(target), "not trusted the folder") {
		t.Errorf("in an unknown folder: %s", faults(target))
	}
	write(t, userConfig(), trust+fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'", target.Project))
	if faults(target) != "" {
		t.Errorf("in a trusted folder: %s", faults(target))
	}
	target, _, _ = register(t, host.Managed)
	if faults(target) != "" {
		t.Errorf("managed: %s", faults(target))
	}
}

// Each file that is not valid here made Codex 0.177.3 skip all of its hooks.
func TestAFileIsReadAsStrictlyAsTheHostReadsIt(t *testing.T) {
	for content, valid := range map[string]bool{
		`{"description":"a"}`: true, `{"hooks":{"Foo":5}}`: true,
		`{"hooks":{"Stop":[{"x":1,"hooks":[{"type":"command","command":"a","y":1}]}]}}`: true,
		"\ufeff{}": false, `{"$schema":"a"}`: false, `{"hooks":{"Stop":[{"hooks":[{"type":"http"}]}]}}`: false,
		`{"hooks":{"Stop":[],"Stop":[]}}`:                                                 false,
		`{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"a","timeout":1.5}]}]}}`: false,
	} {
		void := (format{}).Read([]byte(content)).Unusable
		if (void == nil) != valid {
			t.Errorf("%s: %v", content, void)
		}
		after, err := format{}.Edit("f", []byte(content),
			&hookfile.Registration{Registration: host.Registration{Binary: "/vaduno-hook"}})
		mended := content == "\ufeff{}"
		if (err == nil) != (valid || mended) || (format{}).Read(after).Unusable != nil {
			t.Errorf("init on %s: %s, %v", content, after, err)
		}
	}
}

func TestAnAgentNeitherGivesNorTakesTrust(t *testing.T) {
	target, path, trust := register(t, host.User)
	data, _ := os.ReadFile(path)
	hooks, config := string(data), userConfig()
	const list, other = `"PreToolUse": [`, `{"hooks":[{"type":"command","command":"lint"}]}`
	for _, c := range []struct {
		path, before, after string
		refused             bool
	}{
		{config, trust, "model = 'a'\n" + trust, false},
		{config, trust, trust + "[hooks.state.other]\nenabled = false", false},
		{config, trust, "model = 'a'", true},
		{config, "", trust, true},
		{config, trust, trust + "enabled = false", true},
		{config, trust, trust + "[features]\nhooks = false", true},
		{filepath.Join(target.Project, folder, configFile), "", "features.hooks = false", true},
		{path, hooks, strings.Replace(hooks, list, `"Stop": [`+other+"],"+list, 1), false},
		{path, hooks, strings.Replace(hooks, list, list+other+",", 1), true},
		{path, hooks, strings.Replace(hooks, "31536000", "600", 1), true},
		{path, hooks, `{"x":1,` + hooks[1:], true},
	} {
		why := ""
		for _, place := range installer.Protect(host.Session{Project: target.Project}).Places() {
			if place.Path == c.path {
				why = place.JudgeEdit(host.Edit{
					Path: c.path, Before: []byte(c.before), After: []byte(c.after), Known: true,
				})
			}
		}
		if (why != "") != c.refused {
			t.Errorf("%s: %q for\n%s", c.path, why, c.after)
		}
	}
}

func TestAStartThatLeavesTheHookOutIsRefused(t *testing.T) {
	target, _, _ := register(t, host.User)
	write(t, filepath.Join(userDir(os.Getenv), "bare"+profileSuffix), "features.hooks = false")
	for args, refused := range map[string]bool{
		"exec go": false, "exec -c model=a --disable apps -p other go": false, "features enable hooks": false,
		"mcp add a -- b":       false,
		"exec --disable hooks": true, "--disable=codex_hooks": true, "features disable hooks": true,
		"exec -c features.hooks=false":    true,
		"--config features={hooks=false}": true, "-c hooks.state={}": true, "exec --ignore-user-config": true,
		"-p bare": true,
	} {
		s := host.Start{Env: func(string) shell.Word { return shell.Word{} }}
		for arg := range strings.FieldsSeq(args) {
			s.Args = append(s.Args, shell.Word{Text: arg})
		}
		why := installer.Protect(host.Session{Project: target.Project}).JudgeStart(s)
		if (why != "") != refused {
			t.Errorf("codex %s: %q", args, why)
		}
	}
}
