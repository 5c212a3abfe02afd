package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func claimCommand() *cli.Command {
	return &cli.Command{Name: "claim", Usage: "hold a name exclusively, moving no budget", Subcommands: []*cli.Command{
		actionCommand("take", "NAME", "take a claim", takeClaim, textFlag("reason", "`WHY`, which others are told"),
			&cli.StringFlag{
				Name: "for", Aliases: []string{"timeout"}, Usage: "the `SPAN` after which it lapses (default: 5m)",
			}),
		actionCommand("drop", "NAME", "free a claim, whoever holds it", dropClaim),
		actionCommand("list", "", "list the claims that hold", listClaims),
	}}
}

func dropClaim(ctx context.Context, c *cli.Context, on action.Target) error {
	claim, err := action.Do(ctx, on, action.DropClaim{Name: c.Args().First()})
	if err != nil {
		return err
	}
	return printResult(c, claim, "Dropped %s, which %s held.", claim.Name, claim.Holder)
}

func listClaims(ctx context.Context, c *cli.Context, on action.Target) error {
	all, err := action.Do(ctx, on, action.ListClaims{})
	if err != nil {
		return err
	}
	header := []string{"NAME", "HOLDER", "EXPIRES", "REASON"}
	return list(c, all.Claims, "No claims.", header, func(claim budget.Claim) []string {
		return []string{claim.Name, claim.Holder, report.Clock(claim.Expires), claim.Reason}
	})
}

func takeClaim(ctx context.Context, c *cli.Context, on action.Target) error {
	timeout, err := optional(c, "for", policy.ParseSpan)
	if err != nil {
		return err
	}
	claim, err := action.Do(ctx, on, action.TakeClaim{Name: c.Args().First(), Reason: c.String("reason"), For: timeout})
	if err != nil {
		return err
	}
	return printResult(c, claim, "Claimed %s until %s.", claim.Name, report.Clock(claim.Expires))
}
