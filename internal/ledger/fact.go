package ledger

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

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

// fact is one line of an entry, as a summary holds it. Each of its texts is an index into the summary's list of texts.
type fact struct {
	entry            uint64
	at               int64
	texts            [textsOfLine]uint32
	amount, refunded policy.Amount
	calls            int64
	// tokens counts input, cached input and output.
	tokens [3]int64
	// unpriced says that the line holds no money because nobody knows its price. estimated says that its cost is a
	// guess.
	unpriced, estimated bool
}

// A stored fact starts with a mask. It has a bit for each text that differs from the fact before, and then these bits.
const (
	isUnpriced = 1 << (textsOfLine + iota)
	isEstimated
	hasTokens
)

func factOf(e *Entry, l Line) fact {
	f := fact{entry: number(e.ID), at: e.At.UnixNano(), amount: l.Amount, refunded: l.Refunded, calls: max(l.Calls, 1)}
	// The part of a lease that its meter has not reported on is not counted as requests.
	if !e.Lease.IsZero() && l.Model == "" && (e.State == Held || slices.Contains(e.Flags, FlagLost)) {
		f.calls = 0
	}
	if l.Tokens != nil {
		f.tokens = [...]int64{l.Tokens.Input, l.Tokens.Cached, l.Tokens.Output}
	}
	f.unpriced = l.LacksPrice()
	f.estimated = e.Estimated(l) > 0
	return f
}

// summarizeEntries encodes the number of texts, each text, and then a fact for each line.
func summarizeEntries(states []*Entry, _ uint64) []byte {
	var texts, facts []byte
	var last fact
	places := map[string]uint32{}
	for _, e := range newestOf(states) {
		accounts := string(pack(e.AccountNames()...))
		for _, l := range e.Lines {
			f := factOf(e, l)
			if l.Tokens != nil { // Tokens that cost nothing are summed with the others.
				l.Currency = cmp.Or(l.Currency, e.Currency)
			}
			for i, text := range [textsOfLine]string{
				e.State, accounts, e.Project, e.Session, e.Host, l.Merchant, l.Rule, l.Category, l.Model, l.Currency,
			} {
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

// encode appends the fact as its difference from the one before.
func (f fact) encode(out []byte, last fact) []byte {
	var mask uint64
	var changed []byte
	for i, place := range f.texts {
		if place != last.texts[i] {
			mask, changed = mask|1<<i, binary.AppendUvarint(changed, uint64(place))
		}
	}
	numbers := []int64{int64(f.entry - last.entry), f.at - last.at, int64(f.amount), int64(f.refunded), f.calls}
	if f.unpriced {
		mask |= isUnpriced
	}
	if f.estimated {
		mask |= isEstimated
	}
	if f.tokens != [3]int64{} {
		mask |= hasTokens
		numbers = append(numbers, f.tokens[:]...)
	}
	out = append(binary.AppendUvarint(out, mask), changed...)
	for _, n := range numbers {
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
	f.unpriced, f.estimated = mask&isUnpriced != 0, mask&isEstimated != 0
	f.entry, f.at = f.entry+uint64(d.signed()), f.at+d.signed()
	f.amount, f.refunded, f.calls = policy.Amount(d.signed()), policy.Amount(d.signed()), d.signed()
	f.tokens = [3]int64{}
	if mask&hasTokens != 0 {
		f.tokens = [3]int64{d.signed(), d.signed(), d.signed()}
	}
}

func (d *decoder) signed() int64 {
	n := d.number()
	return int64(n>>1) ^ -int64(n&1)
}
