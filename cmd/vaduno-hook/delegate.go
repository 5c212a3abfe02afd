package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func poolCommand() *cli.Command {
	flags := func() []cli.Flag {
		return []cli.Flag{textFlag("per", "the `WINDOW` of the cap (default: as it is, or total)"), textFlag("currency", "its `CODE` (default: as it is, or the workspace's)")}
	}
	return &cli.Command{Name: "pool", Usage: "cap a workspace and its members", Subcommands: []*cli.Command{
		guardCommand("set", "WORKSPACE AMOUNT", "cap a workspace's pool; its usage is kept", setPool, flags()...),
		guardCommand("member", "WORKSPACE AGENT AMOUNT", "cap one agent's share of a pool", setPool, flags()...),
		guardCommand("list", "[WORKSPACE]", "list the limits of workspaces and of their members", listPools),
	}}
}

func setPool(ctx context.Context, c *cli.Context, g engine.Operator) (err error) {
	pool := budget.Pool{Workspace: c.Args().First(), Per: c.String("per")}
	if c.NArg() == 3 {
		if pool.Agent = c.Args().Get(1); pool.Agent == "" {
			return command.UsageError(c, "AGENT is empty")
		}
	}
	if pool.Amount, err = policy.ParseAmount(c.Args().Get(c.NArg() - 1)); err != nil {
		return command.UsageError(c, "AMOUNT: "+err.Error())
	}
	if pool.Currency, err = optional(c, "currency", policy.ParseCurrency); err != nil {
		return err
	}
	grant, err := g.SetPool(ctx, pool)
	if err != nil {
		return err
	}
	renewal := ""
	if pool.Per == "" && grant.Policy.Limits[0].Per == "total" {
		renewal = " It never renews; for a monthly pool, give --per month."
	}
	return printAct(ctx, c, g, grant, "Issued %s: %s may spend %s.%s", grant.ID, report.Grant(grant), report.Limits(grant.Policy), renewal)
}

func listPools(ctx context.Context, c *cli.Context, g engine.Operator) error {
	if c.NArg() > 1 {
		return command.WantArgs(c, 1)
	}
	s, err := g.Status(ctx, budget.StatusQuery{})
	if err != nil {
		return err
	}
	header := []string{"WORKSPACE", "ACCOUNT", "LIMIT", "SPENT", "HELD", "REMAINING"}
	return list(c, report.Pools(s, c.Args().First()), "No pools.", header, func(r report.PoolLimit) []string {
		return []string{r.Workspace, r.Account, r.Label, r.Spent, r.Held, r.Remaining}
	})
}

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
		guardCommand("close", "ID", "end an envelope early", change(engine.Operator.CloseEnvelope, func(e budget.EnvelopeStatus) string {
			return fmt.Sprintf("Closed %s, with %s used.", e.ID, e.Used.In(e.Currency))
		})),
		guardCommand("list", "", "list envelopes", listing(engine.Operator.Envelopes,
			"No envelopes.", []string{"ID", "STATE", "ACCOUNT", "AMOUNT", "REMAINING", "EXPIRES", "SCOPE"}, func(e budget.EnvelopeStatus) []string {
				return []string{e.ID, e.State, e.Account, e.Amount.In(e.Currency), e.Remaining.In(e.Currency), report.Clock(e.Expires), report.Scope(e.Envelope)}
			})),
	}}
}

func openEnvelope(ctx context.Context, c *cli.Context, g engine.Operator) error {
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
	e, err := g.OpenEnvelope(ctx, budget.Envelope{
		Account: account, Amount: amount, Currency: currency, Expires: time.Now().Add(cmp.Or(time.Duration(span), time.Hour)),
		Merchant: c.String("merchant"), Category: c.String("category"), Rule: c.String("rule"),
	})
	if err != nil {
		return err
	}
	return printAct(ctx, c, g, e, "Opened %s: %s for %s, until %s. Every cap still applies.", e.ID, e.Amount.In(e.Currency), report.Scope(e.Envelope), report.Clock(e.Expires))
}

func claimCommand() *cli.Command {
	return &cli.Command{Name: "claim", Usage: "hold a name exclusively, moving no budget", Subcommands: []*cli.Command{
		guardCommand("take", "NAME", "take a claim", takeClaim, textFlag("reason", "`WHY`, which others are told"),
			&cli.StringFlag{Name: "for", Aliases: []string{"timeout"}, Usage: "the `SPAN` after which it lapses (default: 5m)"}),
		guardCommand("drop", "NAME", "free a claim, whoever holds it", change(engine.Operator.DropClaim, func(claim budget.Claim) string {
			return fmt.Sprintf("Dropped %s, which %s held.", claim.Name, claim.Holder)
		})),
		guardCommand("list", "", "list the claims that hold", listing(engine.Operator.Claims,
			"No claims.", []string{"NAME", "HOLDER", "EXPIRES", "REASON"}, func(claim budget.Claim) []string {
				return []string{claim.Name, claim.Holder, report.Clock(claim.Expires), claim.Reason}
			})),
	}}
}

func takeClaim(ctx context.Context, c *cli.Context, g engine.Operator) error {
	timeout, err := optional(c, "for", policy.ParseSpan)
	if err != nil {
		return err
	}
	claim, err := g.TakeClaim(ctx, c.Args().First(), c.String("reason"), time.Duration(timeout))
	if err != nil {
		return err
	}
	return printResult(c, claim, "Claimed %s until %s.", claim.Name, report.Clock(claim.Expires))
}
