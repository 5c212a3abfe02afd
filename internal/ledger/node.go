package ledger

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// counts is a sum of usage, or a change to one.
type counts struct {
	money, credits, calls int64
	// carry extends money to 128 bits, so that no number of payments can wrap a sum.
	carry int64
}

// change gives the counts of one line of an entry. The sign is +1 to add the line and -1 to take it away.
func change(money policy.Amount, credits, calls, sign int64) counts {
	c := counts{money: sign * int64(money), credits: sign * credits, calls: sign * max(calls, 1)}
	c.carry = c.money >> 63
	return c
}

func (c counts) plus(d counts) counts {
	money, carry := bits.Add64(uint64(c.money), uint64(d.money), 0)
	return counts{int64(money), c.credits + d.credits, c.calls + d.calls, c.carry + d.carry + int64(carry)}
}

// cell is the usage of one child of a node in one currency.
type cell struct {
	slot     uint64
	currency string
	counts
}

// node is one value of the usage index: cells in order of slot, then currency.
type node struct {
	cells           []cell
	exists, changed bool
}

func (n *node) add(slot uint64, currency string, c counts) {
	n.exists, n.changed = true, true
	i, found := slices.BinarySearchFunc(n.cells, cell{slot: slot, currency: currency}, func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.currency, b.currency))
	})
	if !found {
		n.cells = slices.Insert(n.cells, i, cell{slot: slot, currency: currency})
	}
	n.cells[i].counts = n.cells[i].plus(c)
	if n.cells[i].counts == (counts{}) {
		n.cells = slices.Delete(n.cells, i, i+1)
	}
}

// addAll adds cells to slot 0, ignoring their own slots.
func (n *node) addAll(cells []cell) {
	for _, c := range cells {
		n.add(0, c.currency, c.counts)
	}
}

func (n *node) encode() []byte {
	out := binary.AppendUvarint(make([]byte, 0, 16*len(n.cells)+1), uint64(len(n.cells)))
	for _, c := range n.cells {
		for _, v := range [...]uint64{
			c.slot, uint64(c.money), uint64(c.carry), uint64(c.credits), uint64(c.calls), uint64(len(c.currency)),
		} {
			out = binary.AppendUvarint(out, v)
		}
		out = append(out, c.currency...)
	}
	return out
}

func (n *node) decode(data []byte) error {
	n.exists = data != nil
	if !n.exists {
		return nil
	}
	d := decoder{data: data}
	count := d.number()
	n.cells = make([]cell, 0, min(count, uint64(len(data)))+1)
	for ; count > 0 && !d.broken; count-- {
		c := cell{slot: d.number()}
		c.money, c.carry, c.credits, c.calls = int64(d.number()), int64(d.number()), int64(d.number()),
			int64(d.number())
		c.currency = d.text()
		n.cells = append(n.cells, c)
	}
	if d.broken || len(d.data) > 0 {
		return errUsage
	}
	return nil
}

var errUsage = Damaged("a part of the usage index cannot be read")

// decoder reads varints, and texts that have their length in front as a varint.
type decoder struct {
	data   []byte
	broken bool
	last   string
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.data)
	d.broken, d.data = d.broken || size <= 0, d.data[max(size, 0):]
	return n
}

func (d *decoder) text() string {
	size := d.number()
	d.broken = d.broken || size > uint64(len(d.data))
	if d.broken {
		return ""
	}
	// A node repeats its currency in every cell, so reusing the string saves allocations.
	if d.last != string(d.data[:size]) {
		d.last = string(d.data[:size])
	}
	d.data = d.data[size:]
	return d.last
}

func tally(cells []cell) (t policy.Tally) {
	for _, c := range cells {
		t.Credits, t.Calls = t.Credits+c.credits, t.Calls+c.calls
		money := policy.Amount(c.money)
		if c.carry != 0 || money < 0 {
			money = math.MaxInt64
		}
		if money != 0 {
			if t.Money == nil {
				t.Money = map[string]policy.Amount{}
			}
			t.Money[c.currency] = t.Money[c.currency].Plus(money)
		}
	}
	return t
}
