package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
)

func postgresFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "postgres", EnvVars: []string{"VADUNO_POSTGRES"},
		Usage: "keep a team's ledger in the PostgreSQL database at `URL`",
	}
}

func openTeam(c *cli.Context) (*postgres.Store, error) {
	url := command.Inherited(c, "postgres")
	if url == "" {
		return nil, command.UsageError(c, "this needs --postgres URL")
	}
	ctx, cancel := context.WithTimeout(c.Context, time.Minute)
	defer cancel()
	return postgres.Open(ctx, url)
}

// teamCommand makes a command that works directly on a team's database.
// It takes one argument, or none if argument is empty.
func teamCommand(
	name, argument, usage string, action func(*cli.Context, *postgres.Store) error, flags ...cli.Flag,
) *cli.Command {
	return &cli.Command{
		Name: name, ArgsUsage: argument, Usage: usage, Flags: append(flags, postgresFlag()),
		Action: func(c *cli.Context) error {
			if err := command.WantArgs(c, min(len(argument), 1)); err != nil {
				return err
			}
			store, err := openTeam(c)
			if err != nil {
				return err
			}
			defer store.Close()
			return action(c, store)
		},
	}
}

func importCommand() *cli.Command {
	return teamCommand("import", "FILE", "fill a new database from what 'vaduno-hook export' wrote",
		func(c *cli.Context, store *postgres.Store) error {
			f, err := os.Open(c.Args().First())
			if err != nil {
				return err
			}
			defer func() { _ = f.Close() }()
			head, err := store.Import(c.Context, f)
			if err == nil {
				fmt.Printf("Imported %d events. The head is %s.\n", head.Seq, head.Hash)
			}
			return err
		})
}

func exportCommand() *cli.Command {
	return teamCommand("export", "FILE", "write the team's whole ledger to a new file",
		func(c *cli.Context, store *postgres.Store) error {
			f, err := os.OpenFile(c.Args().First(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			head, err := ledger.Export(c.Context, store, f, nil)
			err = errors.Join(err, f.Sync(), f.Close())
			if err != nil {
				return errors.Join(err, os.Remove(f.Name()))
			}
			fmt.Printf("Exported %d events. The head is %s.\n", head.Seq, head.Hash)
			return nil
		})
}

func verifyCommand() *cli.Command {
	return teamCommand("verify", "", "check the team's whole chain, and its indexes against it",
		func(c *cli.Context, store *postgres.Store) error {
			head, err := bolt.Verify(c.Context, store, nil)
			if err == nil {
				fmt.Printf("The ledger is sound: %d events. The head is %s.\n", head.Seq, head.Hash)
			}
			return err
		})
}
