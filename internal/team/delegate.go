package team

import (
	"context"
	"net/url"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Grants gives every grant that the token may see, oldest first.
func (o Operator) Grants(ctx context.Context) ([]budget.Grant, error) {
	return list[budget.Grant](ctx, o, "/v1/grants", "grants")
}

// FindGrants gives the grant that ref names, or the grants that judged the entry that it names.
func (o Operator) FindGrants(ctx context.Context, ref string) ([]budget.Grant, error) {
	return list[budget.Grant](ctx, o, "/v1/grants?ref="+url.QueryEscape(ref), "grants")
}

// GrantRequest is the body of POST /v1/grants.
type GrantRequest struct {
	Account string        `json:"account"`
	Name    string        `json:"name"`
	Policy  policy.Policy `json:"policy"`
}

// IssueGrant adds a named policy to an account, or replaces the one of that name.
func (o Operator) IssueGrant(ctx context.Context, account, name string, p policy.Policy) (budget.Grant, error) {
	return send[budget.Grant](ctx, o, "/v1/grants", GrantRequest{account, name, p})
}

// RevokeGrant makes a grant deny its account.
func (o Operator) RevokeGrant(ctx context.Context, ref string) (budget.Grant, error) {
	return send[budget.Grant](ctx, o, "/v1/grants/"+segment(ref)+"/revoke", nothing{})
}

// RemoveGrant takes a grant out of force.
func (o Operator) RemoveGrant(ctx context.Context, ref string) (budget.Grant, error) {
	return send[budget.Grant](ctx, o, "/v1/grants/"+segment(ref)+"/remove", nothing{})
}

// SetPool caps a workspace, or one of its members.
func (o Operator) SetPool(ctx context.Context, pool budget.Pool) (budget.Grant, error) {
	return send[budget.Grant](ctx, o, "/v1/pools", pool)
}

// Envelopes gives every envelope that the token may see, oldest first.
func (o Operator) Envelopes(ctx context.Context) ([]budget.EnvelopeStatus, error) {
	return list[budget.EnvelopeStatus](ctx, o, "/v1/envelopes", "envelopes")
}

// OpenEnvelope opens an envelope on an account.
func (o Operator) OpenEnvelope(ctx context.Context, e budget.Envelope) (budget.EnvelopeStatus, error) {
	return send[budget.EnvelopeStatus](ctx, o, "/v1/envelopes", e)
}

// CloseEnvelope ends an envelope early.
func (o Operator) CloseEnvelope(ctx context.Context, id string) (budget.EnvelopeStatus, error) {
	return send[budget.EnvelopeStatus](ctx, o, "/v1/envelopes/"+segment(id)+"/close", nothing{})
}

// ClaimRequest is the body of POST /v1/claims.
type ClaimRequest struct {
	Name   string      `json:"name"`
	Reason string      `json:"reason,omitzero"`
	For    policy.Span `json:"for,omitzero"`
}

// Claims gives the claims that hold now and that the token may see.
func (o Operator) Claims(ctx context.Context) ([]budget.Claim, error) {
	return list[budget.Claim](ctx, o, "/v1/claims", "claims")
}

// TakeClaim takes a name exclusively.
func (o Operator) TakeClaim(ctx context.Context, name, reason string, timeout time.Duration) (budget.Claim, error) {
	return send[budget.Claim](ctx, o, "/v1/claims", ClaimRequest{name, reason, policy.Span(timeout)})
}

// DropClaim frees a name.
func (o Operator) DropClaim(ctx context.Context, name string) (budget.Claim, error) {
	return send[budget.Claim](ctx, o, "/v1/claims/drop", ClaimRequest{Name: name})
}
