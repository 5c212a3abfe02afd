package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/owner/setup"
	"github.com/vaduno/vaduno-hook/internal/text"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/team"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "create the config and the ledger, and register the hook with Claude Code or another host",
		Flags: append(settingsFlags(),
			textFlag("server", "join the team whose server is at `URL`"),
			&cli.StringFlag{Name: "token", EnvVars: []string{"VADUNO_TOKEN"}, Usage: "the member `TOKEN` to join with"},
			textFlag("ca-cert", "a PEM `FILE` of certificates to trust for that server, in place of the system's"),
			programFlag(),
			&cli.BoolFlag{Name: "no-register", Usage: "leave the host's settings alone"},
			&cli.BoolFlag{Name: "observe", Usage: "register the observer, which records calls and blocks none"},
			&cli.BoolFlag{Name: "meter", Usage: "meter new sessions, even if the config does not yet say so"},
			&cli.BoolFlag{Name: "no-meter", Usage: "write a new config that does not meter sessions"},
			&cli.StringFlag{Name: "currency", Value: "USD", Usage: "the `CODE` of a new config's currency"},
			&cli.BoolFlag{
				Name: "fresh", Usage: "start a new ledger in place of a lost or damaged one, forgetting what was spent",
			},
			&cli.StringFlag{Name: "agent", Usage: "register the hook as the agent `NAME`"},
			&cli.StringFlag{Name: "workspace", Usage: "register the hook in the workspace `NAME`"},
		),
		Action: initialize,
	}
}

func planOf(c *cli.Context) (p setup.Plan, err error) {
	p = setup.Plan{
		Registration: host.Registration{
			Agent: c.String("agent"), Workspace: c.String("workspace"), Observe: c.Bool("observe"),
		},
		HomeGiven: c.IsSet("home"), CurrencyGiven: c.IsSet("currency"), Fresh: c.Bool("fresh"),
		Meter: c.Bool("meter"), NoMeter: c.Bool("no-meter"),
	}
	if p.Meter && p.NoMeter {
		return p, command.UsageError(c, "give either --meter or --no-meter")
	}
	if p.Meter && p.Observe {
		return p, command.UsageError(c, "--observe blocks nothing, and --meter refuses requests: give one")
	}
	p.Host, err = hostOf(c)
	if err != nil {
		return p, err
	}
	p.Home, err = command.Home(c)
	if err != nil {
		return p, err
	}
	p.Currency, err = policy.ParseCurrency(c.String("currency"))
	if err != nil {
		return p, command.UsageError(c, "--currency: "+err.Error())
	}
	if c.IsSet("server") {
		p.Team = &team.Access{
			URL: c.String("server"), Token: strings.TrimSpace(c.String("token")), CAFile: c.String("ca-cert"),
		}
		switch {
		case p.Team.Token == "":
			return p, command.UsageError(c, "--server needs a member token, in $VADUNO_TOKEN or --token")
		case c.IsSet("agent") || c.IsSet("workspace"):
			return p, command.UsageError(c, "in a team the token decides the agent and the workspace")
		case c.IsSet("ca-cert") && p.Team.CAFile == "":
			return p, command.UsageError(c, "--ca-cert needs a file")
		}
	}
	p.NoRegister = c.Bool("no-register")
	if !p.NoRegister {
		p.Target, err = targetOf(c)
	}
	return p, err
}

func initialize(c *cli.Context) error {
	p, err := planOf(c)
	if err != nil {
		return err
	}
	r, err := setup.Init(c.Context, p)
	if sayAll(r.Notes); err != nil {
		return err
	}
	fmt.Println()
	if r.Invalid != nil {
		say("Spending would be denied until this is fixed:")
		for line := range strings.Lines(r.Invalid.Error()) {
			say("  %s", strings.TrimSpace(line))
		}
		return nil
	}
	if team.Joined(p.Home) {
		say("The team's server sets the caps: 'vaduno-hook status' shows them. " +
			"This home's config gives only the rules.")
	} else {
		sayCaps(r.Policies.Root, p.Observe)
	}
	sayCovered(r.Config.RulesOn())
	if r.Config.MeterSessions && !p.Observe {
		sayMetered(p.Host)
	}
	sayNext(p, r.Config.MeterSessions)
	if !c.IsSet("host") && !p.NoRegister {
		for _, h := range setup.Unguarded(p) {
			say("  Guard %s too, on the same budget:  vaduno-hook init%s%s", h.Title, hosts.Flag(h), homeFlag(p.Home))
		}
	}
	return nil
}

func sayMetered(h host.Host) {
	if _, err := meterctl.Server(); err != nil {
		say("Warning: sessions are not metered yet, because %s", fault.Line(err))
		return
	}
	if !h.MetersSessions {
		say("%s gives a hook no way to meter its shell commands. "+
			"To meter them, start it with 'vaduno-hook run -- %s'.", h.Title, h.Name)
		return
	}
	say("In new sessions, the meter also counts what shell commands spend on model APIs. " +
		"Restart the sessions that are open.")
	say("It cannot see into the host's sandbox: 'vaduno-hook doctor' checks that, and proves the meter.")
}

func sayAll(notes []string) {
	for _, note := range notes {
		say("%s", note)
	}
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

// homeFlag gives what a command needs after its name to use a home.
func homeFlag(home string) string {
	usual, err := command.FindHome("")
	if err == nil && usual == home {
		return ""
	}
	return " --home " + text.Quote(home)
}

func sayNext(r setup.Plan, metered bool) {
	homeFlag := homeFlag(r.Home)
	fmt.Println("\nNext:")
	say("  See what the packs cover:  vaduno-hook packs%s", homeFlag)
	edit := "Set your caps, and write a rule"
	if team.Joined(r.Home) {
		edit = "Write a rule"
	}
	say("  %s for any other tool that spends, in %s", edit, filepath.Join(r.Home, config.FileName))
	switch {
	case r.NoRegister:
		say("  Register the hook:  run this again without --no-register")
	case r.Observe:
		say("  Use %s, then see what the rules would have done:", r.Host.Title)
		say("    vaduno-hook replay%s %s", homeFlag, text.Quote(filepath.Join(r.Home, observe.FileName)))
		say("  Enforce them:  run this again without --observe")
	default:
		say("  Try it on a shell line:    vaduno-hook check%s 'LINE'", homeFlag)
		say("  See what was spent:        vaduno-hook status%s", homeFlag)
	}
	switch {
	case metered || r.Observe:
	case !r.Host.MetersSessions:
		say("  Cap what scripts and SDKs spend too:  vaduno-hook run%s -- %s", homeFlag, r.Host.Name)
	default:
		say("  Cap what scripts and SDKs spend too:  vaduno-hook init --meter, with any flags that you gave now")
	}
}
