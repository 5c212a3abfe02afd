package doctor

import (
	"context"

	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// meter checks that the meter of a working home judges requests, and says what would keep sessions from using it.
func (e *exam) meter(ctx context.Context, home string, diagnoses []host.Diagnosis) {
	c := engine.Open(home).Config
	if c == nil || !c.MeterSessions {
		e.Add(host.Note, "meter", "", "Sessions are not metered, so no cap sees what their scripts spend. "+
			"'vaduno-hook init --meter' changes that.")
		return
	}
	for _, d := range diagnoses {
		e.Findings = append(e.Findings, d.Unmetered...)
	}
	if _, err := meterctl.Server(); err != nil {
		problem, fix := split(err)
		e.Add(host.Fault, "meter", fix, "Sessions are not metered: %s.", problem)
	} else if _, err := meterctl.Ask(ctx, "meter", "probe", "--home", home); err != nil {
		problem, _ := split(err)
		fix := "remove the cause, or restart the session; then: vaduno-hook meter stop --home " + text.Quote(home)
		e.Add(host.Fault, "meter", fix, "The meter failed its probe: %s", problem)
	} else {
		e.Add(host.OK, "meter", "", "The meter opened and judged a request, which never left this machine.")
	}
}
