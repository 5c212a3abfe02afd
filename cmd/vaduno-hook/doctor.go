package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/owner/doctor"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "prove that the hook is switched on for this folder, and say how to fix what is wrong",
		Flags: []cli.Flag{
			textFlag("settings", "one more settings `FILE` of that host, as Claude Code's own --settings"),
			textFlag("host", "examine only the host of this `NAME` (default: every host that has the hook)"),
			managedFlag(), programFlag(), command.JSONFlag(),
		},
		Action: examine,
	}
}

func examine(c *cli.Context) error {
	t, errTarget := targetOf(c)
	home, errHome := command.Home(c)
	_, errHost := hostOf(c)
	if err := cmp.Or(errHost, errTarget, errHome); err != nil {
		return err
	}
	r := doctor.Examine(c.Context, doctor.Options{
		Target: t, Only: c.String("host"), Home: home, HomeGiven: c.IsSet("home"),
	})
	if c.Bool("json") {
		if err := wire.WriteLine(os.Stdout, r); err != nil {
			return err
		}
	} else {
		printFindings(r)
	}
	if !r.OK {
		return command.Exit(1)
	}
	return nil
}

func printFindings(r doctor.Report) {
	for _, f := range r.Findings {
		level := string(f.Level)
		if f.Level == host.Fault {
			level = strings.ToUpper(level)
		}
		say("%-8s %s", level, f.Message)
		if f.Fix != "" {
			say("%8s fix: %s", "", f.Fix)
		}
	}
	if r.OK {
		say("The guard is on.")
	} else {
		say("Do not rely on the guard until each fault is fixed.")
	}
}
