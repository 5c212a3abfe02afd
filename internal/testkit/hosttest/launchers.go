package hosttest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host/claude"
	"github.com/vaduno/vaduno-hook/internal/testkit"
)

// A launcher knows how one host is found, set up and started, and what it calls its tools.
type launcher struct {
	// program is the host's path in node_modules. Claude Code has a variable of its own instead.
	program string
	// managed is the folder of the settings that the host obeys whatever its HOME.
	managed string
	// registration is where the user's registration belongs, in HOME.
	registration string
	// setUp writes the user's own settings, and gives the arguments and variables of a session without a terminal in
	// which the host itself allows every tool.
	setUp func(a *Agent, url string, server Server) (args, env []string)
	// review, if set, is what the user does after a hook is registered.
	review func(a *Agent)

	shell func(line string) Call
	write func(path, content string) Call
	mcp   func(server, tool string) Call
}

// Names gives the hosts that can be installed, by their names for --host.
func Names() []string { return []string{"claude", "codex", "gemini", "opencode", "copilot"} }

// Program gives the path of one of [Names], for a test that starts it on its own defaults, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	return launchers[name].find(t)
}

// find gives the host's program, or skips the test. PATH is never searched: a host there is someone's own.
func (l launcher) find(t testing.TB) (program string) {
	t.Helper()
	if l.program == "" {
		program = testkit.Need(t, "VADUNO_TEST_CLAUDE",
			"the absolute path of a claude binary installed from npm, as .ci/run does")
	} else {
		program = filepath.Join(testkit.Need(t, "VADUNO_TEST_HOSTS",
			"the folder in which npm installed the hosts, as .ci/run does"), "node_modules", l.program)
	}
	if !filepath.IsAbs(program) {
		t.Fatalf("a host needs an absolute path, not %q", program)
	}
	if _, err := os.Stat(program); err != nil {
		testkit.Skip(t, "the host is not installed: %v", err)
	}
	if _, err := os.Stat(l.managed); err == nil {
		testkit.Skip(t, "the host would obey this machine's managed settings in %s", l.managed)
	}
	return program
}

const key, prompt = "made-up-key", "Go ahead."

var claudeEnv = []string{
	"ANTHROPIC_API_KEY=" + key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false",
}

// platform is npm's name for this machine.
var platform = runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

func shellTool(tool string) func(string) Call {
	return func(line string) Call {
		return Call{Tool: tool, Input: object{"command": line, "description": "Run it"}}
	}
}

func writeTool(tool, pathField, contentField string) func(path, content string) Call {
	return func(path, content string) Call {
		return Call{Tool: tool, Input: object{pathField: path, contentField: content}}
	}
}

func mcpTool(format string) func(server, tool string) Call {
	return func(server, tool string) Call { return Call{Tool: fmt.Sprintf(format, server, tool)} }
}

var launchers = map[string]launcher{
	"claude": {
		managed: filepath.Dir(claude.ManagedSettings()), registration: ".claude/settings.json",
		shell: shellTool("Bash"), write: writeTool("Write", "file_path", "content"), mcp: mcpTool("mcp__%s__%s"),
		setUp: func(_ *Agent, url string, s Server) (args, env []string) {
			servers := encode(object{"mcpServers": object{s.Name: object{"command": s.Program, "args": s.Args}}})
			return []string{
					"-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash,Read,Write,mcp__" + s.Name,
					"--mcp-config", servers,
				},
				append([]string{"ANTHROPIC_BASE_URL=" + url}, claudeEnv...)
		},
	},
	"codex": {
		program: ".bin/codex", managed: "/etc/codex", registration: ".codex/hooks.json",
		shell: func(line string) Call {
			return Call{Tool: "exec_command", Input: object{"cmd": line, "yield_time_ms": 30_000}}
		},
		write: func(path, content string) Call {
			return Call{
				Tool: "apply_patch",
				text: "*** Begin Patch\n*** Add File: " + path + "\n+" + content + "\n*** End Patch\n",
			}
		},
		mcp: func(server, tool string) Call {
			return Call{Tool: tool, namespace: "mcp__" + strings.ReplaceAll(server, "-", "_")}
		},
		setUp: setUpCodex, review: trustCodexHooks,
	},
	"gemini": {
		program: ".bin/gemini", managed: "/etc/gemini-cli", registration: ".gemini/settings.json",
		shell: shellTool("run_shell_command"), write: writeTool("write_file", "file_path", "content"),
		mcp: mcpTool("mcp_%s_%s"),
		setUp: func(a *Agent, url string, s Server) (args, env []string) {
			a.save(".gemini/trustedFolders.json", encode(object{a.Project: "TRUST_FOLDER", a.Home: "TRUST_FOLDER"}))
			a.save(".gemini/settings.json", encode(object{
				"security":   object{"auth": object{"selectedType": "gemini-api-key"}},
				"general":    object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
				"privacy":    object{"usageStatisticsEnabled": false},
				"model":      object{"disableLoopDetection": true},
				"mcpServers": object{s.Name: object{"command": s.Program, "args": s.Args}},
			}))
			return []string{
					"-m", "gemini-2.5-flash", "--approval-mode", "yolo", "--include-directories", a.Home, "-p", prompt,
				},
				[]string{"GEMINI_API_KEY=" + key, "GOOGLE_GEMINI_BASE_URL=" + url}
		},
	},
	"opencode": {
		program: "opencode-" + platform + "/bin/opencode", managed: "/etc/opencode",
		registration: ".config/opencode/plugins/vaduno-hook.js",
		shell:        shellTool("bash"), write: writeTool("write", "filePath", "content"), mcp: mcpTool("%s_%s"),
		setUp: func(a *Agent, url string, s Server) (args, env []string) {
			a.save(".config/opencode/opencode.json", encode(object{
				"autoupdate": false, "share": "disabled", "snapshot": false, "model": "scripted/scripted",
				"permission": "allow",
				"provider": object{"scripted": object{
					"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": url + "/v1", "apiKey": key},
					"models": object{"scripted": object{}},
				}},
				"mcp": object{s.Name: object{"type": "local", "command": append([]string{s.Program}, s.Args...)}},
			}))
			return []string{"run", prompt}, []string{
				"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
				"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
			}
		},
	},
	"copilot": {
		program: "@github/copilot-" + platform + "/copilot", managed: "/etc/github-copilot",
		registration: ".copilot/hooks/vaduno-hook.json",
		shell:        shellTool("bash"), write: writeTool("create", "path", "file_text"), mcp: mcpTool("%s-%s"),
		setUp: func(a *Agent, url string, s Server) (args, env []string) {
			a.save(".copilot/mcp-config.json", encode(object{
				"mcpServers": object{
					s.Name: object{"type": "local", "command": s.Program, "args": s.Args, "tools": []string{"*"}},
				},
			}))
			return []string{"-p", prompt, "--allow-all", "--trust-folder"}, []string{
				"COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=scripted",
				"COPILOT_PROVIDER_BASE_URL=" + url + "/v1", "COPILOT_PROVIDER_API_KEY=" + key,
			}
		},
	},
}
