package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func poolCommand() *cli.Command {
	flags := func() []cli.Flag {
		return []cli.Flag{
			textFlag("per", "the `WINDOW` of the cap (default: as it is, or total)"),
			textFlag("currency", "its `CODE` (default: as it is, or the workspace's)"),
		}
	}
	return &cli.Command{Name: "pool", Usage: "cap a workspace and its members", Subcommands: []*cli.Command{
		actionCommand("set", "WORKSPACE AMOUNT", "cap a workspace's pool; its usage is kept", setPool, flags()...),
		actionCommand("member", "WORKSPACE AGENT AMOUNT", "cap one agent's share of a pool", setPool, flags()...),
		actionCommand("list", "[WORKSPACE]", "list the limits of workspaces and of their members", listPools),
	}}
}

func setPool(ctx context.Context, c *cli.Context, on action.Target) error {
	pool := action.SetPool{Workspace: c.Args().First(), Per: c.String("per")}
	if c.NArg() == 3 {
		pool.Agent = c.Args().Get(1)
		if pool.Agent == "" {
			return command.UsageError(c, "AGENT is empty")
		}
	}
	amount, err := policy.ParseAmount(c.Args().Get(c.NArg() - 1))
	if err != nil {
		return command.UsageError(c, "AMOUNT: "+err.Error())
	}
	pool.Amount = &amount
	pool.Currency, err = optional(c, "currency", policy.ParseCurrency)
	if err != nil {
		return err
	}
	issued, err := action.Do(ctx, on, pool)
	if err != nil {
		return err
	}
	grant := issued.Record.Grant
	renewal := ""
	if pool.Per == "" && grant.Policy.Limits[0].Per == "total" {
		renewal = " It never renews; for a monthly pool, give --per month."
	}
	return printWarned(c, issued, "Issued %s: %s may spend %s.%s",
		grant.ID, report.Grant(grant), report.Limits(grant.Policy), renewal)
}

func listPools(ctx context.Context, c *cli.Context, on action.Target) error {
	if c.NArg() > 1 {
		return command.WantArgs(c, 1)
	}
	s, err := action.Do(ctx, on, action.Status{})
	if err != nil {
		return err
	}
	header := []string{"WORKSPACE", "ACCOUNT", "LIMIT", "SPENT", "HELD", "REMAINING", "GRANT"}
	return list(c, report.Pools(s.Status, c.Args().First()), "No pools.", header, func(r report.PoolLimit) []string {
		return []string{r.Workspace, r.Account, r.Label, r.Spent, r.Held, r.Remaining, r.Grant}
	})
}
