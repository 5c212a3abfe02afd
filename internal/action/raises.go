package action

import (
	"context"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// ListRaises lists raises, newest first.
type ListRaises struct{}

// Raises is the output of [ListRaises].
type Raises struct {
	Raises []budget.RaiseStatus `json:"raises"`
}

func (ListRaises) run(ctx context.Context, r *request) (Raises, error) {
	all, err := r.guard.Raises(ctx)
	return Raises{newestFirst(r, only(all, r.seesRaise))}, err
}

// AddRaise lifts an account's money limits for a time. The guard checks who may do so.
type AddRaise budget.RaiseRequest

func (in AddRaise) run(ctx context.Context, r *request) (Warned[budget.RaiseStatus], error) {
	var none Warned[budget.RaiseStatus]
	switch {
	case in.For == 0:
		return none, Invalid(`a raise needs an end, as in {"amount":"50","for":"24h"}`)
	case in.Amount == 0 && in.PerTransaction == 0:
		return none, Invalid("%s: a raise needs an amount above zero, or a cap for one payment", policy.InvalidAmount)
	}
	raise, err := r.guard.AddRaise(ctx, budget.RaiseRequest(in))
	result, err := warned(ctx, r, raise, err)
	if err == nil {
		result.Warnings = append(result.Warnings, r.runsNotRaised(ctx, raise.Account)...)
	}
	return result, err
}

// EndRaise ends a raise early.
type EndRaise struct {
	ID string `json:"-"`
}

func (in EndRaise) run(ctx context.Context, r *request) (budget.RaiseStatus, error) {
	all, err := r.guard.Raises(ctx)
	if err != nil {
		return budget.RaiseStatus{}, err
	}
	if slices.ContainsFunc(all, func(s budget.RaiseStatus) bool { return s.ID == in.ID && !r.seesRaise(s) }) {
		return budget.RaiseStatus{}, r.outside("raise")
	}
	return r.guard.EndRaise(ctx, in.ID)
}
