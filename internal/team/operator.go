package team

import (
	"context"

	"github.com/vaduno/vaduno-hook/guard"
)

// Operator acts on a team's server for an admin or an owner. Its methods do what those of [guard.Guard] do.
type Operator struct {
	*guard.Guard
	Home  string
	Token string
}

// call sends one request with the operator's token in place of the member's.
func (o Operator) call(ctx context.Context, path string, body, answer any) error {
	if o.Token == "" {
		return ErrJoined
	}
	m, err := Load(o.Home)
	if err != nil {
		return err
	}
	m.Token = o.Token
	return m.Call(ctx, path, body, answer)
}

// Unfreeze ends a freeze.
func (o Operator) Unfreeze(ctx context.Context) error {
	return o.call(ctx, "/v1/unfreeze", struct{}{}, new(struct{}))
}
