package server

import (
	"maps"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/team"
)

func (r *request) entry() (budget.Entry, error) {
	e, err := r.guard.Entry(r.Context(), r.PathValue("id"))
	if err == nil && !r.seesEntry(e) {
		return budget.Entry{}, forbidden("that entry is not in workspace %q", r.token.Workspace)
	}
	return e, err
}

func (s *Server) entry(r *request) (any, error) { return r.entry() }

func (s *Server) reconcile(r *request) (any, error) {
	var body struct {
		Amount *policy.Amount `json:"amount"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	var amount policy.Amount
	if body.Amount != nil {
		if amount = *body.Amount; amount == 0 || r.PathValue("act") == "release" {
			return nil, invalid("an amount must be above zero, and goes with settle or refund")
		}
	}
	e, err := r.entry()
	if err != nil {
		return nil, err
	}
	switch r.PathValue("act") {
	case "release":
		return r.guard.Release(r.Context(), e.ID)
	case "settle":
		return r.guard.Confirm(r.Context(), e.ID, amount)
	case "refund":
		return r.guard.Refund(r.Context(), e.ID, amount)
	}
	return nil, notFound(r.URL.Path)
}

// mostCorrections keeps one request from holding up the team's payments.
const mostCorrections = 500

func (s *Server) correct(r *request) (any, error) {
	var body team.Corrections
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	n := len(body.Corrections)
	if n == 0 || n > mostCorrections {
		return nil, invalid("give from 1 to %d corrections", mostCorrections)
	}
	return map[string]int{"corrected": n}, r.guard.Correct(r.Context(), body.Corrections)
}

func (s *Server) approvals(r *request) (any, error) {
	state := r.URL.Query().Get("state")
	all, err := r.guard.Approvals(r.Context())
	all = slices.DeleteFunc(all, func(a budget.Approval) bool { return !r.sees(a.Accounts...) || state != "" && a.State != state })
	slices.Reverse(all)
	return map[string]any{"approvals": all[:min(len(all), maxPage)]}, err
}

func (s *Server) decideApproval(r *request) (any, error) {
	id := r.PathValue("id")
	a, err := ledger.View(r.Context(), s.store, func(tx *ledger.Tx) (budget.Approval, error) {
		a, found := tx.Approval(id)
		if !found {
			return a, notFound("approval " + id)
		}
		return a, nil
	})
	switch {
	case err != nil:
		return nil, err
	case !r.sees(a.Accounts...):
		return nil, forbidden("that approval is not in workspace %q", r.token.Workspace)
	case r.PathValue("act") == "approve":
		a, err = r.guard.Approve(r.Context(), id)
		return warned(s, r, a, err)
	case r.PathValue("act") == "reject":
		return r.guard.Reject(r.Context(), id)
	}
	return nil, notFound(r.URL.Path)
}

// The guard itself checks who may change grants and reset accounts.

func (s *Server) setPool(r *request) (any, error) {
	pool := budget.Pool{Amount: -1}
	if err := r.decode(&pool); err != nil {
		return nil, err
	}
	if pool.Amount < 0 || pool.Workspace == "" {
		return nil, invalid("a pool needs a workspace and an amount")
	}
	grant, err := r.guard.SetPool(r.Context(), pool)
	return warned(s, r, grant, err)
}

func (s *Server) endGrant(r *request) (any, error) {
	if found, err := r.guard.FindGrants(r.Context(), r.PathValue("id")); err == nil && len(only(slices.Clone(found), r.seesGrant)) < len(found) {
		return nil, forbidden("that grant is not in workspace %q", r.token.Workspace)
	}
	switch r.PathValue("act") {
	case "revoke":
		return r.guard.RevokeGrant(r.Context(), r.PathValue("id"))
	case "remove":
		return r.guard.RemoveGrant(r.Context(), r.PathValue("id"))
	}
	return nil, notFound(r.URL.Path)
}

func (s *Server) reset(r *request) (any, error) {
	var body team.ResetRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.All == (len(body.Accounts) > 0) {
		return nil, invalid(`name the accounts to reset, or else give "all":true`)
	}
	if body.All && !r.sees() {
		set, _ := s.config.Policies() // The guard refuses while the config is invalid.
		body.Accounts = append(only(slices.Collect(maps.Keys(set.Accounts())), r.owns), "workspace:"+r.token.Workspace)
	}
	accounts, err := r.guard.Reset(r.Context(), body.Accounts...)
	return team.ResetRequest{Accounts: accounts}, err
}

func (s *Server) grant(r *request) (any, error) {
	type shown struct {
		budget.Grant
		Standing string `json:"standing"`
		TOML     string `json:"toml"`
	}
	return ledger.View(r.Context(), s.store, func(tx *ledger.Tx) (shown, error) {
		g, found := tx.Grant(r.PathValue("id"))
		if !found || !r.seesGrant(g) {
			return shown{}, notFound("grant " + r.PathValue("id"))
		}
		now := time.Now()
		toml, err := report.TOML(g, now)
		return shown{g, report.Standing(g, now), toml}, err
	})
}

func (s *Server) freeze(r *request) (any, error) {
	var body struct {
		Reason string `json:"reason"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if err := r.guard.Freeze(r.Context(), body.Reason); err != nil {
		return nil, err
	}
	s.notify(notify.OfFreeze(body.Reason))
	return map[string]bool{"frozen": true}, nil
}

func (s *Server) unfreeze(r *request) (any, error) {
	return map[string]bool{"frozen": false}, r.guard.Unfreeze(r.Context())
}
