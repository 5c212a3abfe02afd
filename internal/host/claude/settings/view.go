package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/shell"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/internal/disk"
)

// View is one settings file as the host reads it.
type View struct {
	Path, Scope string
	// Void is why the host skips the whole file, if it does.
	Void error
	// Hooks are our entries, as far as the file can be read.
	Hooks []Hook

	root *node
}

// Read reads a file as the host would. A missing file holds no settings.
func Read(path string) View {
	data, err := Content(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return View{Path: path, Void: err}
	}
	return ViewOf(path, data)
}

// Content gives the bytes of a settings file, and never waits for a pipe.
func Content(path string) ([]byte, error) { return disk.Head(path, maxSize) }

// ViewOf reads the content that a file has, or would have after an edit.
func ViewOf(path string, data []byte) View {
	v := View{Path: path}
	text := bytes.TrimPrefix(data, []byte("\ufeff"))
	if len(bytes.TrimSpace(text)) == 0 {
		return v
	}
	root, err := parse(text, jsontext.AllowDuplicateNames(true))
	if err != nil {
		v.Void = fmt.Errorf("line %w", err)
		return v
	}
	v.root = root
	if n, problem := mistyped(root); n != nil {
		v.Void = fmt.Errorf("line %w", errorAt(text, n.start, errors.New(problem)))
	}
	for _, e := range entriesOf(root, func(command string) bool { return ours(command) || ofPlugin(path, command) }) {
		if hooks := root.member("hooks"); hooks.member(e.event.name) == e.event {
			v.Hooks = append(v.Hooks, hookOf(e))
		}
	}
	return v
}

// ofPlugin reports whether a command in a plugin's hooks.json starts our plugin's script.
func ofPlugin(path, command string) bool {
	words, _ := simpleCommand(command)
	return filepath.Base(path) == "hooks.json" && len(words) > 0 && strings.HasPrefix(command, `/bin/sh "${CLAUDE_PLUGIN_ROOT}/vaduno-hook.sh"`)
}

// Hook is one of our entries.
type Hook struct {
	Event, Command string
	// Binary, Home and Via are taken from the command, without any part that the shell would compute.
	Binary, Home, Via string
	Observer          bool
	// Flaws are the ways in which a call could get past the entry.
	Flaws []string
}

func hookOf(e entry) Hook {
	h := Hook{Event: e.event.name, Command: e.hook.member("command").text()}
	words, _ := simpleCommand(h.Command)
	h.Binary, h.Observer = words[0], len(words) > 1 && words[1] == "observe"
	args := make([]shell.Word, len(words))
	for i, word := range words {
		args[i].Text = word
	}
	for _, o := range shell.ReadArgs(args, "--home --via --agent --workspace").Options {
		switch o.Name {
		case "--home":
			h.Home = o.Value.Text
		case "--via":
			h.Via = o.Value.Text
		}
	}
	flaw := func(is bool, what string) {
		if is {
			h.Flaws = append(h.Flaws, what)
		}
	}
	matcher := e.group.member("matcher")
	flaw(matcher != nil && (!matcher.is(aText) || !slices.Contains([]string{"", "*", ".*"}, matcher.text())), `its matcher is not "*"`)
	flaw(e.hook.member("type").text() != "command", `its type is not "command"`)
	for _, field := range e.hook.children {
		switch field.name {
		case "type", "command", "onFailure", "statusMessage":
		case "timeout":
			flaw(field.number() < 5, "its timeout is shorter than the hook's own deadline of 5 s")
		default:
			flaw(!field.is("f"), fmt.Sprintf("it sets %q", field.name))
		}
	}
	if (claude.Payload{Event: h.Event}).Gates() && !h.Observer {
		flaw(!strings.HasSuffix(strings.Join(strings.Fields(h.Command), ""), "||exit2"), `its command does not end in "|| exit 2"`)
		flaw(e.hook.member("onFailure").text() != "block", `it lacks "onFailure": "block"`)
	}
	return h
}

// Enforcing gives the file's entries for an event that judge calls.
func (v View) Enforcing(event string) []Hook {
	return slices.DeleteFunc(slices.Clone(v.Hooks), func(h Hook) bool { return h.Event != event || h.Observer })
}

// MissingEvents lists the events that init registers and the file does not.
func (v View) MissingEvents(skills bool) (missing []string) {
	for _, e := range (Registration{Skills: skills}).events() {
		if len(v.Enforcing(e.name)) == 0 {
			missing = append(missing, e.name)
		}
	}
	return missing
}

// Env gives the value that the file sets for a variable.
func (v View) Env(name string) (value string, set bool) {
	n := v.root.member("env").member(name)
	if n == nil || n.is(aText) {
		return n.text(), n != nil
	}
	return string(n.raw), true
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
		if v.root.member(name).is("t") {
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
	for _, n := range v.root.member("enabledPlugins").of('{') {
		if strings.HasPrefix(n.name, PluginName+"@") && (id == "" || id == n.name || !enabled) {
			id, enabled = n.name, !n.is("f")
		}
	}
	return id, enabled
}

// Weakening says how a file's new content would remove, shadow or disable the hook. It is empty for any other change.
func Weakening(before, after View) string {
	_, hadPlugin := before.plugin()
	id, hasPlugin := after.plugin()
	guarded := hadPlugin || slices.ContainsFunc(before.Hooks, func(h Hook) bool { return !h.Observer })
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
	for _, h := range before.Hooks {
		if !h.Observer && !slices.ContainsFunc(after.Hooks, func(now Hook) bool { return now.Event == h.Event && now.Command == h.Command }) {
			return "it removes or changes the hook's " + h.Event + " entry"
		}
	}
	for _, h := range after.Hooks {
		for _, flaw := range h.Flaws {
			had := func(old Hook) bool {
				return old.Event == h.Event && old.Command == h.Command && slices.Contains(old.Flaws, flaw)
			}
			if !h.Observer && !slices.ContainsFunc(before.Hooks, had) {
				return "it weakens or shadows the hook's " + h.Event + " entry: " + flaw
			}
		}
	}
	return ""
}
