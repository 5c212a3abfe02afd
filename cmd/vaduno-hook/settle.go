package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/estimate"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func settleCommand() *cli.Command {
	cmd := entryCommand("settle", "mark a payment executed, or correct estimates",
		func(in action.EntryAmount) entryAction { return action.Confirm(in) },
		textFlag("amount", "the `AMOUNT` that was really charged; with --estimates, their total"))
	cmd.Description += "\nWith --estimates there is no ID. The filters choose payments as they do for 'report'."
	filters, settleOne := filterFlags(), cmd.Action
	estimates := &cli.BoolFlag{Name: "estimates", Usage: "price estimates again from their tokens, or set their total"}
	cmd.Flags = slices.Concat(cmd.Flags, []cli.Flag{estimates}, filters)
	cmd.Action = func(c *cli.Context) error {
		if c.Bool("estimates") {
			return settleEstimates(c)
		}
		for _, filter := range filters {
			if name := filter.Names()[0]; c.IsSet(name) {
				return command.UsageError(c, "--"+name+" goes only with --estimates")
			}
		}
		return settleOne(c)
	}
	return cmd
}

func settleEstimates(c *cli.Context) error {
	if c.NArg() > 0 {
		return command.UsageError(c, "give an ID or --estimates, not both")
	}
	q, err := queryOf(c, budget.Query{})
	if err != nil {
		return err
	}
	total, err := optional(c, "amount", policy.ParseAmount)
	if err != nil {
		return err
	}
	on, err := actionTarget(c)
	if err != nil {
		return err
	}
	lines, err := estimate.Find(c.Context, on, q)
	if err != nil {
		return err
	}
	if c.IsSet("amount") {
		err = estimate.Share(lines, total)
	} else {
		err = estimate.Reprice(lines, func(all []estimate.Usage) ([]policy.Intent, error) { return askPrices(c, all) })
	}
	if err != nil {
		return err
	}
	if err := estimate.Apply(c.Context, on, lines); err != nil {
		return err
	}
	if c.Bool("json") {
		return wire.WriteLine(os.Stdout, estimate.OutcomeOf(lines))
	}
	return estimate.OutcomeOf(lines).Print(os.Stdout)
}

// askPrices has vaduno-server price some usage, because only that program links the table of prices.
func askPrices(c *cli.Context, usages []estimate.Usage) (priced []policy.Intent, err error) {
	home, err := command.Home(c)
	if err != nil {
		return nil, err
	}
	server, err := meterctl.Server()
	if err != nil {
		return nil, err
	}
	input, err := wire.Encode(usages)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(c.Context, server, "reprice", "--home", home)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("nothing was corrected, because vaduno-server could not price the estimates: %w", err)
	}
	err = wire.Decode(output, &priced)
	return priced, err
}
