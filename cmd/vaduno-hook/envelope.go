package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func envelopeCommand() *cli.Command {
	return &cli.Command{
		Name: "envelope", Usage: "set an amount, a scope and an expiry within which nobody is asked",
		Subcommands: []*cli.Command{
			actionCommand("open", "", "open an envelope", openEnvelope, append(accountFlags(),
				textFlag("amount", "the `AMOUNT` that it holds"),
				textFlag("for", "the `SPAN` that it lasts (default: 1h)"),
				textFlag("currency", "its `CODE`, which must be the account's"),
				textFlag("merchant", "only for this `MERCHANT`"),
				textFlag("category", "only for this `CATEGORY`"),
				textFlag("rule", "only for the rule of this `NAME`"),
			)...),
			actionCommand("close", "ID", "end an envelope early",
				change[action.CloseEnvelope](func(e budget.EnvelopeStatus) string {
					return fmt.Sprintf("Closed %s, with %s used.", e.ID, e.Used.In(e.Currency))
				})),
			actionCommand("list", "", "list envelopes", listEnvelopes),
		},
	}
}

func listEnvelopes(ctx context.Context, c *cli.Context, on action.Target) error {
	all, err := action.Do(ctx, on, action.ListEnvelopes{})
	if err != nil {
		return err
	}
	header := []string{"ID", "STATE", "ACCOUNT", "AMOUNT", "REMAINING", "EXPIRES", "SCOPE"}
	return list(c, all.Envelopes, "No envelopes.", header, func(e budget.EnvelopeStatus) []string {
		return []string{
			e.ID, e.State, e.Account, e.Amount.In(e.Currency), e.Remaining.In(e.Currency),
			report.Clock(e.Expires), report.Scope(e.Envelope),
		}
	})
}

func openEnvelope(ctx context.Context, c *cli.Context, on action.Target) error {
	account, accountErr := accountOfFlags(c)
	amount, amountErr := optional(c, "amount", aboveZero)
	span, spanErr := optional(c, "for", policy.ParseSpan)
	currency, currencyErr := optional(c, "currency", policy.ParseCurrency)
	if err := cmp.Or(accountErr, amountErr, spanErr, currencyErr); err != nil {
		return err
	}
	if amount == 0 {
		return command.UsageError(c, "an envelope needs --amount")
	}
	opened, err := action.Do(ctx, on, action.OpenEnvelope{
		Account: account, Amount: amount, Currency: currency,
		Expires:  time.Now().Add(cmp.Or(time.Duration(span), time.Hour)),
		Merchant: c.String("merchant"), Category: c.String("category"), Rule: c.String("rule"),
	})
	if err != nil {
		return err
	}
	e := opened.Record
	return printWarned(c, opened, "Opened %s: %s for %s, until %s. Every cap still applies.",
		e.ID, e.Amount.In(e.Currency), report.Scope(e.Envelope), report.Clock(e.Expires))
}
