package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/command"
)

func envelopeCommand() *cli.Command {
	return &cli.Command{Name: "envelope", Usage: "set an amount, a scope and an expiry within which nobody is asked", Subcommands: []*cli.Command{
		guardCommand("open", "", "open an envelope", openEnvelope, append(accountFlags(),
			textFlag("amount", "the `AMOUNT` that it holds"),
			textFlag("for", "the `SPAN` that it lasts (default: 1h)"),
			textFlag("currency", "its `CODE`, which must be the account's"),
			textFlag("merchant", "only for this `MERCHANT`"),
			textFlag("category", "only for this `CATEGORY`"),
			textFlag("rule", "only for the rule of this `NAME`"),
		)...),
		guardCommand("close", "ID", "end an envelope early", closeEnvelope),
		guardCommand("list", "", "list envelopes", listEnvelopes),
	}}
}

func openEnvelope(ctx context.Context, c *cli.Context, g *guard.Guard) error {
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
	e, err := g.OpenEnvelope(ctx, guard.Envelope{
		Account: account, Amount: amount, Currency: currency, Expires: time.Now().Add(cmp.Or(time.Duration(span), time.Hour)),
		Merchant: c.String("merchant"), Category: c.String("category"), Rule: c.String("rule"),
	})
	if err != nil {
		return err
	}
	return printResult(c, e, "Opened %s: %s for %s, until %s. Every cap still applies.", e.ID, e.Amount.In(e.Currency), scopeOf(e), clock(e.Expires))
}

func scopeOf(e guard.EnvelopeStatus) string {
	return cmp.Or(strings.Join(nonEmpty(e.Merchant, e.Category, e.Rule), ", "), "anything")
}

func closeEnvelope(ctx context.Context, c *cli.Context, g *guard.Guard) error {
	e, err := g.CloseEnvelope(ctx, c.Args().First())
	if err != nil {
		return err
	}
	return printResult(c, e, "Closed %s, with %s used.", e.ID, e.Used.In(e.Currency))
}

func listEnvelopes(ctx context.Context, c *cli.Context, g *guard.Guard) error {
	envelopes, err := g.Envelopes(ctx)
	if err != nil {
		return err
	}
	return list(c, envelopes, "No envelopes.", []string{"ID", "STATE", "ACCOUNT", "AMOUNT", "REMAINING", "EXPIRES", "SCOPE"}, func(e guard.EnvelopeStatus) []string {
		return []string{e.ID, e.State, e.Account, e.Amount.In(e.Currency), e.Remaining.In(e.Currency), clock(e.Expires), scopeOf(e)}
	})
}
