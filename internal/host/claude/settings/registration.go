package settings

import (
	"slices"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func events() []hookfile.Event {
	return []hookfile.Event{
		{Name: claude.PreToolUse, Gate: true, Observed: true},
		{Name: claude.PostToolUse, Observed: true},
		{Name: claude.PostToolUseFailure, Observed: true},
		{Name: claude.SessionStart},
		{Name: claude.ConfigChange},
		{Name: claude.UserPromptSubmit},
		{Name: claude.PostToolBatch},
		{Name: claude.Stop},
		{Name: claude.SessionEnd},
		{Name: claude.PreSkillShellCommand, Gate: true},
	}
}

func (r Registration) events() []hookfile.Event {
	return slices.DeleteFunc(events(), func(e hookfile.Event) bool {
		return r.Observe && !e.Observed || e.Name == claude.PreSkillShellCommand && !r.Skills
	})
}

// timeout is how many seconds the host waits for the hook. The hook's own deadline comes well before, and its denial says why.
const timeout = 30

// Registration is how Claude Code is to run the hook.
type Registration struct {
	host.Registration
	// Via must differ between settings files, because the host runs equal commands once, with the fields of the project's copy.
	Via string
	// Skills adds the hookfile.Event for the shell lines inside skills. Older hosts warn about that event.
	Skills bool
	// Direct has the host start the program without a shell. That is for Windows, where the shell may be PowerShell,
	// which cannot parse our line. Only "onFailure" then blocks a tool when the program is missing.
	Direct bool
}

func (r Registration) command(e hookfile.Event) string {
	return hookfile.Registration{Registration: r.Registration, Via: r.Via}.Line(e, "exit 2")
}

func (r Registration) entry(e hookfile.Event) (wire.Raw, error) {
	entry := struct {
		Type      string   `json:"type"`
		Command   string   `json:"command"`
		Args      []string `json:"args,omitzero"`
		Timeout   int      `json:"timeout"`
		OnFailure string   `json:"onFailure,omitzero"`
	}{Type: "command", Command: r.command(e), Timeout: timeout}
	if r.Direct {
		words := hookfile.Registration{Registration: r.Registration, Via: r.Via}.Args()
		entry.Command, entry.Args = words[0], words[1:]
	}
	if e.Gate && !r.Observe {
		entry.OnFailure = "block"
	}
	return wire.Encode(entry)
}
