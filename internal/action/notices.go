package action

import (
	"context"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/notify"
)

// TestNotices sends a test notice to each destination of the config.
type TestNotices struct{}

// NoticeResults says what became of the test at each destination.
type NoticeResults struct {
	Results []notify.Result `json:"results"`
}

func (TestNotices) run(ctx context.Context, r *request) (NoticeResults, error) {
	c, err := r.env.Config()
	if err == nil && !c.Notify().IsSet() {
		err = notify.ErrNowhere
	}
	if err != nil {
		return NoticeResults{}, ledger.Refusal{Err: err}
	}
	results, err := r.env.TestNotices(ctx, c.Notify())
	return NoticeResults{results}, err
}
