package server

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/team"
)

func (s *Server) grants(r *request) (any, error) {
	if !r.URL.Query().Has("ref") {
		all, err := r.guard.Grants(r.Context())
		return map[string]any{"grants": only(all, r.seesGrant)}, err
	}
	ref := r.URL.Query().Get("ref")
	found, err := r.guard.FindGrants(r.Context(), ref)
	if err != nil {
		return nil, err
	}
	if e, err := r.guard.Entry(r.Context(), ref); err == nil && !r.seesEntry(e) {
		return nil, notFound("grant " + ref)
	}
	if found = only(found, r.seesGrant); len(found) == 0 {
		return nil, notFound("grant " + ref)
	}
	return map[string]any{"grants": found}, nil
}

// issueGrant leaves it to the guard to check who may change the account's grants.
func (s *Server) issueGrant(r *request) (any, error) {
	var body team.GrantRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.Account == "" || body.Name == "" {
		return nil, invalid("a grant needs an account and a name")
	}
	grant, err := r.guard.IssueGrant(r.Context(), body.Account, body.Name, body.Policy)
	return warned(s, r, grant, err)
}

func (s *Server) envelopes(r *request) (any, error) {
	all, err := r.guard.Envelopes(r.Context())
	return map[string]any{"envelopes": only(all, func(e budget.EnvelopeStatus) bool { return r.owns(e.Account) })}, err
}

func (s *Server) openEnvelope(r *request) (any, error) {
	var e budget.Envelope
	if err := r.decode(&e); err != nil {
		return nil, err
	}
	if !r.owns(cmp.Or(e.Account, policy.Root)) {
		return nil, fault.Hint(forbidden("an admin may open an envelope only on workspace %q or on one of its agents", r.token.Workspace),
			"name the account, such as workspace:%s", r.token.Workspace)
	}
	opened, err := r.guard.OpenEnvelope(r.Context(), e)
	return warned(s, r, opened, err)
}

func (s *Server) closeEnvelope(r *request) (any, error) {
	id := r.PathValue("id")
	all, err := r.guard.Envelopes(r.Context())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all, func(e budget.EnvelopeStatus) bool { return e.ID == id && !r.owns(e.Account) }) {
		return nil, forbidden("that envelope is not in workspace %q", r.token.Workspace)
	}
	return r.guard.CloseEnvelope(r.Context(), id)
}

// seesClaim reports whether a claim was taken by the viewer, or by a call that is in view.
func (r *request) seesClaim(c budget.Claim) bool {
	if r.sees() || c.Holder == r.token.Name {
		return true
	}
	e, err := r.guard.Entry(r.Context(), c.Holder)
	return err == nil && e.ID == c.Holder && r.seesEntry(e)
}

func (s *Server) claims(r *request) (any, error) {
	all, err := r.guard.Claims(r.Context())
	return map[string]any{"claims": only(all, r.seesClaim)}, err
}

func (s *Server) takeClaim(r *request) (any, error) {
	var body team.ClaimRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if strings.TrimSpace(body.Name) == "" {
		return nil, invalid("a claim needs a name")
	}
	return r.guard.TakeClaim(r.Context(), body.Name, body.Reason, time.Duration(body.For))
}

// dropClaim takes the name in the body, because a name may be any text.
func (s *Server) dropClaim(r *request) (any, error) {
	var body struct {
		Name string `json:"name"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	all, err := r.guard.Claims(r.Context())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all, func(c budget.Claim) bool { return c.Name == body.Name && !r.seesClaim(c) }) {
		return nil, fault.Hint(forbidden("that claim is not held by you or by workspace %q", r.token.Workspace), "ask an owner to drop it")
	}
	return r.guard.DropClaim(r.Context(), body.Name)
}
