package claude

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/text"

	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// exam gathers the findings on the settings of one session.
type exam struct {
	settings.Sources
	stack settings.Stack
	host.Diagnosis
}

func newExam(s settings.Sources) *exam { return &exam{Sources: s, stack: s.Read()} }

// Diagnose reads the user, project, local and managed settings and the plugin, as they apply together.
func (installer) Diagnose(ctx context.Context, t host.Target, probe func(host.Hook) host.Findings) host.Diagnosis {
	e := newExam(sourcesOf(t))
	all := e.registrations()
	e.settingsFiles()
	e.liveness(all, probe)
	e.doubles(all)
	e.environment()
	e.metering(all)
	if len(all) > 0 {
		e.skills(all, askVersion(ctx, t.Program))
	}
	e.Unseen.Add(host.Note, "flags", "register it where they cannot reach: vaduno-hook init --scope managed",
		"How Claude Code is started cannot be seen from here: --bare, --safe-mode and --setting-sources can leave the hook out.")
	return e.Diagnosis
}

// Runs also counts the files that init registered with --settings, because a session may be started with any of them.
func (installer) Runs(project, home string) (registered, live bool) {
	extras := []string{""}
	for _, r := range settings.Records(home) {
		if strings.HasPrefix(r.Via, "file-") && !isProjectSettings(r.File) {
			extras = append(extras, r.File)
		}
	}
	for _, extra := range extras {
		e := newExam(sourcesOf(host.Target{Project: project, File: extra}))
		for _, r := range e.registrations() {
			if its := r.HomeDir(); its == "" || disk.Same(its, home) {
				registered, live = true, live || e.runs(r)
			}
		}
	}
	return registered, live
}

func (e *exam) runs(r registration) bool {
	return r.file.Void == nil && len(e.stack.Off(r.file.Scope)) == 0
}

// A registration is one of our entries for PreToolUse, and the file that holds it.
type registration struct {
	hookfile.Hook
	file settings.View
	// env is what the host adds to the command's environment.
	env []string
}

// command gives the init or uninstall command that acts on the registration's file.
func (r registration) command(verb string) string {
	if r.file.Scope == settings.Plugin {
		return map[string]string{"init": "install the plugin again", "uninstall": "claude plugin uninstall " + settings.PluginName}[verb]
	}
	line := "vaduno-hook " + verb
	if verb == "init" && r.HomeDir() != "" {
		line += " --home " + text.Quote(r.HomeDir())
	}
	switch r.file.Scope {
	case settings.User:
		return line
	case settings.Managed:
		return line + " --scope managed --managed-settings " + text.Quote(r.file.Path)
	}
	return line + " --settings " + text.Quote(r.file.Path)
}

func (e *exam) registrations() (all []registration) {
	for _, v := range e.stack {
		for _, h := range v.Enforcing(protocol.PreToolUse) {
			all = append(all, registration{Hook: h, file: v})
		}
	}
	all = append(all, e.plugin(len(all) > 0)...)
	if len(all) > 0 {
		return all
	}
	if i := slices.IndexFunc(e.stack, func(v settings.View) bool {
		return slices.ContainsFunc(v.Hooks, func(h hookfile.Hook) bool { return h.Observer })
	}); i >= 0 {
		e.Add(host.Fault, "observer-only", registration{Hook: e.stack[i].Hooks[0], file: e.stack[i]}.command("init"),
			"Only the observer is registered, in %s. It blocks nothing.", e.stack[i].Path)
	} else {
		e.Add(host.Fault, "not-registered", "vaduno-hook init", "The hook is not registered in any settings that apply to %s.", e.Project)
	}
	return nil
}

