package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	// pluginName is our plugin's name in any marketplace.
	pluginName = "vaduno-hook"
	// pluginScope names the plugin's registration, which is in no settings file.
	pluginScope = "plugin"
)

// pluginEntry gives the member of "enabledPlugins" that names our plugin. Of several, it prefers one that enables it.
func pluginEntry(root *jsondoc.Node) (entry *jsondoc.Node) {
	for _, n := range root.Member("enabledPlugins").Of('{') {
		if strings.HasPrefix(n.Name, pluginName+"@") && (!enables(entry) || entry.Name == n.Name) {
			entry = n
		}
	}
	return entry
}

func enables(entry *jsondoc.Node) bool { return entry != nil && !entry.Is("f") }

// installedPlugin reads the hooks of our plugin, if the settings enable it and it is installed.
func installedPlugin(s hookfile.Settings) []hookfile.Loaded {
	_, entry := deciding(s, pluginEntry)
	if !enables(entry) {
		return nil
	}
	var installed struct {
		Plugins map[string][]struct {
			Path string `json:"installPath"`
		} `json:"plugins"`
	}
	data, _ := hookfile.Content(filepath.Join(userDir(s.Target, os.Getenv), "plugins", "installed_plugins.json"))
	if wire.Decode(data, &installed) != nil || len(installed.Plugins[entry.Name]) == 0 {
		return nil
	}
	f := hookfile.File{
		Scope: pluginScope, Path: filepath.Join(installed.Plugins[entry.Name][0].Path, "hooks", "hooks.json"),
		Reinstall: "install the plugin again", Uninstall: "claude plugin uninstall " + text.ShellWord(entry.Name),
	}
	v := readPluginHooks(f.Path)
	if len(v.Gates) == 0 {
		return nil
	}
	// The plugin's script, not its command, says which program and home it uses.
	gate := &v.Gates[0]
	gate.Binary, gate.Home, gate.Via = "", filepath.Join(hookfile.UserHome(os.Getenv), ".vaduno"), pluginScope
	return []hookfile.Loaded{{File: f, View: v}}
}

func readPluginHooks(path string) hookfile.View {
	format := layout
	format.IsOurs = func(command string) bool {
		words, _ := hookfile.Words(command)
		return len(words) > 0 && strings.HasPrefix(command, `/bin/sh "${CLAUDE_PLUGIN_ROOT}/vaduno-hook.sh"`)
	}
	data, _ := hookfile.Content(path) // A missing file has no hooks.
	return format.Read(data)
}

// judgePlugin refuses an edit of a settings file that would disable our plugin.
func judgePlugin(e host.Edit) string {
	before, after := layout.Read(e.Before), layout.Read(e.After)
	had, has := pluginEntry(before.Root), pluginEntry(after.Root)
	newlyNamed := has != nil && (had == nil || had.Name != has.Name)
	switch {
	case enables(had) && (e.MayAppend || before.Unusable == nil && after.Unusable != nil):
		return "Claude Code would skip the whole file, and with it the " + pluginName + " plugin"
	case !enables(has) && (enables(had) || newlyNamed):
		return "it disables the " + pluginName + " plugin"
	}
	return ""
}

// holdsPlugin tells our plugin, and the list of those that are installed, from the other plugins.
func holdsPlugin(below []string, _, whole bool) bool {
	return slices.Contains(below, pluginName) || below[0] == "installed_plugins.json" ||
		whole && len(below) == 1 && below[0] == "cache"
}
