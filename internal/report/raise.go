package report

import (
	"io"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Lift describes what a raise does, as in "50.00 USD more, and up to 80.00 USD a payment".
func Lift(r budget.Raise) string {
	var more, each string
	if r.Amount > 0 {
		more = r.Amount.In(r.Currency) + " more"
	}
	if r.PerTransaction > 0 {
		each = "up to " + r.PerTransaction.In(r.Currency) + " a payment"
	}
	return join(", and ", more, each)
}

// Raise describes a raise with its account, its end and its reason.
func Raise(r budget.Raise) string {
	return join(": ", r.Account+" may spend "+Lift(r)+", until "+Clock(r.Expires), r.Reason)
}

func raises(w io.Writer, s budget.Status) {
	for _, r := range s.Raises {
		Line(w, "Raised (%s): %s", r.ID, Raise(r.Raise))
	}
}

// perPayment gives a grant's cap on one payment, as the raises of its account leave it. It is nil if there is none.
func perPayment(s budget.Status, g budget.Grant) *policy.Amount {
	raised, found := s.PerTransaction[g.ID]
	if found {
		return &raised
	}
	return g.Policy.PerTransaction
}

// worthIn converts an amount at the config's rates.
func worthIn(s budget.Status, a policy.Amount, from, to string) (policy.Amount, bool) {
	return ratesOf(s).Convert(a, from, to)
}

func ratesOf(s budget.Status) (rates policy.Rates) {
	i := slices.IndexFunc(s.Grants, func(g budget.Grant) bool { return g.Name == budget.ConfigGrant })
	if i >= 0 {
		rates = s.Grants[i].Policy.Rates
	}
	return rates
}
