package server

import (
	"errors"
	"net/http"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func failure(status int, code policy.Code, message string) *action.Failure {
	return &action.Failure{Status: status, Code: string(code), Message: message}
}

// failureOf gives an error its status and its code.
func failureOf(err error) *action.Failure {
	known, isKnown := errors.AsType[*action.Failure](err)
	denial, denied := errors.AsType[*budget.Denial](err)
	var f *action.Failure
	switch {
	case isKnown:
		f = new(*known)
	case denied && denial.Code == policy.AdminDenied:
		f = failure(http.StatusForbidden, denial.Code, err.Error())
	case denied:
		f = failure(http.StatusConflict, denial.Code, err.Error())
	case errors.Is(err, budget.ErrNotFound), errors.Is(err, postgres.ErrNoToken):
		f = failure(http.StatusNotFound, "NOT_FOUND", err.Error())
	case errors.Is(err, ledger.ErrDamaged):
		f = failure(http.StatusServiceUnavailable, policy.HydrationRequired, err.Error())
	case errors.As(err, new(ledger.Refusal)):
		f = failure(http.StatusConflict, "REFUSED", err.Error())
	default:
		f = failure(http.StatusServiceUnavailable, policy.LedgerUnavailable, err.Error())
	}
	f.Hint = fault.HintOf(err)
	return f
}

// reply writes a result as JSON, or else the error, and gives the status. A result that is a handler writes itself.
// It ignores errors in writing, because a client that has gone cannot be told of them.
func reply(w http.ResponseWriter, r *http.Request, result any, err error) int {
	status := http.StatusOK
	if err != nil {
		f := failureOf(err)
		result, status = f, f.Status
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	handler, ok := result.(http.Handler)
	if ok {
		handler.ServeHTTP(w, r)
		return status
	}
	sums, ok := result.(action.Sums)
	if ok && sums.CSV != nil {
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="vaduno-report.csv"`)
		_, _ = w.Write(sums.CSV)
		return status
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = wire.WriteLine(w, result)
	return status
}
