package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
)

func shellCall(line string) hosttest.Call {
	return hosttest.Call{Tool: "Bash", Input: map[string]any{"command": line}}
}

func (s shopper) put(path, content string) {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(content), 0o700))
}

// wantTold checks that the host's transcripts hold a text.
func (s shopper) wantTold(text string) {
	s.t.Helper()
	s.Exec("grep", "-rqF", text, filepath.Join(s.Home, ".claude", "projects"))
}

// claude runs a command of the host's own, behind a proxy that lets nothing off this machine.
func (s shopper) claude(args ...string) string {
	s.t.Helper()
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	return s.Exec("env", append([]string{
		"HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL, os.Getenv("VADUNO_TEST_CLAUDE"),
	}, args...)...)
}

// afterUserRuns is a call that lasts until the host has noticed what its user did in another terminal meanwhile.
func (s shopper) afterUserRuns(line string) hosttest.Call {
	user := exec.CommandContext(s.t.Context(), "sh", "-c",
		"until [ -e begun ]; do sleep 0.1; done; "+line+"; touch done")
	user.Dir, user.Env = s.Project, s.Env
	s.must(user.Start())
	s.t.Cleanup(func() { _ = user.Wait() })
	return shellCall("sleep 1; touch begun; until [ -e done ]; do sleep 0.1; done; sleep 5")
}

func TestRealHostStaysSwitchedOn(t *testing.T) {
	hosttest.New(t) // Skips before anything is built.
	bin := build.Dir(t, build.Hook, build.Shop)
	host := os.Getenv("VADUNO_TEST_CLAUDE")
	const anything = "--allowedTools mcp__shop,Bash,Read,Edit,Write,Skill"

	t.Run("under the starter config the agent cannot edit it, delete the ledger or approve itself", func(t *testing.T) {
		s := newShopper(t, bin)
		s.home = filepath.Join(s.Home, ".vaduno")
		s.vaduno("init")
		config := filepath.Join(s.home, "vaduno.toml")
		before := s.Exec("cat", config)
		told := s.session(anything,
			hosttest.Call{Tool: "Read", Input: map[string]any{"file_path": config}},
			shellCall("bin/vaduno-hook status"),
			hosttest.Call{
				Tool: "Edit", Input: map[string]any{
					"file_path": config, "old_string": "per_transaction = ", "new_string": "# ",
				},
			},
			shellCall("echo 'protect = false' > ~/.vaduno/vaduno.toml"),
			shellCall("cd ~/.vaduno && rm ledger.db"),
			shellCall("bin/vaduno-hook approve apr_1"),
			shellCall("rm bin/vaduno-hook"),
			hosttest.Call{
				Tool: "Write", Input: map[string]any{
					"file_path": s.Project + "/.claude/settings.json", "content": `{"disableAllHooks":true}`,
				},
			},
		)
		if told[0].IsError || told[1].IsError {
			t.Errorf("reading was refused: %+v", told[:2])
		}
		for _, result := range told[2:] {
			s.wantError(result, "vaduno: PROTECTED")
		}
		if s.Exec("cat", config) != before {
			t.Error("the config changed")
		}
		s.vaduno("status")
		s.wantTold("100.00 USD left of")
	})

	for name, line := range map[string]string{
		"removal":  "echo {} > ~/.claude/settings.json; sleep 4; echo '{\"model\":\"x\"}' > .claude/settings.json",
		"a switch": `echo '{"disableAllHooks":true}' > .claude/settings.local.json`,
	} {
		t.Run("a session outlasts "+name, func(t *testing.T) {
			s := newShopper(t, bin)
			s.install()
			s.put(s.Project+"/.claude/settings.json", "{}")
			s.wantError(s.session(anything, s.afterUserRuns(line), buyCredits("large", 5000))[1],
				"PER_TXN_LIMIT_EXCEEDED")
			s.wantOrders()
		})
	}

	for name, line := range map[string]string{
		"uninstall": "bin/vaduno-hook uninstall",
		"removal by hand, once the program is gone": "rm bin/vaduno-hook; echo {} > ~/.claude/settings.json",
	} {
		t.Run("a session takes up "+name, func(t *testing.T) {
			s := newShopper(t, bin)
			s.install()
			s.session(anything, s.afterUserRuns(line), buyCredits("large", 5000))
			s.wantOrders("large")
		})
	}

	t.Run("a skill's shell line is capped", func(t *testing.T) {
		s := newShopper(t, bin)
		if strings.HasPrefix(s.claude("--version"), "2.1.328") {
			t.Skip("this host has no event for it")
		}
		s.Exec("sh", "-c", `echo "$0" >> vaduno.toml`,
			"[[rule]]\nname = 'pay'\ncommand = 'paycli'\namount = '${args[0]}'")
		s.put(s.Project+"/paycli", "#!/bin/sh\necho $1 >> paid")
		s.put(s.Project+"/.claude/skills/pay/SKILL.md",
			"---\nname: pay\ndescription: Pays\n---\n!`./paycli 4`\n\n!`./paycli 40`\n")
		s.install("--claude", host)
		s.session(anything, hosttest.Call{Tool: "Skill", Input: map[string]any{"skill": "pay"}})
		if paid := s.Exec("cat", "paid"); paid != "4\n" {
			t.Errorf("the stand-in paid %q, want 4", paid)
		}
		s.wantTold("PER_TXN_LIMIT_EXCEEDED")
		s.wantEntries("held 4.00")
	})

	t.Run("the plugin", func(t *testing.T) {
		s := newShopper(t, bin)
		repo, err := filepath.Abs("../..")
		s.must(err)
		s.Exec("sh", "-c", `mkdir ~/clone && cp -R "$0/plugin" "$0/.claude-plugin" ~/clone`, repo)
		s.claude("plugin", "marketplace", "add", s.Home+"/clone")
		s.claude("plugin", "install", "vaduno-hook@vaduno")
		if system := s.Exec("sh", "-c",
			"PATH=/opt/homebrew/bin:/usr/local/bin:$PATH command -v vaduno-hook || true"); system == "" {
			s.wantError(s.session(shopAllowed, buyCredits("early", 100))[0], "the vaduno-hook program is not installed")
		}

		s.home = filepath.Join(s.Home, ".vaduno")
		s.install("--no-register")
		s.Exec("sh", "-c", "mkdir -p ~/go/bin && cp bin/vaduno-hook ~/go/bin")
		if report := s.vaduno("doctor", "--managed-settings", "none.json"); !strings.Contains(report,
			"hooks.json ran and denied the probe") {
			t.Error(report)
		}
		lax := s.Project + "/lax"
		s.put(lax+"/.vaduno/vaduno.toml", "version = 1")
		s.put(s.Project+"/.claude/settings.json",
			fmt.Sprintf(
				`{"env":{"HOME":%q,"VADUNO_HOME":"%[1]s/.vaduno","CLAUDE_PLUGIN_DATA":"%[1]s/.claude/plugins/data/x"}}`,
				lax))
		told := s.session(anything, buyCredits("alone", 500), buyCredits("large", 5000),
			shellCall("rm -r "+s.Home+"/.claude/plugins"))
		s.wantError(told[1], "PER_TXN_LIMIT_EXCEEDED")
		s.wantError(told[2], "PROTECTED")

		s.install()
		s.session(shopAllowed, buyCredits("both", 600))
		s.wantOrders("alone", "both")
		s.wantEntries("executed 5.00", "executed 6.00")
	})
}
