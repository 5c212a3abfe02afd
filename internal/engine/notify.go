package engine

import (
	"context"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// postTimeout is how long a door that has written its answer waits for a disk that is stuck.
const postTimeout = time.Second

// Notify passes notices on to the home's own destinations. While the config is invalid, those are the last valid ones.
func (e *Engine) Notify(notices ...notify.Notice) {
	if len(notices) > 0 {
		notify.Outbox(e.Home).Post(e.Config.Notify(), notices)
	}
}

// tell posts the notices of an answer that has been written. It opens the engine only if there are any.
func tell(open func() *Engine, event host.Event, a host.Answer) {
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

// owner is a home's own guard as its operator uses it.
type owner struct {
	*budget.Guard
	engine *Engine
}

func (o owner) Freeze(ctx context.Context, reason string) error {
	err := o.Guard.Freeze(ctx, reason)
	if err == nil {
		o.engine.Notify(notify.OfFreeze(reason))
	}
	return err
}

// TestNotices sends a test to the home's destinations. In a team, an owner's token sends it to the server's instead.
func (e *Engine) TestNotices(ctx context.Context, a team.Access) ([]notify.Result, error) {
	switch settings, joined := e.Config.Notify(), e.InTeam(a); {
	case joined && a.Token != "":
		return team.Operator{Home: e.Home, Access: a}.TestNotices(ctx)
	case e.Invalid != nil:
		return nil, e.Invalid
	case joined && !settings.IsSet():
		return nil, fault.Hint(notify.ErrNowhere, "to test the notices of the team's server, put an owner's token in $VADUNO_TOKEN")
	default:
		return notify.Outbox(e.Home).Test(ctx, settings)
	}
}
