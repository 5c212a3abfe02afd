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
	req.Unattended = true
	if req.ID == "" {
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
		_, settleErr := g.Settle(context.WithoutCancel(ctx), Settlement{Call: req.Call, Outcome: outcome})
		if settleErr != nil && err != nil {
			// Only a failed payment reports this. One that went through must not look failed, or it would be retried.
			err = errors.Join(err, settleErr)
		}
	}()
	err = pay(ctx)
	if err == nil {
		outcome = Executed
	}
	return err
}
