package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func approvalsCommand() *cli.Command {
	return guardCommand("approvals", "", "list the payments that were queued for a person", listing(engine.Operator.Approvals,
		"No approvals.", []string{"ID", "STATE", "EXPIRES", "ACCOUNTS", "TOOL", "PAYMENT", "CALL"}, func(a budget.Approval) []string {
			return []string{a.ID, a.State, report.Clock(a.Expires), strings.Join(a.Accounts, ","), a.Tool, report.Intents(a.Intents), approvalCall(a.Call)}
		}))
}

func approvalCall(call *budget.ApprovalCall) string {
	switch {
	case call == nil || call.Text == "":
		return "-"
	case call.Project == "":
		return call.Text
	}
	return fmt.Sprintf("in %s: %s", call.Project, call.Text)
}

func approveCommand() *cli.Command {
	return guardCommand("approve", "ID", "let a queued payment pass once", func(ctx context.Context, c *cli.Context, g engine.Operator) error {
		a, err := g.Approve(ctx, c.Args().First())
		if err != nil {
			return err
		}
		return printAct(ctx, c, g, a, "%s", approvalState(a))
	})
}

func rejectCommand() *cli.Command {
	return guardCommand("reject", "ID", "refuse a queued payment", change(engine.Operator.Reject, approvalState))
}

func approvalState(a budget.Approval) string {
	return fmt.Sprintf("%s is %s until %s: %s", a.ID, a.State, report.Clock(a.Expires), report.Intents(a.Intents))
}

func waitCommand() *cli.Command {
	cmd := guardCommand("wait", "ID", "wait until a person decides on a queued payment", func(_ context.Context, c *cli.Context, g engine.Operator) error {
		patience, err := policy.ParseSpan(c.String("for"))
		if err != nil {
			return command.UsageError(c, "--for: "+err.Error())
		}
		a, err := engine.Wait(c.Context, g, c.Args().First(), time.Duration(patience))
		if err != nil {
			if a.ID != "" && c.Bool("json") {
				_ = printResult(c, a, "") // The reason is the error to report.
			}
			return err
		}
		return printResult(c, a, "%s. Repeat the identical call to make the payment.", approvalState(a))
	}, &cli.StringFlag{Name: "for", Value: "10m", Usage: "give up after this `SPAN`"})
	cmd.Description = "It exits 0 once the payment is approved, and otherwise 1 with the reason. An agent may run it."
	return cmd
}