// plugin gives the registration of our plugin, if the settings enable it.
func (e *exam) plugin(registered bool) []registration {
	id, enabled, file := e.stack.Plugin()
	if !enabled {
		if id != "" && !registered {
			e.Add(host.Fault, "plugin", "claude plugin enable "+text.Quote(id), "%s disables the plugin %s.", file, id)
		}
		return nil
	}
	var installed struct {
		Plugins map[string][]struct {
			Path string `json:"installPath"`
		} `json:"plugins"`
	}
	dir := filepath.Join(e.UserDir, "plugins")
	data, _ := hookfile.Content(filepath.Join(dir, "installed_plugins.json"))
	if wire.Decode(data, &installed) == nil && len(installed.Plugins[id]) > 0 {
		root := installed.Plugins[id][0].Path
		v := settings.Read(filepath.Join(root, "hooks", "hooks.json"))
		v.Scope = settings.Plugin
		if hooks := v.Enforcing(protocol.PreToolUse); len(hooks) > 0 {
			r := registration{hooks[0], v, []string{"CLAUDE_PLUGIN_ROOT=" + root, "CLAUDE_PLUGIN_DATA=" + filepath.Join(dir, "data", "doctor")}}
			user, _ := os.UserHomeDir()
			r.Binary, r.Home, r.Via = "", filepath.Join(user, ".vaduno"), settings.Plugin
			return []registration{r}
		}
	}
	e.Add(host.Fault, "plugin", "claude plugin install "+text.Quote(id), "%s enables the plugin %s, but its hooks are not installed.", file, id)
	return nil
}

// settingsFiles reports the files that the host skips, and lists those that hold the hook.
func (e *exam) settingsFiles() {
	for _, v := range e.stack {
		if v.Void != nil {
			level := host.Warning
			if data, _ := hookfile.Content(v.Path); len(v.Hooks) > 0 || strings.Contains(string(data), "vaduno") {
				level = host.Fault
			}
			e.Add(level, "settings-invalid", "correct the file", "Claude Code skips all of %s: %v.", v.Path, v.Void)
		}
		if len(v.Hooks) > 0 {
			e.Registered = append(e.Registered, v.Path)
		}
	}
}

// liveness reports what keeps each registration from working. Being switched off is a fault unless another one still runs.
func (e *exam) liveness(all []registration, probe func(host.Hook) host.Findings) {
	off := host.Fault
	if slices.ContainsFunc(all, e.runs) {
		off = host.Warning
	}
	for _, r := range all {
		for _, s := range e.stack.Off(r.file.Scope) {
			fix := "remove " + s.Name + " from " + s.File
			if r.file.Scope != settings.Managed {
				fix += ", or register with 'vaduno-hook init --scope managed'"
			}
			e.Add(off, "switched-off", fix, "%s in %s switches off the hook in %s.", s.Name, s.File, r.file.Path)
		}
		if file, flaws := e.stack.Shadow(r.file.Path, r.Hook); file != "" && r.file.Scope != settings.Plugin {
			e.Add(host.Fault, "shadowed", "vaduno-hook uninstall --settings "+text.Quote(file),
				"%s has a copy of the hook's command, which Claude Code runs in its place: %s.", file, strings.Join(flaws, "; "))
		}
		e.entries(r)
		e.Findings = append(e.Findings, probe(e.hook(r))...)
	}
}

func (e *exam) hook(r registration) host.Hook {
	probe, _ := wire.Encode(map[string]any{ // Strings always encode.
		"hook_event_name": protocol.PreToolUse, "session_id": "doctor", "tool_use_id": "probe-" + rand.Text(),
		"tool_name": host.ProbeTool, "tool_input": struct{}{}, "cwd": e.Project,
	})
	return host.Hook{
		File: r.file.Path, Command: r.Command, Binary: r.Binary, Home: r.HomeDir(), Repair: r.command("init"),
		FromProject: r.file.Scope == settings.Project || r.file.Scope == settings.Local,
		Env:         append(r.env, "CLAUDE_PROJECT_DIR="+e.Project), Probe: probe, Denial: denialIn,
	}
}

func denialIn(stdout []byte) string {
	var reply struct {
		Output struct {
			Decision string `json:"permissionDecision"`
			Reason   string `json:"permissionDecisionReason"`
		} `json:"hookSpecificOutput"`
	}
	if wire.Decode(stdout, &reply) != nil || reply.Output.Decision != "deny" {
		return ""
	}
	return reply.Output.Reason
}

func (e *exam) entries(r registration) {
	fix := r.command("init")
	for _, h := range r.file.Hooks {
		if len(h.Flaws) > 0 && !h.Observer {
			e.Add(host.Fault, "weakened", fix, "The %s entry in %s is weakened: %s.", h.Event, r.file.Path, strings.Join(h.Flaws, "; "))
		}
	}
	if r.Home == "" {
		e.Add(host.Warning, "no-home", fix, "The command in %s has no --home, so a project's env can choose the config and the ledger.", r.file.Path)
	}
	for _, event := range r.file.MissingEvents(false) {
		level := host.Warning
		if (protocol.Payload{Event: event}).Settles() {
			level = host.Fault
		}
		e.Add(level, "missing-event", fix, "The hook is not registered for %s in %s.", event, r.file.Path)
	}
}

