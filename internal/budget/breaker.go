package budget

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

const (
	defaultFailures = 5
	defaultCooldown = policy.Span(30 * time.Second)
	// trialTimeout is how long a trial call that never settles keeps the next one waiting.
	trialTimeout = 5 * time.Minute
)

// circuits gives the breaker of each service that some lines call, or none while breakers are off.
// In a team each workspace has breakers of its own, because its failures must not stop another's payments.
func (w *work) circuits(accounts []string, lines []ledger.Line) (all []Circuit) {
	workspace := ""
	for _, account := range accounts {
		name, found := strings.CutPrefix(account, "workspace:")
		if found && w.inTeam {
			workspace = name
		}
	}
	for _, l := range lines {
		service := cmp.Or(l.Service, l.Merchant)
		listed := slices.ContainsFunc(all, func(c Circuit) bool { return c.Service == service })
		if w.set.Breaker != nil && service != "" && !listed {
			all = append(all, w.Circuit(service, workspace))
		}
	}
	return all
}

func (j *judgement) checkCircuits() {
	for _, c := range j.circuits(j.accounts.names(), j.lines) {
		switch {
		case !j.now.Before(c.OpenUntil):
		case c.Trial != "":
			j.add(object(policy.CircuitOpen, "%s failed %d times in a row, and one trial call (%s) must settle first",
				c.Service, c.Failures, c.Trial))
		default:
			j.add(object(policy.CircuitOpen, "%s failed %d times in a row; one call may try it again %s", c.Service,
				c.Failures, j.when(c.OpenUntil)))
		}
	}
}

// startTrials records a new hold as the one trial call of each circuit that has cooled down.
func (w *work) startTrials(e Entry) {
	for _, c := range w.circuits(e.AccountNames(), e.Lines) {
		if !c.OpenUntil.IsZero() {
			c.Trial, c.OpenUntil = e.ID, w.now.Add(trialTimeout)
			w.record("circuit.trial", Event{Circuit: &c})
		}
	}
}

// reportToCircuits counts a call's first outcome. While a circuit is open, only its trial call counts.
func (w *work) reportToCircuits(e Entry) {
	for _, c := range w.circuits(e.AccountNames(), e.Lines) {
		open, kind := !c.OpenUntil.IsZero(), "circuit.counted"
		switch {
		case open && c.Trial != e.ID,
			!open && (e.State == ledger.Released || e.State == ledger.Executed && c.Failures == 0):
			continue
		case e.State == ledger.Executed:
			c, kind = Circuit{Service: c.Service, Workspace: c.Workspace}, "circuit.closed"
		case e.State == ledger.Released:
			c.OpenUntil, kind = w.now, "circuit.trial_released"
		default:
			c.Failures++
			if open || c.Failures >= cmp.Or(w.set.Breaker.Failures, defaultFailures) {
				c.OpenUntil, kind = w.now.Add(time.Duration(cmp.Or(w.set.Breaker.Cooldown, defaultCooldown))),
					"circuit.opened"
			}
		}
		c.Trial = ""
		w.record(kind, Event{Circuit: &c})
	}
}
