package team

import (
	"context"
	"errors"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// ErrJoined is the answer to whatever needs a ledger in a home that belongs to a team.
var ErrJoined = fault.Hint(errors.New("this home belongs to a team, whose server keeps the ledger"), "do this with 'vaduno-server' on the team's server; to leave the team, delete "+FileName+" from the home")

// NoLedger is the store of such a home.
type NoLedger struct{}

// View implements [ledger.Store].
func (NoLedger) View(context.Context, func(ledger.Reader) error) error { return ErrJoined }

// Update implements [ledger.Store].
func (NoLedger) Update(context.Context, func(ledger.Reader) (ledger.Changes, error)) error {
	return ErrJoined
}

// Watch implements [ledger.Store].
func (NoLedger) Watch(context.Context) (<-chan struct{}, error) { return nil, ErrJoined }
