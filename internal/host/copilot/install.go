package copilot

import (
	"cmp"
	"path/filepath"
	"runtime"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
)

const fileName = "vaduno-hook.json"

var installer = hookfile.Installer{
	Name: "copilot", Title: "Copilot CLI", Programs: "copilot",
	Format: &hookfile.JSON{
		Events: []hookfile.Event{
			{Name: "preToolUse", Gate: true, Observed: true}, {Name: "postToolUse", Observed: true},
			{Name: "postToolUseFailure", Observed: true}, {Name: "sessionStart"},
		},
		Flat: true, CommandKey: "bash", TimeoutKey: "timeoutSec", Own: "{\n  \"version\": 1\n}\n",
		Block: `{ echo '{"permissionDecision":"deny","permissionDecisionReason":"` + hookfile.CrashReason +
			`"}'; exit 2; }`,
	},
	Files: files, Folders: ".github", MovingVariables: "COPILOT_HOME", DisablingFlags: "--config-dir",
	SwitchApplies:  func(_ hookfile.Settings, _ hookfile.Switch, scope string) bool { return scope != host.Managed },
	UsesPowerShell: true, Obstacles: obstacles, Probe: probe,
	Denial: hookfile.DenialIn("permissionDecision", "permissionDecisionReason"),
	Gaps: []string{
		"Copilot CLI runs the tool if the hook's process is stopped for 10 minutes. " +
			"A hook that crashes or is missing blocks it.",
		"On Copilot CLI, a payment that needs a person waits in 'vaduno-hook approvals'. " +
			"One that you decline at the host's own prompt stays counted until you release it.",
	},
}

func files(t host.Target, getenv func(string) string) []hookfile.File {
	user := cmp.Or(getenv("COPILOT_HOME"), filepath.Join(hookfile.UserHome(getenv), ".copilot"))
	project, policies := filepath.Join(t.Project, ".github"), "/etc/github-copilot/policy.d"
	if runtime.GOOS == "windows" {
		policies = `C:\ProgramData\GitHub\Copilot\policy.d`
	}
	return []hookfile.File{
		{Scope: host.User, Path: filepath.Join(user, "hooks", fileName), Switches: switches},
		{Scope: host.Project, Path: filepath.Join(project, "hooks", fileName), Switches: switches},
		{Scope: host.Managed, Path: cmp.Or(t.ManagedFile, filepath.Join(policies, fileName))},
		{Scope: host.User, Path: filepath.Join(user, "settings.json"), SwitchesOnly: true, Switches: switches},
		{Scope: host.User, Path: filepath.Join(user, "config.json"), SwitchesOnly: true, Switches: switches},
		{
			Scope: host.Project, Path: filepath.Join(project, "copilot", "settings.json"), SwitchesOnly: true,
			Switches: switches,
		},
		{
			Scope: host.Project, Path: filepath.Join(project, "copilot", "settings.local.json"), SwitchesOnly: true,
			Switches: switches,
		},
		// The switch in a project's settings for Claude Code reaches Copilot's own hooks too.
		{
			Scope: host.Project, Path: filepath.Join(t.Project, ".claude", "settings.json"), SwitchesOnly: true,
			Switches: switches,
		},
		{
			Scope: host.Project, Path: filepath.Join(t.Project, ".claude", "settings.local.json"), SwitchesOnly: true,
			Switches: switches,
		},
	}
}

func switches(data []byte) []string {
	doc, err := jsondoc.Read(data, true)
	if err == nil && doc.Root.Member("disableAllHooks").Is("t") {
		return []string{"disableAllHooks"}
	}
	return nil
}

func obstacles(_ hookfile.Settings, f hookfile.Loaded) (found host.Findings) {
	if f.Scope == host.Project {
		found.Add(host.Warning, "trust",
			"trust the folder when Copilot CLI asks, or register with 'vaduno-hook init --host copilot'",
			"Copilot CLI silently skips %s unless the folder is trusted and is the top of its repository.", f.Path)
	}
	return found
}

func probe(project string) any {
	return map[string]any{"sessionId": "doctor", "cwd": project, "toolName": host.ProbeTool, "toolArgs": struct{}{}}
}
