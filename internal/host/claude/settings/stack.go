package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	s := Sources{Project: project}
	if user, err := Path(User); err == nil {
		s.UserDir = filepath.Dir(user)
	}
	s.Managed, _ = Path(Managed)
	return s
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

// Read views every source.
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
		decided = decided || v.root.member(disableAll) != nil
	}
	return off
}

// Shadow finds a flawed copy of a hook's command in a file of higher precedence. The host runs only the copy.
func (s Stack) Shadow(path string, h Hook) (file string, flaws []string) {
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

// Plugin gives the id of our plugin, whether it is enabled, and the file that has the last word. The id is empty if none has.
func (s Stack) Plugin() (id string, enabled bool, file string) {
	for _, v := range slices.Backward(s) {
		if id, enabled = v.plugin(); id != "" && v.Void == nil {
			return id, enabled, v.Path
		}
	}
	return "", false, ""
}
