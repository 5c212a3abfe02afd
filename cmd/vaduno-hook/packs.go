package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
)

func packsCommand() *cli.Command {
	return &cli.Command{
		Name:      "packs",
		Usage:     "list the built-in rule files, or print one",
		ArgsUsage: "[[show] NAME]",
		Flags:     []cli.Flag{command.JSONFlag()},
		Action:    showPacks,
	}
}

func showPacks(c *cli.Context) error {
	args := c.Args().Slice()
	if len(args) > 0 && args[0] == "show" {
		args = args[1:]
		if len(args) == 0 {
			return command.UsageError(c, "missing argument: NAME")
		}
	}
	if len(args) > 1 {
		return command.UsageError(c, fmt.Sprintf("unexpected argument %q", args[1]))
	}
	if len(args) == 1 && !c.Bool("json") {
		source, err := config.PackSource(args[0])
		if err == nil {
			_, err = os.Stdout.Write(source)
		}
		return err
	}
	home, err := command.Home(c)
	if err != nil {
		return err
	}
	cfg, invalid := config.Load(home)
	if invalid != nil { // The packs can be read before init, too.
		fmt.Fprintln(os.Stderr,
			"warning: this home has no valid config; 'vaduno-hook init' creates one, or says what is wrong")
	}
	found, err := cfg.Packs(args...)
	if err != nil {
		return err
	}
	return list(c, found, "No packs.", []string{"PACK", "STATE", "DESCRIPTION"}, func(p config.Pack) []string {
		if p.On {
			return []string{p.Name, "on", p.Description}
		}
		return []string{p.Name, "off", p.Description}
	})
}
