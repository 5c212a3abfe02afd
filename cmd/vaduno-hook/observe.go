package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/text"
)

func observeCommand() *cli.Command {
	return &cli.Command{
		Name:  "observe",
		Usage: "record the payload on stdin, and never block",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "append to `FILE` (default: " + observe.FileName + " in the home)"},
			hostFlag(),
			&cli.BoolFlag{Name: "raw", Usage: "do not mask secrets"},
		},
		// Every fault, a stray argument included, must end in no opinion.
		Before: func(*cli.Context) error { return nil },
		OnUsageError: func(c *cli.Context, err error, _ bool) error {
			return noOpinion(command.UsageError(c, err.Error()))
		},
		Action: func(c *cli.Context) error {
			_, err := fault.Recovering(func() (any, error) { return nil, recordPayload(c) })
			return noOpinion(err)
		},
	}
}

func recordPayload(c *cli.Context) error {
	_, unknown := hostOf(c)
	if err := cmp.Or(unknown, command.WantArgs(c, 0)); err != nil {
		return err
	}
	path := c.String("out")
	if path == "" {
		home, err := command.Home(c)
		if err != nil {
			return err
		}
		path = filepath.Join(home, observe.FileName)
	}
	return observe.Append(path, c.String("host"), os.Stdin, time.Now(), c.Bool("raw"))
}

func noOpinion(problem error) error {
	if problem != nil {
		fmt.Fprintln(os.Stderr, "vaduno-hook: nothing was recorded:", text.Safe(fault.Line(problem)))
	}
	fmt.Println("{}")
	return nil
}
