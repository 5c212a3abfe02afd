package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func grantCommand() *cli.Command {
	return &cli.Command{
		Name: "grant", Usage: "issue, revoke and show the policies of an account",
		Description: "GRANT is a grant's id, ACCOUNT/NAME, or a name that only one grant has.",
		Subcommands: []*cli.Command{
			actionCommand("issue", "[ACCOUNT] NAME", "add a named policy to an account (default: the root, "+
				"which is all spending), or replace the one of that name", issueGrant, append(accountFlags(),
				textFlag("file", "a TOML `FILE` with the policy's keys"),
				textFlag("amount", "a limit of this `AMOUNT`"),
				textFlag("per", "the `WINDOW` of that limit (default: total)"),
				textFlag("per-transaction", "the most for one payment"),
				textFlag("ask-above", "the most to spend without asking"),
				textFlag("currency", "the `CODE` of these amounts (default: the account's)"),
				&cli.StringSliceFlag{Name: "merchant", Usage: "allow only this `MERCHANT`"},
				textFlag("for", "the `SPAN` after which the grant denies its account"),
			)...),
			actionCommand("revoke", "GRANT", "make a grant deny its account until it is replaced or removed",
				change[action.RevokeGrant](grantState)),
			actionCommand("remove", "GRANT", "take a grant out of force", change[action.RemoveGrant](grantState)),
			actionCommand("list", "", "list the grants in force", listGrants,
				&cli.BoolFlag{Name: "all", Usage: "superseded and removed ones too"}),
			actionCommand("show", "GRANT|ENTRY", "print a grant, or the grants that judged an entry", showGrants,
				textFlag("as", "the `FORM`: stripe-issuing, stripe-spt or disclosure (default: TOML)")),
		},
	}
}

func accountFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("account", "the `ACCOUNT`: policy, workspace:NAME, agent:NAME or subagent:TYPE"),
		textFlag("agent", "short for --account agent:`NAME`"),
		textFlag("workspace", "short for --account workspace:`NAME`"),
	}
}

func accountsOfFlags(c *cli.Context) (accounts []string) {
	for flag, prefix := range map[string]string{"account": "", "agent": "agent:", "workspace": "workspace:"} {
		if c.IsSet(flag) {
			accounts = append(accounts, prefix+c.String(flag))
		}
	}
	return accounts
}

// accountOfFlags gives the one account that the flags or the arguments name, by default the root.
func accountOfFlags(c *cli.Context, arguments ...string) (string, error) {
	accounts := append(accountsOfFlags(c), arguments...)
	if len(accounts) > 1 {
		return "", command.UsageError(c, "name one account")
	}
	return append(accounts, policy.Root)[0], nil
}

func issueGrant(ctx context.Context, c *cli.Context, on action.Target) error {
	args := c.Args().Slice()
	if len(args) == 0 {
		return command.WantArgs(c, 1)
	}
	account, err := accountOfFlags(c, args[:len(args)-1]...)
	if err != nil {
		return err
	}
	p, err := policyOfFlags(c)
	if err != nil {
		return err
	}
	issued, err := action.Do(ctx, on, action.IssueGrant{Account: account, Name: args[len(args)-1], Policy: p})
	if err != nil {
		return err
	}
	grant := issued.Record.Grant
	if len(args) == 1 && len(accountsOfFlags(c)) == 0 {
		s, _ := action.Do(ctx, on, action.Status{}) // The grant is issued, and the warning is true without the status.
		issued.Warnings = slices.Insert(issued.Warnings, 0, report.OnRoot(grant, s.Status))
	}
	if c.Bool("json") {
		return wire.WriteLine(os.Stdout, issued)
	}
	say("Issued %s: %s", grant.ID, report.Grant(grant))
	limits := report.Limits(grant.Policy)
	if limits != "" {
		say("  %s", limits)
	}
	for _, warning := range issued.Warnings {
		say("%s", warning)
	}
	return nil
}

