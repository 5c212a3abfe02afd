package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/resolve/packs"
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

type packReport struct {
	Name        string   `json:"name"`
	On          bool     `json:"on"`
	Description string   `json:"description"`
	Sources     []string `json:"sources"`
	Rules       []string `json:"rules"`
	// TOML is given only for a pack that is asked for by name.
	TOML string `json:"toml,omitzero"`
}

func showPacks(c *cli.Context) error {
	args := c.Args().Slice()
	if len(args) > 0 && args[0] == "show" {
		if args = args[1:]; len(args) == 0 {
			return command.UsageError(c, "missing argument: NAME")
		}
	}
	switch len(args) {
	case 0:
		return listPacks(c)
	case 1:
		return printPack(c, args[0])
	}
	return command.UsageError(c, fmt.Sprintf("unexpected argument %q", args[1]))
}

func listPacks(c *cli.Context) error {
	reports, err := describePacks(c, packs.Names()...)
	if err != nil {
		return err
	}
	return list(c, reports, "No packs.", []string{"PACK", "STATE", "DESCRIPTION"}, func(p packReport) []string {
		if p.On {
			return []string{p.Name, "on", p.Description}
		}
		return []string{p.Name, "off", p.Description}
	})
}

func printPack(c *cli.Context, name string) error {
	source, ok := packs.Source(name)
	if !ok {
		return fault.Hint(fmt.Errorf("there is no pack %q", name), "%s", text.Suggest(name, packs.Names()))
	}
	if !c.Bool("json") {
		_, err := os.Stdout.Write(source)
		return err
	}
	reports, err := describePacks(c, name)
	if err != nil {
		return err
	}
	reports[0].TOML = string(source)
	return wire.WriteLine(os.Stdout, reports[0])
}

// describePacks works without a valid config too, so that the packs can be read before init.
func describePacks(c *cli.Context, names ...string) ([]packReport, error) {
	dir, err := command.Home(c)
	if err != nil {
		return nil, err
	}
	cfg, invalid := config.Load(dir)
	if invalid != nil {
		fmt.Fprintln(os.Stderr, "warning: this home has no valid config; 'vaduno-hook init' creates one, or says what is wrong")
	}
	on, _ := rulesOf(cfg)
	reports := make([]packReport, len(names))
	for i, name := range names {
		source, _ := packs.Source(name)
		file, _, err := rules.ParseFile(name, source)
		if err != nil {
			return nil, err
		}
		reports[i] = packReport{Name: name, On: slices.Contains(on, name), Description: file.Description, Sources: file.Sources}
		for _, r := range file.Rules {
			reports[i].Rules = append(reports[i].Rules, r.Name)
		}
	}
	return reports, nil
}

// rulesOf gives the packs that a config has on, in order, and the number of the owner's own rules.
func rulesOf(cfg *config.Config) (on []string, own int) {
	if cfg == nil {
		return nil, 0
	}
	for entry := range (*rules.Set)(cfg.Rules).All() {
		switch r, err := entry.Rule(); {
		case err != nil || r.Pack == "":
			own++
		case !slices.Contains(on, r.Pack):
			on = append(on, r.Pack)
		}
	}
	return on, own
}
