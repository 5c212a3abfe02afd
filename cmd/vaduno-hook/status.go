package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show each limit: spent, held, remaining, and when budget returns",
		ArgsUsage: "[HOME...]",
		Flags: append(callerFlags(), command.JSONFlag(),
			&cli.StringFlag{Name: "session", Usage: "the `ID` of the session to show session limits for (default: the latest to spend)"},
			&cli.BoolFlag{Name: "stack", Usage: "report each of the homes given as arguments"},
			&cli.BoolFlag{Name: "line", Usage: "print one short line, for Claude Code's status line"},
		),
		Action: func(c *cli.Context) error {
			if c.Bool("line") {
				return statusLine(c)
			}
			if c.Bool("stack") {
				return statusOfStack(c)
			}
			return status(c)
		},
	}
}

func statusQuery(c *cli.Context) guard.StatusQuery {
	q := guard.StatusQuery{Session: c.String("session")}
	if c.IsSet("agent") || c.IsSet("workspace") {
		q.Caller = new(callerOf(c))
	}
	return q
}

func statusOf(c *cli.Context, home string) (guard.Status, error) {
	ctx, cancel := context.WithTimeout(c.Context, actTimeout)
	defer cancel()
	return engine.Open(home).Status(ctx, statusQuery(c))
}

func status(c *cli.Context) error {
	home, err := command.Home(c)
	if err = cmp.Or(err, command.WantArgs(c, 0)); err != nil {
		return err
	}
	s, err := statusOf(c, home)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = wire.WriteLine(os.Stdout, s)
	} else {
		printStatus(os.Stdout, s)
	}
	if s.Blocked != "" {
		fmt.Fprintln(os.Stderr, "vaduno-hook: all spending is denied:", strings.TrimPrefix(s.Blocked, "vaduno: "))
	}
	return err
}

// statusOfStack reports every home, a broken one as an error row.
func statusOfStack(c *cli.Context) error {
	type homeStatus struct {
		Home string `json:"home"`
		*guard.Status
		Error string `json:"error,omitzero"`
	}
	if c.NArg() == 0 {
		return command.UsageError(c, "--stack needs the homes to report")
	}
	var stack []homeStatus
	for _, home := range c.Args().Slice() {
		s, err := statusOf(c, home)
		row := homeStatus{Home: home, Status: &s, Error: s.Blocked}
		if err != nil {
			row = homeStatus{Home: home, Error: fault.Line(err)}
		}
		stack = append(stack, row)
	}
	if c.Bool("json") {
		return wire.WriteLine(os.Stdout, map[string]any{"homes": stack})
	}
	for _, row := range stack {
		say("== %s", row.Home)
		if row.Status != nil {
			printStatus(os.Stdout, *row.Status)
		}
		if row.Error != "" {
			say("error: %s", row.Error)
		}
	}
	return nil
}

func printStatus(w io.Writer, s guard.Status) {
	line := func(format string, args ...any) { fmt.Fprintln(w, text.Safe(fmt.Sprintf(format, args...))) }
	if s.Frozen != "" {
		line("FROZEN: %s ('vaduno-hook unfreeze' ends it)", s.Frozen)
	}
	for _, g := range s.Grants {
		line("%s", grantHeading(g))
		for _, l := range s.Limits {
			if l.Account != g.Account || l.Grant != g.Name {
				continue
			}
			line("  %s", strings.Join(nonEmpty(l.Label, l.Bucket, l.Session, l.Note), ": "))
			returns := ""
			if !l.Returns.IsZero() {
				returns = fmt.Sprintf("; some returns in %s (%s)", roughly(l.Returns.Sub(s.At)), clock(l.Returns))
			}
			line("    %s  %s spent, %s held, %s remaining%s", bar(l, 24), l.Spent, l.Held, l.Remaining, returns)
		}
	}
	if len(s.Limits) == 0 {
		line("No limits are set: add some under [policy] in vaduno.toml.")
	}
	if s.Holds > 0 {
		line("Open holds: %d, the oldest from %s. 'vaduno-hook entries --state held' lists them.", s.Holds, clock(s.OldestHold))
	}
	for _, c := range s.Circuits {
		line("Circuit open: %s failed %d times in a row; next trial from %s.", c.Service, c.Failures, clock(c.OpenUntil))
	}
	for _, warning := range s.Warnings {
		line("Warning: %s", strings.TrimPrefix(warning, "vaduno: "))
	}
}

func grantHeading(g guard.Grant) string {
	name, p := g.Account, g.Policy
	if g.Name != guard.ConfigGrant {
		name += "/" + g.Name
	}
	var notes []string
	if g.State != "active" {
		notes = append(notes, strings.ToUpper(g.State))
	}
	if p.PerTransaction != nil {
		notes = append(notes, "at most "+p.PerTransaction.In(p.Currency)+" a payment")
	}
	if p.AskAbove != nil {
		notes = append(notes, "asks above "+p.AskAbove.In(p.Currency))
	}
	if !p.ValidUntil.IsZero() {
		notes = append(notes, "valid until "+clock(p.ValidUntil))
	}
	if len(notes) == 0 {
		return name
	}
	return name + " (" + strings.Join(notes, ", ") + ")"
}

func nonEmpty(parts ...string) (kept []string) {
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return kept
}

// bar draws spent, held and remaining. Any usage at all shows as at least one cell.
func bar(l guard.LimitStatus, width int) string {
	most, _ := policy.ParseAmount(l.Max)
	cells := func(figure string) int {
		n, err := policy.ParseAmount(figure)
		if err != nil || n >= most {
			return width
		}
		cell := cmp.Or(most/policy.Amount(width), 1)
		return int((n + cell - 1) / cell)
	}
	spent := min(cells(l.Spent), width)
	held := min(cells(l.Held), width-spent)
	return strings.Repeat("█", spent) + strings.Repeat("▒", held) + strings.Repeat("░", width-spent-held)
}
