package engine

import (
	"context"
	"errors"
	"path/filepath"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
	"github.com/vaduno/vaduno-hook/internal/meter/paid"
	"github.com/vaduno/vaduno-hook/internal/meter/sight"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// A session that was ever given the meter's variables has a note, which says whether its last start gave them.
// Without a note a session counts as unmetered, so a lost one costs only questions.
func sessionKey(session string) rules.Key { return rules.Key{"sessions", session} }

func (e *Engine) memory() rules.Memory { return rules.Memory{Dir: filepath.Join(e.Home, "memory")} }

func (e *Engine) metersSessions() bool { return e.Config != nil && e.Config.MeterSessions }

// usesResident reports whether the shell of an event may point at the home's resident meter.
func (e *Engine) usesResident(event host.Event) bool {
	return event.Shell != nil && (e.metersSessions() || e.memory().Get(sessionKey(event.Session), new(bool)))
}

// meterSession puts a session that starts under the meter, if the config asks for that. It reports whether the session is
// metered, and otherwise may have a warning for the user.
func (e *Engine) meterSession(ctx context.Context, event host.Event) (metered bool, warning string) {
	inside := link.Inside(e.Home)
	if event.Shell == nil {
		return inside, ""
	}
	var err error
	if e.metersSessions() && !inside {
		err = e.exportMeter(ctx, event)
		metered = err == nil
	}
	if !metered && e.memory().Get(sessionKey(event.Session), new(bool)) {
		// A resumed session would otherwise keep the variables of its earlier start.
		_ = event.Shell.Export(nil)
		e.memory().Put(sessionKey(event.Session), false)
	}
	if sandbox := event.Shell.Sandbox(); (metered || inside) && sandbox != "" {
		return false, "vaduno: this session's shell commands are not metered, because " + text.Safe(sandbox) + "."
	}
	if err != nil {
		return false, "vaduno: this session is not metered, so no cap sees what its scripts spend: " + text.Safe(fault.Line(err))
	}
	return metered || inside, ""
}

func (e *Engine) exportMeter(ctx context.Context, event host.Event) error {
	if event.Session == "" {
		return errors.New("the host did not name the session")
	}
	args := []string{"meter", "session", "--home", e.Home, "--project", event.Project, "--session", event.Session}
	if event.Agent != "" {
		args = append(args, "--agent", event.Agent)
	}
	if event.Workspace != "" {
		args = append(args, "--workspace", event.Workspace)
	}
	out, err := link.Ask(ctx, args...)
	if err != nil {
		return err
	}
	var variables []link.Variable
	if wire.Decode(out, &variables) != nil || len(variables) == 0 {
		return fault.Hint(errors.New("vaduno-server did not give the meter's variables"), "install both programs from one release")
	}
	if err := event.Shell.Export(variables); err != nil {
		return err
	}
	e.memory().Put(sessionKey(event.Session), true)
	return nil
}

// meterCall makes sure that the meter which a shell call points at is running, and says how the call stands to it.
// Everything else is put off until a rule needs it, because most calls spend nothing.
func (e *Engine) meterCall(ctx context.Context, event host.Event, resident bool) (m *sight.Meter, warnings []string) {
	supposed := event.DryRun || e.replaying
	if resident && !supposed {
		if err := link.Ensure(ctx, e.Home); err != nil {
			warnings = []string{"vaduno: the meter could not be started, so this command is not metered, and in a metered session it may fail " +
				"to reach the network: " + text.Safe(fault.Line(err))}
		}
	}
	return &sight.Meter{
		Home: e.protected, Agent: event.Agent, Workspace: event.Workspace, Protected: e.protects(),
		On: sync.OnceValue(func() (on bool) {
			if resident && !e.memory().Get(sessionKey(event.Session), &on) {
				on = supposed
			}
			return warnings == nil && (on || link.Inside(e.Home))
		}),
		Sandboxed: sync.OnceValue(func() bool { return event.Shell != nil && event.Shell.Sandbox() != "" }),
		Hosts: sync.OnceValue(func() paid.Hosts {
			settings, _ := e.Config.Meter() // The snapshot's checksum has passed, and the meter refuses what it cannot price.
			return settings.Hosts
		}),
	}, warnings
}
