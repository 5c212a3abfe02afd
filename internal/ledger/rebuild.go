package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"slices"
	"time"
)

// batchRows is how many rows one transaction of a long run takes, so that payments can go on in between.
const batchRows = 4096

// Progress receives the number of rows that a long run has done, and the total. A total of 0 means that it is not
// known.
type Progress func(done, total uint64)

// Report calls p, unless it is nil.
func (p Progress) Report(done, total uint64) {
	if p != nil {
		p(done, total)
	}
}

// Start writes a ledger's first row into an empty store. It does nothing to a store that has rows.
func Start(ctx context.Context, s Store, now time.Time) error {
	_, err := Update(ctx, s, func(tx *Tx) (bool, error) {
		if tx.head.Seq == 0 {
			tx.Append(Event{At: now, Kind: "ledger.created", Ledger: &State{ID: rand.Text(), Format: Format}})
		}
		return true, nil
	})
	return err
}

// Journal gives the rows after a sequence number, up to the newest, reading a batch at a time.
func Journal(ctx context.Context, s Store, after uint64, progress Progress) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for {
			var batch []Row
			var head Head
			err := s.View(ctx, func(r Reader) (err error) {
				batch, err = readRows(r, after, batchRows)
				head = r.Head()
				return err
			})
			if err != nil {
				yield(Row{}, err)
				return
			}
			for _, row := range batch {
				after = row.Seq
				if !yield(row, nil) {
					return
				}
			}
			progress.Report(after, head.Seq)
			if after >= head.Seq {
				return
			}
		}
	}
}

func readRows(r Reader, after uint64, limit int) (rows []Row, err error) {
	err = r.Rows(after+1, func(row Row) bool {
		row.Body = bytes.Clone(row.Body)
		rows = append(rows, row)
		return len(rows) < limit
	})
	if err == nil && after < r.Head().Seq && (len(rows) == 0 || rows[len(rows)-1].Seq <= after) {
		err = DamagedRow(after+1, "cannot be reached")
	}
	return rows, err
}

// Replay appends rows to a store and derives its indexes from them. It gives the runs of rows that were skipped,
// and fails at a row that is edited, out of order or not linked to the one before.
func Replay(ctx context.Context, into Store, rows iter.Seq2[Row, error]) (gaps []Gap, err error) {
	var batch []Row
	flush := func() error {
		skipped, err := Update(ctx, into, func(tx *Tx) ([]Gap, error) { return tx.replayAll(batch) })
		gaps, batch = append(gaps, skipped...), nil
		return err
	}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		batch = append(batch, row)
		if len(batch) == batchRows {
			if err := flush(); err != nil {
				return nil, err
			}
		}
	}
	err = flush()
	return gaps, err
}

func (tx *Tx) replayAll(rows []Row) (gaps []Gap, err error) {
	for _, row := range rows {
		switch next := tx.head.Seq + 1; {
		case row.Seq < next:
			return nil, DamagedRow(row.Seq, "stands after row %d", tx.head.Seq)
		case row.Seq > next:
			gaps = append(gaps, Gap{next, row.Seq - 1})
		case row.Prev != tx.head.Hash && row.Sound():
			return nil, DamagedRow(row.Seq, "does not follow from row %d: one of them has been replaced", tx.head.Seq)
		}
		tx.replay(row)
		if tx.err != nil {
			return nil, tx.err
		}
	}
	return gaps, nil
}

// undeclared gives the parts of gaps that the ledger does not itself record as lost.
func (s State) undeclared(gaps []Gap) (rest []Gap) {
	declared := slices.SortedFunc(slices.Values(s.Lost), func(a, b Gap) int { return cmp.Compare(a.From, b.From) })
	for _, g := range gaps {
		for _, known := range declared {
			if known.To < g.From || g.To < max(known.From, g.From) {
				continue
			}
			if g.From < known.From {
				rest = append(rest, Gap{g.From, known.From - 1})
			}
			g.From = known.To + 1
		}
		if g.From <= g.To {
			rest = append(rest, g)
		}
	}
	return rest
}

func (s State) checkGaps(gaps []Gap) error {
	missing := s.undeclared(gaps)
	if len(missing) > 0 {
		return DamagedRow(missing[0].From, "is missing")
	}
	return nil
}

func (g Gap) String() string {
	if g.From == g.To {
		return fmt.Sprintf("row %d", g.From)
	}
	return fmt.Sprintf("rows %d to %d", g.From, g.To)
}

// Mend finishes a rebuild by recording it in the journal, and gives the rows newly found to be lost. The journal is
// known to have reached row last, so rows missing up to there are lost too. Lost rows, or a doubt given by the caller,
// keep spending denied until an operator accepts the loss.
func Mend(ctx context.Context, s Store, gaps []Gap, last uint64, doubt string, now time.Time) ([]Gap, error) {
	return Update(ctx, s, func(tx *Tx) ([]Gap, error) {
		state, doubt := tx.State(), doubt
		lost := state.undeclared(gaps)
		if tx.head.Seq < last {
			lost = append(lost, Gap{tx.head.Seq + 1, last})
			tx.head = Head{Seq: last}
		}
		if len(lost) > 0 {
			doubt = fmt.Sprintf("journal %s could not be restored", lost[0])
			if len(lost) > 1 {
				doubt += fmt.Sprintf(", nor %d more runs of rows", len(lost)-1)
			}
		}
		if doubt != "" {
			// A lost row may have been a grant. Clearing the revision makes the guard issue the config's grants again.
			state.Doubt, state.Revision = doubt, ""
		}
		state.ID, state.Lost = cmp.Or(state.ID, rand.Text()), slices.Concat(state.Lost, lost)
		tx.Append(Event{At: now, Kind: "ledger.hydrated", Note: doubt, Ledger: &state})
		return lost, nil
	})
}
