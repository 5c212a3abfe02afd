package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/host/stream"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func hookCommand() *cli.Command {
	// A wrong command line is answered with a denial, because a host lets the tool run if its hook merely exits 1.
	answer := func(c *cli.Context, wrong error) error {
		home, err := command.Home(c)
		h, unknown := hostOf(c)
		wrong = cmp.Or(unknown, wrong, err)
		if wrong != nil {
			h, _ = hosts.Named(hostAmong(os.Args))
			wrong = fault.Hint(fmt.Errorf("the hook's command line is wrong: %s", fault.Line(wrong)),
				"register it again with 'vaduno-hook init%s'", hosts.Flag(h))
		}
		door := doorOf(c, h)
		door.Events = hosts.Answering(h)
		if unknown != nil {
			door.Events = host.Unknown{Events: door.Events}
		}
		return command.Exit(door.Hook(c.Context, home, wrong))
	}
	return &cli.Command{
		Name:         "hook",
		Usage:        "answer one of a host's events from standard input (the default command)",
		Flags:        append(callerFlags(), viaFlag(), hostFlag()),
		OnUsageError: func(c *cli.Context, err error, _ bool) error { return answer(c, err) },
		Before:       func(*cli.Context) error { return nil },
		Action:       func(c *cli.Context) error { return answer(c, command.WantArgs(c, 0)) },
	}
}

func streamCommand() *cli.Command {
	return &cli.Command{
		Name:  "stream",
		Usage: "stay resident for another framework: a JSON request a line in, a JSON answer a line out",
		Flags: append(callerFlags(), viaFlag()),
		Action: func(c *cli.Context) error {
			home, err := command.Home(c)
			if err != nil {
				return err
			}
			live, err := engine.Watch(c.Context, home, func(invalid error) {
				if invalid != nil {
					report.Line(os.Stderr, "vaduno-hook: spending is denied until the config is fixed: %v", invalid)
				} else {
					report.Line(os.Stderr, "vaduno-hook: config reloaded")
				}
			})
			if err != nil {
				return err
			}
			return doorOf(c, stream.Host()).Stream(c.Context, live, os.Stdin, os.Stdout)
		},
	}
}

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check",
		Usage: "say what would happen to a shell line, " +
			"a tool's call or the payload on standard input, and change nothing",
		ArgsUsage: "['SHELL LINE' | --tool NAME 'JSON']",
		Flags: append(callerFlags(), hostFlag(), command.JSONFlag(), textFlag("tool",
			"try a call of the tool of this `NAME`, such as mcp__shop__buy, with the argument as its input")),
		Action: check,
		OnUsageError: func(c *cli.Context, err error, _ bool) error {
			return fault.Hint(err, "put the whole shell line in quotes, or see '%s --help'", c.Command.HelpName)
		},
	}
}

func check(c *cli.Context) error {
	switch input := wire.Raw(c.Args().First()); {
	case c.IsSet("tool") && (c.NArg() != 1 || c.String("tool") == "" || input.Kind() != '{' || !input.IsValid()):
		return command.UsageError(c,
			`--tool takes a tool's name, and then its input as one JSON object in quotes, such as '{"amount":5}'`)
	case c.NArg() > 1 || c.NArg() == 0 && isTerminal(os.Stdin):
		return command.UsageError(c, "give one shell line in quotes, or a payload on standard input")
	}
	door, errHost := trialDoor(c)
	e, err := engineOf(c)
	err = cmp.Or(errHost, err)
	if err != nil {
		return err
	}
	var d budget.Decision
	switch {
	case c.IsSet("tool"):
		d = door.CheckCall(c.Context, e, resolve.Call{Tool: c.String("tool"), Input: []byte(c.Args().First())})
	case c.NArg() == 1:
		d = door.CheckCall(c.Context, e, resolve.ShellCall(c.Args().First()))
	default:
		d = door.Check(c.Context, e, os.Stdin)
	}
	if c.Bool("json") {
		return wire.WriteLine(os.Stdout, d)
	}
	report.Decision(os.Stdout, d, "")
	return nil
}

func viaFlag() cli.Flag {
	return textFlag("via", "the `NAME` of this registration, so that one call through two is held once")
}

func callerFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("agent",
			"the `NAME` of the agent that spends (default: the one whose projects hold the project's folder)"),
		textFlag("workspace", "the `NAME` of a workspace whose pool it draws on"),
	}
}

func doorOf(c *cli.Context, h host.Host) engine.Door {
	return engine.Door{
		Events: h.Events, Host: h.Name, Agent: c.String("agent"), Workspace: c.String("workspace"),
		Via: c.String("via"),
	}
}

// callerOf gives the caller that a call from the working directory would have.
func callerOf(c *cli.Context) budget.Caller { return doorOf(c, hosts.Default()).Here().Caller }
