package team

import (
	"context"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/budget"
)

// Raises gives the newest raises that the token may see, oldest first.
func (o Operator) Raises(ctx context.Context) ([]budget.RaiseStatus, error) {
	var answer struct {
		Raises []budget.RaiseStatus `json:"raises"`
	}
	err := o.call(ctx, "/v1/raises", nil, &answer)
	slices.Reverse(answer.Raises)
	return answer.Raises, err
}

// AddRaise lifts an account's money limits for a time.
func (o Operator) AddRaise(ctx context.Context, req budget.RaiseRequest) (r budget.RaiseStatus, err error) {
	err = o.call(ctx, "/v1/raises", req, &r)
	return r, err
}

// EndRaise ends a raise early.
func (o Operator) EndRaise(ctx context.Context, id string) (r budget.RaiseStatus, err error) {
	err = o.call(ctx, "/v1/raises/"+segment(id)+"/end", struct{}{}, &r)
	return r, err
}

// Record books spending that happened elsewhere.
func (o Operator) Record(ctx context.Context, s budget.Spending) (e budget.Entry, err error) {
	err = o.call(ctx, "/v1/records", s, &e)
	return e, err
}
