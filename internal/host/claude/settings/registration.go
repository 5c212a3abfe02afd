package settings

import (
	"slices"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func events() []hookfile.Event {
	return []hookfile.Event{
		{Name: protocol.PreToolUse, Gate: true, Observed: true},
		{Name: protocol.PostToolUse, Observed: true},
		{Name: protocol.PostToolUseFailure, Observed: true},
		{Name: protocol.SessionStart},
		{Name: protocol.ConfigChange},
		{Name: protocol.UserPromptSubmit},
		{Name: protocol.PostToolBatch},
		{Name: protocol.Stop},
		{Name: protocol.SessionEnd},
		{Name: protocol.PreSkillShellCommand, Gate: true},
	}
}

func (r Registration) events() []hookfile.Event {
	return slices.DeleteFunc(events(), func(e hookfile.Event) bool {
		return r.Observe && !e.Observed || e.Name == protocol.PreSkillShellCommand && !r.Skills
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
