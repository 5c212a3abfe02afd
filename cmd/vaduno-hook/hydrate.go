package main

import (
	"errors"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
)

func hydrateCommand() *cli.Command {
	return ledgerCommand("hydrate", "", "rebuild the ledger from the journal rows that survive", hydrate,
		&cli.BoolFlag{Name: "accept-loss", Usage: "let spending go on without the rows that could not be restored"})
}

func hydrate(c *cli.Context, home string, r *ledgerReport) error {
	store := bolt.New(home)
	_, err := withProgress("rebuilding", func(p ledger.Progress) ([]ledger.Gap, error) { return store.Hydrate(c.Context, time.Now(), p) })
	if errors.Is(err, ledger.ErrDamaged) && !errors.Is(err, bolt.ErrMissing) {
		return fault.Hint(err, "%s", restoreOrRestart)
	} else if err != nil {
		return err
	}
	doubt, err := new(ledgerReport).standing(c.Context, store)
	if err != nil {
		return err
	}
	r.sayf("Rebuilt the ledger from its journal.")
	if doubt != "" && c.Bool("accept-loss") {
		if err := engine.Open(home).Guard.AcceptLoss(c.Context); err != nil {
			return err
		}
		r.sayf("Accepted the loss: %s. A payment, key, freeze or grant that was only there no longer counts.", doubt)
	}
	return r.conclude(c.Context, store)
}
