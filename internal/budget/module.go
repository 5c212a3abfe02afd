package budget

import (
	"context"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
)

// The functions in this file serve this module's own programs. They were released, so they stay.

// Over gives a guard over another store. Without a home it cannot keep settlements for later.
//
// Deprecated: Over is not for use outside this module. Use [Open].
func Over(store ledger.Store, home string, opts Options) *Guard { return over(store, home, opts) }

// As gives a guard that acts in the name of an operator whom the server has authenticated.
//
// Deprecated: As is not for use outside this module. A guard acts as the account of its process.
func (g *Guard) As(a actor.Actor) *Guard {
	as := *g
	as.actor, as.sight = func() actor.Actor { return a }, a.Sight
	return &as
}

// CatchUp writes what the next authorization would write first: an edit of the policies, and the kept settlements.
//
// Deprecated: CatchUp is not for use outside this module. Every call that writes catches up by itself.
func (g *Guard) CatchUp(ctx context.Context) error {
	_, err := transact(ctx, g, true, func(*work) (bool, error) { return true, nil })
	return err
}

// Holds gives the open holds that [Options.NeverRan] is asked about.
//
// Deprecated: Holds is not for use outside this module. Use [Guard.Entries].
func (g *Guard) Holds(ctx context.Context) ([]Hold, error) {
	open, err := inbox.ListHolds(ctx, g.store)
	return open.Holds, err
}
