package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
)

// Sources are the places from which one session of the host takes its settings. Any may be empty.
type Sources struct {
	// UserDir is the host's own folder, usually ~/.claude. Project is the folder that the session started in.
	UserDir, Project string
	// Extra is a file given by --settings, and Managed the managed settings file.
	Extra, Managed string
}

// SourcesFor gives the usual sources of a session in a project.
func SourcesFor(project string) Sources {
	s := Sources{UserDir: UserDir(os.Getenv), Project: project, Managed: "/etc/claude-code/managed-settings.json"}
	switch runtime.GOOS {
	case "darwin":
		s.Managed = "/Library/Application Support/ClaudeCode/managed-settings.json"
	case "windows":
		s.Managed = `C:\Program Files\ClaudeCode\managed-settings.json`
	}
	return s
}

// UserDir gives the host's own folder in an environment, and "" if the environment names none.
func UserDir(getenv func(string) string) string {
	dir, user := getenv("CLAUDE_CONFIG_DIR"), getenv("HOME")
	if runtime.GOOS == "windows" {
		user = getenv("USERPROFILE")
	}
	if dir == "" && user == "" {
		return ""
	}
	dir, _ = filepath.Abs(cmp.Or(dir, filepath.Join(user, ".claude")))
	return dir
}

// Path gives the settings file of a scope that can be edited.
func (s Sources) Path(scope string) (string, error) {
	switch {
	case scope == Managed:
		return s.Managed, nil
	case scope == Project:
		return filepath.Abs(filepath.Join(s.Project, ".claude", "settings.json"))
	case scope != User:
		return "", fault.Hint(fmt.Errorf("unknown scope %q", scope), "the scopes are user, project and managed")
	case s.UserDir == "":
		return "", fault.Hint(errors.New("cannot find your Claude Code settings: $HOME is not defined"), "pass --settings FILE")
	}
	return filepath.Join(s.UserDir, "settings.json"), nil
}

// DropIns is the folder, beside the managed settings, whose files add to them.
const DropIns = "managed-settings.d"

// Files lists the settings files, unread, from the lowest precedence to the highest. Drop-ins are not among them.
func (s Sources) Files() (files []View) {
	add := func(scope, root string, rest ...string) {
		path := filepath.Join(append([]string{root}, rest...)...)
		if root != "" && !slices.ContainsFunc(files, func(v View) bool { return v.Path == path }) {
			files = append(files, View{Path: path, Scope: scope})
		}
	}
	add(User, s.UserDir, "settings.json")
	add(Project, s.Project, ".claude", "settings.json")
	add(Local, s.Project, ".claude", "settings.local.json")
	if s.Extra != s.Managed {
		add("", s.Extra)
	}
	add(Managed, s.Managed)
	return files
}

// Stack is the settings of one session, from the lowest precedence to the highest.
type Stack []View

// Read reads every source as the host would.
func (s Sources) Read() (stack Stack) {
	files := s.Files()
	if s.Managed != "" {
		dir := filepath.Join(filepath.Dir(s.Managed), DropIns)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".json") && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, View{Path: filepath.Join(dir, entry.Name()), Scope: Managed})
			}
		}
	}
	for _, file := range files {
		v := Read(file.Path)
		v.Scope = file.Scope
		stack = append(stack, v)
	}
	return stack
}

// Holds reports whether a file is part of the stack.
func (s Stack) Holds(path string) bool {
	return slices.ContainsFunc(s, func(v View) bool { return v.Path == path })
}

// Switch is a setting that keeps a hook from running.
type Switch struct{ Name, File string }

// Off lists the settings that keep the hooks of a scope from running.
func (s Stack) Off(scope string) (off []Switch) {
	decided := false // A file of higher precedence has said whether all hooks are disabled.
	for _, v := range slices.Backward(s) {
		if v.Void != nil {
			continue
		}
		for _, name := range v.Switches() {
			applies := true
			switch name {
			case disableAll:
				applies = !decided && (scope != Managed || v.Scope == Managed)
			case managedOnly:
				applies = scope != Managed && v.Scope == Managed
			case "env.CLAUDE_CODE_SIMPLE", "env.CLAUDE_CODE_SAFE_MODE":
				applies = scope != Managed && v.Scope != Project && v.Scope != Local
			}
			if applies {
				off = append(off, Switch{name, v.Path})
			}
		}
		decided = decided || v.root.Member(disableAll) != nil
	}
	return off
}

// Shadow finds a flawed copy of a hook's command in a file of higher precedence. The host runs only the copy.
func (s Stack) Shadow(path string, h hookfile.Hook) (file string, flaws []string) {
	for _, v := range slices.Backward(s) {
		if v.Path == path {
			break
		}
		for _, other := range v.Enforcing(h.Event) {
			if v.Void == nil && other.Command == h.Command && len(other.Flaws) > 0 {
				return v.Path, other.Flaws
			}
		}
	}
	return "", nil
}

// Sandbox gives the file that switches the host's sandbox on, and "" if it is off.
func (s Stack) Sandbox() string {
	for _, v := range slices.Backward(s) {
		switch enabled := v.root.Member("sandbox").Member("enabled"); {
		case v.Void != nil || enabled == nil:
		case enabled.Is("t"):
			return v.Path
		default:
			return ""
		}
	}
	return ""
}

// HasKeyHelper reports whether the settings name a program that gives the host its API key.
func (s Stack) HasKeyHelper() bool {
	return slices.ContainsFunc(s, func(v View) bool { return v.Void == nil && v.root.Member("apiKeyHelper").Text() != "" })
}

// Plugin gives the id of our plugin, whether it is enabled, and the file that decides so. The id is empty if no file names it.
func (s Stack) Plugin() (id string, enabled bool, file string) {
	for _, v := range slices.Backward(s) {
		if id, enabled = v.plugin(); id != "" && v.Void == nil {
			return id, enabled, v.Path
		}
	}
	return "", false, ""
}
