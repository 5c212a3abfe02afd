package server

import (
	"slices"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/report"
)

// The guard itself checks who may raise a limit, and where spending may be recorded.

func (s *Server) raises(r *request) (any, error) {
	all, err := r.guard.Raises(r.Context())
	all = only(all, func(raise budget.RaiseStatus) bool { return r.seesAccount(raise.Account) })
	slices.Reverse(all)
	return map[string]any{"raises": all[:min(len(all), maxPage)]}, err
}

func (s *Server) addRaise(r *request) (any, error) {
	var req budget.RaiseRequest
	if err := r.decode(&req); err != nil {
		return nil, err
	}
	if req.For == 0 || req.Amount == 0 && req.PerTransaction == 0 {
		return nil, invalid(`a raise needs an amount, and how long it is for, as in {"amount":"50","for":"24h"}`)
	}
	raise, err := r.guard.AddRaise(r.Context(), req)
	return warned(s, r, raise, err)
}

func (s *Server) endRaise(r *request) (any, error) {
	all, err := r.guard.Raises(r.Context())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all, func(raise budget.RaiseStatus) bool {
		return raise.ID == r.PathValue("id") && !r.seesAccount(raise.Account)
	}) {
		return nil, forbidden("that raise is not in workspace %q", r.token.Workspace)
	}
	return r.guard.EndRaise(r.Context(), r.PathValue("id"))
}

func (s *Server) record(r *request) (any, error) {
	var spending budget.Spending
	if err := r.decode(&spending); err != nil {
		return nil, err
	}
	if spending.Amount == 0 || spending.Merchant == "" {
		return nil, invalid("a record needs an amount above zero and a merchant")
	}
	e, err := r.guard.Record(r.Context(), spending)
	return warned(s, r, e, err)
}

// warned answers with the result of an act, and with what still stands in the way among all that the token may see.
func warned[T report.Act](s *Server, r *request, act T, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	status, err := s.visibleStatus(r)
	return report.WithWarnings(act, report.Caveats(act, status, err)), nil
}
