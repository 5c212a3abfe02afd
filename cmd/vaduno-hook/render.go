package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// say prints one line that is safe for a terminal.
func say(format string, args ...any) { report.Line(os.Stdout, format, args...) }

// printResult prints the result of an action: the record with --json, else a sentence.
func printResult(c *cli.Context, record any, format string, args ...any) error {
	if c.Bool("json") {
		return wire.WriteLine(os.Stdout, record)
	}
	say(format, args...)
	return nil
}

// printWarned is [printResult] for an action that may unblock less than it seems to.
// It goes on to say what still stands in the way.
func printWarned[T any](c *cli.Context, result action.Warned[T], format string, args ...any) error {
	if err := printResult(c, result, format, args...); err != nil || c.Bool("json") {
		return err
	}
	for _, warning := range result.Warnings {
		say("%s", warning)
	}
	return nil
}

// list prints records: a JSON line each with --json, else a table, or a sentence if there are none.
func list[T any](c *cli.Context, records []T, none string, header []string, cells func(T) []string) error {
	if c.Bool("json") {
		for _, r := range records {
			if err := wire.WriteLine(os.Stdout, r); err != nil {
				return err
			}
		}
		return nil
	}
	if len(records) == 0 {
		say("%s", none)
		return nil
	}
	t := report.NewTable(os.Stdout)
	t.Row(header...)
	for _, r := range records {
		t.Row(cells(r)...)
	}
	return t.Flush()
}

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && (nullErr != nil || !os.SameFile(info, null))
}
