package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
)

func approvalsCommand() *cli.Command {
	return guardCommand("approvals", "", "list the payments that were queued for a person", func(ctx context.Context, c *cli.Context, g *guard.Guard) error {
		approvals, err := g.Approvals(ctx)
		if err != nil {
			return err
		}
		return list(c, approvals, "No approvals.", []string{"ID", "STATE", "EXPIRES", "ACCOUNTS", "TOOL", "PAYMENT"}, func(a guard.Approval) []string {
			return []string{a.ID, a.State, clock(a.Expires), strings.Join(a.Accounts, ","), a.Tool, describeIntents(a.Intents)}
		})
	})
}

func approveCommand() *cli.Command {
	return guardCommand("approve", "ID", "let a queued payment pass once", decideApproval((*guard.Guard).Approve))
}

func rejectCommand() *cli.Command {
	return guardCommand("reject", "ID", "refuse a queued payment", decideApproval((*guard.Guard).Reject))
}

func decideApproval(decide func(*guard.Guard, context.Context, string) (guard.Approval, error)) guardAction {
	return func(ctx context.Context, c *cli.Context, g *guard.Guard) error {
		a, err := decide(g, ctx, c.Args().First())
		if err != nil {
			return err
		}
		return printResult(c, a, "%s is %s until %s: %s", a.ID, a.State, clock(a.Expires), describeIntents(a.Intents))
	}
}
