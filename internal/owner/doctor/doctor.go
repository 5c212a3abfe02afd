// Package doctor tells whether a host would run the hook in a folder, and whether the hook could do its work.
// Each host's adapter examines its own settings. Nothing here changes a setting or a budget.
package doctor

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/owner/setup"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Report is every finding. OK says that none is a fault.
type Report struct {
	OK       bool          `json:"ok"`
	Findings host.Findings `json:"findings"`
}

// Options says which hosts, settings and home to examine.
type Options struct {
	// Only names the one host to examine. Left empty, every host that has the hook is examined.
	Only string
	// Target applies to the host that Only names, or else to the default host. Other hosts get only its Project.
	host.Target
	// Home is examined if no registration names one. With HomeGiven, some registration must name it.
	Home      string
	HomeGiven bool
}

// chosen gives the host that the target is for.
func (p Options) chosen() host.Host {
	h, _ := hosts.Named(p.Only)
	return h
}

type exam struct {
	Options
	host.Findings
	homes map[string]host.Findings
	// metering says that a host which is examined can meter its sessions.
	metering bool
}

// Examine runs every check.
func Examine(ctx context.Context, p Options) Report {
	e := &exam{Options: p, homes: map[string]host.Findings{}}
	diagnoses, homes := e.diagnose(ctx)
	for _, d := range diagnoses {
		for _, file := range d.Registered {
			e.Findings = append(e.Findings, othersWrite(file)...)
		}
		e.Findings = append(e.Findings, d.Findings...)
	}
	if len(homes) == 0 {
		homes = []string{e.Home}
	} else if e.HomeGiven && !slices.ContainsFunc(homes, func(home string) bool { return disk.Same(home, e.Home) }) {
		e.Add(host.Fault, "other-home", "vaduno-hook init"+hosts.Flag(e.chosen())+" --home "+text.Quote(e.Home),
			"The hook is registered with the home %s, not %s.", homes[0], e.Home)
	}
	for _, home := range homes {
		found := e.examine(ctx, home)
		e.Findings = append(e.Findings, found...)
		if !broken(found) && e.metering {
			e.meter(ctx, home, diagnoses)
		}
		if !broken(found) {
			e.prices(ctx, home)
			e.catch(ctx, home)
			for _, sentence := range Uncounted(home, e.Project) {
				e.Add(host.Note, "own-use", "", "%s", sentence)
			}
		}
	}
	for _, d := range diagnoses {
		e.Findings = append(e.Findings, d.Unseen...)
	}
	r := Report{OK: true}
	for _, f := range e.Findings {
		if !slices.Contains(r.Findings, f) {
			r.OK, r.Findings = r.OK && f.Level != host.Fault, append(r.Findings, f)
		}
	}
	return r
}

// examine gives the findings on a home, which it looks at only once.
func (e *exam) examine(ctx context.Context, home string) host.Findings {
	_, done := e.homes[home]
	if !done {
		var own exam
		own.home(ctx, home)
		e.homes[home] = own.Findings
	}
	return e.homes[home]
}

// broken reports whether the findings on a home already say that it denies spending. Each probe would only repeat that.
func broken(found host.Findings) bool {
	return slices.ContainsFunc(found, func(f host.Finding) bool {
		return f.Level == host.Fault && text.Among(f.Check, "home config ledger")
	})
}

// diagnose gives the diagnosis of each host that has the hook, and the homes that they use.
// If no host has it, the default host's diagnosis says so.
func (e *exam) diagnose(ctx context.Context) (diagnoses []host.Diagnosis, homes []string) {
	var fallback []host.Diagnosis
	var unguarded host.Findings
	for _, h := range hosts.Installable() {
		if e.Only != "" && h.Name != e.Only {
			continue
		}
		t, registered := host.Target{Project: e.Project}, false
		chosen := h.Name == e.chosen().Name
		if chosen {
			t = e.Target
		}
		d := h.Installer.Diagnose(ctx, t, func(hook host.Hook) host.Findings {
			registered = true
			if hook.Home != "" && !slices.Contains(homes, hook.Home) {
				homes = append(homes, hook.Home)
			}
			return e.probe(ctx, hook)
		})
		// A file that names the hook and does not run it, as when it is broken or only observes, is a fault on any
		// host.
		switch {
		case registered || len(d.Registered) > 0:
			diagnoses, e.metering = append(diagnoses, d), e.metering || h.MetersSessions
			continue
		case chosen:
			fallback = append(fallback, d)
		}
		if setup.LastStepOn(e.Home, h) == setup.Everywhere {
			unguarded.Add(host.Fault, "not-registered",
				"vaduno-hook init"+hosts.Flag(h)+", or to leave it so: vaduno-hook uninstall"+hosts.Flag(h),
				"The hook was registered with %s, and is gone from its settings.", h.Title)
		} else if h.Installer.Found() {
			unguarded.Add(host.Note, "other-host", "vaduno-hook init"+hosts.Flag(h),
				"%s is on this machine and does not run the hook, so no cap holds it.", h.Title)
		}
	}
	if diagnoses == nil {
		e.metering = e.chosen().MetersSessions
		return fallback, nil
	}
	return append(diagnoses, host.Diagnosis{Unseen: unguarded}), homes
}

// Off names a host on which a home is known not to guard a project, and is empty if there is none. It only reads
// settings, so a status line can afford it.
//
// A home with no registration is not enough, because it may serve a framework, or settings that we cannot see.
// Either a registration was taken out, or it is there and switched off.
//
// With inSession, only the default host is checked, because that host is showing the status line.
func Off(home, project string, inSession bool) (title string) {
	project, _ = filepath.Abs(project)
	all := hosts.Installable()
	if inSession {
		all = all[:1]
	}
	guarded := false
	for _, h := range all {
		registered, live := h.Installer.Runs(host.Target{Project: project}, home)
		step := setup.LastStepOn(home, h)
		if !live && (registered || step == setup.Everywhere) {
			return h.Title
		}
		guarded = guarded || live
		if step == setup.Withdrawn {
			title = h.Title
		}
	}
	if guarded {
		return ""
	}
	return title
}
