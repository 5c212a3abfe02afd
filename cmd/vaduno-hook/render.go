package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// table aligns rows of cells. Every cell is made safe for a terminal.
type table struct{ w *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i := range cells {
		cells[i] = text.Safe(cells[i])
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

func (t table) flush() error { return t.w.Flush() }

// say prints one line for a person, safe for a terminal.
func say(format string, args ...any) { fmt.Println(text.Safe(fmt.Sprintf(format, args...))) }

// printResult prints the result of an act: the record with --json, else a sentence.
func printResult(c *cli.Context, record any, format string, args ...any) error {
	if c.Bool("json") {
		return wire.WriteLine(os.Stdout, record)
	}
	say(format, args...)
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
	t := newTable(os.Stdout)
	t.row(header...)
	for _, r := range records {
		t.row(cells(r)...)
	}
	return t.flush()
}

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && (nullErr != nil || !os.SameFile(info, null))
}

func clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04:05")
}

// roughly words a length of time to the precision that a person cares about.
func roughly(d time.Duration) string {
	step := time.Second
	switch {
	case d > 72*time.Hour:
		step = 24 * time.Hour
	case d > 10*time.Minute:
		step = time.Minute
	}
	return policy.Span(max(d.Round(step), time.Second)).String()
}

func describeIntent(in policy.Intent) string {
	var parts []string
	switch {
	case in.Unknown && in.Deny != "":
		parts = append(parts, "an unknown amount")
	case in.Unknown:
		parts = append(parts, in.Amount.In(in.Currency)+" (estimate)")
	case in.Money():
		parts = append(parts, in.Amount.In(in.Currency))
	}
	if in.SellerAction != "" {
		parts = append(parts, in.SellerAction)
	}
	if len(in.Operations) > 0 {
		parts = append(parts, fmt.Sprintf("%s (%d credits)", strings.Join(in.Operations, "+"), in.Credits))
	}
	line := cmp.Or(strings.Join(parts, ", "), "one call")
	if in.Merchant != "" {
		line += " to " + in.Merchant
	}
	if in.Rule != "" {
		line += " [" + in.Rule + "]"
	}
	return line
}

func describeIntents(intents []policy.Intent) string {
	var parts []string
	for _, in := range intents {
		parts = append(parts, describeIntent(in))
	}
	return text.Clip(strings.Join(parts, "; "), 200)
}

func describeEntry(e guard.Entry) string {
	line := describeIntents(e.Intents())
	if e.Refunded > 0 {
		line += ", " + e.Refunded.In(e.Currency) + " refunded"
	}
	if len(e.Flags) > 0 {
		line += " !" + strings.Join(e.Flags, " !")
	}
	return line
}
