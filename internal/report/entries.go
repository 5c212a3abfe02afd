package report

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Table aligns rows of cells, and makes each cell safe for a terminal. Nothing is written before Flush.
type Table struct{ w *tabwriter.Writer }

// NewTable starts a table on w.
func NewTable(w io.Writer) Table { return Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Row adds one row.
func (t Table) Row(cells ...string) {
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(each(cells, text.Safe), "\t"), "\t"))
}

// Flush writes the rows.
func (t Table) Flush() error { return t.w.Flush() }

// Entries writes a table of entries. After an error it still writes those that were read.
func Entries(w io.Writer, entries iter.Seq2[budget.Entry, error]) error {
	t, none, now := NewTable(w), true, time.Now()
	for e, err := range entries {
		if err != nil {
			return errors.Join(err, t.Flush())
		}
		if none {
			t.Row("ID", "RESERVED", "STATE", "TOOL_USE_ID", "PAYMENT")
		}
		none = false
		t.Row(e.ID, Clock(e.At), e.State, e.ToolUseID, join("; ", Entry(e), leaseNote(e, now), listedNote(e)))
	}
	if none {
		t.Row("No entries.")
	}
	return t.Flush()
}

// listedNote says what a list of entries knows beyond the journal.
func listedNote(e budget.Entry) (note string) {
	if e.Lapsed {
		note = "it is outside every limit now"
	}
	if e.Call != nil {
		note = join("; ", note, "the call: "+text.Clip(e.Call.Text, 200))
	}
	return note
}

// EntriesCSV writes entries for a spreadsheet, which will evaluate none of their text.
// Each payment of an entry has its own row, so that no cell adds up two currencies or merchants.
func EntriesCSV(w io.Writer, entries iter.Seq2[budget.Entry, error]) error {
	sheet := csv.NewWriter(w)
	rows := [][]string{strings.Fields(`id reserved_at state amount refunded currency credits merchant category rule key
		tool tool_use_id session_id accounts flags model calls project host reference note
		estimated input_tokens cached_tokens output_tokens`)}
	for e, err := range entries {
		if err != nil {
			return err
		}
		for _, l := range e.Lines {
			calls := strconv.FormatInt(max(l.Calls, 1), 10)
			if !e.Lease.IsZero() && l.Model == "" { // The unspent part of a lease is not a payment.
				calls = ""
			}
			tokens := cmp.Or(l.Tokens, &policy.Tokens{})
			rows = append(rows, each([]string{
				e.ID, e.At.UTC().Format(time.RFC3339), e.State, l.Amount.String(), l.Refunded.String(), l.Currency,
				strconv.FormatInt(l.Credits, 10),
				l.Merchant, l.Category, l.Rule, l.Key, e.Tool, e.ToolUseID, e.Session,
				strings.Join(e.AccountNames(), " "), strings.Join(e.Flags, " "),
				l.Model, calls, e.Project, e.Host, l.Reference, e.Note,
				e.Estimated(l).String(), whole(tokens.Input), whole(tokens.Cached), whole(tokens.Output),
			}, text.Cell))
		}
		if err := sheet.WriteAll(rows); err != nil {
			return err
		}
		rows = nil
	}
	return sheet.WriteAll(rows) // With no entries, this writes the header.
}
