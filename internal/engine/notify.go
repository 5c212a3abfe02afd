package engine

import (
	"context"
	"errors"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// postTimeout bounds the writing of notices after an answer, in case the disk is stuck.
const postTimeout = time.Second

// Notify passes notices on to the home's own destinations.
// While the config is invalid, those are the last valid ones.
func (e *Engine) Notify(notices ...notify.Notice) {
	if len(notices) > 0 {
		notify.Outbox(e.Home).Post(e.Config.Notify(), notices)
	}
}

// postNotices posts the notices of an answer that has been written. It opens the engine only if there are any.
func postNotices(open func() *Engine, event host.Event, a host.Answer) {
	var notices []notify.Notice
	switch d := a.Decision; {
	case event.DryRun, event.Tool == host.ProbeTool:
	case d != nil && d.Verdict != budget.None:
		notices = notify.OfDecision(*d)
	case a.Receipt != nil:
		notices = notify.OfWarnings(a.Receipt.Warnings...)
	}
	if len(notices) > 0 {
		_, _ = fault.Within(context.Background(), postTimeout, func(context.Context) (bool, error) {
			open().Notify(notices...)
			return true, nil
		})
	}
}

// TestNotices sends a test to the home's destinations. In a team, an owner's token sends it to the server's instead.
func (e *Engine) TestNotices(ctx context.Context, a team.Access) (action.NoticeResults, error) {
	if a.Token != "" {
		return action.Do(ctx, e.Target(a), action.TestNotices{})
	}
	results, err := action.Do(ctx, e.env(), action.TestNotices{})
	if errors.Is(err, notify.ErrNowhere) && e.InTeam(a) {
		err = fault.Hint(err, "to test the notices of the team's server, put an owner's token in $VADUNO_TOKEN")
	}
	return results, err
}