func (e *exam) doubles(all []registration) {
	for i, second := range all {
		for _, first := range all[:i] {
			level, effect := hookfile.Twice(first.Hook, second.Hook)
			if first.Command == second.Command {
				level, effect = host.Warning, "Claude Code runs the command once, with the fields of the later file."
			}
			e.Add(level, "double", second.command("uninstall"), "The hook is registered twice, in %s and %s. %s", first.file.Path, second.file.Path, effect)
		}
	}
}

// environment reports the variables that reach the hook from a project, and those with which the host starts no hook.
func (e *exam) environment() {
	for _, v := range e.stack {
		if v.Scope != settings.Project && v.Scope != settings.Local {
			continue
		}
		const matter = "VADUNO_HOME HOME PATH CLAUDE_PROJECT_DIR CLAUDE_CONFIG_DIR ENV BASH_ENV LD_PRELOAD DYLD_INSERT_LIBRARIES " +
			"GODEBUG GOMEMLIMIT ZONEINFO SSL_CERT_FILE SSL_CERT_DIR"
		for name := range strings.FieldsSeq(matter) {
			if _, set := v.Env(name); set {
				e.Add(host.Warning, "project-env", "remove it from \"env\", unless you put it there",
					"%s sets %s, which can reach the hook and the shell that starts it.", v.Path, name)
			}
		}
	}
	for _, name := range settings.DisablingVariables() {
		if settings.IsOn(os.Getenv(name)) {
			e.Add(host.Warning, "environment", "unset "+name, "%s is set here, so a Claude Code started from this shell may not run the hook.", name)
		}
	}
}

// metering reports what would keep the meter's variables from the session's shell.
func (e *exam) metering(all []registration) {
	starts := func(r registration) bool { return len(r.file.Enforcing(protocol.SessionStart)) > 0 }
	if len(all) == 0 {
		e.Unmetered.Add(host.Fault, "meter", "vaduno-hook init", "Sessions are not metered, because the hook is not registered.")
	} else if !slices.ContainsFunc(all, starts) {
		e.Unmetered.Add(host.Fault, "meter", all[0].command("init"), "Sessions are not metered, because the hook is not registered for %s.", protocol.SessionStart)
	}
	stops := func(r registration) bool {
		return len(r.file.Enforcing(protocol.UserPromptSubmit)) > 0 && len(r.file.Enforcing(protocol.PostToolBatch)) > 0
	}
	if len(all) > 0 && !slices.ContainsFunc(all, stops) {
		e.Unmetered.Add(host.Fault, "own-use", all[0].command("init"),
			"The registration lacks the events by which the hook stops Claude Code's own model use at a cap.")
	}
	if sandbox := sandboxOf(e.stack); sandbox != "" {
		e.Unmetered.Add(host.Warning, "meter", "switch the sandbox off, or run paid scripts yourself with 'vaduno-hook run'",
			"Sessions are not metered, because %s. The hook asks about the scripts that it recognizes.", sandbox)
	}
}

// skills reports whether the shell lines inside skills are checked.
func (e *exam) skills(all []registration, v version) {
	covered := slices.ContainsFunc(all, func(r registration) bool { return len(r.file.Enforcing(protocol.PreSkillShellCommand)) > 0 })
	switch {
	case !v.known():
		e.Add(host.Note, "host", "vaduno-hook doctor --claude PROGRAM", "No claude program answered, so its version was not checked.")
	case !v.hasSkillEvent():
		e.Add(host.Warning, "host", "update Claude Code, then: "+all[0].command("init"),
			"Claude Code %s is not known to tell hooks about the shell lines inside skills.", v)
	case !covered:
		e.Add(host.Fault, "missing-event", all[0].command("init"),
			"Claude Code %s has %s and the hook is not registered for it, so the shell lines inside skills are not checked.", v, protocol.PreSkillShellCommand)
	}
}
