package action

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// ListEnvelopes lists envelopes, oldest first.
type ListEnvelopes struct{}

// Envelopes is the output of [ListEnvelopes].
type Envelopes struct {
	Envelopes []budget.EnvelopeStatus `json:"envelopes"`
}

func (ListEnvelopes) run(ctx context.Context, r *request) (Envelopes, error) {
	all, err := r.guard.Envelopes(ctx)
	return Envelopes{only(all, func(e budget.EnvelopeStatus) bool { return r.owns(e.Account) })}, err
}

// OpenEnvelope opens a [budget.Envelope].
type OpenEnvelope struct {
	Account  string        `json:"account,omitzero"`
	Amount   policy.Amount `json:"amount"`
	Expires  time.Time     `json:"expires"`
	Currency string        `json:"currency,omitzero"`
	Merchant string        `json:"merchant,omitzero"`
	Category string        `json:"category,omitzero"`
	Rule     string        `json:"rule,omitzero"`
}

func (in OpenEnvelope) run(ctx context.Context, r *request) (Warned[budget.EnvelopeStatus], error) {
	own := r.token.Workspace
	if !r.owns(cmp.Or(in.Account, policy.Root)) {
		err := forbidden("an admin may open an envelope only on workspace %q or on one of its agents", own)
		return Warned[budget.EnvelopeStatus]{}, fault.Hint(err, "name the account, such as workspace:%s", own)
	}
	opened, err := r.guard.OpenEnvelope(ctx, budget.Envelope{
		Account: in.Account, Amount: in.Amount, Expires: in.Expires, Currency: in.Currency,
		Merchant: in.Merchant, Category: in.Category, Rule: in.Rule,
	})
	return warned(ctx, r, opened, err)
}

// CloseEnvelope ends an envelope early.
type CloseEnvelope struct {
	ID string `json:"-"`
}

func (in CloseEnvelope) run(ctx context.Context, r *request) (budget.EnvelopeStatus, error) {
	all, err := r.guard.Envelopes(ctx)
	if err != nil {
		return budget.EnvelopeStatus{}, err
	}
	if slices.ContainsFunc(all, func(e budget.EnvelopeStatus) bool { return e.ID == in.ID && !r.owns(e.Account) }) {
		return budget.EnvelopeStatus{}, r.outside("envelope")
	}
	return r.guard.CloseEnvelope(ctx, in.ID)
}
