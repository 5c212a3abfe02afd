package team

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/fault"
)

// Operator is an [action.Target] that acts on a team's server with a person's token.
type Operator struct {
	Home string
	// Access has the token. Without a URL, the server is the one that the home has joined.
	Access
}

// Perform implements [action.Target]. It waits out the server's rate limit, which a long listing can reach.
func (o Operator) Perform(ctx context.Context, row action.Row, in any) (any, error) {
	m, err := o.membership(row)
	if err != nil {
		return nil, err
	}
	if row.IsGet() && Joined(o.Home) { // The server does not know yet of a meter that was killed on this machine.
		_, _ = Guard{Home: o.Home}.deliverKept(ctx, true)
	}
	out, err := m.Perform(ctx, row, in)
	for tries := 1; refusalOf(err).Status == 429 && tries < 5 && ctx.Err() == nil; tries++ {
		time.Sleep(time.Second)
		out, err = m.Perform(ctx, row, in)
	}
	if refusalOf(err).Status == 401 && o.Token != "" {
		advice := cmp.Or(fault.HintOf(err), "ask an owner of the team for a token")
		return nil, fault.Hint(err, "%s, and put it in $VADUNO_TOKEN", advice)
	}
	return out, err
}

// membership chooses the server and the token.
// Without a person's token, it uses the home's own for what a member may do.
func (o Operator) membership(row action.Row) (Membership, error) {
	if o.Token == "" && (o.URL != "" || !slices.Contains(row.Roles, actor.Member)) {
		const why = "this home belongs to a team, or $VADUNO_SERVER is set, so this command acts on the team's server"
		return Membership{}, fault.Hint(errors.New(why), "put an admin's or an owner's token in $VADUNO_TOKEN")
	}
	if o.URL != "" {
		return o.Membership()
	}
	m, err := Load(o.Home)
	m.Token = cmp.Or(o.Token, m.Token)
	return m, err
}
