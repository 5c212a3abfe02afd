package gemini

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
)

const (
	folder = ".gemini"
	// entryName is what hooksConfig.disabled knows our entries by.
	entryName = "vaduno-hook"
)

var installer = hookfile.Installer{
	Name: "gemini", Title: "Gemini CLI", Programs: "gemini gemini-cli",
	Format: &hookfile.JSON{
		Events:   []hookfile.Event{{Name: beforeTool, Gate: true, Observed: true}, {Name: afterTool, Observed: true}, {Name: sessionStart}},
		Comments: true, PerSecond: 1000, Name: entryName,
	},
	Files: files, Folders: folder,
	Moves: "GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_SETTINGS_PATH GEMINI_CLI_SYSTEM_DEFAULTS_PATH GEMINI_CLI_TRUSTED_FOLDERS_PATH",
	Probe: probe, Denial: denial,
	Gaps: []string{
		"Gemini CLI runs no hook at all in a folder that you have not trusted.",
		"Gemini CLI runs the tool if the hook's process is stopped for 10 minutes. A hook that crashes or is missing blocks it.",
		"On Gemini CLI, a payment that needs a person waits in 'vaduno-hook approvals'. One that you decline at the host's own prompt stays counted until you release it.",
	},
}

func userDir(getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("GEMINI_CLI_HOME"), hookfile.UserHome(getenv)), folder)
}

func files(t host.Target, getenv func(string) string) []hookfile.File {
	system := "/etc/gemini-cli"
	switch runtime.GOOS {
	case "darwin":
		system = "/Library/Application Support/GeminiCli"
	case "windows":
		system = `C:\ProgramData\gemini-cli`
	}
	managed := cmp.Or(t.ManagedFile, getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(system, "settings.json"))
	return []hookfile.File{
		{Scope: host.User, Path: filepath.Join(userDir(getenv), "settings.json"), Switches: switches},
		{Scope: host.Project, Path: filepath.Join(t.Project, folder, "settings.json"), Switches: switches},
		{Scope: host.Managed, Path: managed, Switches: switches},
		{Scope: host.Managed, Path: cmp.Or(getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(managed), "system-defaults.json")), Switches: switches},
	}
}

func switches(data []byte) (names []string) {
	doc, err := jsondoc.Read(data, true)
	if err != nil {
		return nil
	}
	config := doc.Root.Member("hooksConfig")
	// The host puts the values of variables into its settings, and then takes the text "false" for false.
	if enabled := config.Member("enabled"); enabled != nil && !enabled.Is("t") {
		names = append(names, "hooksConfig.enabled")
	}
	if slices.ContainsFunc(config.Member("disabled").Of('['), func(n *jsondoc.Node) bool { return n.Text() == entryName || strings.Contains(n.Text(), "$") }) {
		names = append(names, "hooksConfig.disabled")
	}
	return names
}

func probe(project string) any {
	return map[string]any{"hook_event_name": beforeTool, "session_id": "doctor", "cwd": project, "tool_name": host.ProbeTool, "tool_input": struct{}{}}
}

func denial(stdout []byte) (reason string) {
	var decision string
	if host.Fields(stdout, map[string]any{"decision": &decision, "reason": &reason}) != nil || decision != "deny" {
		return ""
	}
	return reason
}
