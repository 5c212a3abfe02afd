package server

import (
	"slices"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/internal/report"
)

// The guard itself checks who may raise a limit, and where spending may be recorded.

func (s *Server) raises(r *request) (any, error) {
	all, err := r.guard.Raises(r.Context())
	all = only(all, func(raise guard.RaiseStatus) bool { return r.seesAccount(raise.Account) })
	slices.Reverse(all)
	return map[string]any{"raises": all[:min(len(all), maxPage)]}, err
}

func (s *Server) addRaise(r *request) (any, error) {
	var req guard.RaiseRequest
	if err := r.decode(&req); err != nil {
		return nil, err
	}
	if req.For == 0 || req.Amount == 0 && req.PerTransaction == 0 {
		return nil, invalid(`a raise needs an amount, and how long it is for, as in {"amount":"50","for":"24h"}`)
	}
	raise, err := r.guard.AddRaise(r.Context(), req)
	if err != nil {
		return nil, err
	}
	return struct {
		guard.RaiseStatus
		Warnings []string `json:"warnings,omitzero"`
	}{raise, caveats(s, r, raise)}, nil
}

func (s *Server) endRaise(r *request) (any, error) {
	all, err := r.guard.Raises(r.Context())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all, func(raise guard.RaiseStatus) bool {
		return raise.ID == r.PathValue("id") && !r.seesAccount(raise.Account)
	}) {
		return nil, forbidden("that raise is not in workspace %q", r.token.Workspace)
	}
	return r.guard.EndRaise(r.Context(), r.PathValue("id"))
}

func (s *Server) record(r *request) (any, error) {
	var spending guard.Spending
	if err := r.decode(&spending); err != nil {
		return nil, err
	}
	if spending.Amount == 0 || spending.Merchant == "" {
		return nil, invalid("a record needs an amount above zero and a merchant")
	}
	e, err := r.guard.Record(r.Context(), spending)
	if err != nil {
		return nil, err
	}
	return struct {
		guard.Entry
		Warnings []string `json:"warnings,omitzero"`
	}{e, caveats(s, r, e)}, nil
}

// caveats says what still stands in the way after an act, among what the token may see.
func caveats[T report.Act](s *Server, r *request, act T) []string {
	status, err := s.visibleStatus(r)
	if err != nil {
		return report.Unchecked(err)
	}
	return report.Caveats(act, status)
}
