// Package setup does the work of init and uninstall: it makes a home, joins a team, and has a host's adapter edit
// that host's settings. It prints nothing. Its notes are sentences for the user, and may come with an error.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// Plan is what init is asked to do.
type Plan struct {
	// Registration has no Binary yet. HomeGiven says that the user chose its Home.
	host.Registration
	HomeGiven bool
	Host      host.Host
	Target    host.Target
	// NoRegister makes only the home.
	NoRegister bool
	// Currency is for a new config. CurrencyGiven says that the user chose it.
	Currency      string
	CurrencyGiven bool
	// Fresh starts a new ledger in place of a lost or damaged one.
	Fresh bool
	// Meter switches the meter on for new sessions in any config. NoMeter leaves it off in a new one.
	Meter, NoMeter bool
	// Team is set to join one.
	Team *team.Access
}

// Result is what init did, and the config that it found.
type Result struct {
	Notes    host.Notes
	Config   *config.Config
	Policies policy.Set
	// Invalid is why the config can authorize nothing. It is no error unless the hook was to be registered.
	Invalid error
}

// Init makes what the home lacks, and registers it last: a host takes up a registration within seconds,
// and one without a working home stops all work.
func Init(ctx context.Context, p Plan) (r Result, err error) {
	if p.NoRegister {
		err = r.makeHome(ctx, p)
		if err == nil {
			r.saveLastStep(p.Home, p.Host, Untracked)
		}
		return r, err
	}
	everywhere := false
	notes, err := p.Host.Installer.Register(ctx, p.Target, func(scope string) (host.Registration, error) {
		everywhere = scope == host.User
		err := r.prepare(ctx, &p, scope)
		return p.Registration, err
	})
	r.Notes = append(r.Notes, notes...)
	if err == nil {
		step := Untracked
		if p.Observe {
			step = Withdrawn
		} else if everywhere {
			step = Everywhere
		}
		r.saveLastStep(p.Home, p.Host, step)
		if p.Observe && p.Host.MetersSessions && !metering(p.Target.Project, p.Home, p.Host.Name) {
			r.releaseSessions(p.Home)
		}
	}
	return r, err
}

func (r *Result) prepare(ctx context.Context, p *Plan, scope string) (err error) {
	if scope == host.Managed && os.Getenv("SUDO_USER") != "" && !p.HomeGiven {
		return fault.Hint(fmt.Errorf("under sudo the home would be %s, which no other account can use: "+
			"name the user's with --home DIR", p.Home), "see 'vaduno-hook init --help'")
	}
	if err := r.makeHome(ctx, *p); err != nil {
		return err
	}
	if r.Invalid != nil && !p.Observe {
		return fault.Hint(r.Invalid, "the hook was not registered; fix the config and run this again")
	}
	p.Binary, err = r.lastingBinary(p.Home)
	if err != nil {
		return fault.Hint(fmt.Errorf("cannot find a lasting path for this program: %w", err),
			"install it with 'go install ./cmd/vaduno-hook', and run that copy")
	}
	return nil
}

func (r *Result) makeHome(ctx context.Context, p Plan) error {
	var m membership
	var err error
	if p.Team != nil { // Check the token first, so that a refusal does not leave a config without caps behind.
		m, err = accept(ctx, p.Home, *p.Team)
		if err != nil {
			return err
		}
	}
	switch err = r.writeConfig(p); {
	case err != nil:
	case p.Team != nil:
		err = r.join(p.Home, m)
	case !team.Joined(p.Home):
		err = budget.Create(p.Home, p.Fresh)
	}
	if err != nil {
		return err
	}
	r.Invalid = r.load(p.Registration)
	if team.Joined(p.Home) {
		r.warnOfCaps(p.Home)
	}
	switch {
	case p.NoMeter && r.Config != nil && r.Config.MeterSessions:
		r.Notes.Add("Sessions stay metered: --no-meter applies only to a new config. " +
			"Set sessions = false under [meter].")
		return nil
	case !p.Meter:
		return nil
	case r.Invalid != nil:
		return fault.Hint(r.Invalid, "the meter was not switched on; fix the config and run this again")
	}
	return r.meterSessions(p)
}

