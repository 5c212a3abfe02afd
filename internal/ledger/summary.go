package ledger

import (
	"encoding/binary"
	"slices"

	"github.com/vaduno/vaduno-hook/guard/policy"
)

// A report cannot decode a million events in time. So the journal is cut into blocks of blockRows rows, and the last row of a
// block also writes a summary of the block's entries, in a few bytes for each. A summary depends only on its own rows and
// never changes. One that is absent, as in a ledger that an older build wrote, is made from the rows when it is needed.
const blockRows = 128

// blockOf gives the block of a row. Rows and blocks are both numbered from 1.
func blockOf(seq uint64) uint64 { return (seq + blockRows - 1) / blockRows }

// summaryKey sorts the newest block first.
func summaryKey(block uint64) string { return keySummary + ordered(^block) }

// The texts of a line, in the order in which a summary stores them.
const (
	ofState = iota
	ofAccounts
	ofProject
	ofSession
	ofHost
	ofMerchant
	ofRule
	ofCategory
	ofModel
	ofCurrency
	textsOfLine
)

// fact is one line of an entry, as a summary holds it. Its texts are places in a list of texts.
type fact struct {
	entry            uint64
	at               int64
	texts            [textsOfLine]uint32
	amount, refunded policy.Amount
	calls            int64
	// unpriced says that the line holds no money because nobody knows its price.
	unpriced bool
}

// summarize encodes states of entries, given oldest first. It keeps the newest state of each, and lists the newest entry first.
// The result has the number of texts, each text, and then the facts.
func summarize(states []*Entry) []byte {
	newest, numbers := map[uint64]*Entry{}, []uint64(nil)
	for _, e := range states {
		n := number(e.ID)
		if newest[n] == nil {
			numbers = append(numbers, n)
		}
		newest[n] = e
	}
	slices.Sort(numbers)
	var texts, facts []byte
	var last fact
	places := map[string]uint32{}
	for _, n := range slices.Backward(numbers) {
		e := newest[n]
		accounts := string(pack(e.AccountNames()...))
		for _, l := range e.Lines {
			f := fact{entry: n, at: e.At.UnixNano(), amount: l.Amount, refunded: l.Refunded, calls: max(l.Calls, 1)}
			if !e.Lease.IsZero() && l.Model == "" && e.State == Held { // The unspent part of a lease stands for no request.
				f.calls = 0
			}
			f.unpriced = l.Amount == 0 && (l.Unknown || l.Unpriced || l.Ask != "" && l.Currency == "")
			for i, text := range [textsOfLine]string{e.State, accounts, e.Project, e.Session, e.Host, l.Merchant, l.Rule, l.Category, l.Model, l.Currency} {
				place, listed := places[text]
				if !listed {
					place = uint32(len(places))
					places[text], texts = place, append(binary.AppendUvarint(texts, uint64(len(text))), text...)
				}
				f.texts[i] = place
			}
			facts, last = f.encode(facts, last), f
		}
	}
	return slices.Concat(binary.AppendUvarint(nil, uint64(len(places))), texts, facts)
}

// encode appends the fact as its difference from the one before. A mask has a bit for each text that differs, and one for unpriced.
func (f fact) encode(out []byte, last fact) []byte {
	var mask uint64
	var changed []byte
	for i, place := range f.texts {
		if place != last.texts[i] {
			mask, changed = mask|1<<i, binary.AppendUvarint(changed, uint64(place))
		}
	}
	if f.unpriced {
		mask |= 1 << textsOfLine
	}
	out = append(binary.AppendUvarint(out, mask), changed...)
	for _, n := range [...]int64{int64(f.entry - last.entry), f.at - last.at, int64(f.amount), int64(f.refunded), f.calls} {
		out = binary.AppendVarint(out, n)
	}
	return out
}

// decode turns the fact into the next one. texts is how many texts the summary lists.
func (f *fact) decode(d *decoder, texts int) {
	mask := d.number()
	for i := range f.texts {
		if mask&(1<<i) != 0 {
			f.texts[i] = uint32(d.number())
		}
		d.broken = d.broken || int(f.texts[i]) >= texts
	}
	f.unpriced = mask&(1<<textsOfLine) != 0
	f.entry, f.at = f.entry+uint64(d.signed()), f.at+d.signed()
	f.amount, f.refunded, f.calls = policy.Amount(d.signed()), policy.Amount(d.signed()), d.signed()
}

func (d *decoder) signed() int64 {
	n := d.number()
	return int64(n>>1) ^ -int64(n&1)
}

// summaryOf summarizes the rows of a block up to a row, this transaction's included.
func (tx *Tx) summaryOf(block, upTo uint64) []byte {
	first, last := (block-1)*blockRows+1, min(block*blockRows, upTo)
	var states []*Entry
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
	return summarize(states)
}

// closeBlock writes a summary if the newest row is the last of its block.
func (tx *Tx) closeBlock() {
	if seq := tx.head.Seq; seq%blockRows == 0 {
		tx.index[summaryKey(blockOf(seq))] = tx.summaryOf(blockOf(seq), seq)
	}
}
