package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/team"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "create the config and the ledger, and register the hook with Claude Code",
		Flags: append(append(settingsFlags(), joinFlags()...), hostFlag(),
			&cli.BoolFlag{Name: "no-register", Usage: "leave Claude Code's settings alone"},
			&cli.BoolFlag{Name: "observe", Usage: "register the observer, which records calls and blocks none"},
			&cli.StringFlag{Name: "currency", Value: "USD", Usage: "the `CODE` of a new config's currency"},
			&cli.BoolFlag{Name: "fresh", Usage: "start a new ledger in place of a lost or damaged one, forgetting what was spent"},
			&cli.StringFlag{Name: "agent", Usage: "register the hook as the agent `NAME`"},
			&cli.StringFlag{Name: "workspace", Usage: "register the hook in the workspace `NAME`"},
		),
		Action: initialize,
	}
}

// initialize registers last: the host runs a registration within seconds, and one without a sound home stops all work.
func initialize(c *cli.Context) error {
	dir, err := command.Home(c)
	if err != nil {
		return err
	}
	currency, err := policy.ParseCurrency(c.String("currency"))
	if err != nil {
		return command.UsageError(c, "--currency: "+err.Error())
	}
	var file *settings.File
	r := settings.Registration{Home: dir, Agent: c.String("agent"), Workspace: c.String("workspace"), Observe: c.Bool("observe")}
	if !c.Bool("no-register") {
		if file, r.Via, err = openSettings(c); err != nil {
			return err
		}
		if r.Via == settings.Managed && os.Getenv("SUDO_USER") != "" && !c.IsSet("home") {
			return command.UsageError(c, "under sudo the home would be "+dir+", which no other account can use: name the user's with --home DIR")
		}
	}
	if err := createHome(c, dir, currency); err != nil {
		return err
	}
	cfg, set, invalid := loadChecked(r)
	if invalid != nil && file != nil && !r.Observe {
		return fault.Hint(invalid, "the hook was not registered; fix the config and run this again")
	}
	if file != nil {
		if err := register(c, file, r); err != nil {
			return err
		}
	}

	fmt.Println()
	if invalid != nil {
		say("Spending would be denied until this is fixed:")
		for line := range strings.Lines(invalid.Error()) {
			say("  %s", strings.TrimSpace(line))
		}
		return nil
	}
	if team.Joined(dir) {
		say("The team's server sets the caps: 'vaduno-hook status' shows them. This home's config gives only the rules.")
	} else {
		sayCaps(set.Root, r.Observe)
	}
	sayCovered(rulesOf(cfg))
	sayNext(r, file != nil)
	return nil
}

func createHome(c *cli.Context, dir, currency string) error {
	const hint = "choose a folder that you can write with --home DIR"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fault.Hint(fmt.Errorf("cannot create the home: %w", err), hint)
	}
	// A folder made by hand for the config becomes private too. One that holds anything else keeps its owner's mode.
	if files, _ := os.ReadDir(dir); len(files) == 1 && files[0].Name() == config.FileName {
		_ = os.Chmod(dir, 0o700)
	}
	path := filepath.Join(dir, config.FileName)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		if c.IsSet("currency") {
			say("Kept %s as it is: --currency applies only to a new config.", path)
		} else {
			say("Kept %s.", path)
		}
	} else if err := disk.Replace(path, config.Starter(currency), 0o600); err != nil {
		return fault.Hint(fmt.Errorf("cannot write the config: %w", err), hint)
	} else {
		say("Wrote %s.", path)
	}
	switch {
	case c.IsSet("server"):
		return join(c, dir)
	case team.Joined(dir):
		return nil
	}
	return guard.Create(dir, c.Bool("fresh"))
}

// loadChecked reads the config, and refuses one under which the registration could authorize nothing.
func loadChecked(r settings.Registration) (*config.Config, policy.Set, error) {
	cfg, err := config.Load(r.Home)
	if err != nil {
		return nil, policy.Set{}, err
	}
	set, err := cfg.Policies()
	if err != nil {
		return nil, set, err
	}
	if _, ok := set.Agents[r.Agent]; !ok && r.Agent != "" {
		return nil, set, fmt.Errorf("%s has no [agents.%s]", config.FileName, r.Agent)
	}
	if _, ok := set.Workspaces[r.Workspace]; !ok && r.Workspace != "" {
		return nil, set, fmt.Errorf("%s has no [workspaces.%s]", config.FileName, r.Workspace)
	}
	return cfg, set, nil
}

func sayCaps(p policy.Policy, observing bool) {
	var caps []string
	if p.PerTransaction != nil {
		caps = append(caps, p.PerTransaction.In(p.Currency)+" a payment")
	}
	for _, limit := range p.Limits {
		caps = append(caps, limit.Describe(p.Currency))
	}
	if p.AskAbove != nil {
		caps = append(caps, "you are asked above "+p.AskAbove.In(p.Currency))
	}
	switch {
	case len(caps) == 0:
		say("[policy] sets no caps.")
	case observing:
		say("Nothing is blocked while you observe. Once you enforce, spending is capped at:")
	default:
		say("Spending is capped at:")
	}
	for _, line := range caps {
		say("  %s", line)
	}
}

func sayCovered(packs []string, own int) {
	switch {
	case len(packs) == 0 && own == 0:
		say("There are no rules yet.")
	case len(packs) == 0:
		say("That applies to the calls that your rules (%d) match.", own)
	case own == 0:
		say("That applies to the calls that these packs know:")
	default:
		say("That applies to the calls that your rules (%d) match, and those that these packs know:", own)
	}
	for row := range slices.Chunk(packs, 7) {
		say("  %s", strings.Join(row, ", "))
	}
	say("A tool with no rule has no limit.")
}

func sayNext(r settings.Registration, registered bool) {
	homeFlag := ""
	if usual, err := command.FindHome(""); err != nil || usual != r.Home {
		homeFlag = " --home " + settings.Quote(r.Home)
	}
	fmt.Println("\nNext:")
	say("  See what the packs cover:  vaduno-hook packs%s", homeFlag)
	say("  Set your caps, and write a rule for any other tool that spends, in %s", filepath.Join(r.Home, config.FileName))
	switch {
	case !registered:
		say("  Register the hook:  run this again without --no-register")
	case r.Observe:
		say("  Use Claude Code, then see what the rules would have done:")
		say("    vaduno-hook replay%s %s", homeFlag, settings.Quote(filepath.Join(r.Home, observe.FileName)))
		say("  Enforce them:  run this again without --observe")
	default:
		say("  Try it on a shell line:    vaduno-hook check%s 'LINE'", homeFlag)
		say("  See what was spent:        vaduno-hook status%s", homeFlag)
	}
}
