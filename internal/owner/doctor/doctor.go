// Package doctor tells whether Claude Code would run the hook in a folder, and whether the hook could do its work.
// It changes no setting and no budget.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
)

// Level is how much a finding matters.
type Level string

// A Fault may let a payment through unchecked, or stops them all. A Warning does neither yet.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// Finding is one thing seen. Check is a stable name for its kind.
type Finding struct {
	Level   Level  `json:"level"`
	Check   string `json:"check"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitzero"`
}

// Report is every finding. OK says that none is a fault.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// Patient is what to examine.
type Patient struct {
	settings.Sources
	Host settings.Host
	// Home is examined if no registration names one. With HomeGiven, some registration must name it.
	Home      string
	HomeGiven bool
}

type exam struct {
	Patient
	stack    settings.Stack
	findings []Finding
}

func (e *exam) add(level Level, check, fix, format string, args ...any) {
	if f := (Finding{level, check, fmt.Sprintf(format, args...), fix}); !slices.Contains(e.findings, f) {
		e.findings = append(e.findings, f)
	}
}

// Examine runs every check.
func Examine(ctx context.Context, p Patient) Report {
	e := &exam{Patient: p, stack: p.Read()}
	all := e.registrations()
	e.settingsFiles()
	e.liveness(ctx, all)
	e.doubles(all)
	e.environment()
	e.host(all)
	for _, home := range e.homes(all) {
		e.home(ctx, home)
	}
	e.add(Note, "flags", "register it where they cannot reach: vaduno-hook init --scope managed",
		"How Claude Code is started cannot be seen from here: --bare, --safe-mode and --setting-sources can leave the hook out.")
	return Report{!slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Level == Fault }), e.findings}
}

func (e *exam) homes(all []registration) (homes []string) {
	for _, r := range all {
		if home := r.home(); home != "" && !slices.Contains(homes, home) {
			homes = append(homes, home)
		}
	}
	if e.HomeGiven && len(homes) > 0 && !slices.ContainsFunc(homes, func(home string) bool { return sameFile(home, e.Home) }) {
		e.add(Fault, "other-home", "vaduno-hook init --home "+settings.Quote(e.Home), "The hook is registered with the home %s, not %s.", homes[0], e.Home)
	}
	if len(homes) == 0 {
		return []string{e.Home}
	}
	return homes
}
