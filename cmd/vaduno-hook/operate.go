package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/owner/doctor"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func releaseCommand() *cli.Command {
	return entryCommand("release", "give back what a held or failed payment counts for, once you know that it was not charged", "",
		func(g engine.Operator, ctx context.Context, id string, _ policy.Amount) (budget.Entry, error) {
			return g.Release(ctx, id)
		})
}

func refundCommand() *cli.Command {
	return entryCommand("refund", "record that money of an executed payment came back", "the `AMOUNT` that came back (default: all that is left)", engine.Operator.Refund)
}

// entryCommand changes one entry. It has an --amount flag unless amountUsage is empty.
func entryCommand(name, usage, amountUsage string, do func(engine.Operator, context.Context, string, policy.Amount) (budget.Entry, error)) *cli.Command {
	var flags []cli.Flag
	if amountUsage != "" {
		flags = append(flags, textFlag("amount", amountUsage))
	}
	cmd := guardCommand(name, "ID", usage, func(ctx context.Context, c *cli.Context, g engine.Operator) error {
		amount, err := optional(c, "amount", aboveZero)
		if err != nil {
			return err
		}
		e, err := do(g, ctx, c.Args().First(), amount)
		if err != nil {
			return err
		}
		return printResult(c, e, "%s is %s: %s", e.ID, e.State, report.Entry(e))
	}, flags...)
	cmd.Description = "ID is an entry's id or its tool_use_id, as 'vaduno-hook entries' lists them."
	return cmd
}

func freezeCommand() *cli.Command {
	return guardCommand("freeze", "[REASON]", "deny all spending, in every process, until unfreeze", func(ctx context.Context, c *cli.Context, g engine.Operator) error {
		reason := strings.TrimSpace(strings.Join(append(c.Args().Slice(), c.String("reason")), " "))
		if err := g.Freeze(ctx, reason); err != nil {
			return err
		}
		return printFrozen(c)
	}, textFlag("reason", "`WHY`, which the model is told"))
}

// printFrozen also says what a freeze does not stop.
func printFrozen(c *cli.Context) error {
	home, _ := command.Home(c) // The freeze has found it.
	result := struct {
		Frozen    bool     `json:"frozen"`
		Uncounted []string `json:"uncounted,omitzero"`
	}{true, doctor.Uncounted(home, callerOf(c).Project)}
	err := printResult(c, result, "All spending is frozen until 'vaduno-hook unfreeze'. Payments in flight still settle.")
	if !c.Bool("json") {
		for _, sentence := range result.Uncounted {
			say("But %s", sentence)
		}
	}
	return err
}

func unfreezeCommand() *cli.Command {
	return guardCommand("unfreeze", "", "end a freeze", func(ctx context.Context, c *cli.Context, g engine.Operator) error {
		if err := g.Unfreeze(ctx); err != nil {
			return err
		}
		return printResult(c, map[string]bool{"frozen": false}, "Spending is not frozen.")
	})
}

func resetCommand() *cli.Command {
	return guardCommand("reset", "[ACCOUNT...]", `zero the usage of "total" limits, open holds aside (default: every account)`, func(ctx context.Context, c *cli.Context, g engine.Operator) error {
		accounts, err := g.Reset(ctx, append(c.Args().Slice(), accountsOfFlags(c)...)...)
		if err != nil {
			return err
		}
		return printResult(c, map[string]any{"accounts": accounts}, `Reset the "total" limits of %s. Other windows keep their usage.`, strings.Join(accounts, ", "))
	}, accountFlags()...)
}
