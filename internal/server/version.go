package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// A team's server answers only the vaduno-hook of its own version. Other programs name no version, and are answered.

// checkVersion refuses a request that names another version.
func (s *Server) checkVersion(r *http.Request) error {
	query := r.URL.Query()
	hook := query.Get(action.VersionParameter)
	if query.Has(action.VersionParameter) && withV(hook) != withV(s.Version) {
		return s.mismatch(hook)
	}
	return nil
}

// isFromUnversionedHook recognizes a hook that is too old to name its version.
// It asks for each payment with "shown", a field that the API does not offer to other programs.
func isFromUnversionedHook(r *http.Request, in any) bool {
	req, authorizes := in.(action.Authorize)
	return authorizes && req.Shown != budget.ApprovalCall{} && !r.URL.Query().Has(action.VersionParameter)
}

// mismatch says which side to upgrade. hook is empty for one that named no version.
func (s *Server) mismatch(hook string) error {
	hook = text.Clip(hook, 100)
	message := fmt.Sprintf("this machine runs vaduno-hook %s and the team's server runs %s, but they must be the same",
		cmp.Or(hook, "of an earlier version"), s.Version)
	err := failure(http.StatusConflict, policy.VersionMismatch, message)
	switch {
	case hook != "" && (!semver.IsValid(withV(hook)) || !semver.IsValid(withV(s.Version))):
		return fault.Hint(err, "install the same release on this machine and on the team's server")
	case semver.Compare(withV(hook), withV(s.Version)) > 0:
		return fault.Hint(err, "upgrade vaduno-server on the team's server to %s", hook)
	}
	return fault.Hint(err, "upgrade vaduno-hook and vaduno-server on this machine to %s", s.Version)
}

// withV spells a version as Go's modules do. A release's archives spell it without the v.
func withV(version string) string { return "v" + strings.TrimPrefix(version, "v") }
