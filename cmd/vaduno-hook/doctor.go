package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/owner/doctor"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "prove that the hook is switched on for this folder, and say how to fix what is wrong",
		Flags: []cli.Flag{
			textFlag("settings", "one more settings `FILE`, as Claude Code's own --settings"),
			textFlag("managed-settings", "the managed settings `FILE`, in place of the system's"),
			hostFlag(), command.JSONFlag(),
		},
		Action: examine,
	}
}

func examine(c *cli.Context) error {
	project, errProject := os.Getwd()
	home, errHome := command.Home(c)
	patient := doctor.Patient{Sources: settings.SourcesFor(project), Home: home, HomeGiven: c.IsSet("home")}
	var errManaged, errExtra error
	patient.Managed, errManaged = scopePath(c, settings.Managed)
	if c.IsSet("settings") {
		patient.Extra, errExtra = filepath.Abs(c.String("settings"))
	}
	if err := cmp.Or(errProject, errHome, errManaged, errExtra); err != nil {
		return err
	}
	patient.Host = settings.AskHost(c.Context, c.String("claude"))
	r := doctor.Examine(c.Context, patient)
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
		if f.Level == doctor.Fault {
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
