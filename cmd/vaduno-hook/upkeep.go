package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/team"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// ledgerReport is what --json prints for a command on the whole ledger, whether or not it succeeded.
type ledgerReport struct {
	OK bool `json:"ok"`
	// Seq and Hash name the newest row.
	Seq  uint64       `json:"seq,omitzero"`
	Hash ledger.Hash  `json:"hash,omitzero"`
	Lost []ledger.Gap `json:"lost,omitzero"`
	// Row is the row at fault.
	Row   uint64 `json:"row,omitzero"`
	Error string `json:"error,omitzero"`
	Hint  string `json:"hint,omitzero"`

	// summary is for a person. Where the export itself is on standard output, nothing else may be.
	summary     []string
	stdoutTaken bool
}

func (r *ledgerReport) sayf(format string, args ...any) {
	r.summary = append(r.summary, fmt.Sprintf(format, args...))
}

// ledgerCommand is a command on the whole of a home's own ledger. It may run for long.
func ledgerCommand(name, arguments, usage string, action func(*cli.Context, string, *ledgerReport) error, flags ...cli.Flag) *cli.Command {
	run := func(c *cli.Context, r *ledgerReport) error {
		home, err := command.Home(c)
		if err != nil {
			return err
		}
		if team.Joined(home) {
			return team.ErrJoined
		}
		return action(c, home, r)
	}
	return &cli.Command{
		Name: name, ArgsUsage: arguments, Usage: usage, Flags: append(flags, command.JSONFlag()),
		Action: func(c *cli.Context) error {
			if err := command.WantArgs(c, len(strings.Fields(arguments))); err != nil {
				return err
			}
			var r ledgerReport
			err := withWayBack(run(c, &r))
			return errors.Join(err, r.print(c, err))
		},
	}
}

func (r ledgerReport) print(c *cli.Context, failure error) error {
	out := os.Stdout
	if r.stdoutTaken {
		out = os.Stderr
	}
	if !c.Bool("json") {
		t := newTable(out)
		for _, line := range r.summary {
			t.row(line)
		}
		return t.flush()
	}
	if r.OK = failure == nil; !r.OK {
		r.Error, r.Hint = failure.Error(), fault.HintOf(failure)
	}
	if row, ok := errors.AsType[*ledger.RowError](failure); ok {
		r.Row = row.Seq
	}
	return wire.WriteLine(out, r)
}

const restoreOrRestart = "put the newest ledger.db back, 'vaduno-hook import' an export once ledger.db is out of the home, " +
	"or start from zero with 'vaduno-hook init --fresh'"

func withWayBack(err error) error {
	switch {
	case err == nil || fault.HintOf(err) != "":
		return err
	case errors.Is(err, bolt.ErrMissing):
		return fault.Hint(err, "on a new machine run 'vaduno-hook init'; otherwise %s", restoreOrRestart)
	case errors.Is(err, ledger.ErrDamaged):
		return fault.Hint(err, "put the newest ledger back, or rebuild it with 'vaduno-hook hydrate'")
	}
	return fault.Hint(err, "check the path, its permissions and the free space, then run this again")
}

// standing notes the head and the lost rows in the report, and gives the loss that is not accepted yet, if any.
func (r *ledgerReport) standing(ctx context.Context, store ledger.Store) (doubt string, err error) {
	type standing struct {
		ledger.Head
		ledger.State
	}
	now, err := ledger.View(ctx, store, func(tx *ledger.Tx) (standing, error) { return standing{tx.Head(), tx.State()}, nil })
	if r.Lost = now.Lost; r.Seq == 0 {
		r.Seq, r.Hash = now.Seq, now.Hash
	}
	return now.Doubt, err
}

// conclude lists the lost rows, and fails while spending is denied because of them.
func (r *ledgerReport) conclude(ctx context.Context, store ledger.Store) error {
	doubt, err := r.standing(ctx, store)
	for _, gap := range r.Lost {
		r.sayf("Lost: journal %s could not be restored.", gap)
	}
	if doubt != "" {
		return fault.Hint(fmt.Errorf("spending is denied: %s", doubt), "import a whole export into a new home, "+
			"or accept that what was lost no longer counts with 'vaduno-hook hydrate --accept-loss'")
	}
	return err
}

// withProgress runs work, and says on standard error how far it is once it has taken a second.
func withProgress[T any](doing string, work func(ledger.Progress) (T, error)) (T, error) {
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
			if n := total.Load(); n > 0 {
				of = fmt.Sprint(" of ", n)
			}
			fmt.Fprintf(os.Stderr, "%s: %d%s rows, %.0f s%s", doing, done.Load(), of, time.Since(began).Seconds(), end)
		}
	})
	defer reporter.Wait()
	defer close(ended)
	return work(func(n, of uint64) { done.Store(n); total.Store(of) })
}
