package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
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

// insideMeter reports whether the host itself runs under a meter of the home, and no setting has replaced that proxy.
func (e *Engine) insideMeter() bool {
	address := os.Getenv(link.AddressVariable)
	return link.Inside(e.Home) && os.Getenv("HTTPS_PROXY") == address && os.Getenv("https_proxy") == address
}

// usesResident reports whether the shell of an event may point at the home's resident meter.
func (e *Engine) usesResident(event host.Event) bool {
	return event.SessionShell != nil && (e.metersSessions() || e.memory().Get(sessionKey(event.Session), new(bool)))
}

// meterSession puts a session that starts under the meter, if the config asks for that. It reports whether the session is
// metered, and otherwise may have a warning for the user.
func (e *Engine) meterSession(ctx context.Context, event host.Event) (metered bool, warning string) {
	inside := e.insideMeter()
	if event.SessionShell == nil {
		return inside, ""
	}
	var err error
	if e.metersSessions() && !inside {
		err = e.exportMeter(ctx, event)
		metered = err == nil
	}
	if !metered && e.memory().Get(sessionKey(event.Session), new(bool)) {
		// A resumed session would otherwise keep the variables of its earlier start.
		_ = event.SessionShell.Export()
		e.memory().Put(sessionKey(event.Session), false)
	}
	if sandbox := event.SessionShell.Sandbox(); (metered || inside) && sandbox != "" {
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
	args := []string{"meter", "session", "--home", e.Home, "--project", event.Project, "--session", event.Session, "--host", event.Host}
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
	err = wire.Decode(out, &variables)
	address := slices.IndexFunc(variables, func(v link.Variable) bool { return v.Name == link.AddressVariable })
	if err != nil || address < 0 {
		return fault.Hint(errors.New("vaduno-server did not give the meter's variables"), "install both programs from one release")
	}
	rest, proxies := host.Layer{While: sight.SessionsFile(e.Home)}, host.Layer{While: sight.ProxyFile(e.Home)}
	for i, v := range variables {
		if i != address && v.Value == variables[address].Value {
			proxies.Variables = append(proxies.Variables, v)
		} else {
			rest.Variables = append(rest.Variables, v)
		}
	}
	if err := errors.Join(create(rest.While), create(proxies.While)); err != nil {
		return err
	}
	if err := event.SessionShell.Export(rest, proxies); err != nil {
		return err
	}
	e.memory().Put(sessionKey(event.Session), true)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func create(path string) error {
	if exists(path) {
		return nil
	}
	return os.WriteFile(path, nil, 0o600)
}

// ensureMeter starts the resident meter if it is gone. If it cannot, it takes the dead proxy away from the sessions.
func (e *Engine) ensureMeter(ctx context.Context) error {
	if err := link.Ensure(ctx, e.Home); err != nil {
		_ = os.Remove(sight.ProxyFile(e.Home)) // The user is warned in any case.
		return err
	}
	return create(sight.ProxyFile(e.Home))
}

// meterCall makes sure that the meter which a shell call points at is running, and says how the call stands to it.
// Everything else is put off until a rule needs it, because most calls spend nothing.
func (e *Engine) meterCall(ctx context.Context, event host.Event, resident bool) (m *sight.Meter, warnings []string) {
	supposed := event.DryRun || e.replaying
	if resident && !supposed {
		if err := e.ensureMeter(ctx); err != nil {
			warnings = []string{"vaduno: the meter could not be started, so this command's paid requests will fail or go uncounted: " +
				text.Safe(fault.Line(err))}
		}
	}
	unmeterable := ""
	if h, err := hosts.Named(event.Host); err == nil && h.Installer != nil && !h.MetersSessions {
		unmeterable = h.Name
	}
	return &sight.Meter{
		Unmeterable: unmeterable, Home: e.protected, Agent: event.Agent, Workspace: event.Workspace, Protected: e.protects(),
		On: sync.OnceValue(func() bool {
			on := resident && supposed // A dry run with no known session speaks for a new one.
			if resident && e.memory().Get(sessionKey(event.Session), &on) {
				on = on && exists(sight.SessionsFile(e.Home))
			}
			return warnings == nil && (on || e.insideMeter())
		}),
		Sandboxed: sync.OnceValue(func() bool { return event.SessionShell != nil && event.SessionShell.Sandbox() != "" }),
		Hosts: sync.OnceValue(func() paid.Hosts {
			settings, _ := e.Config.Meter() // The snapshot's checksum has passed, and the meter refuses what it cannot price.
			return settings.Hosts
		}),
	}, warnings
}
