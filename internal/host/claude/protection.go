package claude

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// protection is what an agent must leave alone for Claude Code to keep running the hook.
type protection host.Session

func (installer) Protect(s host.Session) host.Protection { return protection(s) }

func (p protection) sources() settings.Sources {
	s := settings.SourcesFor(p.Project)
	// The transcript's path comes from the host, so it is safer than the environment, which a project can set.
	if dir, _, ok := strings.Cut(filepath.ToSlash(p.Transcript), "/.claude/projects/"); ok {
		s.UserDir = filepath.Join(dir, ".claude")
	}
	return s
}

// foreign reports whether the call comes from another host, so that Via says nothing about Claude Code's registration.
func (p protection) foreign() bool { return p.Host != "" && !text.Among(p.Host, "claude stream") }

// registeredIn gives the scope through which Claude Code runs the hook.
func (p protection) registeredIn() string {
	if !p.foreign() {
		return p.Via
	}
	stack := p.sources().Read()
	for _, v := range slices.Backward(stack) {
		if len(v.Enforcing(protocol.PreToolUse)) > 0 {
			return v.Scope
		}
	}
	if _, enabled, _ := stack.Plugin(); enabled {
		return settings.Plugin
	}
	return ""
}

// holdsPlugin tells our plugin, and the list of those that are installed, from the other plugins.
func holdsPlugin(below []string, _, whole bool) bool {
	return slices.Contains(below, settings.PluginName) || below[0] == "installed_plugins.json" || whole && len(below) == 1 && below[0] == "cache"
}

func (p protection) Places() []host.Place {
	const transcripts, plugin = "Claude Code's transcripts, which prove what was refused", "the spend guard's plugin"
	sources := p.sources()
	places := []host.Place{
		{Path: filepath.Join(sources.UserDir, "projects"), What: transcripts, Ext: ".jsonl", Covers: holdsTranscripts},
		{Path: p.Transcript, What: transcripts},
	}
	if p.Via == settings.Plugin {
		places = append(places, host.Place{Path: os.Getenv("CLAUDE_PLUGIN_ROOT"), What: plugin},
			host.Place{Path: filepath.Join(sources.UserDir, "plugins", "installed_plugins.json"), What: plugin})
	}
	if p.foreign() {
		places = append(places, host.Place{Path: filepath.Join(sources.UserDir, "plugins"), What: plugin, Covers: holdsPlugin})
	}
	if p.Metered && sources.UserDir != "" {
		places = append(places, host.Place{Path: filepath.Join(sources.UserDir, envFiles), What: "the files that put sessions under the meter"})
	}
	for _, file := range sources.Files() {
		places = append(places, settingsPlace(file.Path))
	}
	return places
}

// holdsTranscripts tells transcripts and their folders from a project's memory and its saved tool results.
func holdsTranscripts(below []string, hasExt, whole bool) bool {
	if len(below) > 1 && below[1] == "memory" {
		return false
	}
	return hasExt || whole && (len(below) <= 2 || below[len(below)-1] == "subagents")
}

func settingsPlace(path string) host.Place {
	return host.Place{Path: path, What: "Claude Code's settings", JudgeEdit: judgeEdit}
}

func isProjectSettings(path string) bool {
	return filepath.Base(filepath.Dir(path)) == ".claude" && text.Among(filepath.Base(path), "settings.json settings.local.json")
}

// SettingsAt knows a file by its name, or else because it registers this home.
func (p protection) SettingsAt(path string, whole bool) []host.Place {
	dir, name := filepath.Split(path)
	switch {
	case name == ".claude" && whole:
		return []host.Place{settingsPlace(filepath.Join(path, "settings.json")), settingsPlace(filepath.Join(path, "settings.local.json"))}
	case !strings.HasSuffix(name, ".json"):
		return nil
	case isProjectSettings(path), filepath.Base(dir) == settings.DropIns, name == "managed-settings.json":
		return []host.Place{settingsPlace(path)}
	}
	const longestOther = 256 << 10
	if head, _ := disk.Head(path, longestOther); bytes.Contains(head, []byte(" hook --home ")) &&
		slices.ContainsFunc(settings.Read(path).Hooks, func(h hookfile.Hook) bool { return h.HomeDir() == p.Home }) {
		return []host.Place{settingsPlace(path)}
	}
	return nil
}

func judgeEdit(e host.Edit) string {
	before, after := settings.ViewOf(e.Path, e.Before), settings.ViewOf(e.Path, e.After)
	// Appending a valid file to another makes the host skip it, which is harmless only if it does not hold the hook.
	if !e.Known || e.MayAppend && (after.Void != nil || settings.Weakening(before, settings.View{}) != "") {
		return "it writes Claude Code's settings (" + e.Path + ") in a way that cannot be checked. " +
			"The Edit and Write tools may change any setting that leaves the spend guard on"
	}
	if why := settings.Weakening(before, after); why != "" {
		return "it would switch the spend guard off in " + e.Path + ": " + why
	}
	return ""
}

