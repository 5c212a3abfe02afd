package budget

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// ModelSpend is what was spent on one language model. It is net of refunds. It includes what running leases have been
// billed, and nothing that is only held.
type ModelSpend struct {
	Model string `json:"model"`
	// Money is by currency, and Estimated is the part of it that is a guess.
	Money     map[string]policy.Amount `json:"money"`
	Estimated map[string]policy.Amount `json:"estimated,omitzero"`
	// Calls counts requests.
	Calls int64 `json:"calls"`
}

// modelsSince gives the start of the 24 hours that a status shows the models of. As in a rolling limit, an entry
// exactly a day old no longer counts.
func modelsSince(now time.Time) time.Time { return now.Add(time.Nanosecond - 24*time.Hour) }

// spendByModel gives an account's spend in the last 24 hours, the costliest model first.
func (w *work) spendByModel(account string, held []Entry, live liveRuns) (models []ModelSpend) {
	since := modelsSince(w.now)
	used := w.UsageByModel(account, since, w.now.Add(24*time.Hour)) // An entry made by a clock that is ahead counts.
	guessed := map[string]policy.Tally{}
	for _, e := range held {
		if e.At.Before(since) || !slices.Contains(e.AccountNames(), account) {
			continue
		}
		for _, l := range e.Lines {
			used[l.Model] = used[l.Model].Plus(policy.Tally{
				Money: map[string]policy.Amount{l.Currency: l.Refunded - l.Amount}, Calls: -max(l.Calls, 1),
			})
		}
		for _, l := range live.billed(e) {
			used[l.Model] = used[l.Model].Plus(l.Tally())
			if l.Unknown {
				guessed[l.Model] = guessed[l.Model].Plus(l.Tally())
			}
		}
	}
	for model, t := range used {
		if model != "" && t.Calls > 0 {
			models = append(models, ModelSpend{model, t.Money, guessed[model].Money, t.Calls})
		}
	}
	slices.SortFunc(models, func(a, b ModelSpend) int {
		return cmp.Or(cmp.Compare(b.most(), a.most()), cmp.Compare(a.Model, b.Model))
	})
	return models
}

// addEstimatesOfModels adds the estimates of settled entries to the status's models.
func (r *reading) addEstimatesOfModels(ctx context.Context, store ledger.Store) error {
	debited := func(accounts ...string) bool { return slices.Contains(accounts, r.modelsOf) }
	filter := ledger.Filter{Since: modelsSince(r.At), Estimated: true, Visible: debited}
	groups, err := ledger.Sum(ctx, store, r.moment, filter, []string{"model"}, time.UTC)
	for _, group := range groups {
		i := slices.IndexFunc(r.Models, func(m ModelSpend) bool { return m.Model == group.Values[0] })
		if i >= 0 {
			guess := policy.Intent{Amount: group.Estimated, Currency: group.Currency}.Tally()
			r.Models[i].Estimated = guess.Plus(policy.Tally{Money: r.Models[i].Estimated}).Money
		}
	}
	return err
}

// most gives the largest amount in any one currency.
func (m ModelSpend) most() (most policy.Amount) {
	for _, amount := range m.Money {
		most = max(most, amount)
	}
	return most
}
