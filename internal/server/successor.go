package server

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// A call's session starts with the id of its token, and a member's token may be replaced while a call is open.
// The new token must find that call, or its settlement would count as a second payment.

// sameMember reports whether two members' tokens were issued for the same agent or person.
func sameMember(a, b actor.Token) bool {
	return a.Role == b.Role && a.Agent == b.Agent && (a.Agent != "" || a.Name == b.Name && a.Workspace == b.Workspace)
}

// succeeds reports whether the request's token has taken the place of another, and so may release its holds.
func (r *request) succeeds(old actor.Token) bool { return old.Revoked && sameMember(r.token, old) }

// inherit gives a call the session of its hold, if the hold was made with another token that is accepted.
// The call comes from [request.own].
func (s *Server) inherit(r *request, c budget.Call, accept func(actor.Token) bool) (budget.Call, error) {
	earlier, err := ledger.View(r.Context(), s.store, func(tx *ledger.Tx) ([]budget.Entry, error) {
		if _, own := tx.EntryOfCall(c.Session, c.ID); own {
			return nil, nil
		}
		return tx.EntriesOfToolUse(c.ID), nil
	})
	if err != nil || len(earlier) == 0 {
		return c, err
	}
	tokens, err := s.Team.Tokens(r.Context())
	for _, e := range earlier {
		id, session, _ := strings.Cut(e.Session, "/")
		if r.session(session) == c.Session && slices.ContainsFunc(tokens, func(t actor.Token) bool { return t.ID == id && accept(t) }) {
			c.Session = e.Session
			break
		}
	}
	return c, err
}
