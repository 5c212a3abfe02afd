package action

import (
	"cmp"
	"context"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// ShowEntry reads one entry, by its id or its tool_use_id.
type ShowEntry struct {
	ID string `json:"-"`
}

func (in ShowEntry) run(ctx context.Context, r *request) (budget.Entry, error) {
	e, err := r.guard.Entry(ctx, in.ID)
	if err == nil && !r.seesEntry(e) {
		return budget.Entry{}, r.outside("entry")
	}
	return e, err
}

// Release gives back all that a held or failed entry counts for.
type Release ShowEntry

func (in Release) run(ctx context.Context, r *request) (budget.Entry, error) {
	e, err := ShowEntry(in).run(ctx, r)
	if err != nil {
		return e, err
	}
	return r.guard.Release(ctx, e.ID)
}

// EntryAmount names an entry and, optionally, an amount above zero.
type EntryAmount struct {
	ID     string         `json:"-"`
	Amount *policy.Amount `json:"amount,omitzero"`
}

// apply changes an entry that is in view. The guard takes zero for an amount that was left out.
func (in EntryAmount) apply(
	ctx context.Context, r *request, change func(context.Context, string, policy.Amount) (budget.Entry, error),
) (budget.Entry, error) {
	if in.Amount != nil && *in.Amount == 0 {
		return budget.Entry{}, Invalid("an amount must be above zero")
	}
	e, err := ShowEntry{in.ID}.run(ctx, r)
	if err != nil {
		return e, err
	}
	return change(ctx, e.ID, *cmp.Or(in.Amount, new(policy.Amount)))
}

// Confirm states that an entry was executed.
type Confirm EntryAmount

func (in Confirm) run(ctx context.Context, r *request) (budget.Entry, error) {
	return EntryAmount(in).apply(ctx, r, r.guard.Confirm)
}

// Refund records that money of an executed entry came back.
type Refund EntryAmount

func (in Refund) run(ctx context.Context, r *request) (budget.Entry, error) {
	return EntryAmount(in).apply(ctx, r, r.guard.Refund)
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

// Record books spending that happened elsewhere. The guard checks which accounts the token may debit.
type Record budget.Spending

func (in Record) run(ctx context.Context, r *request) (Warned[budget.Entry], error) {
	if in.Amount == 0 || in.Merchant == "" {
		return Warned[budget.Entry]{}, Invalid("a record needs an amount above zero and a merchant")
	}
	e, err := r.guard.Record(ctx, budget.Spending(in))
	return warned(ctx, r, e, err)
}
