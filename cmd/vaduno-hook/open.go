package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// actTimeout bounds a command's wait for the ledger.
const actTimeout = 10 * time.Second

func engineOf(c *cli.Context) (*engine.Engine, error) {
	home, err := command.Home(c)
	if err != nil {
		return nil, err
	}
	return engine.Open(home), nil
}

func operatorOf(c *cli.Context) (engine.Operator, error) {
	e, err := engineOf(c)
	if err != nil {
		return nil, err
	}
	return e.Operator(accessFor(e)), nil
}

// accessFor reads how an operator reaches a team's server. It warns a user who seems to mean a team, but would reach none.
func accessFor(e *engine.Engine) team.Access {
	a := team.Access{URL: os.Getenv("VADUNO_SERVER"), Token: strings.TrimSpace(os.Getenv("VADUNO_TOKEN")), CAFile: os.Getenv("VADUNO_CA_CERT")}
	if !e.InTeam(a) && (a.Token != "" || os.Getenv("VADUNO_POSTGRES") != "") {
		report.Line(os.Stderr, "Warning: this acts only on the ledger in %s, and not on any team. To reach a team, set $VADUNO_SERVER to its address.", e.Home)
	}
	return a
}

// guardAction is a command that does one thing with the home's guard.
type guardAction func(ctx context.Context, c *cli.Context, g engine.Operator) error

// guardCommand builds a command with --json. It takes as many arguments as its usage names,
// unless the usage has an optional one in brackets: the action must then count them itself.
func guardCommand(name, arguments, usage string, action guardAction, flags ...cli.Flag) *cli.Command {
	run := func(c *cli.Context) error {
		if err := command.WantArgs(c, len(strings.Fields(arguments))); err != nil && !strings.Contains(arguments, "[") {
			return err
		}
		g, err := operatorOf(c)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(c.Context, actTimeout)
		defer cancel()
		return action(ctx, c, g)
	}
	return &cli.Command{Name: name, ArgsUsage: arguments, Usage: usage, Flags: append(flags, command.JSONFlag()), Action: run}
}

// change is an action that changes the record which its argument names, and prints the result.
func change[T any](do func(engine.Operator, context.Context, string) (T, error), words func(T) string) guardAction {
	return func(ctx context.Context, c *cli.Context, g engine.Operator) error {
		record, err := do(g, ctx, c.Args().First())
		if err != nil {
			return err
		}
		return printResult(c, record, "%s", words(record))
	}
}

// listing is an action that reads records and prints them with [list].
func listing[T any](read func(engine.Operator, context.Context) ([]T, error), none string, header []string, cells func(T) []string) guardAction {
	return func(ctx context.Context, c *cli.Context, g engine.Operator) error {
		records, err := read(g, ctx)
		if err != nil {
			return err
		}
		return list(c, records, none, header, cells)
	}
}

// aboveZero reads an amount, and refuses zero.
func aboveZero(s string) (policy.Amount, error) {
	amount, err := policy.ParseAmount(s)
	if err == nil && amount == 0 {
		err = fmt.Errorf("%s is not above zero", s)
	}
	return amount, err
}

// optional parses the value of a flag, and gives the zero value if the flag was left out.
func optional[T any](c *cli.Context, name string, parse func(string) (T, error)) (value T, err error) {
	if c.IsSet(name) {
		if value, err = parse(c.String(name)); err != nil {
			err = command.UsageError(c, "--"+name+": "+err.Error())
		}
	}
	return value, err
}

func textFlag(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }
