package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/command"
)

func poolCommand() *cli.Command {
	flags := func() []cli.Flag {
		return []cli.Flag{textFlag("per", "the `WINDOW` of the cap (default: total)"), textFlag("currency", "its `CODE` (default: the workspace's)")}
	}
	return &cli.Command{Name: "pool", Usage: "cap a workspace and its members", Subcommands: []*cli.Command{
		guardCommand("set", "WORKSPACE AMOUNT", "cap a workspace's pool; its usage is kept", setPool, flags()...),
		guardCommand("member", "WORKSPACE AGENT AMOUNT", "cap one agent's share of a pool", setPool, flags()...),
		guardCommand("list", "[WORKSPACE]", "list the limits of workspaces and of their members", listPools),
	}}
}

func setPool(ctx context.Context, c *cli.Context, g *guard.Guard) (err error) {
	pool := guard.Pool{Workspace: c.Args().First(), Per: c.String("per")}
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
	return printResult(c, grant, "Issued %s: %s may spend %s.", grant.ID, grantHeading(grant), grant.Policy.Limits[0].Describe(grant.Policy.Currency))
}

func listPools(ctx context.Context, c *cli.Context, g *guard.Guard) error {
	type row struct {
		Workspace string `json:"workspace"`
		guard.LimitStatus
	}
	if c.NArg() > 1 {
		return command.WantArgs(c, 1)
	}
	s, err := g.Status(ctx, guard.StatusQuery{})
	if err != nil {
		return err
	}
	var rows []row
	for _, l := range s.Limits {
		if workspace := s.WorkspaceOf(l.Account); workspace != "" && workspace == cmp.Or(c.Args().First(), workspace) {
			rows = append(rows, row{workspace, l})
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.Workspace, b.Workspace) })
	return list(c, rows, "No pools.", []string{"WORKSPACE", "ACCOUNT", "LIMIT", "SPENT", "HELD", "REMAINING"}, func(r row) []string {
		return []string{r.Workspace, r.Account, r.Label, r.Spent, r.Held, r.Remaining}
	})
}
