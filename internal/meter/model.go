package meter

import (
	"errors"
	"net/http"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/lease"
	"github.com/vaduno/vaduno-hook/internal/meter/paid"
	"github.com/vaduno/vaduno-hook/internal/meter/provider"
	"github.com/vaduno/vaduno-hook/internal/text"
)

func (r *request) quote(seller paid.Provider) (*provider.Quote, error) {
	book, err := r.settings.prices()
	if err != nil {
		return nil, err
	}
	return provider.NewQuote(book, seller, r.Request, r.body)
}

// cannotPrice gives the refusal of a request that has no quote. An invalid config comes first, since it may hold the price.
func (r *request) cannotPrice(err error) *guard.Decision {
	if invalid := r.settings.engine.Invalid; invalid != nil {
		return new(guard.DeniedBy(policy.ConfigInvalid, invalid))
	}
	if denial, ok := errors.AsType[*guard.Denial](err); ok {
		d := guard.Denied(denial.Code, denial.Reason)
		if d.Hint = fault.HintOf(err); d.Hint != "" {
			d.Reason += "\n" + d.Hint
		}
		return &d
	}
	return new(guard.DeniedBy(policy.PriceUnknown, err))
}

// reserveModel holds the worst case of a call to a model, first in the budgets of its runs and then in a lease.
func (m *Meter) reserveModel(r *request, q *provider.Quote) *guard.Decision {
	share, refusal := m.jobs.reserve(r, "USD", q.Worst)
	var hold *lease.Hold
	if refusal == nil {
		key := lease.Key{Caller: r.who.Caller, Session: r.who.Session, Host: r.who.Host, Merchant: r.host}
		if hold, refusal = m.leases.Reserve(r.Context(), key, lease.Request{Model: q.Model, Worst: q.Worst, Most: share.left, Digest: r.digest, Shown: r.shown}); refusal != nil {
			share.settle(0, nil)
		}
	}
	if refusal != nil {
		if refusal.Code == policy.BudgetExceeded || refusal.Code == policy.PerTxnLimitExceeded || refusal.Code == policy.ApprovalRequired {
			refusal.Reason += " " + text.Safe(q.Explain())
		}
		return refusal
	}
	settle := func(b provider.Bill) {
		hold.Settle(b.Model, b.Cost, b.Exact)
		share.settle(b.Cost, &item{Name: b.Model, Currency: "USD", Estimated: !b.Exact})
	}
	r.body, q.Body = q.Body, nil
	r.charges = append(r.charges, charge{
		answered: func(res *http.Response) { q.Watch(res, settle) },
		failed: func(sent bool) {
			if sent {
				settle(provider.Bill{Model: q.Model, Cost: q.Worst})
			} else {
				settle(provider.Bill{Model: q.Model, Exact: true})
			}
		},
	})
	return nil
}
