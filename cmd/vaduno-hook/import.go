package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
)

func importCommand() *cli.Command {
	return ledgerCommand("import", "FILE", "fill a home that has no ledger from an export, or from standard input for -", importLedger)
}

func importLedger(c *cli.Context, home string, r *ledgerReport) (err error) {
	in := os.Stdin
	if path := c.Args().First(); path != "-" {
		if in, err = os.Open(path); err != nil {
			return err
		}
		defer func() { _ = in.Close() }()
	}
	store := bolt.New(home)
	head, err := withProgress("importing", func(p ledger.Progress) (ledger.Head, error) { return store.Import(c.Context, in, time.Now(), p) })
	if _, ofTheSystem := errors.AsType[*fs.PathError](err); err != nil && !ofTheSystem && fault.HintOf(err) == "" {
		return fault.Hint(fmt.Errorf("nothing was imported: %w", err), "export it again, and carry the file over unchanged")
	} else if err != nil {
		return err
	}
	r.sayf("Imported the journal up to row %d, %s. Compare that with what the export printed.", head.Seq, head.Hash)
	if _, err := os.Stat(filepath.Join(home, config.FileName)); err != nil {
		r.sayf("An export holds no config: copy %s to %s, then run 'vaduno-hook init'.", config.FileName, home)
	}
	return r.conclude(c.Context, store)
}
