package action

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// seesClaim reports whether a claim was taken by the token's holder, or by a call that is in view.
func (r *request) seesClaim(ctx context.Context, c budget.Claim) bool {
	if r.seesAll() || c.Holder == r.token.Name {
		return true
	}
	e, err := r.guard.Entry(ctx, c.Holder)
	return err == nil && e.ID == c.Holder && r.seesEntry(e)
}

// ListClaims lists the claims that hold now.
type ListClaims struct{}

// Claims is the output of [ListClaims].
type Claims struct {
	Claims []budget.Claim `json:"claims"`
}

func (ListClaims) run(ctx context.Context, r *request) (Claims, error) {
	all, err := r.guard.Claims(ctx)
	return Claims{only(all, func(c budget.Claim) bool { return r.seesClaim(ctx, c) })}, err
}

// TakeClaim takes a name exclusively.
type TakeClaim struct {
	Name   string      `json:"name"`
	Reason string      `json:"reason,omitzero"`
	For    policy.Span `json:"for,omitzero"`
}

func (in TakeClaim) run(ctx context.Context, r *request) (budget.Claim, error) {
	if strings.TrimSpace(in.Name) == "" {
		return budget.Claim{}, Invalid("a claim needs a name")
	}
	return r.guard.TakeClaim(ctx, in.Name, in.Reason, time.Duration(in.For))
}

// DropClaim frees a name.
type DropClaim struct {
	Name string `json:"name"`
}

func (in DropClaim) run(ctx context.Context, r *request) (budget.Claim, error) {
	all, err := r.guard.Claims(ctx)
	if err != nil {
		return budget.Claim{}, err
	}
	if slices.ContainsFunc(all, func(c budget.Claim) bool { return c.Name == in.Name && !r.seesClaim(ctx, c) }) {
		err := forbidden("that claim is not held by you or by workspace %q", r.token.Workspace)
		return budget.Claim{}, fault.Hint(err, "ask an owner to drop it")
	}
	return r.guard.DropClaim(ctx, in.Name)
}
