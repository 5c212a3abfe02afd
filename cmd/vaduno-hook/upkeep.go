package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/owner/upkeep"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func verifyCommand() *cli.Command {
	return ledgerCommand("verify", "", "check the whole journal, and the indexes against it", "verifying",
		func(c *cli.Context, j *upkeep.Job) error { return j.Verify(c.Context) })
}

func hydrateCommand() *cli.Command {
	return ledgerCommand("hydrate", "", "rebuild the ledger from the journal rows that survive", "rebuilding",
		func(c *cli.Context, j *upkeep.Job) error { return j.Hydrate(c.Context, c.Bool("accept-loss")) },
		&cli.BoolFlag{Name: "accept-loss", Usage: "let spending go on without the rows that could not be restored"})
}

func exportCommand() *cli.Command {
	return ledgerCommand("export", "FILE", "write the whole ledger to a file, or to standard output for -", "exporting",
		func(c *cli.Context, j *upkeep.Job) error { return j.Export(c.Context, c.Args().First()) })
}

func importCommand() *cli.Command {
	return ledgerCommand("import", "FILE",
		"fill a home that has no ledger from an export, or from standard input for -", "importing",
		func(c *cli.Context, j *upkeep.Job) error { return j.Import(c.Context, c.Args().First()) })
}

// ledgerCommand builds a command that runs a task on the whole ledger, and prints its result even if it fails.
func ledgerCommand(
	name, arguments, usage, doing string, task func(*cli.Context, *upkeep.Job) error, flags ...cli.Flag,
) *cli.Command {
	run := func(c *cli.Context) error {
		home, homeErr := command.Home(c)
		if err := command.WantArgs(c, len(strings.Fields(arguments))); err != nil {
			return err
		}
		progress, stop := showProgress(doing)
		result, err := upkeep.Run(home, progress, func(j *upkeep.Job) error {
			if homeErr != nil {
				return homeErr
			}
			return task(c, j)
		})
		stop()
		out := os.Stdout
		if name == "export" && c.Args().First() == "-" { // Standard output holds the export itself.
			out = os.Stderr
		}
		if c.Bool("json") {
			return errors.Join(err, wire.WriteLine(out, result))
		}
		for _, line := range result.Summary {
			report.Line(out, "%s", line)
		}
		return err
	}
	return &cli.Command{
		Name: name, ArgsUsage: arguments, Usage: usage, Flags: append(flags, command.JSONFlag()), Action: run,
	}
}

// showProgress says on standard error how far a task is, once it has taken a second, until stop is called.
func showProgress(doing string) (progress ledger.Progress, stop func()) {
	var done, total atomic.Uint64
	ended := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		began, every, end := time.Now(), 5*time.Second, "\n"
		if isTerminal(os.Stderr) {
			every, end = time.Second/4, "\r"
		}
		for wait, shown := time.Second, false; ; wait, shown = every, true {
			select {
			case <-time.After(wait):
			case <-ended:
				if shown && end == "\r" {
					fmt.Fprintln(os.Stderr)
				}
				return
			}
			of := ""
			n := total.Load()
			if n > 0 {
				of = fmt.Sprint(" of ", n)
			}
			fmt.Fprintf(os.Stderr, "%s: %d%s rows, %.0f s%s", doing, done.Load(), of, time.Since(began).Seconds(), end)
		}
	})
	return func(n, of uint64) { done.Store(n); total.Store(of) }, func() { close(ended); reporter.Wait() }
}
