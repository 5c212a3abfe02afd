package team

import (
	"context"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/budget"
)

func approvalPath(id string) string { return "/v1/approvals/" + segment(id) }

// Approvals gives the newest approvals that the server lists, oldest first.
func (o Operator) Approvals(ctx context.Context) ([]budget.Approval, error) {
	var answer struct {
		Approvals []budget.Approval `json:"approvals"`
	}
	err := o.call(ctx, "/v1/approvals", nil, &answer)
	slices.Reverse(answer.Approvals)
	return answer.Approvals, err
}

// Approval finds an approval. Without an operator's token it asks as the member, who sees its own.
func (o Operator) Approval(ctx context.Context, id string) (a budget.Approval, err error) {
	call := o.call
	if o.Token == "" && o.URL == "" {
		call = Guard{Home: o.Home}.call
	}
	err = call(ctx, approvalPath(id), nil, &a)
	return a, err
}

// Approve lets the identical payment pass once.
func (o Operator) Approve(ctx context.Context, id string) (a budget.Approval, err error) {
	err = o.call(ctx, approvalPath(id)+"/approve", struct{}{}, &a)
	return a, err
}

// Reject refuses the payment until the approval expires.
func (o Operator) Reject(ctx context.Context, id string) (a budget.Approval, err error) {
	err = o.call(ctx, approvalPath(id)+"/reject", struct{}{}, &a)
	return a, err
}