func (r *Result) writeConfig(p Plan) error {
	const hint = "choose a folder that you can write with --home DIR"
	if err := os.MkdirAll(p.Home, 0o700); err != nil {
		return fault.Hint(fmt.Errorf("cannot create the home: %w", err), hint)
	}
	// A folder that holds only a config was made as a home, so make it private. Any other folder keeps its mode.
	files, _ := os.ReadDir(p.Home)
	if len(files) == 1 && files[0].Name() == config.FileName {
		_ = os.Chmod(p.Home, 0o700)
	}
	path := filepath.Join(p.Home, config.FileName)
	switch _, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		starter := config.Starter(p.Currency)
		if p.Team != nil || team.Joined(p.Home) {
			starter = config.MemberStarter()
		}
		_, missing := meterctl.Server()
		if !p.NoMeter && missing == nil {
			starter = config.WithMeter(starter)
		}
		if err := disk.Replace(path, starter, 0o600); err != nil {
			return fault.Hint(fmt.Errorf("cannot write the config: %w", err), hint)
		}
		r.Notes.Add("Wrote %s.", path)
		if !p.NoMeter && !p.Meter && missing != nil {
			r.Notes.Add("Sessions are not metered, because vaduno-server is not beside this program or on PATH. " +
				"No cap sees what scripts, SDKs and the agent itself spend until you install it and run 'vaduno-hook " +
				"init --meter'.")
		}
	case p.CurrencyGiven:
		r.Notes.Add("Kept %s as it is: --currency applies only to a new config.", path)
	default:
		r.Notes.Add("Kept %s.", path)
	}
	return nil
}

// load reads the config, and refuses one under which the registration could authorize nothing.
func (r *Result) load(reg host.Registration) (err error) {
	r.Config, err = config.Load(reg.Home)
	if err != nil {
		return err
	}
	r.Policies, err = r.Config.Policies()
	if err != nil {
		return err
	}
	_, ok := r.Policies.Agents[reg.Agent]
	if !ok && reg.Agent != "" {
		return fmt.Errorf("%s has no [agents.%s]", config.FileName, reg.Agent)
	}
	_, ok = r.Policies.Workspaces[reg.Workspace]
	if !ok && reg.Workspace != "" {
		return fmt.Errorf("%s has no [workspaces.%s]", config.FileName, reg.Workspace)
	}
	return nil
}

// Unguarded gives the other hosts that are on this machine and are not registered with the plan's home.
func Unguarded(p Plan) []host.Host {
	return slices.DeleteFunc(hosts.Installable(), func(h host.Host) bool {
		registered, _ := h.Installer.Runs(host.Target{Project: p.Target.Project}, p.Home)
		return h.Name == p.Host.Name || registered || !h.Installer.Found()
	})
}

// Uninstall removes the hook from one settings file of one host, and names the other hosts that keep it. The home
// stays.
func Uninstall(h host.Host, t host.Target, home string) (host.Notes, error) {
	homes, notes, err := h.Installer.Unregister(t, home)
	r := Result{Notes: notes}
	for _, home := range homes {
		r.saveLastStep(home, h, Withdrawn)
		if h.MetersSessions && LastStepOn(home, h) == Withdrawn && !metering(t.Project, home, "") {
			r.releaseSessions(home)
		}
	}
	for _, other := range hosts.Installable() {
		if other.Name != h.Name && slices.ContainsFunc(homes, func(home string) bool {
			registered, _ := other.Installer.Runs(host.Target{Project: t.Project}, home)
			return registered
		}) {
			r.Notes.Add("It is still registered with %s: remove it with 'vaduno-hook uninstall%s', "+
				"and the --scope that init had.", other.Title, hosts.Flag(other))
		}
	}
	return r.Notes, err
}

// metering reports whether a host that meters its sessions, other than the named one, still runs a home's hook.
func metering(project, home, except string) bool {
	return slices.ContainsFunc(hosts.Installable(), func(h host.Host) bool {
		_, live := h.Installer.Runs(host.Target{Project: project}, home)
		return live && h.MetersSessions && h.Name != except
	})
}
