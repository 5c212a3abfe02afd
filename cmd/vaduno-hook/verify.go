package main

import (
	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
)

func verifyCommand() *cli.Command {
	return ledgerCommand("verify", "", "check the whole journal, and the indexes against it", func(c *cli.Context, home string, r *ledgerReport) error {
		scratch, err := bolt.NewDraft("")
		if err != nil {
			return fault.Hint(err, "verify needs room for a copy of the ledger: point TMPDIR at a folder that has it")
		}
		defer scratch.Discard()
		store := bolt.New(home)
		head, err := withProgress("verifying", func(p ledger.Progress) (ledger.Head, error) { return ledger.Verify(c.Context, store, scratch, p) })
		if err != nil {
			return err
		}
		r.Seq, r.Hash = head.Seq, head.Hash
		r.sayf("The chain and the indexes are sound up to row %d, %s.", head.Seq, head.Hash)
		return r.conclude(c.Context, store)
	})
}
