package resolve

import (
	"cmp"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// payment pairs the index of an intent with the rule that priced it.
type payment struct {
	index int
	match
}

// charge gives each payment what the response says it cost. Nothing in a line's output says which command printed
// what, so the dearest payment takes the dearest charge, and so on down.
func (res *resolution) charge(intents []policy.Intent, payments []payment) []policy.Intent {
	alone := len(payments) == 1
	payments = slices.DeleteFunc(payments, func(p payment) bool { return !p.ReadsCharge() })
	size := func(p payment) policy.Amount {
		if intents[p.index].Unknown {
			return policy.MaxAmount
		}
		return intents[p.index].Priced("").Amount
	}
	slices.SortStableFunc(payments, func(a, b payment) int { return cmp.Compare(size(b), size(a)) })
	for rank, p := range payments[:min(len(payments), maxDocuments)] {
		var charges []sum
		for _, document := range res.response().documents {
			s, ok := p.seeing(document).sum("charged")
			if ok {
				charges = append(charges, s)
			}
		}
		if rank >= len(charges) {
			continue
		}
		slices.SortStableFunc(charges, func(a, b sum) int { return cmp.Compare(b.Amount, a.Amount) })
		in, s := &intents[p.index], charges[rank]
		if s.Currency != "" && in.Currency != "" && s.Currency != in.Currency {
			// The two cannot be compared here, so the charge counts beside what was held.
			intents = append(intents, policy.Intent{
				Rule: in.Rule, Amount: s.Amount, Minor: s.Minor, Currency: s.Currency,
				Merchant: in.Merchant, Category: in.Category, Rail: in.Rail, Service: in.Service,
			})
			continue
		}
		s.settle(in)
		in.TrustCharged = p.TrustCharged && p.sure() && alone && len(charges) == 1 && res.call.isMCP() &&
			!res.response().failed
	}
	return intents
}

// settle records s as the charge of an intent. The two have the same currency, or one of them names none.
// A guard lowers a hold only within the hold's own currency.
func (s sum) settle(in *policy.Intent) {
	if in.Currency == "" && s.Currency != "" {
		in.Currency, in.Unknown, in.Estimate = s.Currency, false, 0 // The estimate was in the policy's currency.
	}
	major := func(a policy.Amount) policy.Amount {
		return policy.Intent{Amount: a, Minor: true}.Priced(in.Currency).Amount
	}
	switch in.Charged = s.Amount; {
	case in.Minor == s.Minor:
	case in.Currency == "":
		// The units differ and only the guard knows the currency. It also knows the held amount, so that can be dropped
		// here.
		in.Amount, in.Minor = 0, s.Minor
	case in.Minor:
		in.Amount, in.Minor = major(in.Amount), false
	default:
		in.Charged = major(s.Amount)
	}
}
