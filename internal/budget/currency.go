package budget

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// defaultCurrency is the currency of a payment if neither it nor its accounts have one.
const defaultCurrency = "USD"

// inherited gives a grant that is in force with the time zone and the currency that it takes from the accounts above.
// The result must not be journalled, so that the grant goes on following them.
func (w *work) inherited(g Grant) Grant {
	if g.State != ledger.Active && g.State != ledger.Revoked {
		return g
	}
	currency, zone := w.configured(g)
	g.Policy.Timezone = cmp.Or(g.Policy.Timezone, zone)
	if g.Policy.CapsMoney() {
		g.Policy.Currency = cmp.Or(g.Policy.Currency, currency)
		if g.Policy.Currency == "" {
			g.Policy.Currency = w.unconfiguredCurrency(g.Account)
		}
	}
	return g
}

func (w *work) allInherited(grants []Grant) []Grant {
	for i, g := range grants {
		grants[i] = w.inherited(g)
	}
	return grants
}

// configured gives the currency and the time zone that the config names for a grant's account, or nearest above it.
// The config comes before any grant, because an admin could otherwise loosen a cap by changing its unit.
func (w *work) configured(g Grant) (currency, zone string) {
	own, _ := w.set.Account(g.Account)
	workspace, root := w.set.Workspaces[cmp.Or(own.Workspace, g.Policy.Workspace)], w.set.Root
	return cmp.Or(own.Currency, workspace.Currency, root.Currency),
		cmp.Or(own.Timezone, workspace.Timezone, root.Timezone)
}

// unconfiguredCurrency gives the currency of an account for which the config names none, or "" if the next payment
// decides. It is the nearest that a payment has pinned, or else the nearest that a grant names.
func (w *work) unconfiguredCurrency(name string) string {
	var pinned, granted string
	for _, above := range slices.Backward(w.lineage(name)) {
		pinned = cmp.Or(pinned, w.Account(above).Pinned)
		granted = cmp.Or(granted, account{grants: w.InForce(above)}.currency())
	}
	// One workspace's payment must not choose the currency of a cap that the others share.
	shared := w.set.Root.CapsMoney() || strings.HasPrefix(name, "subagent:")
	if shared && w.inTeam && len(w.set.Workspaces) > 1 {
		return cmp.Or(pinned, granted, defaultCurrency)
	}
	return cmp.Or(pinned, granted)
}

// pin fixes the currency of each account whose money caps get none from the config, at its first payment.
func (w *work) pin(all accounts, currency string) {
	unnamed := func(g Grant) bool {
		named, _ := w.configured(g)
		return named == "" && g.Policy.CapsMoney() && (g.Name == ConfigGrant || g.Policy.Currency == "")
	}
	for _, a := range all {
		i := slices.IndexFunc(a.grants, unnamed)
		if i >= 0 && a.Pinned == "" && currency != "" {
			a.Pinned = cmp.Or(a.grants[i].Policy.Currency, currency)
			w.record("account.pinned", Event{Account: &a.Account})
		}
	}
}

// checkRates refuses the new state of an entry if it adds money that a cap on its accounts cannot convert. That cap
// would deny every later payment.
func (w *work) checkRates(e Entry) error {
	before, _ := w.Entry(e.ID)
	for _, currency := range currencies(e.Lines) {
		if counted(e, currency) <= counted(before, currency) {
			continue
		}
		for _, a := range w.accountsOfEntry(e) {
			for _, g := range a.grants {
				own, rates := cmp.Or(g.Policy.Currency, currency), w.ratesOf(g)
				_, converts := rates.Convert(policy.Unit, currency, own)
				if !converts && g.Policy.CapsMoney() {
					err := refuse(policy.CurrencyMismatch, "%s cannot be counted, because the caps of %s are in %s",
						counted(e, currency).In(currency), a.Name, own)
					return fault.Hint(err, "if %s is the right currency, %s", currency, rates.Fix(currency, own))
				}
			}
		}
	}
	return nil
}

// counted gives the money in one currency that an entry counts for.
func counted(e Entry, currency string) (sum policy.Amount) {
	for _, l := range e.Lines {
		if l.Currency == currency && e.State != ledger.Released {
			sum = sum.Plus(l.Amount - l.Refunded)
		}
	}
	return sum
}

// unconverted gives a stop for each account with a limit that counts money for which there is no rate.
func (w *work) unconverted(grants []Grant) (stops []Stop) {
	for _, g := range grants {
		for _, l := range g.Policy.Limits {
			m, applies, _ := policy.Window(l, g.Policy.Timezone, w.now)
			listed := slices.ContainsFunc(stops, func(s Stop) bool { return s.Account == g.Account })
			if listed || !applies || l.Each != "" || m.Session || g.Policy.Currency == "" {
				continue
			}
			used := w.Usage(ledger.Scope{Debit: account{Account: w.Account(g.Account)}.debit()}, m)
			if _, err := policy.Measure(l, used, g.Policy.Currency, w.ratesOf(g)); err != nil {
				stops = append(stops, Stop{Code: policy.CurrencyMismatch, Account: g.Account, Reason: err.Error()})
			}
		}
	}
	return stops
}
