package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

func recordCommand() *cli.Command {
	return actionCommand("record", "", "book spending that happened elsewhere; it counts, and is never denied",
		recordSpending,
		textFlag("amount", "the `AMOUNT` that was spent (required)"),
		textFlag("merchant", "the `MERCHANT` that was paid (required)"),
		textFlag("at",
			"the `TIME` of the payment, as 2026-12-24, '2026-12-24 15:04' or 2026-12-24T15:04:05Z (default: now)"),
		textFlag("note", "a `NOTE` to keep with the entry"),
		textFlag("currency", "the amount's `CODE` (default: the policy's)"),
		textFlag("category", "its `CATEGORY`"),
		textFlag("project", "count it for the project in this `FOLDER`, and for that project's agent"),
		textFlag("agent", "count it for the agent `NAME`, and for that agent's workspace"),
		textFlag("workspace", "count it for the workspace `NAME`"),
		textFlag("key", "a `KEY` of your choice, such as an invoice's number, so that a retry is booked once"),
	)
}

func recordSpending(ctx context.Context, c *cli.Context, on action.Target) error {
	amount, amountErr := optional(c, "amount", aboveZero)
	currency, currencyErr := optional(c, "currency", policy.ParseCurrency)
	project, projectErr := optional(c, "project", filepath.Abs)
	if err := cmp.Or(amountErr, currencyErr, projectErr); err != nil {
		return err
	}
	if amount == 0 || c.String("merchant") == "" {
		return command.UsageError(c, "a record needs --amount and --merchant")
	}
	at, err := timeOfPayment(ctx, c, on)
	if err != nil {
		return err
	}
	recorded, err := action.Do(ctx, on, action.Record{
		Amount: amount, Currency: currency, Merchant: c.String("merchant"), Category: c.String("category"), At: at,
		Note: c.String("note"), Project: project, Agent: c.String("agent"), Workspace: c.String("workspace"),
		Key: c.String("key"),
	})
	if err != nil {
		return err
	}
	e, zone := recorded.Record, cmp.Or(at, time.Now()).Location()
	return printWarned(c, recorded, "Recorded %s at %s: %s. 'vaduno-hook settle %[1]s --free' takes it back.",
		e.ID, e.At.In(zone).Format(time.DateTime+" MST"), report.Entry(e))
}

// timeOfPayment reads --at. A time without an offset is local, as every time that we print is.
// A date alone begins in the time zone of its workspace or else the root's, so that it falls in that day's limits and
// reports.
func timeOfPayment(ctx context.Context, c *cli.Context, on action.Target) (time.Time, error) {
	if _, err := time.Parse(time.DateOnly, c.String("at")); err == nil {
		s, err := action.Do(ctx, on, action.Status{})
		who, whoErr := action.Do(ctx, on, action.WhoAmI{})
		if err := cmp.Or(err, whoErr); err != nil {
			return time.Time{}, err
		}
		workspace := "workspace:" + cmp.Or(
			who.Workspace,
			c.String("workspace"),
			s.WorkspaceOf("agent:"+c.String("agent")),
		)
		zone := time.UTC
		for _, grant := range s.Grants { // They are in order from the root down.
			if (grant.Account == policy.Root || grant.Account == workspace) && grant.Name == budget.ConfigGrant {
				zone, err = time.LoadLocation(grant.Policy.Timezone)
				if err != nil {
					return time.Time{}, err
				}
			}
		}
		return time.ParseInLocation(time.DateOnly, c.String("at"), zone)
	}
	return optional(c, "at", func(s string) (time.Time, error) {
		for _, layout := range []string{
			time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04",
		} {
			at, err := time.ParseInLocation(layout, s, time.Local)
			if err == nil {
				return at, nil
			}
		}
		return time.Time{}, fmt.Errorf(
			"%q is not a time: write one such as 2026-12-24, '2026-12-24 15:04' or 2026-12-24T15:04:05Z", s)
	})
}
