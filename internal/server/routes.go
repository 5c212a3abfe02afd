package server

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/server/dashboard"
)

// route is one operation of the API. Its answer may hold only what the request's [view] sees.
type route struct {
	pattern string
	roles   []string
	// query names the parameters that the route takes, separated by spaces. Any other is refused.
	query string
	serve func(*request) (any, error)
}

func (s *Server) routes() []route {
	everyone := []string{actor.Member, actor.Admin, actor.Owner}
	members, admins, owners := everyone[:1], everyone[1:], everyone[2:]
	return []route{
		{"GET /v1/whoami", everyone, "", s.whoami},
		{"POST /v1/session", admins, "", s.signIn},
		{"POST /v1/session/end", admins, "", s.signOut},
		{"GET /v1/status", everyone, "session agent workspace", s.status},

		{"POST /v1/authorize", members, "", s.authorize},
		{"POST /v1/check", members, "", s.check},
		{"POST /v1/settle", members, "", s.settle},
		{"GET /v1/holds", members, "", s.ownHolds},

		{"GET /v1/spend", admins, "step steps until", s.spend},
		{"GET /v1/report", admins, filters + " by format", s.report},
		{"GET /v1/entries", admins, filters + " state estimated limit after order", s.entries},

		{"GET /v1/entries/{id}", admins, "", s.entry},
		{"POST /v1/entries/{id}/{act}", admins, "", s.reconcile},
		{"POST /v1/corrections", admins, "", s.correct},
		{"GET /v1/events", admins, "q kind after before limit order wait", s.events},

		{"GET /v1/approvals", admins, "state", s.approvals},
		{"GET /v1/approvals/{id}", everyone, "", s.approval},
		{"POST /v1/approvals/{id}/{act}", admins, "", s.decideApproval},

		{"POST /v1/pools", admins, "", s.setPool},
		{"GET /v1/raises", admins, "", s.raises},
		{"POST /v1/raises", admins, "", s.addRaise},
		{"POST /v1/raises/{id}/end", admins, "", s.endRaise},
		{"POST /v1/records", admins, "", s.record},

		{"GET /v1/grants/{id}", admins, "", s.grant},
		{"POST /v1/grants/{id}/{act}", admins, "", s.endGrant},
		{"GET /v1/grants", admins, "ref", s.grants},
		{"POST /v1/grants", admins, "", s.issueGrant},
		{"POST /v1/reset", admins, "", s.reset},
		{"GET /v1/envelopes", admins, "", s.envelopes},
		{"POST /v1/envelopes", admins, "", s.openEnvelope},
		{"POST /v1/envelopes/{id}/close", admins, "", s.closeEnvelope},
		{"GET /v1/claims", admins, "", s.claims},
		{"POST /v1/claims", admins, "", s.takeClaim},
		{"POST /v1/claims/drop", admins, "", s.dropClaim},

		{"GET /v1/tokens", admins, "", s.inTeam(s.listTokens)},
		{"POST /v1/tokens", admins, "", s.inTeam(s.issueToken)},
		{"POST /v1/tokens/{id}/revoke", admins, "", s.inTeam(s.revokeToken)},

		{"POST /v1/notify/test", owners, "", s.testNotices},
		{"POST /v1/freeze", owners, "", s.freeze},
		{"POST /v1/unfreeze", owners, "", s.unfreeze},
		{"GET /metrics", admins, "", s.scrape},
	}
}

func (s *Server) mount() {
	for _, route := range s.routes() {
		s.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			began := time.Now()
			result, err := s.serve(w, r, route)
			s.metrics.observe(route.pattern, reply(w, r, result, err), time.Since(began))
		})
	}
	s.mux.HandleFunc("GET /healthz", s.health)
	s.mux.Handle("GET /{$}", dashboard.Handler())
	s.mux.Handle("GET /{asset}", dashboard.Handler())
}

// checkQuery refuses a parameter that the route would ignore, since its sender would take the answer for a filtered one.
func (route route) checkQuery(raw string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return invalid("the query cannot be read: write it as NAME=VALUE&NAME=VALUE, with each value percent-encoded")
	}
	known := strings.Fields(route.query)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case len(known) == 0:
			return invalid("%q is not a parameter of this route, which takes none", name)
		case !slices.Contains(known, name):
			return invalid("%q is not a parameter of this route, which takes %s", name, strings.Join(known, ", "))
		case len(query[name]) > 1:
			return invalid("the parameter %q is given more than once", name)
		}
	}
	return nil
}
