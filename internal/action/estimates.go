package action

import (
	"context"
	"fmt"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/estimate"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// SettleEstimates corrects the estimates that a filter chooses. It shares Amount among them, and without one it prices
// them again from their tokens.
type SettleEstimates struct {
	Filter
	Amount *policy.Amount `json:"amount,omitzero"`
	// Currency, if set, chooses only the estimates that are in it.
	Currency string `json:"currency,omitzero"`
	// From, if set, is what the estimates must add up to, so that no others are corrected than those a person saw.
	From *policy.Amount `json:"from,omitzero"`
	// AskFirst is as in [Confirm].
	AskFirst bool `json:"ask_first,omitzero"`
}

func (in SettleEstimates) run(ctx context.Context, r *request) (estimate.Outcome, error) {
	return in.Through(ctx, r.env.As(r.token), r.env.Prices)
}

// Through does the work in this process, as a series of other actions. A command calls it in place of [Do], so that it
// goes by the prices of its own home, and has all the time that a long list takes.
func (in SettleEstimates) Through(ctx context.Context, on Target, prices estimate.Prices) (estimate.Outcome, error) {
	q := budget.Query{Since: in.Since, Until: in.Until, Month: in.Month, Where: in.Where, Estimated: true}
	lines, err := estimate.Find(Search(ctx, on, q), in.Where, in.Currency)
	if err == nil {
		err = in.decide(lines, prices)
	}
	if err == nil {
		err = estimate.Apply(ctx, lines, func(ctx context.Context, some []budget.Correction) error {
			_, err := Do(ctx, on, Correct{some})
			return err
		})
	}
	return estimate.OutcomeOf(lines), err
}

// decide gives each line its new cost.
func (in SettleEstimates) decide(lines []estimate.Line, prices estimate.Prices) error {
	var guessed policy.Intent
	for _, l := range lines {
		guessed.Amount, guessed.Currency = guessed.Amount.Plus(l.From), l.Intent.Currency
	}
	if in.From != nil && *in.From != guessed.Amount {
		return refusal(fmt.Errorf("nothing was corrected, because the estimates now add up to %s, not %s, "+
			"apart from any that a running job has yet to settle", guessed.Amount, *in.From))
	}
	if in.Amount == nil {
		return refusal(estimate.Reprice(lines, prices))
	}
	err := refusal(estimate.Share(lines, *in.Amount))
	if err == nil && in.AskFirst {
		err = farAbove(*in.Amount, []policy.Intent{guessed})
	}
	return err
}

// refusal marks an error as one that changed nothing, and that is no fault of the ledger.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	return ledger.Refusal{Err: err}
}

// maxCorrections keeps one request from holding up the team's payments.
const maxCorrections = 500

// Correct gives estimates their new costs. The guard refuses an entry that is not in view.
type Correct struct {
	Corrections []budget.Correction `json:"corrections"`
}

// Corrected counts the corrections that were made.
type Corrected struct {
	Corrected int `json:"corrected"`
}

func (in Correct) run(ctx context.Context, r *request) (Corrected, error) {
	n := len(in.Corrections)
	if n == 0 || n > maxCorrections {
		return Corrected{}, Invalid("give from 1 to %d corrections", maxCorrections)
	}
	return Corrected{n}, r.guard.Correct(ctx, in.Corrections)
}