func standing(g budget.Grant) action.StandingGrant {
	return action.StandingGrant{Grant: g, Standing: report.Standing(g, time.Now())}
}

func policyOfFlags(c *cli.Context) (policy.Policy, error) {
	asCap := func(s string) (*policy.Amount, error) { a, err := policy.ParseAmount(s); return &a, err }
	base, fileErr := optional(c, "file", config.ReadPolicy)
	amount, amountErr := optional(c, "amount", asCap)
	perTransaction, perTransactionErr := optional(c, "per-transaction", asCap)
	askAbove, askErr := optional(c, "ask-above", asCap)
	currency, currencyErr := optional(c, "currency", policy.ParseCurrency)
	span, spanErr := optional(c, "for", policy.ParseSpan)
	if err := cmp.Or(fileErr, amountErr, perTransactionErr, askErr, currencyErr, spanErr); err != nil {
		return base, err
	}
	if amount == nil && c.IsSet("per") {
		return base, command.UsageError(c, "--per goes with --amount")
	}
	p := config.Terms{
		Amount: amount, Per: c.String("per"), PerTransaction: perTransaction, AskAbove: askAbove,
		Currency: currency, Merchants: c.StringSlice("merchant"), For: span,
	}.Over(base, time.Now())
	if reflect.ValueOf(p).IsZero() {
		return p, command.UsageError(c, "the grant says nothing: give --amount, --file or another flag")
	}
	return p, nil
}

func grantState(g budget.Grant) string {
	return fmt.Sprintf("%s (%s/%s) is %s.", g.ID, g.Account, g.Name, g.State)
}

func listGrants(ctx context.Context, c *cli.Context, on action.Target) error {
	all, err := action.Do(ctx, on, action.ListGrants{})
	if err != nil {
		return err
	}
	var rows []action.StandingGrant
	for _, g := range all.Grants {
		if c.Bool("all") || g.State == "active" || g.State == "revoked" {
			rows = append(rows, standing(g))
		}
	}
	return list(c, rows, "No grants.", []string{"ID", "ACCOUNT", "NAME", "STATE", "ISSUED", "VALID UNTIL", "LIMITS"},
		func(g action.StandingGrant) []string {
			return []string{
				g.ID, g.Account, g.Name, report.StandingInWords(g.Grant, time.Now()), report.Clock(g.IssuedAt),
				report.Clock(g.Policy.ValidUntil), report.Limits(g.Policy),
			}
		})
}

func showGrants(ctx context.Context, c *cli.Context, on action.Target) error {
	render, known := map[string]func(budget.Grant, time.Time) (any, error){
		"":               func(g budget.Grant, now time.Time) (any, error) { return report.TOML(g, now) },
		"disclosure":     func(g budget.Grant, now time.Time) (any, error) { return report.Disclosure(g, now), nil },
		"stripe-issuing": report.StripeIssuing,
		"stripe-spt":     report.StripeSPT,
	}[c.String("as")]
	if !known {
		return command.UsageError(c, "--as is one of stripe-issuing, stripe-spt and disclosure")
	}
	found, err := action.Do(ctx, on, action.ListGrants{Ref: new(c.Args().First())})
	if err != nil {
		return err
	}
	for _, grant := range found.Grants {
		view, err := render(grant, time.Now())
		words, isText := view.(string)
		switch {
		case err != nil:
		case !isText:
			err = wire.WriteLine(os.Stdout, view)
		case c.Bool("json") && !c.IsSet("as"):
			err = wire.WriteLine(os.Stdout, standing(grant))
		case c.Bool("json"):
			err = wire.WriteLine(os.Stdout, map[string]string{"grant": grant.ID, "text": words})
		default:
			for line := range strings.Lines(words + "\n") {
				say("%s", strings.TrimSuffix(line, "\n"))
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", grant.ID, err)
		}
	}
	return nil
}
