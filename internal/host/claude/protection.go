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
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// protection is what an agent must leave alone for Claude Code to keep running the hook: its settings, as on any host,
// and also its transcripts, our plugin and the files that put a session under the meter.
type protection struct{ hookfile.Protection }

func (installer) Protect(s host.Session) host.Protection {
	return protection{base.ProtectTarget(s, sessionTarget(s.Project, s.Transcript))}
}

// foreign reports whether the call comes from another host, so that Via says nothing about Claude Code's registration.
func (p protection) foreign() bool { return p.Host != "" && !text.Among(p.Host, "claude stream") }

// registeredIn gives the scope through which Claude Code runs the hook.
func (p protection) registeredIn() string {
	if !p.foreign() {
		return p.Via
	}
	s := base.Read(p.Target)
	registered := s.Registered()
	_, plugin := deciding(s, pluginEntry)
	switch {
	case len(registered) > 0:
		return registered[len(registered)-1].Scope
	case enables(plugin):
		return pluginScope
	}
	return ""
}

func (p protection) Places() []host.Place {
	const transcripts, plugin = "Claude Code's transcripts, which prove what was refused", "the spend guard's plugin"
	dir := userDir(p.Target, os.Getenv)
	places := []host.Place{
		{Path: filepath.Join(dir, "projects"), What: transcripts, Ext: ".jsonl", Covers: holdsTranscripts},
		{Path: p.Transcript, What: transcripts},
	}
	if p.Via == pluginScope {
		places = append(places, host.Place{Path: os.Getenv("CLAUDE_PLUGIN_ROOT"), What: plugin},
			host.Place{Path: filepath.Join(dir, "plugins", "installed_plugins.json"), What: plugin})
	}
	if p.foreign() {
		places = append(places, host.Place{Path: filepath.Join(dir, "plugins"), What: plugin, Covers: holdsPlugin})
	}
	if p.Metered && dir != "" {
		const what = "the files that put sessions under the meter"
		places = append(places, host.Place{Path: filepath.Join(dir, envFiles), What: what})
	}
	return append(places, p.Protection.Places()...)
}

// holdsTranscripts matches transcripts and their folders, but not a project's memory or its saved tool results.
func holdsTranscripts(below []string, hasExt, whole bool) bool {
	if len(below) > 1 && below[1] == "memory" {
		return false
	}
	return hasExt || whole && (len(below) <= 2 || below[len(below)-1] == "subagents")
}

func isProjectSettings(path string) bool {
	return filepath.Base(filepath.Dir(path)) == ".claude" &&
		text.Among(filepath.Base(path), "settings.json settings.local.json")
}

// SettingsAt recognizes a settings file by its name, or by a registration of this home inside it.
func (p protection) SettingsAt(path string, whole bool) []host.Place {
	place := func(name string) host.Place { return p.Place(settingsFile("", filepath.Join(path, name))) }
	dir, name := filepath.Split(path)
	switch {
	case name == folder && whole:
		return []host.Place{place("settings.json"), place("settings.local.json")}
	case !strings.HasSuffix(name, ".json"):
		return nil
	case isProjectSettings(path), filepath.Base(dir) == dropInFolder, name == "managed-settings.json",
		p.registers(path):
		return []host.Place{place("")}
	}
	return nil
}

// registers reports whether a file runs the hook with the session's home. Most files are ruled out unparsed.
func (p protection) registers(path string) bool {
	head, _ := disk.Head(path, 256<<10)
	usesHome := func(h hookfile.Hook) bool { return h.HomeDir() == p.Home }
	return bytes.Contains(head, []byte(" hook --home ")) &&
		slices.ContainsFunc(base.Load(settingsFile("", path)).Hooks, usesHome)
}

func (p protection) Variables() [][2]string {
	return [][2]string{
		{"CLAUDE_PROJECT_DIR", p.Project}, {folderVariable, os.Getenv(folderVariable)},
		{envFile, filepath.Join(userDir(p.Target, os.Getenv), envFiles, "session", "hook.sh")},
	}
}

