package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
)

func freezeCommand() *cli.Command {
	return guardCommand("freeze", "[REASON]", "deny all spending, in every process, until unfreeze", func(ctx context.Context, c *cli.Context, g *guard.Guard) error {
		if err := g.Freeze(ctx, strings.Join(nonEmpty(append(c.Args().Slice(), c.String("reason"))...), " ")); err != nil {
			return err
		}
		return printResult(c, map[string]bool{"frozen": true}, "All spending is frozen until 'vaduno-hook unfreeze'. Payments in flight still settle.")
	}, textFlag("reason", "`WHY`, which the model is told"))
}

func unfreezeCommand() *cli.Command {
	return guardCommand("unfreeze", "", "end a freeze", func(ctx context.Context, c *cli.Context, g *guard.Guard) error {
		if err := g.Unfreeze(ctx); err != nil {
			return err
		}
		return printResult(c, map[string]bool{"frozen": false}, "Spending is not frozen.")
	})
}

func resetCommand() *cli.Command {
	return guardCommand("reset", "[ACCOUNT...]", `zero the usage of "total" limits, open holds aside (default: every account)`, func(ctx context.Context, c *cli.Context, g *guard.Guard) error {
		accounts, err := g.Reset(ctx, append(c.Args().Slice(), accountsOfFlags(c)...)...)
		if err != nil {
			return err
		}
		return printResult(c, map[string]any{"accounts": accounts}, `Reset the "total" limits of %s. Other windows keep their usage.`, strings.Join(accounts, ", "))
	}, accountFlags()...)
}
