package budget

import (
	"cmp"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// ModelSpend is what was spent on one language model. It is net of refunds. It includes what running leases have
// reported, and the reservations of requests whose usage never arrived.
type ModelSpend struct {
	Model string `json:"model"`
	// Money is by currency.
	Money map[string]policy.Amount `json:"money"`
	// Calls counts requests.
	Calls int64 `json:"calls"`
}

// spendByModel gives an account's spend in the last 24 hours, the costliest model first.
func (w *work) spendByModel(account string) (models []ModelSpend) {
	// As in a rolling limit, an entry exactly a day old no longer counts, and one made by a clock that is ahead does.
	const day = 24 * time.Hour
	for model, used := range w.UsageByModel(account, w.now.Add(time.Nanosecond-day), w.now.Add(day)) {
		models = append(models, ModelSpend{Model: model, Money: used.Money, Calls: used.Calls})
	}
	slices.SortFunc(models, func(a, b ModelSpend) int {
		return cmp.Or(cmp.Compare(b.most(), a.most()), cmp.Compare(a.Model, b.Model))
	})
	return models
}

// most gives the largest amount in any one currency.
func (m ModelSpend) most() (most policy.Amount) {
	for _, amount := range m.Money {
		most = max(most, amount)
	}
	return most
}
