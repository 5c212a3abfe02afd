package main

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func entriesCommand() *cli.Command {
	return &cli.Command{
		Name:  "entries",
		Usage: "list payments, in the order in which they were entered",
		Flags: append([]cli.Flag{
			command.JSONFlag(),
			&cli.BoolFlag{Name: "csv", Usage: "print CSV for a spreadsheet, a row for each payment of an entry"},
			&cli.StringFlag{Name: "state", Usage: "only those in this `STATE`: held, executed, failed or released"},
			&cli.BoolFlag{Name: "estimates", Usage: "only those whose cost is partly or wholly a guess"},
			&cli.BoolFlag{Name: "unpriced", Usage: "only those with a call that has no price"},
		}, filterFlags()...),
		Action: listEntries,
	}
}

func listEntries(c *cli.Context) error {
	state := c.String("state")
	if !slices.Contains([]string{"", "held", "executed", "failed", "released"}, state) {
		return command.UsageError(c, "--state is one of held, executed, failed and released")
	}
	q, err := queryOf(c, budget.Query{State: state, Estimated: c.Bool("estimates"), Unpriced: c.Bool("unpriced")})
	if err != nil {
		return err
	}
	on, err := actionTarget(c)
	if err != nil {
		return err
	}
	chosen := action.Search(c.Context, on, q)
	out := bufio.NewWriter(os.Stdout)
	switch {
	case c.Bool("json"):
		err = writeJSONLines(out, chosen)
	case c.Bool("csv"):
		err = report.EntriesCSV(out, chosen)
	default:
		err = report.Entries(out, chosen)
	}
	return errors.Join(err, out.Flush())
}

func logCommand() *cli.Command {
	return &cli.Command{
		Name:  "log",
		Usage: "print the journal: every decision, settlement, policy change and operator act",
		Flags: []cli.Flag{
			command.JSONFlag(),
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "keep printing events as they happen"},
			&cli.Uint64Flag{Name: "after", Usage: "start after the event numbered `SEQ`"},
		},
		Action: printLog,
	}
}

func printLog(c *cli.Context) error {
	on, err := actionTarget(c)
	if err != nil {
		return err
	}
	ctx := c.Context
	if c.Bool("follow") {
		following, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		ctx = following
	}
	events := action.Journal(ctx, on, c.Uint64("after"), c.Bool("follow"))
	if c.Bool("json") {
		return writeJSONLines(os.Stdout, events)
	}
	for event, err := range events {
		if err != nil {
			return err
		}
		say("%s", report.Event(event))
	}
	return nil
}

func writeJSONLines[T any](w io.Writer, records iter.Seq2[T, error]) error {
	for record, err := range records {
		if err == nil {
			err = wire.WriteLine(w, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
