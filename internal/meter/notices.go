package meter

import (
	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/internal/notify"
)

// warn passes a warning of the guard on to the runs' summaries, and to the owner.
func (m *Meter) warn(warning string) {
	m.jobs.warn(warning)
	m.settings.get().engine.Notify(notify.OfWarnings(warning)...)
}

// refused passes a refusal on to the request's run, and to the owner. Its warnings have been passed on already.
func (m *Meter) refused(r *request, d guard.Decision) {
	m.jobs.refused(r.job, d)
	d.Warnings = nil
	r.settings.engine.Notify(notify.OfDecision(d)...)
}
