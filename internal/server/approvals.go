package server

import (
	"context"
	"time"
)

// approval gives one approval. A member may read its own, so that it can wait for the decision.
func (s *Server) approval(r *request) (any, error) {
	a, err := r.guard.Approval(r.Context(), r.PathValue("id"))
	if err == nil && !r.sees(a.Accounts...) {
		return nil, forbidden("that approval is not of an account that this token may see")
	}
	return a, err
}

const sweepEvery = 10 * time.Second

// sweepCalls erases from a team's database the calls of approvals that have ended, until the context ends.
func (s *Server) sweepCalls(ctx context.Context) {
	for tick := time.Tick(sweepEvery); ; {
		_ = s.Team.SweepCalls(ctx, time.Now()) // While the database is away, each request says so.
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
