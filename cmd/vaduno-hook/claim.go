package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
)

func claimCommand() *cli.Command {
	return &cli.Command{Name: "claim", Usage: "hold a name exclusively, moving no budget", Subcommands: []*cli.Command{
		guardCommand("take", "NAME", "take a claim", takeClaim, textFlag("reason", "`WHY`, which others are told"),
			&cli.StringFlag{Name: "for", Aliases: []string{"timeout"}, Usage: "the `SPAN` after which it lapses (default: 5m)"}),
		guardCommand("drop", "NAME", "free a claim, whoever holds it", dropClaim),
		guardCommand("list", "", "list the claims that hold", listClaims),
	}}
}

func takeClaim(ctx context.Context, c *cli.Context, g *guard.Guard) error {
	timeout, err := optional(c, "for", policy.ParseSpan)
	if err != nil {
		return err
	}
	claim, err := g.TakeClaim(ctx, c.Args().First(), c.String("reason"), time.Duration(timeout))
	if err != nil {
		return err
	}
	return printResult(c, claim, "Claimed %s until %s.", claim.Name, clock(claim.Expires))
}

func dropClaim(ctx context.Context, c *cli.Context, g *guard.Guard) error {
	claim, err := g.DropClaim(ctx, c.Args().First())
	if err != nil {
		return err
	}
	return printResult(c, claim, "Dropped %s, which %s held.", claim.Name, claim.Holder)
}

func listClaims(ctx context.Context, c *cli.Context, g *guard.Guard) error {
	claims, err := g.Claims(ctx)
	if err != nil {
		return err
	}
	return list(c, claims, "No claims.", []string{"NAME", "HOLDER", "EXPIRES", "REASON"}, func(claim guard.Claim) []string {
		return []string{claim.Name, claim.Holder, clock(claim.Expires), claim.Reason}
	})
}
