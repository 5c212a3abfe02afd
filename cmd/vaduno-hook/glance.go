package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// The start of a session and the status line must be quick, so they give up on a busy ledger or a slow input.
const (
	glanceWait = 500 * time.Millisecond
	inputWait  = 100 * time.Millisecond
)

// glance is the status of a home, or [fault.ErrLate].
func glance(ctx context.Context, home string, q guard.StatusQuery) (guard.Status, error) {
	return fault.Within(ctx, glanceWait, func(ctx context.Context) (guard.Status, error) {
		return engine.Open(home).Status(ctx, q)
	})
}

func briefing(s guard.Status, err error) (r claude.Reply) {
	r.Context, r.Message = report.Briefing(s, err)
	return r
}

var clock, printStatus, describeIntent = report.Clock, report.Status, report.Intent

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
	say("vaduno: %s", report.StatusLine(s, err))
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
