package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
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

func actionTarget(c *cli.Context) (action.Target, error) {
	e, err := engineOf(c)
	if err != nil {
		return nil, err
	}
	access := accessFor(e)
	_, err = os.Stat(e.Home)
	if errors.Is(err, fs.ErrNotExist) && !e.InTeam(access) {
		return nil, fault.Hint(fmt.Errorf("there is no home at %s", e.Home),
			"'vaduno-hook init' makes one, and --home names another")
	}
	return e.Target(access), nil
}

// accessFor reads how a person reaches a team's server. It warns one who seems to mean a team but would reach none.
func accessFor(e *engine.Engine) team.Access {
	a := team.Access{
		URL: os.Getenv("VADUNO_SERVER"), Token: strings.TrimSpace(os.Getenv("VADUNO_TOKEN")),
		CAFile: os.Getenv("VADUNO_CA_CERT"),
	}
	if !e.InTeam(a) && (a.Token != "" || os.Getenv("VADUNO_POSTGRES") != "") {
		report.Line(os.Stderr, "Warning: this acts only on the ledger in %s, and not on any team. "+
			"To reach a team, set $VADUNO_SERVER to its address.", e.Home)
	}
	return a
}

// commandFunc is the body of a command that carries out an action.
type commandFunc func(ctx context.Context, c *cli.Context, on action.Target) error

// actionCommand builds a command with --json. It takes as many arguments as its usage names,
// unless the usage has an optional one in brackets: the body must then count them itself.
func actionCommand(name, arguments, usage string, body commandFunc, flags ...cli.Flag) *cli.Command {
	run := func(c *cli.Context) error {
		if err := command.WantArgs(c, len(strings.Fields(arguments))); err != nil && !strings.Contains(arguments, "[") {
			return err
		}
		on, err := actionTarget(c)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(c.Context, actTimeout)
		defer cancel()
		return body(ctx, c, on)
	}
	return &cli.Command{
		Name: name, ArgsUsage: arguments, Usage: usage, Flags: append(flags, command.JSONFlag()), Action: run,
	}
}

// byID is the input of an action that names one record and nothing else.
type byID[Out any] interface {
	~struct {
		ID string `json:"-"`
	}
	action.Action[Out]
}

// change is a body that carries out an action on the record which its argument names, and prints the result.
func change[In byID[Out], Out any](words func(Out) string) commandFunc {
	return func(ctx context.Context, c *cli.Context, on action.Target) error {
		record, err := action.Do(ctx, on, In{ID: c.Args().First()})
		if err != nil {
			return err
		}
		return printResult(c, record, "%s", words(record))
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
		value, err = parse(c.String(name))
		if err != nil {
			err = command.UsageError(c, "--"+name+": "+err.Error())
		}
	}
	return value, err
}

func textFlag(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }
