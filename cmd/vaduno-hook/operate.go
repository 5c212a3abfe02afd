package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/owner/doctor"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func releaseCommand() *cli.Command {
	const usage = "give back what a held or failed payment counts for, once you know that it was not charged"
	return entryCommand("release", usage, change[action.Release](entryState))
}

func refundCommand() *cli.Command {
	return entryCommand("refund", "record that money of an executed payment came back", refund,
		textFlag("amount", "the `AMOUNT` that came back (default: all that is left)"))
}

func refund(ctx context.Context, c *cli.Context, on action.Target) error {
	amount, err := amountFlag(c, aboveZero)
	if err != nil {
		return err
	}
	e, err := action.Do(ctx, on, action.Refund{ID: c.Args().First(), Amount: amount})
	if err != nil {
		return err
	}
	return printResult(c, e, "%s", entryState(e))
}

// amountFlag gives --amount, or nil if it was left out.
func amountFlag(c *cli.Context, parse func(string) (policy.Amount, error)) (*policy.Amount, error) {
	amount, err := optional(c, "amount", parse)
	if !c.IsSet("amount") {
		return nil, err
	}
	return &amount, err
}

// entryCommand builds a command that changes one entry.
func entryCommand(name, usage string, body commandFunc, flags ...cli.Flag) *cli.Command {
	cmd := actionCommand(name, "ID", usage, body, flags...)
	cmd.Description = "ID is an entry's id or its tool_use_id, as 'vaduno-hook entries' lists them."
	return cmd
}

func entryState(e budget.Entry) string { return e.ID + " is " + e.State + ": " + report.Entry(e) }

func freezeCommand() *cli.Command {
	return actionCommand("freeze", "[REASON]", "deny all spending, in every process, until unfreeze",
		func(ctx context.Context, c *cli.Context, on action.Target) error {
			reason := strings.TrimSpace(strings.Join(append(c.Args().Slice(), c.String("reason")), " "))
			if _, err := action.Do(ctx, on, action.Freeze{Reason: reason}); err != nil {
				return err
			}
			return printFrozen(c)
		}, textFlag("reason", "`WHY`, which the model is told"))
}

// printFrozen also says what a freeze does not stop.
func printFrozen(c *cli.Context) error {
	home, _ := command.Home(c) // This cannot fail, since the freeze has just used the home.
	result := struct {
		Frozen    bool     `json:"frozen"`
		Uncounted []string `json:"uncounted,omitzero"`
	}{true, doctor.Uncounted(home, callerOf(c).Project)}
	err := printResult(c, result,
		"All spending is frozen until 'vaduno-hook unfreeze'. Payments in flight still settle.")
	if !c.Bool("json") {
		for _, sentence := range result.Uncounted {
			say("But %s", sentence)
		}
	}
	return err
}

func unfreezeCommand() *cli.Command {
	return actionCommand("unfreeze", "", "end a freeze",
		func(ctx context.Context, c *cli.Context, on action.Target) error {
			result, err := action.Do(ctx, on, action.Unfreeze{})
			if err != nil {
				return err
			}
			return printResult(c, result, "Spending is not frozen.")
		})
}

func resetCommand() *cli.Command {
	return actionCommand("reset", "[ACCOUNT...]",
		`zero the usage of "total" limits, open holds aside (default: every account)`,
		func(ctx context.Context, c *cli.Context, on action.Target) error {
			named := append(c.Args().Slice(), accountsOfFlags(c)...)
			reset, err := action.Do(ctx, on, action.Reset{Accounts: named, All: len(named) == 0})
			if err != nil {
				return err
			}
			return printResult(c, reset, `Reset the "total" limits of %s. Other windows keep their usage.`,
				strings.Join(reset.Accounts, ", "))
		}, accountFlags()...)
}
