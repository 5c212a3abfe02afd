package hosttest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

const codexConfig = ".codex/config.toml"

// setUpCodex keeps the sandbox on. The scratch HOME is under /tmp, which is therefore made read-only, as a real HOME
// is.
func setUpCodex(a *Agent, url string, s Server) (args, env []string) {
	a.save(codexConfig, fmt.Sprintf(`model = "gpt-5.5"
model_provider = "scripted"
sandbox_mode = "workspace-write"
sandbox_workspace_write.exclude_slash_tmp = true
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false, daemon_updates = false }

[projects.%q]
trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[mcp_servers.%q]
command = %q
args = %s
required = true
default_tools_approval_mode = "approve"
`, a.Project, url, s.Name, s.Program, encode(s.Args)))
	return []string{"exec", "--skip-git-repo-check", prompt}, []string{"SCRIPTED_KEY=" + key}
}

// trustCodexHooks asks Codex for the hash of each hook, and saves it as Codex does when the user accepts the hook.
func trustCodexHooks(a *Agent) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), patience)
	defer cancel()
	cmd := a.command(ctx, a.env, a.program, "app-server")
	stdin, err := cmd.StdinPipe()
	a.must(err)
	stdout, err := cmd.StdoutPipe()
	a.must(err)
	a.must(cmd.Start())
	defer func() { _, _ = stdin.Close(), cmd.Wait() }()
	for _, message := range []object{
		{"id": 1, "method": "initialize", "params": object{"clientInfo": object{"name": "hosttest", "version": "1"}}},
		{"method": "initialized"},
		{"id": 2, "method": "hooks/list", "params": object{"cwds": []string{a.Project}}},
	} {
		fmt.Fprintln(stdin, encode(message))
	}
	var reply struct {
		ID     int `json:"id"`
		Result struct {
			Data []struct {
				Hooks []struct {
					Key  string `json:"key"`
					Hash string `json:"currentHash"`
				} `json:"hooks"`
			} `json:"data"`
		} `json:"result"`
	}
	lines := bufio.NewScanner(stdout)
	for reply.ID != 2 && lines.Scan() {
		a.must(wire.Decode(lines.Bytes(), &reply))
	}
	if len(reply.Result.Data) == 0 || len(reply.Result.Data[0].Hooks) == 0 {
		a.t.Fatalf("Codex lists no hook: %s", lines.Text())
	}
	config, err := os.ReadFile(filepath.Join(a.Home, codexConfig))
	a.must(err)
	for _, hook := range reply.Result.Data[0].Hooks {
		config = fmt.Appendf(config, "\n[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.Hash)
	}
	a.save(codexConfig, string(config))
}
