package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
)

func releaseCommand() *cli.Command {
	return entryCommand("release", "give back what a held or failed payment counts for, once you know that it was not charged", "",
		func(g *guard.Guard, ctx context.Context, id string, _ policy.Amount) (guard.Entry, error) {
			return g.Release(ctx, id)
		})
}

func settleCommand() *cli.Command {
	return entryCommand("settle", "mark a payment executed", "the `AMOUNT` that was really charged", (*guard.Guard).Confirm)
}

func refundCommand() *cli.Command {
	return entryCommand("refund", "record that money of an executed payment came back", "the `AMOUNT` that came back (default: all that is left)", (*guard.Guard).Refund)
}

// entryCommand changes one entry. It has an --amount flag if that has a usage.
func entryCommand(name, usage, amountUsage string, change func(*guard.Guard, context.Context, string, policy.Amount) (guard.Entry, error)) *cli.Command {
	var flags []cli.Flag
	if amountUsage != "" {
		flags = append(flags, textFlag("amount", amountUsage))
	}
	cmd := guardCommand(name, "ID", usage, func(ctx context.Context, c *cli.Context, g *guard.Guard) error {
		amount, err := optional(c, "amount", aboveZero)
		if err != nil {
			return err
		}
		e, err := change(g, ctx, c.Args().First(), amount)
		if err != nil {
			return err
		}
		return printResult(c, e, "%s is %s: %s", e.ID, e.State, describeEntry(e))
	}, flags...)
	cmd.Description = "ID is an entry's id or its tool_use_id, as 'vaduno-hook entries' lists them."
	return cmd
}
