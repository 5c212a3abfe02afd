package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func raiseCommand() *cli.Command {
	return &cli.Command{Name: "raise", Usage: "lift an account's money limits for a time", Subcommands: []*cli.Command{
		guardCommand("add", "AMOUNT", "add an amount to each money limit of an account (default: the root)", addRaise, append(accountFlags(),
			textFlag("for", "the `SPAN` that it lasts, such as 24h (required)"),
			textFlag("per-transaction", "also allow one payment to be as large as this `AMOUNT`"),
			textFlag("reason", "`WHY`, for the journal"),
		)...),
		guardCommand("end", "ID", "end a raise early", change(engine.Operator.EndRaise, func(r budget.RaiseStatus) string {
			return fmt.Sprintf("%s has %s. What %s spent under it stays counted.", r.ID, r.State, r.Account)
		})),
		guardCommand("list", "", "list raises", listing(engine.Operator.Raises,
			"No raises.", []string{"ID", "STATE", "ACCOUNT", "RAISE", "EXPIRES", "BY", "REASON"}, func(r budget.RaiseStatus) []string {
				return []string{r.ID, r.State, r.Account, report.Lift(r.Raise), report.Clock(r.Expires), r.By, r.Reason}
			})),
	}}
}

func addRaise(ctx context.Context, c *cli.Context, g engine.Operator) error {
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
	r, err := g.AddRaise(ctx, budget.RaiseRequest{Account: account, Amount: amount, PerTransaction: perTransaction, For: span, Reason: c.String("reason")})
	if err != nil {
		return err
	}
	return printAct(ctx, c, g, r, "Added %s: %s", r.ID, report.Raise(r.Raise))
}
