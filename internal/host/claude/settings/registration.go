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
}

func (r Registration) command(e hookfile.Event) string {
	return hookfile.Registration{Registration: r.Registration, Via: r.Via}.Line(e, "exit 2")
}

func (r Registration) entry(e hookfile.Event) (wire.Raw, error) {
	entry := struct {
		Type      string `json:"type"`
		Command   string `json:"command"`
		Timeout   int    `json:"timeout"`
		OnFailure string `json:"onFailure,omitzero"`
	}{Type: "command", Command: r.command(e), Timeout: timeout}
	if e.Gate && !r.Observe {
		entry.OnFailure = "block"
	}
	return wire.Encode(entry)
}
