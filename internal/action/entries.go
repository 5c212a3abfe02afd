package action

import (
	"cmp"
	"context"
	"fmt"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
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

// Confirm states that an entry was executed. With Amount or Free, it also says what that cost.
type Confirm struct {
	ID     string         `json:"-"`
	Amount *policy.Amount `json:"amount,omitzero"`
	// Free stands for an amount of zero. That is refused as an Amount, because it is what a missing number becomes.
	Free bool `json:"free,omitzero"`
	// Payment is the number of the one payment whose cost this is, counting from 1.
	Payment int `json:"payment,omitzero"`
	// AskFirst refuses, as [LargeAmount], an amount far above the one that it would replace.
	AskFirst bool `json:"ask_first,omitzero"`
}

func (in Confirm) run(ctx context.Context, r *request) (budget.Entry, error) {
	amount, err := aboveZero(in.Amount)
	switch {
	case err != nil:
		return budget.Entry{}, err
	case in.Free && amount > 0:
		return budget.Entry{}, Invalid("a payment that was free has no amount")
	case in.Payment != 0 && !in.Free && amount == 0:
		return budget.Entry{}, Invalid("say what that payment cost")
	}
	e, err := ShowEntry{in.ID}.run(ctx, r)
	if err != nil {
		return e, err
	}
	if !in.Free && amount == 0 {
		return r.guard.Confirm(ctx, e.ID)
	}
	// The guard says what is wrong with a choice of payment.
	lines, _ := budget.Payments(e, in.Payment)
	if in.AskFirst {
		if err := farAbove(amount, ledger.Intents(lines)); err != nil {
			return budget.Entry{}, err
		}
	}
	return r.guard.SetCost(ctx, e.ID, in.Payment, amount)
}

// LargeAmount is the code of a failure that is a question: the same input passes without AskFirst.
const LargeAmount = "LARGE_AMOUNT"

// farAbove questions an amount that looks like a slip, such as a lost decimal point, beside the payments it replaces.
func farAbove(amount policy.Amount, replaced []policy.Intent) error {
	const factor = 5
	var was policy.Amount
	var currency string
	for _, in := range replaced {
		was, currency = was.Plus(in.Amount), cmp.Or(currency, in.Currency)
	}
	if was == 0 || amount/was < factor {
		return nil
	}
	return &Failure{Status: 409, Code: LargeAmount, Message: fmt.Sprintf(
		"%s is %d times the %s that it would replace", amount.In(currency), amount/was, was.In(currency))}
}

// aboveZero gives an amount that may be left out, and then zero.
func aboveZero(amount *policy.Amount) (policy.Amount, error) {
	if amount != nil && *amount == 0 {
		return 0, Invalid("an amount must be above zero")
	}
	return *cmp.Or(amount, new(policy.Amount)), nil
}

// Refund records that money of an executed entry came back.
type Refund struct {
	ID     string         `json:"-"`
	Amount *policy.Amount `json:"amount,omitzero"`
}

func (in Refund) run(ctx context.Context, r *request) (budget.Entry, error) {
	amount, err := aboveZero(in.Amount)
	if err != nil {
		return budget.Entry{}, err
	}
	e, err := ShowEntry{in.ID}.run(ctx, r)
	if err != nil {
		return e, err
	}
	return r.guard.Refund(ctx, e.ID, amount)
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
