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
	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	folder = ".gemini"
	// entryName names our entries. The setting hooksConfig.disabled switches hooks off by their names.
	entryName = "vaduno-hook"

	moves = "GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_SETTINGS_PATH GEMINI_CLI_SYSTEM_DEFAULTS_PATH " +
		"GEMINI_CLI_TRUSTED_FOLDERS_PATH"
	restricted, trustWorkspace = "GEMINI_RESTRICTED_MODE", "GEMINI_CLI_TRUST_WORKSPACE"
)

var installer = hookfile.Installer{
	Name: "gemini", Title: "Gemini CLI", Programs: "gemini gemini-cli",
	Format: &hookfile.JSON{
		Events: []hookfile.Event{
			{Name: beforeTool, Gate: true, Observed: true}, {Name: afterTool, Observed: true}, {Name: sessionStart},
		},
		Comments: true, PerSecond: 1000, Name: entryName,
	},
	Files: files, Folders: folder,
	MovingVariables: moves, JudgeStart: judgeStart,
	UsesPowerShell: true, Obstacles: obstacles, Probe: probe, Denial: hookfile.DenialIn("decision", "reason"),
	Gaps: []string{
		"Gemini CLI runs no hook at all in a folder that you have not trusted.",
		"Gemini CLI runs the tool if the hook's process is stopped for 10 minutes. " +
			"A hook that crashes or is missing blocks it.",
		"On Gemini CLI, a payment that needs a person waits in 'vaduno-hook approvals'. " +
			"One that you decline at the host's own prompt stays counted until you release it.",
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
		{
			Scope: host.Managed, Path: cmp.Or(getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
				filepath.Join(filepath.Dir(managed), "system-defaults.json")), Switches: switches,
		},
		{Scope: host.User, Path: filepath.Join(userDir(getenv), ".env"), SwitchesOnly: true, Switches: variables},
		{Scope: host.Project, Path: filepath.Join(t.Project, folder, ".env"), SwitchesOnly: true, Switches: variables},
		{
			Scope: host.User, Path: cmp.Or(getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"),
				filepath.Join(userDir(getenv), "trustedFolders.json")),
			SwitchesOnly: true, Switches: func(data []byte) []string { return distrust(data, t.Project) },
		},
	}
}

func switches(data []byte) (names []string) {
	doc, err := jsondoc.Read(data, true)
	if err != nil {
		return nil
	}
	config := doc.Root.Member("hooksConfig")
	// The host puts the values of variables into its settings, and then takes the text "false" for false.
	enabled := config.Member("enabled")
	if enabled != nil && !enabled.Is("t") {
		names = append(names, "hooksConfig.enabled")
	}
	// A file of higher precedence replaces all hooks with such a value.
	hooks := doc.Root.Member("hooks")
	if hooks != nil && !hooks.Is("{") {
		names = append(names, `a "hooks" that is not an object`)
	}
	disabled := config.Member("disabled")
	if slices.ContainsFunc(append(disabled.Of('['), disabled), func(n *jsondoc.Node) bool {
		return n.Text() == entryName || strings.Contains(n.Text(), "$")
	}) {
		names = append(names, "hooksConfig.disabled")
	}
	return names
}

// distrust gives the rule that marks a project as untrusted, in which the host runs no hook. The longest path decides.
// Without any rule the host asks, or refuses to start.
func distrust(data []byte, project string) (names []string) {
	doc, err := jsondoc.Read(data, true)
	if err != nil {
		return nil
	}
	longest := 0
	for _, rule := range doc.Root.Children {
		dir := rule.Name
		if rule.Text() == "TRUST_PARENT" {
			dir = filepath.Dir(dir)
		}
		below, err := filepath.Rel(dir, project)
		if err != nil || !filepath.IsLocal(below) || len(rule.Name) < longest {
			continue
		}
		longest, names = len(rule.Name), nil
		if rule.Text() == "DO_NOT_TRUST" {
			names = []string{"DO_NOT_TRUST for " + rule.Name}
		}
	}
	return names
}

// distrusts reports whether a variable with this value makes the host take every folder for untrusted.
func distrusts(name, value string) bool {
	return name == restricted && value == "true" || name == trustWorkspace && value == "false"
}

// variables names the variables in an env file that move the host's settings, or make it distrust every folder.
func variables(data []byte) (names []string) {
	for line := range strings.Lines(string(data)) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=:#\"'`", r) })
		if len(words) > 0 && words[0] == "export" {
			words = words[1:]
		}
		if len(words) > 1 && !strings.HasPrefix(strings.TrimSpace(line), "#") &&
			(text.Among(words[0], moves) || distrusts(words[0], words[1])) {
			names = append(names, words[0])
		}
	}
	return names
}

func obstacles(_ hookfile.Settings, f hookfile.Loaded) (found host.Findings) {
	if f.Scope == host.Project {
		found.Add(host.Warning, "subfolder", "register with 'vaduno-hook init --host gemini'",
			"Gemini CLI does not read %s when it is started in a subfolder.", f.Path)
	}
	return found
}

func judgeStart(s host.Start) string {
	for _, name := range []string{restricted, trustWorkspace} {
		if distrusts(name, s.Env(name).Text) {
			return name
		}
	}
	return ""
}

func probe(project string) any {
	return map[string]any{
		"hook_event_name": beforeTool, "session_id": "doctor", "cwd": project, "tool_name": host.ProbeTool,
		"tool_input": struct{}{},
	}
}
