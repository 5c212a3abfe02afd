package budget

import (
	"cmp"
	"fmt"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Run is one command under a meter. It is an account in the ledger, which no config declares: each call brings the
// run's budget with it. A run only adds a limit, so a caller gains nothing by making one up.
type Run struct {
	ID string `json:"id"`
	// Budget, if set, caps the run. It is in the root policy's currency.
	Budget *policy.Amount `json:"budget,omitzero"`
	// Within is the run that started this one. A call counts in both.
	Within *Run `json:"within,omitzero"`
}

// mostRuns is how deep runs may be nested.
const mostRuns = 32

// accountsOfCall gives the accounts of a call's caller, and then those of its runs, from the innermost outwards.
func (w *work) accountsOfCall(c Call) (accounts, *objection) {
	all, unknown := w.accountsOf(c.Caller)
	for run, depth := c.Run, 1; run != nil; run, depth = run.Within, depth+1 {
		if depth > mostRuns {
			return all, object(policy.PayloadInvalid, "runs may be nested at most %d deep", mostRuns)
		}
		a := account{Account: ledger.Account{Name: ledger.RunPrefix + run.ID}}
		if run.Budget != nil {
			budget := policy.Policy{
				Currency: cmp.Or(w.set.Root.Currency, "USD"),
				Limits:   []policy.Limit{{Amount: new(clamp(*run.Budget)), Per: "total"}},
			}
			name := "the run's --budget"
			if depth > 1 {
				name = "the outer run's --budget"
			}
			a.grants = []Grant{{Account: a.Name, Name: name, State: ledger.Active, Policy: budget}}
		}
		all = append(all, a)
	}
	return all, unknown
}

// overRun reports whether the finding is that a run's budget is too small.
func (f finding) overRun() bool { return f.Limit != nil && ledger.IsRun(f.account.Name) }

// runReason gives the reason for a finding that a run's budget is too small.
func (j *judgement) runReason(f finding) string {
	currency, budget := f.grant.Policy.Currency, *f.Limit.Amount
	worth, _ := policy.Measure(*f.Limit, f.need, currency, j.rates()) // Evaluate has already found every rate.
	need := policy.Amount(worth)
	used := budget + f.Short - need
	return fmt.Sprintf("this needs %s, but %s of %s has %s used and %s left",
		need.In(currency), f.grant.Name, budget.In(currency), used.In(currency), max(budget-used, 0).In(currency))
}
