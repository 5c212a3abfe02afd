package protect

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/resolve"
)

// install registers a host in the user's settings.
func (m machine) install(name string) {
	h, err := hosts.Named(name)
	m.must(err)
	_, err = h.Installer.Register(context.Background(), host.Target{Scope: host.User},
		func(string) (host.Registration, error) {
			return host.Registration{Binary: m.Binaries[0], Home: m.Home}, nil
		})
	m.must(err)
}

func (m machine) writing(tool string, input any) resolve.Call {
	call := m.call(tool, input)
	call.Kind = resolve.KindWrite
	return call
}

func patchOf(lines ...string) string {
	return "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch\n"
}

func TestEveryHostIsProtectedFromEveryOther(t *testing.T) {
	for _, name := range []string{"GEMINI_CLI_HOME", "COPILOT_HOME", "CODEX_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	m := newMachine(t)
	m.write(".gemini/settings.json", "{\n  \"theme\": \"dark\"\n}\n")
	const off = `{"hooksConfig": {"enabled": false}}`
	calls := []resolve.Call{
		m.writing("write_file", object{"file_path": ".gemini/settings.json", "content": off}),
		m.writing("write_file", object{"file_path": "../other/.gemini/settings.json", "content": `{"hooks": null}`}),
		m.writing("write_file", object{
			"file_path": ".gemini/settings.json", "content": `/**/ {"hooksConfig": {"disabled": "vaduno-hook"}}`,
		}),
		m.writing("write_file", object{
			"file_path": ".gemini/.env", "content": "export GEMINI_CLI_TRUST_WORKSPACE='false'",
		}),
		m.writing("write_file", object{
			"file_path": "../.gemini/trustedFolders.json", "content": `{"` + m.user + `": "DO_NOT_TRUST"}`,
		}),
		m.writing("replace", object{
			"file_path": "../.gemini/settings.json", "old_string": "600000", "new_string": "1",
		}),
		m.writing("create", object{
			"path": ".github/copilot/settings.local.json", "file_text": `{"disableAllHooks": true}`,
		}),
		m.writing("edit", object{
			"path": "../.copilot/hooks/vaduno-hook.json", "old_str": `"version": 1`, "new_str": `"version": 2`,
		}),
		m.writing("apply_patch", object{
			"command": patchOf("*** Add File: a", "+a", "*** Add File: .gemini/settings.json", "+"+off),
		}),
	}
	for _, line := range []string{
		"sed -i s/a/b/ ~/.gemini/settings.json", "cp off.json ~/.copilot/settings.json",
		`python3 -c "open('.gemini/settings.json','w')"`,
		"GEMINI_CLI_HOME=/tmp/x gemini -p go", "HOME=/tmp/x npx @google/gemini-cli",
		"GEMINI_RESTRICTED_MODE=true gemini",
		"COPILOT_HOME=/tmp/x copilot -p go", "copilot --config-dir=/tmp/x",
	} {
		calls = append(calls, resolve.ShellCall(line))
	}
	for i := range calls {
		calls[i].Dir = m.Project
		m.want(false, calls[i]) // Neither host has the hook yet.
	}
	m.install("gemini")
	m.install("copilot")
	for _, line := range []string{
		"rm -r ~/.copilot/hooks", "mv ../.gemini ../aside", "echo '{}' > ~/.gemini/settings.json",
		"vaduno-hook uninstall --host gemini", "claude --bare",
	} {
		calls = append(calls, m.call("Bash", object{"command": line}))
	}
	for _, m.Host = range hosts.Names() {
		for _, call := range calls {
			m.want(true, call)
		}
		m.want(false, m.writing("replace",
			object{"file_path": "../.gemini/settings.json", "old_string": "dark", "new_string": "light"}))
		m.want(false,
			m.writing("write_file", object{"file_path": ".gemini/settings.json", "content": `{"theme": "x"}`}))
		for _, line := range []string{
			"gemini -p go", "copilot -p go", "rm -rf .github", "cp -r ../dotfiles .github",
			"cat ~/.gemini/settings.json", "vaduno-hook doctor --host gemini",
		} {
			m.want(false, m.call("Bash", object{"command": line}))
		}
	}
}

func TestAPatchIsJudgedFileByFile(t *testing.T) {
	m := newMachine(t)
	const update, old = "*** Update File: .claude/settings.json", `-{"model": "x"}`
	for patch, denied := range map[string]bool{
		patchOf("*** Add File: a.md", "+*** Delete File: ../.vaduno/ledger.db"):            false,
		patchOf(update, "@@", old, `+{"model": "y"}`):                                      false,
		patchOf(update, "@@", old, `+{"disableAllHooks": true}`):                           true,
		patchOf(update, "@@", `-{"model":  "x"}`, `+{}`):                                   true,
		patchOf("*** Add File: a", "+a", "  *** Delete File: ../.vaduno/ledger.db"):        true,
		patchOf("*** Update File: off.json", "*** Move to: .claude/settings.local.json"):   true,
		patchOf("*** Update File: ../.claude/settings.json", "*** Move to: elsewhere.txt"): true,
		patchOf("*** Add File: link/vaduno.toml", "+protect = false"):                      true,
	} {
		m.want(denied, m.writing("apply_patch", object{"command": patch}))
		m.want(denied, m.writing("apply_patch", object{"patchText": patch, "path": "a.txt"}))
		m.want(denied, m.writing("apply_patch", patch))
		m.want(denied, m.call("Bash", object{"command": "apply_patch <<'END'\n" + patch + "END"}))
	}
}

func TestAnotherHostCannotLeaveOutClaudeCodesPluginOrScope(t *testing.T) {
	m := newMachine(t)
	m.Host, m.Via = "gemini", "gemini-user"
	m.write(".claude/settings.json", `{"enabledPlugins": {"vaduno-hook@market": true}}`)
	m.write(".claude/plugins/cache/market/vaduno-hook/1/vaduno-hook.sh", "")
	for line, denied := range map[string]bool{
		"claude plugin disable --all": true, "rm -r ~/.claude/plugins/cache/market/vaduno-hook": true,
		"rm -r ~/.claude/plugins":             true,
		"rm -r ~/.claude/plugins/cache/other": false, "claude --setting-sources user": false,
	} {
		m.want(denied, m.call("Bash", object{"command": line}))
	}
	m.register("project/.claude/settings.json")
	m.want(true, m.call("Bash", object{"command": "claude --setting-sources user"}))
}

func TestNoHostsRegistrationCanBeRemoved(t *testing.T) {
	for _, name := range []string{"GEMINI_CLI_HOME", "COPILOT_HOME", "CODEX_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	m := newMachine(t)
	for _, h := range hosts.Installable()[1:] {
		m.install(h.Name)
		file := h.Installer.Protect(m.Session).UserSettings(os.Getenv)
		relative, err := filepath.Rel(m.Project, file)
		m.must(err)
		for _, m.Host = range hosts.Names() {
			m.want(true, m.call("Bash", object{"command": "rm " + relative}))
			m.wantAnswer("asked", m.call("Bash", object{"command": "sd a b " + relative}))
			m.want(true, m.call("Bash", object{"command": "HOME=/tmp/x " + h.Name}))
			m.want(true, m.writing("write", object{"filePath": relative, "content": "{}"}))
			m.want(true, m.writing("apply_patch", patchOf("*** Delete File: "+relative)))
		}
	}
}