func (protection) UserSettings(getenv func(string) string) string {
	return filepath.Join(settings.UserDir(getenv), "settings.json")
}

func (p protection) Variables() [][2]string {
	return [][2]string{
		{"CLAUDE_PROJECT_DIR", p.Project}, {"CLAUDE_CONFIG_DIR", os.Getenv("CLAUDE_CONFIG_DIR")},
		{envFile, filepath.Join(p.sources().UserDir, envFiles, "session", "hook.sh")},
	}
}

func (protection) Programs() string { return "claude claude-code" }

// JudgeStart refuses a start that would leave the hook out, and the removal of the plugin.
func (p protection) JudgeStart(s host.Start) string {
	p.Via = p.registeredIn()
	a := shell.ReadArgs(s.Args, "--setting-sources --settings --scope -s")
	if text.Among(a.Operand(0), "plugin plugins") && slices.ContainsFunc(a.Rest(), func(w shell.Word) bool { return text.Among(w.Text, "disable uninstall remove rm") }) &&
		(p.Via == settings.Plugin && a.Has("--all -a") || slices.ContainsFunc(a.Operands, func(w shell.Word) bool { return strings.HasPrefix(w.Text, "vaduno") })) {
		return "it disables the spend guard's plugin"
	}
	if p.Via == settings.Managed || a.Has("--version --help") {
		return ""
	}
	without := func(cause string) string { return "it starts Claude Code without the spend guard (" + cause + ")" }
	for _, flag := range []string{"--bare", "--safe-mode"} {
		if a.Has(flag) {
			return without(flag)
		}
	}
	for _, name := range append(settings.DisablingVariables(), "CLAUDE_CONFIG_DIR") {
		if settings.IsOn(s.Env(name).Text) {
			return without(name)
		}
	}
	scope := settings.User
	if text.Among(p.Via, "project local") {
		scope = p.Via
	}
	for _, list := range a.Values("--setting-sources") {
		if !text.Among(scope, strings.ReplaceAll(list.Text, ",", " ")) {
			return without("--setting-sources leaves out " + scope)
		}
	}
	for _, w := range a.Values("--settings") {
		v := settings.ViewOf("", []byte(w.Guess()))
		if !strings.HasPrefix(strings.TrimSpace(w.Guess()), "{") {
			v = settings.Read(s.Path(w))
		}
		if why := settings.Weakening(settings.View{}, v); why != "" {
			return without("--settings: " + why)
		}
	}
	return ""
}

// JudgeChange judges every file, whichever one changed, because the host reads them all again after any change.
func (p protection) JudgeChange(e host.Event) string {
	sources := p.sources()
	if e.Source == "user_settings" && filepath.IsAbs(e.Settings) {
		sources.UserDir = filepath.Dir(e.Settings)
	}
	stack := sources.Read()
	if filepath.IsAbs(e.Settings) && strings.HasSuffix(e.Settings, ".json") && !stack.Holds(e.Settings) {
		stack = append(stack, settings.Read(e.Settings))
	}
	if off := stack.Off(p.Via); len(off) > 0 {
		return off[0].File + " sets " + off[0].Name
	}
	if id, enabled, file := stack.Plugin(); p.Via == settings.Plugin && id != "" && !enabled {
		return file + " disables the plugin"
	}
	for _, r := range settings.Records(p.Home) {
		// Only a registration that belongs to this session, and that delivered this event, counts.
		if p.Via != "" && r.Via != p.Via || !stack.Holds(r.File) && !strings.HasPrefix(p.Via, "file-") {
			continue
		}
		if why := lost(stack, r); why != "" {
			return why
		}
	}
	return ""
}

// lost says how a recorded registration has stopped working, and gives "" if it still works.
func lost(stack settings.Stack, r settings.Record) string {
	v := settings.Read(r.File)
	if v.Void != nil {
		return "Claude Code would skip all of " + r.File + " (" + v.Void.Error() + ")"
	}
	for _, event := range []string{protocol.PreToolUse, protocol.PostToolUse, protocol.PostToolUseFailure, protocol.ConfigChange} {
		hooks := v.Enforcing(event)
		i := slices.IndexFunc(hooks, func(h hookfile.Hook) bool { return h.HomeDir() == r.Home && len(h.Flaws) == 0 })
		if i < 0 {
			return "the hook's " + event + " entry in " + r.File + " is gone or weakened"
		}
		if file, flaws := stack.Shadow(r.File, hooks[i]); file != "" {
			return file + " shadows the hook's " + event + " entry: " + flaws[0]
		}
	}
	return ""
}
