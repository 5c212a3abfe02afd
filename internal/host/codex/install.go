package codex

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
)

const (
	folder, homeVariable  = ".codex", "CODEX_HOME"
	hooksFile, configFile = "hooks.json", "config.toml"
)

var installer = hookfile.Installer{
	Name: "codex", Title: "Codex", Programs: "codex",
	Format: format{}, Files: files, Folders: folder, ReadsParents: true,
	UsesPowerShell: true, MovingVariables: homeVariable, DisablingFlags: "--ignore-user-config", JudgeStart: judgeStart,
	Obstacles: obstacles, Probe: probe, Denial: hookfile.NestedDenial,
	Gaps: []string{
		"Codex does not report what the model types into a program that is already running. " +
			"A line that opens a bare shell or interpreter needs a person, but other programs can take commands too.",
		"Codex reports no failure, so a payment that fails, or that you decline at the host's own prompt, " +
			"stays counted until you release it.",
		"On Codex, a payment that needs a person waits in 'vaduno-hook approvals'.",
		"Codex's sandbox keeps commands from the meter unless it allows the network. " +
			"Under 'vaduno-hook run' their requests then fail.",
	},
}

func userDir(getenv func(string) string) string {
	return cmp.Or(getenv(homeVariable), filepath.Join(hookfile.UserHome(getenv), folder))
}

func userConfig() string { return filepath.Join(userDir(os.Getenv), configFile) }

func managedHooks(t host.Target) string {
	if runtime.GOOS == "windows" {
		return cmp.Or(t.ManagedFile, `C:\ProgramData\OpenAI\Codex\`+hooksFile)
	}
	return cmp.Or(t.ManagedFile, "/etc/codex/"+hooksFile)
}

// requirements gives the file with which an administrator limits every account's config.
func requirements(t host.Target) string {
	return filepath.Join(filepath.Dir(managedHooks(t)), "requirements.toml")
}

func files(t host.Target, getenv func(string) string) []hookfile.File {
	user, project, system := userDir(getenv), filepath.Join(t.Project, folder), filepath.Dir(managedHooks(t))
	return []hookfile.File{
		{Scope: host.User, Path: filepath.Join(user, hooksFile), Judge: judgeHooks},
		{Scope: host.Project, Path: filepath.Join(project, hooksFile), Judge: judgeHooks},
		{Scope: host.Managed, Path: managedHooks(t)},
		{
			Scope: host.User, Path: filepath.Join(user, configFile), SwitchesOnly: true, Switches: switches,
			Judge: func(e host.Edit) string { return judgeConfig(t, e) },
		},
		{Scope: host.Project, Path: filepath.Join(project, configFile), SwitchesOnly: true, Switches: switches},
		{Scope: host.Managed, Path: filepath.Join(system, configFile), SwitchesOnly: true, Switches: switches},
		{
			Scope: host.Managed, Path: filepath.Join(system, "managed_config.toml"), SwitchesOnly: true,
			Switches: switches,
		},
		{Scope: host.Managed, Path: requirements(t), SwitchesOnly: true, Switches: switches, Judge: judgeRequirements},
	}
}

func probe(project string) any {
	return map[string]any{
		"hook_event_name": preToolUse, "session_id": "doctor", "cwd": project, "tool_name": host.ProbeTool,
		"tool_input": struct{}{},
	}
}
