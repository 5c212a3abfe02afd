package budget

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Execute runs pay only if the request is authorized, and settles it by pay's result.
// Otherwise it returns a [*Denial]. It is strict: a request without intents is denied, and one that
// needs a person is denied and queued for approval. A request without an ID gets a random one.
//
// If pay fails or panics, its money stays counted.
func (g *Guard) Execute(ctx context.Context, req Request, pay func(context.Context) error) (err error) {
	if req.Unattended = true; req.ID == "" {
		req.ID = rand.Text()
	}
	d := g.Authorize(ctx, req)
	if d.Verdict == None {
		d = Denied(policy.IntentResolveFailed, "the request has no intent")
	}
	if d.Verdict != Authorized {
		return &Denial{Code: d.Code, Reason: d.Reason, Approval: d.Approval}
	}
	outcome := Failed
	defer func() {
		if _, settleErr := g.Settle(context.WithoutCancel(ctx), Settlement{Call: req.Call, Outcome: outcome}); settleErr != nil && err != nil {
			err = errors.Join(err, settleErr) // A payment that went through must not look failed, or it would be retried.
		}
	}()
	if err = pay(ctx); err == nil {
		outcome = Executed
	}
	return err
}
