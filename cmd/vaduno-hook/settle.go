package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/estimate"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func settleCommand() *cli.Command {
	cmd := entryCommand(
		"settle",
		"mark a payment executed, correct its amount, or correct estimates",
		settleEntry,
		textFlag(
			"amount",
			"the `AMOUNT` that was really charged; with --estimates, their total without the exact payments",
		),
		&cli.BoolFlag{Name: "free", Usage: "it cost nothing"},
		&cli.IntFlag{Name: "payment", Usage: "correct only the entry's payment number `N`", DefaultText: "all"},
		&cli.BoolFlag{Name: "yes", Usage: "do not ask at a terminal about an amount far above the one it replaces"},
	)
	cmd.Description += "\nWith --estimates there is no ID. The filters choose payments as they do for 'report'."
	filters, settleOne := filterFlags(), cmd.Action
	estimates := &cli.BoolFlag{Name: "estimates", Usage: "price estimates again from their tokens, or set their total"}
	cmd.Flags = slices.Concat(cmd.Flags, []cli.Flag{estimates}, filters)
	cmd.Action = func(c *cli.Context) error {
		if c.Bool("estimates") {
			return settleEstimates(c)
		}
		for _, filter := range filters {
			name := filter.Names()[0]
			if c.IsSet(name) {
				return command.UsageError(c, "--"+name+" goes only with --estimates")
			}
		}
		return settleOne(c)
	}
	return cmd
}

func settleEntry(_ context.Context, c *cli.Context, on action.Target) error {
	amount, err := amountFlag(c, aboveZero)
	if err != nil {
		return fault.Hint(err, "give what it cost, or --free if it cost nothing")
	}
	in := action.Confirm{ID: c.Args().First(), Amount: amount, Free: c.Bool("free"), Payment: c.Int("payment")}
	e, err := askingFirst(c, func(ask bool) (budget.Entry, error) {
		ctx, cancel := context.WithTimeout(c.Context, actTimeout) // The time that a person takes is not counted.
		defer cancel()
		in.AskFirst = ask
		return action.Do(ctx, on, in)
	})
	if err != nil {
		return err
	}
	return printResult(c, e, "%s", entryState(e))
}

// askingFirst does an act that may question its amount, and puts that question to a person. A script is never asked.
func askingFirst[T any](c *cli.Context, act func(ask bool) (T, error)) (T, error) {
	result, err := act(isTerminal(os.Stdin) && !c.Bool("yes"))
	question, failed := errors.AsType[*action.Failure](err)
	if !failed || question.Code != action.LargeAmount {
		return result, err
	}
	fmt.Fprintf(os.Stderr, "%s. Is it right? [y/N] ", text.Safe(question.Message))
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return result, errors.New("nothing was changed")
	}
	return act(false)
}

func settleEstimates(c *cli.Context) error {
	if c.NArg() > 0 || c.IsSet("free") || c.IsSet("payment") {
		return command.UsageError(c, "give an ID or --estimates, not both; --free and --payment go with an ID")
	}
	q, err := queryOf(c, budget.Query{})
	if err != nil {
		return err
	}
	total, err := amountFlag(c, policy.ParseAmount)
	if err != nil {
		return err
	}
	on, err := actionTarget(c)
	if err != nil {
		return err
	}
	prices := func(all []estimate.Usage) ([]policy.Intent, error) { return askPrices(c, all) }
	outcome, err := askingFirst(c, func(ask bool) (estimate.Outcome, error) {
		in := action.SettleEstimates{Filter: action.FilterOf(q), Amount: total, AskFirst: ask}
		return in.Through(c.Context, on, prices)
	})
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return wire.WriteLine(os.Stdout, outcome)
	}
	// The corrections are made, so they are shown even if the totals cannot be read.
	totals, err := action.Do(c.Context, on, action.Report{Filter: action.FilterOf(q)})
	return errors.Join(outcome.Print(os.Stdout, totals.Report), err)
}

// askPrices has vaduno-server price some usage, because only that program links the table of prices.
func askPrices(c *cli.Context, usages []estimate.Usage) (priced []policy.Intent, err error) {
	home, err := command.Home(c)
	if err != nil {
		return nil, err
	}
	server, err := meterctl.Server()
	if err != nil {
		return nil, err
	}
	input, err := wire.Encode(usages)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(c.Context, server, "reprice", "--home", home)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("nothing was corrected, because vaduno-server could not price the estimates: %w", err)
	}
	err = wire.Decode(output, &priced)
	return priced, err
}
