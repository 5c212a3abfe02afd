package main

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:  "report",
		Usage: "sum what was spent, by merchant, agent, project, day and more",
		Flags: append([]cli.Flag{
			command.JSONFlag(),
			&cli.BoolFlag{Name: "csv", Usage: "print CSV for a spreadsheet"},
			&cli.StringSliceFlag{
				Name: "by", Value: cli.NewStringSlice("merchant"),
				Usage: "sum by these `KEYS`, separated by commas: " + strings.Join(report.Keys(), ", "),
			},
		}, filterFlags()...),
		Action: printReport,
	}
}

// filterFlags are the flags that choose payments.
func filterFlags() []cli.Flag {
	flags := []cli.Flag{
		textFlag("since",
			"only from this `TIME` on, such as 2026-12-24, 2026-12-24T18:00 or 7d, in the report's time zone"),
		textFlag("until", "only before this `TIME`; a date means the start of that day"),
		textFlag("month", "only in this calendar `MONTH`, such as 2026-12"),
	}
	for _, key := range report.Keys() {
		flags = append(flags, textFlag(key, "only the payments of this `"+strings.ToUpper(key)+"`"))
	}
	return flags
}

// queryOf completes a query with the filter flags, and checks the whole command line.
func queryOf(c *cli.Context, q budget.Query) (_ budget.Query, err error) {
	q.Since, q.Until, q.Month, q.Where = c.String("since"), c.String("until"), c.String("month"), map[string]string{}
	for _, key := range report.Keys() {
		if c.IsSet(key) {
			q.Where[key] = c.String(key)
		}
	}
	// An absolute path stays as it was typed, because it may be a teammate's folder on another operating system.
	project := q.Where["project"]
	if project != "" && !strings.Contains(project, `:\`) &&
		!strings.HasPrefix(project, "/") {
		q.Where["project"], err = filepath.Abs(project)
		if err != nil {
			return q, err
		}
	} else if len(project) > 1 {
		q.Where["project"] = strings.TrimRight(project, `/\`)
	}
	if c.Bool("json") && c.Bool("csv") {
		return q, command.UsageError(c, "give --json or --csv, not both")
	}
	if err := q.Validate(); err != nil {
		return q, command.UsageError(c, err.Error())
	}
	return q, nil
}

func printReport(c *cli.Context) error {
	q, err := queryOf(c, budget.Query{By: report.SplitKeys(c.StringSlice("by"))})
	if err != nil {
		return err
	}
	on, err := actionTarget(c)
	if err != nil {
		return err
	}
	sums, err := action.Do(c.Context, on, action.Report{Filter: action.FilterOf(q), By: strings.Join(q.By, ",")})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	switch {
	case c.Bool("json"):
		for i := 0; i < len(sums.Rows) && err == nil; i++ {
			err = wire.WriteLine(out, &sums.Rows[i])
		}
	case c.Bool("csv"):
		err = report.SpendCSV(out, sums.Report, q.By)
	default:
		err = report.Spend(out, sums.Report, q.By)
	}
	return errors.Join(err, out.Flush())
}
