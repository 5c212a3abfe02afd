package claude

import (
	"cmp"
	"os"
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
	folder, folderVariable = ".claude", "CLAUDE_CONFIG_DIR"
	// dropInFolder lies beside the managed settings, and its files add to them.
	dropInFolder = "managed-settings.d"

	disableAll, managedOnly = "disableAllHooks", "allowManagedHooksOnly"
	// With any of these variables on, the host runs no hook of a user's, or runs it through another program.
	disablingVariables = "CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE " + shellPrefix
	shellPrefix        = "CLAUDE_CODE_SHELL_PREFIX"
)

// userDir gives the host's own folder, and "" if neither the target nor the environment names one.
func userDir(t host.Target, getenv func(string) string) string {
	dir, home := cmp.Or(t.UserDir, getenv(folderVariable)), hookfile.UserHome(getenv)
	if dir == "" && home == "" {
		return ""
	}
	dir, _ = filepath.Abs(cmp.Or(dir, filepath.Join(home, folder)))
	return dir
}

// sessionTarget chooses the settings of a running session. The transcript's path comes from the host, so it is safer
// than the environment, which a project can set.
func sessionTarget(project, transcript string) host.Target {
	t := host.Target{Project: project}
	dir, _, found := strings.Cut(filepath.ToSlash(transcript), "/.claude/projects/")
	if found {
		t.UserDir = filepath.Join(dir, folder)
	}
	return t
}

// ManagedSettings gives the path of the settings that an administrator writes.
func ManagedSettings() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode/managed-settings.json"
	case "windows":
		return `C:\Program Files\ClaudeCode\managed-settings.json`
	}
	return "/etc/claude-code/managed-settings.json"
}

func settingsFile(scope, path string) hookfile.File {
	return hookfile.File{Scope: scope, Path: path, Switches: switches, Judge: judgePlugin}
}

// files goes from the lowest precedence to the highest.
func files(t host.Target, getenv func(string) string) []hookfile.File {
	all := []hookfile.File{
		settingsFile(host.User, filepath.Join(userDir(t, getenv), "settings.json")),
		settingsFile(host.Project, filepath.Join(t.Project, folder, "settings.json")),
		settingsFile(host.Local, filepath.Join(t.Project, folder, "settings.local.json")),
	}
	managed := cmp.Or(t.ManagedFile, ManagedSettings())
	if t.File != managed {
		all = append(all, settingsFile("", t.File))
	}
	return append(all, settingsFile(host.Managed, managed))
}

func dropIns(t host.Target) (found []hookfile.File) {
	dir := filepath.Join(filepath.Dir(cmp.Or(t.ManagedFile, ManagedSettings())), dropInFolder)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") && !strings.HasPrefix(entry.Name(), ".") {
			found = append(found, settingsFile(host.Managed, filepath.Join(dir, entry.Name())))
		}
	}
	return found
}

// deciding gives the usable file of the highest precedence in which find finds a value, and that value.
func deciding(s hookfile.Settings, find func(root *jsondoc.Node) *jsondoc.Node) (path string, value *jsondoc.Node) {
	for _, f := range slices.Backward(s.Files) {
		value = find(f.Root)
		if f.Unusable == nil && value != nil {
			return f.Path, value
		}
	}
	return "", nil
}

// isOn reports whether the host treats a variable with this value as set.
func isOn(value string) bool {
	return value != "" && !text.Among(strings.ToLower(value), "0 false no off")
}

func switches(data []byte) (names []string) {
	doc, err := jsondoc.Read(data, false)
	if err != nil {
		return nil
	}
	for _, name := range []string{disableAll, managedOnly} {
		if doc.Root.Member(name).Is("t") {
			names = append(names, name)
		}
	}
	for name := range strings.FieldsSeq(disablingVariables) {
		value := doc.Root.Member("env").Member(name)
		if value.Is(aText) && isOn(value.Text()) || value != nil && !value.Is(aText) && isOn(string(value.Raw)) {
			names = append(names, "env."+name)
		}
	}
	return names
}

func switchApplies(s hookfile.Settings, found hookfile.Switch, scope string) bool {
	if found.In.Unusable != nil {
		return false
	}
	switch found.Name {
	case disableAll:
		path, _ := deciding(s, func(root *jsondoc.Node) *jsondoc.Node { return root.Member(disableAll) })
		return path == found.In.Path && (scope != host.Managed || found.In.Scope == host.Managed)
	case managedOnly:
		return scope != host.Managed && found.In.Scope == host.Managed
	case "env." + shellPrefix:
		return true
	}
	return scope != host.Managed && !inProject(found.In.File)
}

func inProject(f hookfile.File) bool { return f.Scope == host.Project || f.Scope == host.Local }

// shadow finds a flawed copy of a hook's command in a file of higher precedence. The host runs only the copy.
func shadow(s hookfile.Settings, path string, h hookfile.Hook) (in hookfile.Loaded, flaws []string) {
	for _, f := range slices.Backward(s.Files) {
		if f.Path == path {
			break
		}
		for _, other := range f.Enforcing(h.Event) {
			if f.Unusable == nil && other.Command == h.Command && len(other.Flaws) > 0 {
				return f, other.Flaws
			}
		}
	}
	return hookfile.Loaded{}, nil
}
