package action

import (
	"context"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// A call's session starts with the id of its token, and a member's token may be replaced while a call is open.
// The new token must find that call, or its settlement would count as a second payment.

// isSameMember reports whether another token was issued for the same agent or person as the request's.
func (r *request) isSameMember(other actor.Token) bool {
	t := r.token
	samePerson := t.Name == other.Name && t.Workspace == other.Workspace
	return t.Role == other.Role && t.Agent == other.Agent && (t.Agent != "" || samePerson)
}

// replaces reports whether the request's token has taken the place of another, and so may release its holds.
func (r *request) replaces(old actor.Token) bool { return old.Revoked && r.isSameMember(old) }

// inherit gives a call the session of its hold, if the hold was made with another token that is accepted.
// The call comes from [request.own].
func (r *request) inherit(ctx context.Context, c budget.Call, accept func(actor.Token) bool) (budget.Call, error) {
	earlier, err := ledger.View(ctx, r.env.Store, func(tx *ledger.Tx) ([]budget.Entry, error) {
		_, own := tx.EntryOfCall(c.Session, c.ID)
		if own {
			return nil, nil
		}
		return tx.EntriesOfToolUse(c.ID), nil
	})
	if err != nil || len(earlier) == 0 {
		return c, err
	}
	tokens, err := r.env.Tokens.Tokens(ctx)
	for _, e := range earlier {
		id, session, _ := strings.Cut(e.Session, "/")
		accepted := slices.ContainsFunc(tokens, func(t actor.Token) bool { return t.ID == id && accept(t) })
		if accepted && r.prefixed(session) == c.Session {
			c.Session = e.Session
			break
		}
	}
	return c, err
}
