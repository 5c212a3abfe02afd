package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func replayCommand() *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "run observed or bare payloads against a scratch ledger ('-' is standard input)",
		ArgsUsage: "FILE...",
		Flags: append(callerFlags(), hostFlag(), command.JSONFlag(),
			&cli.StringFlag{Name: "config", Usage: "judge by this `FILE` instead of the home's config"}),
		Action: replay,
	}
}

func replay(c *cli.Context) error {
	if c.NArg() == 0 {
		return command.WantArgs(c, 1)
	}
	cfg, err := replayConfig(c)
	if err != nil {
		return err
	}
	return play(c, cfg, c.Args().Slice(), func(name string) (io.ReadCloser, error) {
		if name == "-" {
			return os.Stdin, nil
		}
		return os.Open(name)
	})
}

func replayConfig(c *cli.Context) (*config.Config, error) {
	if c.IsSet("config") {
		return config.Read(c.String("config"))
	}
	home, err := command.Home(c)
	if err != nil {
		return nil, err
	}
	return config.Load(home)
}

// play replays some recordings on one scratch ledger, and prints each answer and then the limits.
func play(c *cli.Context, cfg *config.Config, names []string, open func(string) (io.ReadCloser, error)) error {
	home, _ := command.Home(c) // Without a home there is none to protect.
	door, err := trialDoor(c)
	if err != nil {
		return err
	}
	r, err := engine.NewReplay(c.Context, door, cfg, home)
	if err != nil {
		return err
	}
	defer r.Close()
	counts := map[budget.Verdict]int{}
	show := func(e host.Event, a host.Answer) error {
		switch {
		case a.Decision != nil && c.Bool("json"):
			return wire.WriteLine(os.Stdout, a.Decision)
		case a.Decision != nil:
			counts[a.Decision.Verdict]++
			line, _ := e.Shell()
			say("%s  %s  %s", report.Clock(e.At), e.Tool, text.Clip(cmp.Or(line, string(e.Input)), 100))
			report.Decision(os.Stdout, *a.Decision, "    ")
		case a.Receipt != nil && !c.Bool("json"):
			printReceipt(*a.Receipt, a.Err)
		}
		return nil
	}
	for _, name := range names {
		f, err := open(name)
		if err != nil {
			return err
		}
		if err := cmp.Or(r.Play(c.Context, name, f, show), f.Close()); err != nil {
			return err
		}
	}
	s, err := r.Guard.Status(c.Context, budget.StatusQuery{})
	if err != nil || c.Bool("json") {
		return err
	}
	fmt.Printf("\n%d authorized, %d asked, %d denied, %d not payments. On the scratch ledger:\n\n",
		counts[budget.Authorized], counts[budget.Ask], counts[budget.Deny], counts[budget.None])
	s.Holds = 0 // They cannot be listed or released once the replay ends.
	report.Status(os.Stdout, s)
	return nil
}

func printReceipt(r budget.Receipt, err error) {
	if err != nil {
		say("    not settled: %v", err)
	}
	if r.Entry != nil {
		say("    settled: %s is %s", r.Entry.ID, r.Entry.State)
	}
	for _, warning := range r.Warnings {
		say("      warning: %s", report.Unsigned(warning))
	}
}
