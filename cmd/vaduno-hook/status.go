package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/owner/doctor"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show each limit: spent, held, remaining, and when budget returns",
		ArgsUsage: "[HOME...]",
		Flags: append(callerFlags(), command.JSONFlag(),
			&cli.StringFlag{
				Name:  "session",
				Usage: "the `ID` of the session to show session limits for (default: the latest to spend)",
			},
			&cli.BoolFlag{Name: "stack", Usage: "report each of the homes given as arguments"},
			&cli.BoolFlag{Name: "line", Usage: "print one short line, for the host's status line"},
		),
		Action: func(c *cli.Context) error {
			if c.Bool("line") {
				say("vaduno: %s", statusLine(c))
				return nil
			}
			if c.Bool("stack") {
				return statusOfStack(c)
			}
			return status(c)
		},
	}
}

func statusOf(c *cli.Context, home string) (budget.Status, error) {
	q := budget.StatusQuery{Session: c.String("session")}
	if c.IsSet("agent") || c.IsSet("workspace") {
		q.Caller = new(callerOf(c))
	}
	ctx, cancel := context.WithTimeout(c.Context, actTimeout)
	defer cancel()
	e := engine.Open(home)
	return e.StatusAs(ctx, accessFor(e), q)
}

func status(c *cli.Context) error {
	home, err := command.Home(c)
	if err := cmp.Or(err, command.WantArgs(c, 0)); err != nil {
		return err
	}
	s, err := statusOf(c, home)
	if err != nil {
		return errors.Join(report.Fault(s), err)
	}
	shown := show(c, home, &s)
	if c.Bool("json") {
		err = wire.WriteLine(os.Stdout, shown)
	} else {
		shown.print()
	}
	return errors.Join(err, report.Fault(s))
}

// shownStatus is a home's status, and whether its hook is known to be off in this project.
type shownStatus struct {
	*budget.Status
	Off   bool `json:"off,omitzero"`
	offOn string
	// Uncounted says which hosts' own use of their models the limits do not hold.
	Uncounted []string `json:"uncounted,omitzero"`
}

func show(c *cli.Context, home string, s *budget.Status) shownStatus {
	project := callerOf(c).Project
	host := doctor.Off(home, project, false)
	return shownStatus{s, host != "", host, doctor.Uncounted(home, project)}
}

func (s shownStatus) print() {
	if s.Off {
		say("The guard is off: %s does not run the hook here, "+
			"so its tool calls are not held to these limits. 'vaduno-hook doctor' says how to turn it on.", s.offOn)
	}
	report.Status(os.Stdout, *s.Status)
	for _, sentence := range s.Uncounted {
		say("%s", sentence)
	}
}

// statusOfStack reports every home. One that cannot be read gets an error row, and one with a fault fails the command.
func statusOfStack(c *cli.Context) error {
	type homeStatus struct {
		Home string `json:"home"`
		shownStatus
		Error string `json:"error,omitzero"`
	}
	if c.NArg() == 0 {
		return command.UsageError(c, "--stack needs the homes to report")
	}
	var stack []homeStatus
	var faults []error
	for _, home := range c.Args().Slice() {
		s, err := statusOf(c, home)
		row := homeStatus{Home: home, shownStatus: show(c, home, &s), Error: s.Blocked}
		if err != nil {
			row = homeStatus{Home: home, Error: fault.Line(err)}
		}
		stack = append(stack, row)
		if err := report.Fault(s); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", home, err))
		}
	}
	if c.Bool("json") {
		return errors.Join(append(faults, wire.WriteLine(os.Stdout, map[string]any{"homes": stack}))...)
	}
	for _, row := range stack {
		say("== %s", row.Home)
		if row.Status != nil {
			row.print()
		}
		if row.Error != "" {
			say("error: %s", row.Error)
		}
	}
	return errors.Join(faults...)
}

// statusLine gives the words of a status line. It cannot fail, because a host shows nothing for a command that fails.
func statusLine(c *cli.Context) string {
	// A host may leave the input open without writing to it, and the line must still be quick.
	input, _ := fault.Within(c.Context, 100*time.Millisecond, func(context.Context) ([]byte, error) {
		if isTerminal(os.Stdin) {
			return nil, nil
		}
		return io.ReadAll(io.LimitReader(os.Stdin, 1<<20))
	})
	session, project := hosts.StatusLine(input)
	caller := callerOf(c)
	caller.Project = cmp.Or(project, caller.Project)
	e, err := engineOf(c)
	if err != nil {
		return report.StatusLine(budget.Status{}, err)
	}
	if doctor.Off(e.Home, caller.Project, session != "") != "" {
		return "off"
	}
	return report.StatusLineWithModel(e.Glance(c.Context,
		budget.StatusQuery{Caller: &caller, Session: cmp.Or(c.String("session"), session)}))
}
