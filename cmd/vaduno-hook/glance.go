package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// A session's start and its status line wait for neither a ledger nor an input that is slow to come.
const (
	glanceWait = 500 * time.Millisecond
	inputWait  = 100 * time.Millisecond
)

// glance is the status of a home, with whatever denies all spending as the error.
func glance(ctx context.Context, home string, q guard.StatusQuery) (guard.Status, error) {
	return fault.Within(ctx, glanceWait, func(ctx context.Context) (guard.Status, error) {
		s, err := engine.Open(home).Status(ctx, q)
		if err == nil && s.Blocked != "" {
			err = errors.New(strings.TrimPrefix(s.Blocked, "vaduno: "))
		}
		return s, err
	})
}

// briefing tells the model its budget, and the user if there is none to be had.
func briefing(s guard.Status, err error) claude.Reply {
	const intro = "A spend firewall (vaduno) checks every payment that your tools make"
	const conduct = " If it denies one, tell the user; do not split the payment, pay another way or change the firewall."
	blocked := func(why string) claude.Reply {
		why = strings.TrimRight(text.Safe(strings.ReplaceAll(why, "\n", "; ")), ".")
		return claude.Reply{
			Context: intro + ", and for now it denies them all." + conduct,
			Message: "vaduno: all spending is denied: " + why + ". 'vaduno-hook doctor' says more.",
		}
	}
	switch {
	case errors.Is(err, fault.ErrLate):
		return claude.Reply{Context: intro + "; 'vaduno-hook status' shows the budget." + conduct}
	case err != nil:
		return blocked(fault.Line(err))
	case s.Frozen != "":
		return blocked("frozen (" + s.Frozen + "), until 'vaduno-hook unfreeze'")
	}
	if g := lapsed(s); g != nil {
		return blocked(grantHeading(*g))
	}
	var caps []string
	for _, l := range tightest(s) {
		if len(caps) < 3 {
			caps = append(caps, strings.Join(nonEmpty(l.Remaining, l.Unit), " ")+" left of "+l.Label)
		}
	}
	if most := lowest(s, func(p policy.Policy) *policy.Amount { return p.PerTransaction }); most != "" {
		caps = append(caps, "at most "+most+" a payment")
	}
	if above := lowest(s, func(p policy.Policy) *policy.Amount { return p.AskAbove }); above != "" {
		caps = append(caps, "the user is asked above "+above)
	}
	return claude.Reply{Context: text.Safe(strings.Join(nonEmpty(intro, strings.Join(caps, "; ")), ": ")) + "." + conduct}
}

// lapsed finds a grant that denies its account.
func lapsed(s guard.Status) *guard.Grant {
	for _, g := range s.Grants {
		if until := g.Policy.ValidUntil; g.State != "active" || !until.IsZero() && s.At.After(until) {
			return &g
		}
	}
	return nil
}

func lowest(s guard.Status, capOf func(policy.Policy) *policy.Amount) (words string) {
	least := policy.MaxAmount
	for _, g := range s.Grants {
		if amount := capOf(g.Policy); amount != nil && *amount <= least {
			least, words = *amount, amount.In(g.Policy.Currency)
		}
	}
	return words
}

// tightest orders the limits that apply now: any that is used up, then money, each by what is left.
// One that holds for each merchant or the like says nothing of the whole, and is left out.
func tightest(s guard.Status) []guard.LimitStatus {
	limits := slices.DeleteFunc(slices.Clone(s.Limits), func(l guard.LimitStatus) bool { return l.Each != "" || l.Note == "does not apply now" })
	rank := func(l guard.LimitStatus) (int, policy.Amount) {
		left, _ := policy.ParseAmount(l.Remaining)
		if left == 0 {
			return -2, 0
		}
		return slices.Index([]string{"credits", "calls"}, l.Unit), left
	}
	slices.SortStableFunc(limits, func(a, b guard.LimitStatus) int {
		kindA, leftA := rank(a)
		kindB, leftB := rank(b)
		return cmp.Or(cmp.Compare(kindA, kindB), cmp.Compare(leftA, leftB))
	})
	return limits
}

// statusLine always succeeds: the host shows nothing for a command that fails.
func statusLine(c *cli.Context) error {
	q := guard.StatusQuery{Caller: new(callerOf(c)), Session: c.String("session")}
	if session, err := fault.Within(c.Context, inputWait, readSession); err == nil {
		q.Session, q.Caller.Project = cmp.Or(q.Session, session.ID), cmp.Or(session.Workspace.Project, q.Caller.Project)
	}
	home, err := command.Home(c)
	var s guard.Status
	if err == nil {
		s, err = glance(c.Context, home, q)
	}
	say("vaduno: %s", shortStatus(s, err))
	return nil
}

// hostSession is what the host gives a status line's command.
type hostSession struct {
	ID        string `json:"session_id"`
	Workspace struct {
		Project string `json:"project_dir"`
	} `json:"workspace"`
}

func readSession(context.Context) (s hostSession, err error) {
	if isTerminal(os.Stdin) {
		return s, nil
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, 1<<20))
	if err != nil {
		return s, err
	}
	return s, wire.Decode(data, &s)
}

func shortStatus(s guard.Status, err error) string {
	limits := tightest(s)
	switch {
	case errors.Is(err, fault.ErrLate):
		return "busy"
	case err != nil, lapsed(s) != nil:
		return "blocked"
	case s.Frozen != "":
		return "frozen"
	case len(limits) == 0:
		return "on"
	}
	l := limits[0]
	line := strings.Join(nonEmpty(l.Remaining, "of", l.Max, l.Unit, "left", "("+l.Per+")"), " ")
	if held, _ := policy.ParseAmount(l.Held); held > 0 {
		line += ", " + l.Held + " held"
	}
	return line
}
