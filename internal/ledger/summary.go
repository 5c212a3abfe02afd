package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// blockRows is the number of rows that one summary covers.
//
// Decoding a million events would make a report too slow. So the journal is cut into blocks, and the last
// row of a block also writes two summaries: one of the block's entries, and a much smaller one of its estimates.
// A summary depends only on its own rows and never changes. One that is absent, as in a ledger that an earlier release
// wrote, is made from the rows when it is needed.
const blockRows = 128

// blockOf gives the block of a row. Rows and blocks are both numbered from 1.
func blockOf(seq uint64) uint64 { return (seq + blockRows - 1) / blockRows }

// summarizers has an encoder for each kind of summary, by the first byte of its key. An encoder takes the states of
// entries in a run of rows, oldest first, and the number of the first row.
var summarizers = map[string]func(states []*Entry, first uint64) []byte{
	keySummary:   summarizeEntries,
	keyEstimates: summarizeEstimates,
}

// summaryKey sorts the newest block first.
func summaryKey(kind string, block uint64) string { return kind + ordered(^block) }

var errSummary = Damaged("a summary of its journal cannot be read")

// newestOf keeps the newest state of each entry, and lists the newest entry first.
func newestOf(states []*Entry) []*Entry {
	newest := map[string]*Entry{}
	for _, e := range states {
		newest[e.ID] = e
	}
	newestFirst := func(a, b *Entry) int { return cmp.Compare(number(b.ID), number(a.ID)) }
	return slices.SortedFunc(maps.Values(newest), newestFirst)
}

// statesOf gives the states of entries in a block's rows up to the row upTo, including the rows of this transaction. It
// also gives the number of the block's first row.
func (tx *Tx) statesOf(block, upTo uint64) (states []*Entry, first uint64) {
	first, last := (block-1)*blockRows+1, min(block*blockRows, upTo)
	take := func(e *Event) {
		if e.Entry != nil && first <= e.Seq && e.Seq <= last {
			states = append(states, e.Entry)
		}
	}
	if first <= tx.r.Head().Seq {
		tx.Events(first, func(e Event) bool { take(&e); return e.Seq < last })
	}
	for _, row := range tx.rows[max(len(tx.rows)-blockRows, 0):] {
		take(tx.decoded[row.Seq])
	}
	return states, first
}

// summarize puts every summary of a whole block into an index.
func (tx *Tx) summarize(block uint64, index map[string][]byte) {
	states, first := tx.statesOf(block, block*blockRows)
	for kind, encode := range summarizers {
		index[summaryKey(kind, block)] = encode(states, first)
	}
}

// closeBlock writes the summaries if the newest row is the last of its block.
func (tx *Tx) closeBlock() {
	seq := tx.head.Seq
	if seq%blockRows == 0 {
		tx.summarize(blockOf(seq), tx.index)
	}
}

// Moment is a state of the ledger whose summaries can be read after its transaction has ended.
type Moment struct {
	// committed is the last row to read from the journal. later has the states of entries that the transaction added
	// after it, and newest is the number of the transaction's last row.
	committed, newest uint64
	later             []*Entry
}

// Moment gives the state that the transaction sees.
func (tx *Tx) Moment() Moment {
	m := Moment{committed: tx.r.Head().Seq, newest: tx.head.Seq}
	for _, row := range tx.rows {
		e := tx.decoded[row.Seq].Entry
		if e != nil {
			m.later = append(m.later, e)
		}
	}
	return m
}

// MomentOfHolds is [Tx.Moment] for a survey that wants only held entries. While they are few, it reads no summary.
func (tx *Tx) MomentOfHolds() Moment {
	const few = 500
	if len(tx.Holds(few)) == few {
		return tx.Moment()
	}
	m := Moment{newest: tx.head.Seq}
	for _, e := range tx.HeldEntries(few) {
		m.later = append(m.later, &e)
	}
	return m
}

// readSummaries calls read with each summary of one kind, from the newest to the oldest. The first state that read sees
// of an entry is therefore its present one. It works in short transactions, and stops before one if the function enough
// returns true. That function is given a row's number, and every entry created after that row has been passed to read.
func (m Moment) readSummaries(
	ctx context.Context, store Store, kind string, read func([]byte) error, enough func(row uint64) bool,
) error {
	err := read(summarizers[kind](m.later, m.committed+1))
	for block := blockOf(m.committed); err == nil && block > 0 && !enough(block*blockRows); {
		var summaries [][]byte
		summaries, err = fetchSummaries(ctx, store, kind, block, m.committed)
		for _, summary := range summaries {
			block--
			if err == nil {
				err = read(summary)
			}
		}
	}
	return err
}

// SummaryKeeper is a [Store] that can keep the summaries that a reader had to make, so that the next one finds them.
type SummaryKeeper interface {
	KeepSummaries(ctx context.Context, byKey map[string][]byte) error
}

// fetchSummaries gives the summaries of some blocks, from one block backwards, for the journal up to a row.
func fetchSummaries(ctx context.Context, store Store, kind string, from, upTo uint64) ([][]byte, error) {
	const mostRead, mostMade = 1024, 8
	type batch struct {
		summaries [][]byte
		made      map[string][]byte
	}
	b, err := View(ctx, store, func(tx *Tx) (batch, error) {
		var summaries [][]byte
		block, made := from, map[string][]byte{}
		if block*blockRows > upTo {
			summaries = append(summaries, summarizers[kind](tx.statesOf(block, upTo)))
			block--
		}
		tx.scan(kind, ordered(^block), func(key string, summary []byte) bool {
			if key != summaryKey(kind, block) {
				return false
			}
			summaries, block = append(summaries, slices.Clone(summary)), block-1
			return len(summaries) < mostRead
		})
		for ; block > 0 && len(summaries) < mostMade && tx.err == nil; block-- {
			tx.summarize(block, made)
			summaries = append(summaries, made[summaryKey(kind, block)])
		}
		return batch{summaries, made}, nil
	})
	keeper, keeps := store.(SummaryKeeper)
	if keeps && err == nil && len(b.made) > 0 {
		_ = keeper.KeepSummaries(ctx, b.made) // A ledger that cannot be written can still be read.
	}
	return b.summaries, err
}
