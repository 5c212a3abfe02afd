package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
)

// View is one settings file as the host reads it.
type View struct {
	Path, Scope string
	// Void is why the host skips the whole file, if it does.
	Void error
	// Hooks are our entries, as far as the file can be read.
	Hooks []hookfile.Hook

	root *jsondoc.Node
}

// Read reads a file as the host would. A missing file holds no settings.
func Read(path string) View {
	data, err := hookfile.Content(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return View{Path: path, Void: err}
	}
	return ViewOf(path, data)
}

// ViewOf reads the content that a file has, or would have after an edit.
func ViewOf(path string, data []byte) View {
	v := View{Path: path}
	doc, err := jsondoc.Read(data, false)
	if err != nil {
		v.Void = fmt.Errorf("line %w", err)
		return v
	}
	v.root = doc.Root
	if n, problem := mistyped(doc.Root); n != nil {
		v.Void = fmt.Errorf("line %w", doc.ErrorAt(n, errors.New(problem)))
	}
	for _, e := range (hookfile.JSON{}).Entries(doc.Root, func(command string) bool { return hookfile.Ours(command) || ofPlugin(path, command) }) {
		v.Hooks = append(v.Hooks, hookOf(e))
	}
	return v
}

// ofPlugin reports whether a command in a plugin's hooks.json starts our plugin's script.
func ofPlugin(path, command string) bool {
	words, _ := hookfile.Words(command)
	return filepath.Base(path) == "hooks.json" && len(words) > 0 && strings.HasPrefix(command, `/bin/sh "${CLAUDE_PLUGIN_ROOT}/vaduno-hook.sh"`)
}

func hookOf(e hookfile.Entry) hookfile.Hook {
	h := hookfile.HookOf(e.Event.Name, hookfile.JSON{}.Command(e.Hook))
	// Elsewhere a shell is always there, and its "|| exit 2" also blocks on hosts that do not know "onFailure".
	direct := runtime.GOOS == "windows" && e.Hook.Member("args").Is("[")
	flaw := h.Flaw
	flaw(h.Host != "" && h.Host != "claude", "it answers for another host")
	flaw(!e.MatchesAll(), `its matcher is not "*"`)
	flaw(e.Hook.Member("type").Text() != "command", `its type is not "command"`)
	for _, field := range e.Hook.Children {
		switch field.Name {
		case "type", "command", "onFailure", "statusMessage":
		case "args":
			flaw(!direct, `it sets "args"`)
		case "timeout":
			flaw(field.Number() < 5, "its timeout is shorter than the hook's own deadline of 5 s")
		default:
			flaw(!field.Is("f"), fmt.Sprintf("it sets %q", field.Name))
		}
	}
	if (protocol.Payload{Event: h.Event}).Gates() && !h.Observer {
		flaw(!direct && !strings.HasSuffix(strings.Join(strings.Fields(h.Command), ""), "||exit2"), `its command does not end in "|| exit 2"`)
		flaw(e.Hook.Member("onFailure").Text() != "block", `it lacks "onFailure": "block"`)
	}
	return h
}

// Enforcing gives the file's entries for an event that judge calls.
func (v View) Enforcing(event string) []hookfile.Hook {
	return slices.DeleteFunc(slices.Clone(v.Hooks), func(h hookfile.Hook) bool { return h.Event != event || h.Observer })
}

// MissingEvents lists the events that init registers and the file does not.
func (v View) MissingEvents(skills bool) (missing []string) {
	for _, e := range (Registration{Skills: skills}).events() {
		if len(v.Enforcing(e.Name)) == 0 {
			missing = append(missing, e.Name)
		}
	}
	return missing
}

// Env gives the value that the file sets for a variable.
func (v View) Env(name string) (value string, set bool) {
	n := v.root.Member("env").Member(name)
	if n == nil || n.Is(aText) {
		return n.Text(), n != nil
	}
	return string(n.Raw), true
}

// DisablingVariables are the environment variables under which the host runs no hook of a user's, or runs it through
// another program.
func DisablingVariables() []string {
	return []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SHELL_PREFIX"}
}

// IsOn reports whether the host treats a variable with this value as set.
func IsOn(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

const (
	disableAll  = "disableAllHooks"
	managedOnly = "allowManagedHooksOnly"
)

// Switches names the settings in the file that can turn hooks off.
func (v View) Switches() (names []string) {
	for _, name := range []string{disableAll, managedOnly} {
		if v.root.Member(name).Is("t") {
			names = append(names, name)
		}
	}
	for _, name := range DisablingVariables() {
		if value, _ := v.Env(name); IsOn(value) {
			names = append(names, "env."+name)
		}
	}
	return names
}

// PluginName is our plugin's name in any marketplace.
const PluginName = "vaduno-hook"

// plugin gives the id under which the file names our plugin, if it does, and whether it enables it.
func (v View) plugin() (id string, enabled bool) {
	for _, n := range v.root.Member("enabledPlugins").Of('{') {
		if strings.HasPrefix(n.Name, PluginName+"@") && (id == "" || id == n.Name || !enabled) {
			id, enabled = n.Name, !n.Is("f")
		}
	}
	return id, enabled
}

// Weakening says how a file's new content would remove, shadow or disable the hook. It is empty for any other change.
func Weakening(before, after View) string {
	_, hadPlugin := before.plugin()
	id, hasPlugin := after.plugin()
	guarded := hadPlugin || slices.ContainsFunc(before.Hooks, func(h hookfile.Hook) bool { return !h.Observer })
	if guarded && before.Void == nil && after.Void != nil {
		return fmt.Sprintf("Claude Code would skip the whole file, and the hook with it (%v)", after.Void)
	}
	for _, name := range after.Switches() {
		// The switches of a file that the host skipped take effect once the file is valid.
		if !slices.Contains(before.Switches(), name) || before.Void != nil && after.Void == nil {
			return "it sets " + name + ", which switches hooks off"
		}
	}
	if wasID, _ := before.plugin(); !hasPlugin && (hadPlugin || id != wasID && id != "") {
		return "it disables the " + PluginName + " plugin"
	}
	return hookfile.Weakening(before.Hooks, after.Hooks)
}
