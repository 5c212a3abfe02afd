package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/owner/setup"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func suggestCommand() *cli.Command {
	return &cli.Command{
		Name: "suggest",
		Usage: "draft rules for recorded calls that look like spending and have none (default: the home's " +
			observe.FileName + ")",
		ArgsUsage: "[FILE or FOLDER...]",
		Flags: []cli.Flag{
			command.JSONFlag(), &cli.BoolFlag{Name: "transcripts", Usage: "read the transcripts of past sessions"},
		},
		Action: suggestRules,
	}
}

func suggestRules(c *cli.Context) error {
	e, err := engineOf(c)
	if err != nil {
		return err
	}
	finder, err := setup.NewFinder(e.Config, e.Invalid)
	if err != nil {
		return err
	}
	paths, err := setup.Recordings(e.Home, c.Args().Slice(), c.Bool("transcripts"))
	if err != nil {
		return err
	}
	skipped, faults := setup.Read(finder, paths, os.Stdin)
	for _, err := range skipped {
		fmt.Fprintln(os.Stderr, "vaduno-hook: skipped the rest of", text.Safe(err.Error()))
	}
	drafts := finder.Drafts()
	for _, d := range drafts {
		if c.Bool("json") {
			_ = wire.WriteLine(os.Stdout, d)
		} else {
			fmt.Printf("\n# Drafted from recorded calls (%d). Check it against the tool's manual.\n%s", d.Calls, d.Rule)
		}
	}
	if !c.Bool("json") && (faults == nil || finder.Calls > 0) {
		fmt.Fprintf(os.Stderr, "Tool calls read: %d. Kinds that look like spending and have no rule: %d.\n",
			finder.Calls, len(drafts))
		if len(drafts) > 0 {
			fmt.Fprintln(os.Stderr, "hint: add the rules that you want to the end of",
				text.Safe(filepath.Join(e.Home, "vaduno.toml")))
		}
	}
	return faults
}