// JudgeStart refuses a start that would leave the hook out, and the removal of the plugin.
func (p protection) JudgeStart(s host.Start) string {
	via, a := p.registeredIn(), shell.ReadArgs(s.Args, "--setting-sources --settings --scope -s")
	removes := func(w shell.Word) bool { return text.Among(w.Text, "disable uninstall remove rm") }
	isOurs := func(w shell.Word) bool { return strings.HasPrefix(w.Text, "vaduno") }
	if text.Among(a.Operand(0), "plugin plugins") && slices.ContainsFunc(a.Rest(), removes) &&
		(via == pluginScope && a.Has("--all -a") || slices.ContainsFunc(a.Operands, isOurs)) {
		return "it disables the spend guard's plugin"
	}
	if via == host.Managed || a.Has("--version --help") {
		return ""
	}
	without := func(cause string) string { return "it starts Claude Code without the spend guard (" + cause + ")" }
	for _, flag := range []string{"--bare", "--safe-mode"} {
		if a.Has(flag) {
			return without(flag)
		}
	}
	for name := range strings.FieldsSeq(disablingVariables + " " + folderVariable) {
		if isOn(s.Env(name).Text) {
			return without(name)
		}
	}
	scope := host.User
	if via == host.Project || via == host.Local {
		scope = via
	}
	for _, list := range a.Values("--setting-sources") {
		if !text.Among(scope, strings.ReplaceAll(list.Text, ",", " ")) {
			return without("--setting-sources leaves out " + scope)
		}
	}
	for _, w := range a.Values("--settings") {
		content := []byte(w.Guess())
		if !strings.HasPrefix(strings.TrimSpace(w.Guess()), "{") {
			content, _ = hookfile.Content(s.Path(w)) // A file that cannot be read sets nothing.
		}
		why := p.Harm(settingsFile("", ""), host.Edit{After: content})
		if why != "" {
			return without("--settings: " + why)
		}
	}
	return ""
}

// JudgeChange judges every file, whichever one changed, because the host reads them all again after any change.
func (p protection) JudgeChange(e host.Event) string {
	if e.Source == "user_settings" && filepath.IsAbs(e.Settings) {
		p.Target.UserDir = filepath.Dir(e.Settings)
	}
	s := base.Read(p.Target)
	isRead := func(path string) bool {
		return slices.ContainsFunc(s.Files, func(f hookfile.Loaded) bool { return f.Path == path })
	}
	if filepath.IsAbs(e.Settings) && strings.HasSuffix(e.Settings, ".json") && !isRead(e.Settings) {
		s.Files = append(s.Files, base.Load(settingsFile("", e.Settings)))
	}
	off := s.SwitchesOff(p.Via)
	path, plugin := deciding(s, pluginEntry)
	switch {
	case len(off) > 0:
		return off[0].In.Path + " sets " + off[0].Name
	case p.Via == pluginScope && plugin != nil && !enables(plugin):
		return path + " disables the plugin"
	}
	for _, r := range recordsOf(p.Home) {
		// Only a registration that belongs to this session, and that delivered this event, counts.
		if p.Via != "" && r.Via != p.Via || !isRead(r.File) && !strings.HasPrefix(p.Via, hookfile.ViaFile) {
			continue
		}
		why := lost(s, r)
		if why != "" {
			return why
		}
	}
	return ""
}

// lost says how a recorded registration has stopped working, and gives "" if it still works.
func lost(s hookfile.Settings, r record) string {
	f := base.Load(settingsFile("", r.File))
	if f.Unusable != nil {
		return "Claude Code would skip all of " + r.File + " (" + f.Unusable.Error() + ")"
	}
	needed := []string{protocol.PreToolUse, protocol.PostToolUse, protocol.PostToolUseFailure, protocol.ConfigChange}
	for _, event := range needed {
		hooks := f.Enforcing(event)
		i := slices.IndexFunc(hooks, func(h hookfile.Hook) bool { return h.HomeDir() == r.Home && len(h.Flaws) == 0 })
		if i < 0 {
			return "the hook's " + event + " entry in " + r.File + " is gone or weakened"
		}
		in, flaws := shadow(s, r.File, hooks[i])
		if flaws != nil {
			return in.Path + " shadows the hook's " + event + " entry: " + flaws[0]
		}
	}
	return ""
}
