package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func raiseCommand() *cli.Command {
	return &cli.Command{Name: "raise", Usage: "lift an account's money limits for a time", Subcommands: []*cli.Command{
		actionCommand("add", "AMOUNT", "add an amount to each money limit of an account (default: the root)", addRaise,
			append(accountFlags(),
				textFlag("for", "the `SPAN` that it lasts, such as 24h (required)"),
				textFlag("per-transaction", "also allow one payment to be as large as this `AMOUNT`"),
				textFlag("reason", "`WHY`, for the journal"),
			)...),
		actionCommand("end", "ID", "end a raise early", change[action.EndRaise](func(r budget.RaiseStatus) string {
			return fmt.Sprintf("%s has %s. What %s spent under it stays counted.", r.ID, r.State, r.Account)
		})),
		actionCommand("list", "", "list raises", listRaises),
	}}
}

func listRaises(ctx context.Context, c *cli.Context, on action.Target) error {
	all, err := action.Do(ctx, on, action.ListRaises{})
	if err != nil {
		return err
	}
	slices.Reverse(all.Raises)
	header := []string{"ID", "STATE", "ACCOUNT", "RAISE", "EXPIRES", "BY", "REASON"}
	return list(c, all.Raises, "No raises.", header, func(r budget.RaiseStatus) []string {
		return []string{r.ID, r.State, r.Account, report.Lift(r.Raise), report.Clock(r.Expires), r.By, r.Reason}
	})
}

func addRaise(ctx context.Context, c *cli.Context, on action.Target) error {
	amount, err := policy.ParseAmount(c.Args().First())
	if err != nil {
		return command.UsageError(c, "AMOUNT: "+err.Error())
	}
	account, accountErr := accountOfFlags(c)
	span, spanErr := optional(c, "for", policy.ParseSpan)
	perTransaction, capErr := optional(c, "per-transaction", aboveZero)
	if err := cmp.Or(accountErr, spanErr, capErr); err != nil {
		return err
	}
	if span == 0 {
		return command.UsageError(c, "a raise needs an end: give --for, as in --for 24h")
	}
	added, err := action.Do(ctx, on, action.AddRaise{
		Account: account, Amount: amount, PerTransaction: perTransaction, For: span, Reason: c.String("reason"),
	})
	if err != nil {
		return err
	}
	return printWarned(c, added, "Added %s: %s", added.Record.ID, report.Raise(added.Record.Raise))
}
