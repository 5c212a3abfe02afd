package action

import (
	"fmt"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Failure is an error as the API sends it, with its HTTP status.
type Failure struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"error"`
	Hint    string `json:"hint,omitzero"`
}

func (f *Failure) Error() string { return f.Message }

// Invalid is the failure of a request that is wrong whatever the ledger holds.
func Invalid(format string, args ...any) error {
	return &Failure{Status: 400, Code: "BAD_REQUEST", Message: fmt.Sprintf(format, args...)}
}

func forbidden(format string, args ...any) error {
	return &Failure{Status: 403, Code: string(policy.AdminDenied), Message: fmt.Sprintf(format, args...)}
}

// NotFound is the failure of a request for something that does not exist, or that the token may not know of.
func NotFound(what string) error {
	return &Failure{Status: 404, Code: "NOT_FOUND", Message: what + ": not found"}
}

// outside refuses an admin a record of another workspace.
func (r *request) outside(kind string) error {
	return forbidden("that %s is not in workspace %q", kind, r.token.Workspace)
}
