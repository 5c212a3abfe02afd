package server

import (
	"net/http"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/notify/deliver"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// notify sends notices in the background. Each event is told by the server that handled it, so several servers tell it once.
// They wait in memory and not in the database, because its being away is one of the things to tell.
func (s *Server) notify(notices ...notify.Notice) {
	if len(notices) > 0 {
		s.notices.Post(s.config.Engine().Config.Notify(), notices...)
	}
}

// databaseAway tells of a payment that is denied because its token could not even be looked up.
// A member sends each of these requests on its way to an authorization.
func (s *Server) databaseAway(r *http.Request) {
	if text.Among(r.URL.Path, "/v1/authorize /v1/holds /v1/settle") {
		s.notify(notify.OfDecision(budget.Denied(policy.LedgerUnavailable, "the team's database cannot be reached, so every payment is denied"))...)
	}
}

func (s *Server) testNotices(*request) (any, error) {
	e := s.config.Engine()
	err := e.Invalid
	if err == nil && !e.Config.Notify().IsSet() {
		err = notify.ErrNowhere
	}
	if err != nil {
		return nil, &failure{status: http.StatusConflict, Code: "REFUSED", Message: err.Error()}
	}
	return map[string]any{"results": deliver.Test(s.Home, e.Config.Notify())}, nil
}
