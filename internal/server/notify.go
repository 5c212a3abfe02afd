package server

import (
	"net/http"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// notify sends notices in the background. Only the server that handled an event sends its notice, so it is sent once.
// Notices wait in memory and not in the database, because one of them says that the database is away.
func (s *Server) notify(notices ...notify.Notice) {
	if len(notices) > 0 {
		s.notices.Post(s.config.Engine().Config.Notify(), notices...)
	}
}

// databaseAway sends the notice of a payment that is denied because its token could not even be looked up.
// A member sends each of these requests on its way to an authorization.
func (s *Server) databaseAway(r *http.Request) {
	if text.Among(r.URL.Path, "/v1/authorize /v1/holds /v1/settle") {
		const why = "the team's database cannot be reached, so every payment is denied"
		s.notify(notify.OfDecision(budget.Denied(policy.LedgerUnavailable, why))...)
	}
}
