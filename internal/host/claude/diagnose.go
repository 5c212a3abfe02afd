package claude

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// exam adds the findings that only Claude Code has to those of the shared installer.
type exam struct {
	hookfile.Settings
	host.Diagnosis
	// registered has the files that run the hook, the plugin's included.
	registered []hookfile.Loaded
}

func (installer) Diagnose(ctx context.Context, t host.Target, run func(host.Hook) host.Findings) host.Diagnosis {
	e := exam{Settings: base.Read(t)}
	plugin := installedPlugin(e.Settings)
	e.registered = append(e.Settings.Registered(), plugin...)
	e.Diagnosis = base.Diagnose(ctx, t, func(h host.Hook) host.Findings {
		h.Env = []string{"CLAUDE_PROJECT_DIR=" + t.Project}
		if len(plugin) > 0 && h.File == plugin[0].Path {
			h.Env = append(h.Env, "CLAUDE_PLUGIN_ROOT="+filepath.Dir(filepath.Dir(h.File)),
				"CLAUDE_PLUGIN_DATA="+filepath.Join(userDir(t, os.Getenv), "plugins", "data", "doctor"))
		}
		return run(h)
	})
	if len(plugin) == 0 {
		e.missingPlugin()
	}
	e.environment()
	e.metering()
	if len(e.registered) > 0 {
		e.skills(askVersion(ctx, t.Program))
	}
	e.Unseen.Add(host.Note, "flags", "register it where they cannot reach: vaduno-hook init --scope managed",
		"How Claude Code is started cannot be seen from here: "+
			"--bare, --safe-mode and --setting-sources can leave the hook out.")
	return e.Diagnosis
}

func probe(project string) any {
	return map[string]any{
		"hook_event_name": protocol.PreToolUse, "session_id": "doctor", "tool_use_id": "probe-" + rand.Text(),
		"tool_name": host.ProbeTool, "tool_input": struct{}{}, "cwd": project,
	}
}

func obstacles(s hookfile.Settings, f hookfile.Loaded) (found host.Findings) {
	for _, gate := range f.Gates {
		in, flaws := shadow(s, f.Path, gate)
		if flaws != nil {
			found.Add(host.Fault, "shadowed", s.UninstallCommand(in),
				"%s has a copy of the hook's command, which Claude Code runs in its place: %s.",
				in.Path, strings.Join(flaws, "; "))
		}
	}
	return found
}

// missingPlugin reports why a plugin that the settings name does not run.
func (e *exam) missingPlugin() {
	path, entry := deciding(e.Settings, pluginEntry)
	switch {
	case enables(entry):
		e.Add(host.Fault, "plugin", "claude plugin install "+text.Quote(entry.Name),
			"%s enables the plugin %s, but its hooks are not installed.", path, entry.Name)
	case entry != nil && len(e.registered) == 0:
		e.Add(host.Fault, "plugin", "claude plugin enable "+text.Quote(entry.Name),
			"%s disables the plugin %s.", path, entry.Name)
	}
}

// environment reports the variables that reach the hook from a project, and those with which the host starts no hook.
func (e *exam) environment() {
	const affectTheHook = "VADUNO_HOME HOME PATH CLAUDE_PROJECT_DIR CLAUDE_CONFIG_DIR ENV BASH_ENV LD_PRELOAD " +
		"DYLD_INSERT_LIBRARIES GODEBUG GOMEMLIMIT ZONEINFO SSL_CERT_FILE SSL_CERT_DIR"
	for _, f := range e.Files {
		for _, variable := range f.Root.Member("env").Of('{') {
			if inProject(f.File) && text.Among(variable.Name, affectTheHook) {
				e.Add(host.Warning, "project-env", `remove it from "env", unless you put it there`,
					"%s sets %s, which can reach the hook and the shell that starts it.", f.Path, variable.Name)
			}
		}
	}
	for name := range strings.FieldsSeq(disablingVariables) {
		if isOn(os.Getenv(name)) {
			e.Add(host.Warning, "environment", "unset "+name,
				"%s is set here, so a Claude Code started from this shell may not run the hook.", name)
		}
	}
}

// covers reports whether some registration runs the hook for an event.
func (e *exam) covers(event string) bool {
	return slices.ContainsFunc(e.registered, func(f hookfile.Loaded) bool { return len(f.Enforcing(event)) > 0 })
}

// metering reports what would keep the meter's variables from the session's shell.
func (e *exam) metering() {
	if len(e.registered) == 0 {
		e.Unmetered.Add(host.Fault, "meter", "vaduno-hook init",
			"Sessions are not metered, because the hook is not registered.")
	} else if !e.covers(protocol.SessionStart) {
		e.Unmetered.Add(host.Fault, "meter", e.InitCommand(e.registered[0]),
			"Sessions are not metered, because the hook is not registered for %s.", protocol.SessionStart)
	}
	if len(e.registered) > 0 && (!e.covers(protocol.UserPromptSubmit) || !e.covers(protocol.PostToolBatch)) {
		e.Unmetered.Add(host.Fault, "own-use", e.InitCommand(e.registered[0]),
			"The registration lacks the events by which the hook stops Claude Code's own model use at a cap.")
	}
	sandbox := sandboxOf(e.Settings)
	if sandbox != "" {
		e.Unmetered.Add(host.Warning, "meter",
			"switch the sandbox off, or run paid scripts yourself with 'vaduno-hook run'",
			"Sessions are not metered, because %s. The hook asks about the scripts that it recognizes.", sandbox)
	}
}

// skills reports whether the shell lines inside skills are checked.
func (e *exam) skills(v version) {
	fix := e.InitCommand(e.registered[0])
	switch {
	case !v.known():
		e.Add(host.Note, "host", "vaduno-hook doctor --claude PROGRAM",
			"No claude program answered, so its version was not checked.")
	case !v.hasSkillEvent():
		e.Add(host.Warning, "host", "update Claude Code, then: "+fix,
			"Claude Code %s is not known to tell hooks about the shell lines inside skills.", v)
	case !e.covers(protocol.PreSkillShellCommand):
		e.Add(host.Fault, "missing-event", fix,
			"Claude Code %s has %s and the hook is not registered for it, "+
				"so the shell lines inside skills are not checked.",
			v, protocol.PreSkillShellCommand)
	}
}
