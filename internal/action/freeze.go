package action

import (
	"context"
	"reflect"

	"github.com/vaduno/vaduno-hook/internal/notify"
)

// Freeze denies all spending.
type Freeze struct {
	Reason string `json:"reason,omitzero"`
}

// Frozen says whether all spending is denied.
type Frozen struct {
	Frozen bool `json:"frozen"`
}

func (in Freeze) run(ctx context.Context, r *request) (Frozen, error) {
	if err := r.guard.Freeze(ctx, in.Reason); err != nil {
		return Frozen{}, err
	}
	r.env.Notify(notify.OfFreeze(in.Reason))
	return Frozen{Frozen: true}, nil
}

// Unfreeze ends a freeze.
type Unfreeze struct{}

func (Unfreeze) run(ctx context.Context, r *request) (Frozen, error) {
	return Frozen{}, r.guard.Unfreeze(ctx)
}

// OnlyStops reports whether the action can do nothing but stop spending. That must always work, so such an action is
// sent and served whatever the versions of the two programs are.
func (r Row) OnlyStops() bool {
	switch reflect.Zero(r.In).Interface().(type) {
	case Freeze, RevokeToken, RevokeGrant, Reject, EndRaise, CloseEnvelope, StopRun:
		return true
	}
	return false
}
