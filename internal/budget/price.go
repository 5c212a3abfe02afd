package budget

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// price completes an intent: its currency, its credits, and what to reserve if its amount is unknown.
// An intent that cannot be priced is returned with Deny set.
func (w *work) price(in policy.Intent, all accounts, currency string) policy.Intent {
	in = in.Priced(currency)
	in.Operations = slices.Compact(slices.Sorted(slices.Values(in.Operations)))
	if len(in.Operations) > 0 {
		in.Credits = 0
	}
	for _, operation := range in.Operations {
		in.Credits += w.set.Cost(operation)
	}
	if in.Unknown && in.Amount >= 0 {
		estimate := cmp.Or(in.Estimate, w.tightest(all, in.Currency, perTransaction))
		if estimate == 0 {
			in = refused(in, policy.IntentResolveFailed,
				"the amount is unknown, and there is neither an estimate nor a per_transaction cap to reserve")
		}
		if in.Deny == "" {
			in.Amount = max(in.Amount, estimate)
		}
	}
	const mostCredits = 1 << 40
	outside := func(a policy.Amount) bool { return a < 0 || a > policy.MaxAmount }
	if outside(in.Amount) || outside(in.Estimate) || in.Credits < 0 || in.Credits > mostCredits {
		in = refused(in, policy.InvalidAmount,
			fmt.Sprintf("an amount must be above zero and at most %s", policy.MaxAmount))
		in.Amount, in.Estimate, in.Credits = clamp(in.Amount), 0, 0
	}
	in.Charged, in.Calls = clamp(in.Charged), min(max(in.Calls, 0), maxCalls)
	_, err := policy.ParseCurrency(in.Currency)
	if in.Money() && err != nil {
		in = refused(in, policy.IntentResolveFailed, err.Error())
		in.Currency = currency
	}
	return in
}

func clamp(a policy.Amount) policy.Amount { return min(max(a, 0), policy.MaxAmount) }

func refused(in policy.Intent, code policy.Code, reason string) policy.Intent {
	if in.Deny == "" {
		in.Deny, in.DenyReason = code, reason
	}
	return in
}

func perTransaction(p policy.Policy) *policy.Amount { return p.PerTransaction }

func askAbove(p policy.Policy) *policy.Amount { return p.AskAbove }

// tightest gives the lowest of one kind of cap among the accounts' policies, in a currency, or 0 if none sets it.
// A cap of zero is given as one millionth, so that it differs from no cap and still refuses a payment of that size.
func (w *work) tightest(
	all accounts, currency string, capOf func(policy.Policy) *policy.Amount,
) (tightest policy.Amount) {
	for _, a := range all {
		for _, g := range a.grants {
			p := w.policyOf(g)
			if capOf(p) == nil {
				continue
			}
			own, most := cmp.Or(p.Currency, currency), *capOf(p)
			p.Rates.Base = cmp.Or(p.Rates.Base, own)
			worth, ok := convertDown(p.Rates, most, own, currency)
			if ok {
				most = worth
			}
			most = max(clamp(most), 1)
			if tightest == 0 || most < tightest {
				tightest = most
			}
		}
	}
	return tightest
}

// convertDown gives the worth of a cap in another currency. Unlike a payment's, it is rounded down.
func convertDown(rates policy.Rates, a policy.Amount, from, to string) (policy.Amount, bool) {
	rates.Base = cmp.Or(rates.Base, to)
	worth, ok := rates.Convert(a, from, to)
	back, _ := rates.Convert(worth, to, from)
	if back > a {
		worth--
	}
	return worth, ok
}
