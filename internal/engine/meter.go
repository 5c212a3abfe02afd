package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/meter/paidhosts"
	"github.com/vaduno/vaduno-hook/internal/meter/predict"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// sessionKey names the note which says that a session's shell takes the meter's variables. A session without the note
// counts as unmetered, so losing it can only make the hook ask the user more often.
func sessionKey(session string) rules.Key { return rules.Key{"shells", session} }

func (e *Engine) memory() rules.Memory { return rules.Memory{Dir: filepath.Join(e.Home, "memory")} }

func (e *Engine) metersSessions() bool { return e.Config != nil && e.Config.MeterSessions }

// insideMeter reports whether the host itself runs under a meter of the home, and no setting has replaced that proxy.
func (e *Engine) insideMeter() bool {
	address := os.Getenv(meterctl.AddressVariable)
	return meterctl.Inside(e.Home) && os.Getenv("HTTPS_PROXY") == address && os.Getenv("https_proxy") == address
}

// hasMeteredShell reports whether the shell of an event takes its variables from the session's meter.
func (e *Engine) hasMeteredShell(event host.Event) bool {
	return event.SessionShell != nil && e.memory().Has(sessionKey(event.Session))
}

// sessionMeter gives the meter of an event's session, which may not be running.
func (e *Engine) sessionMeter(event host.Event) meterctl.Session {
	return meterctl.Session{
		Home: e.Home, ID: event.Session, Host: event.Host,
		Agent: event.Agent, Workspace: event.Workspace, Project: event.Project,
	}
}

// meterSession puts a new session under the meter, if the config asks for that. It reports whether the session is
// metered. If it is not, there may be a warning for the user.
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
	if (!e.metersSessions() || inside) && e.hasMeteredShell(event) {
		// A resumed session would otherwise keep the variables of its earlier start.
		_ = event.SessionShell.Export(host.Source{})
		e.memory().Forget(sessionKey(event.Session))
	}
	sandbox := event.SessionShell.Sandbox()
	if (metered || inside) && sandbox != "" {
		return false, "vaduno: this session's shell commands are not metered, because " + text.Safe(sandbox) + "."
	}
	if err != nil && e.hasMeteredShell(event) {
		return false, e.withoutMeter(event, err)
	}
	if err != nil {
		return false, "vaduno: this session is not metered, so no cap sees what its scripts spend: " +
			text.Safe(fault.Line(err))
	}
	return metered || inside, ""
}

// exportMeter points a session's shell at its meter, and starts the meter.
// If only the start fails, each shell call tries again.
func (e *Engine) exportMeter(ctx context.Context, event host.Event) error {
	if event.Session == "" {
		return errors.New("the host did not name the session")
	}
	meter := e.sessionMeter(event)
	from := host.Source{OnlyWhile: predict.SessionsFile(e.Home), Folder: meter.Folder()}
	if err := event.SessionShell.Export(from); err != nil {
		return err
	}
	e.memory().Put(sessionKey(event.Session), true)
	return cmp.Or(meter.Begin(ctx), create(from.OnlyWhile))
}

// withoutMeter words the warning for a session whose meter could not be started.
func (e *Engine) withoutMeter(event host.Event, cause error) string {
	effect := "paid requests from this session's commands will fail"
	if len(e.sessionMeter(event).Folder().Variables()) == 0 {
		effect = "no cap sees what this session's scripts spend"
	}
	return "vaduno: the meter could not be started, so " + effect + ": " + text.Safe(fault.Line(cause))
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

// meterCall makes sure that the meter which a shell call points at is running, and says how the call stands to it.
// Everything else is put off until a rule needs it, because most calls spend nothing.
func (e *Engine) meterCall(ctx context.Context, event host.Event, metered bool) (m *predict.Meter, warnings []string) {
	supposed := event.DryRun || e.replaying
	if metered && !supposed && !event.MeterAnswered {
		if err := e.sessionMeter(event).Ensure(ctx); err != nil {
			warnings = []string{e.withoutMeter(event, err)}
		}
	}
	unmeterable := ""
	if h, err := hosts.Named(event.Host); err == nil && h.Installer != nil && !h.MetersSessions {
		unmeterable = h.Name
	}
	newRunCatches := sync.OnceValue(func() bool {
		whyNot, err := meterctl.Ask(ctx, "meter", "catch", "--home", e.Home)
		return err == nil && len(whyNot) == 0
	})
	return &predict.Meter{
		Unmeterable: unmeterable, Home: e.protected, Agent: event.Agent, Workspace: event.Workspace,
		Protected: e.protects(),
		On: sync.OnceValue(func() bool {
			on := metered && exists(predict.SessionsFile(e.Home))
			if !metered && supposed && event.SessionShell != nil && e.metersSessions() {
				_, missing := meterctl.Server()
				on = missing == nil // A dry run for an unknown session answers as it would for a new session.
			}
			return warnings == nil && (on || e.insideMeter())
		}),
		Catch: func(newRun bool) bool {
			kind := meterctl.Kind(e.Home) // A run inside another has the outer one's catch, or none.
			return kind == meterctl.Caught || kind == "" && newRun && newRunCatches()
		},
		Sandboxed: sync.OnceValue(func() bool {
			return event.SessionShell != nil && event.SessionShell.Sandbox() != ""
		}),
		Hosts: sync.OnceValue(func() paidhosts.Hosts {
			settings, _ := e.Config.Meter() // The config's snapshot has passed its checksum, so it decodes.
			return settings.Hosts
		}),
	}, warnings
}
