package team

import (
	"context"

	"github.com/vaduno/vaduno-hook/internal/notify"
)

// TestNotices has the server send a test to each of its destinations.
func (o Operator) TestNotices(ctx context.Context) ([]notify.Result, error) {
	var answer struct {
		Results []notify.Result `json:"results"`
	}
	err := o.call(ctx, "/v1/notify/test", struct{}{}, &answer)
	return answer.Results, err
}
