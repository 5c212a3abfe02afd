package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Tx is one transaction. It sees its own changes.
//
// Its methods return no errors. Instead it remembers the first failure: later reads give nothing, and the transaction
// fails with that error, whatever its function returned.
type Tx struct {
	r        Reader
	head     Head
	rows     []Row
	index    map[string][]byte
	nodes    map[string]*node
	postings map[string][]posting
	decoded  map[uint64]*Event
	err      error
}

// Update runs fn and commits what it appended.
func Update[T any](ctx context.Context, s Store, fn func(*Tx) (T, error)) (T, error) {
	var result, zero T
	err := s.Update(ctx, func(r Reader) (changes Changes, err error) {
		tx := begin(r)
		result, err = run(tx, fn)
		if err != nil {
			return changes, err
		}
		return tx.changes(), nil
	})
	if err != nil {
		return zero, err // After a timeout fn may still be writing to result, so reading it would be a race.
	}
	return result, nil
}

// View runs fn and discards anything that it appended.
func View[T any](ctx context.Context, s Store, fn func(*Tx) (T, error)) (T, error) {
	var result, zero T
	err := s.View(ctx, func(r Reader) (err error) {
		result, err = run(begin(r), fn)
		return err
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}

func run[T any](tx *Tx, fn func(*Tx) (T, error)) (result T, err error) {
	if tx.err == nil {
		result, err = fn(tx)
	}
	return result, cmp.Or(tx.err, err)
}

func begin(r Reader) *Tx {
	tx := &Tx{
		r: r, head: r.Head(), index: map[string][]byte{}, nodes: map[string]*node{}, postings: map[string][]posting{},
		decoded: map[uint64]*Event{},
	}
	if tx.head.Seq == 0 {
		return tx
	}
	switch stamp := tx.get(keyStamp); {
	case len(stamp) > 0 && stamp[0] > Format:
		tx.fail(tooNew(int(stamp[0])))
	case string(stamp) != string(tx.stamp()):
		tx.fail(Damaged("its indexes are not those of journal row %d", tx.head.Seq))
	}
	return tx
}

func tooNew(format int) error {
	return fmt.Errorf("the ledger has format %d and this build reads format %d: upgrade vaduno-hook", format, Format)
}

// stamp gives the index value that records the format, and the row up to which the indexes were derived.
func (tx *Tx) stamp() []byte { return append([]byte{Format}, tx.head.Hash[:]...) }

func (tx *Tx) changes() Changes {
	if len(tx.rows) == 0 {
		return Changes{}
	}
	for key, n := range tx.nodes {
		if n.changed {
			tx.index[key] = n.encode()
		}
	}
	tx.index[keyStamp] = tx.stamp()
	return Changes{Rows: tx.rows, Index: tx.index}
}

func (tx *Tx) fail(err error) { tx.err = cmp.Or(tx.err, err) }

// Head names the newest row, this transaction's included.
func (tx *Tx) Head() Head { return tx.head }

// NextID gives the id for a record that the next event creates. An id ends in the number of that event's row.
func (tx *Tx) NextID(prefix string) string {
	return prefix + "_" + strconv.FormatUint(tx.head.Seq+1, 10)
}

// Append adds an event to the journal and updates the indexes.
func (tx *Tx) Append(e Event) {
	e.Seq, e.At = tx.head.Seq+1, e.At.UTC()
	body, err := wire.EncodeRecord(&e)
	if err != nil {
		tx.fail(err)
		return
	}
	tx.replay(tx.head.Next(body))
}

// replay adds a row to the transaction. It indexes the event as decoded from the row's bytes, so that a rebuild gives
// the same indexes and the transaction shares no memory with the caller's record.
func (tx *Tx) replay(row Row) {
	e := tx.decode(row)
	if e == nil {
		return
	}
	tx.rows, tx.head, tx.decoded[row.Seq] = append(tx.rows, row), row.Head, e
	tx.apply(e)
	tx.closeBlock()
}

func (tx *Tx) decode(row Row) *Event {
	e, err := row.Event()
	if err != nil {
		tx.fail(err)
		return nil
	}
	return &e
}

// Event checks and decodes the row.
func (r Row) Event() (e Event, err error) {
	if !r.Sound() {
		return e, DamagedRow(r.Seq, "does not match its hash")
	}
	err = wire.DecodeRecord(r.Body, &e)
	if err != nil || e.Seq != r.Seq {
		return e, DamagedRow(r.Seq, "is not an event of that number")
	}
	if e.Ledger != nil && e.Ledger.Format > Format {
		return e, tooNew(e.Ledger.Format)
	}
	return e, nil
}

// Events visits the committed journal from a sequence number on, until visit gives false.
func (tx *Tx) Events(from uint64, visit func(Event) bool) {
	tx.fail(tx.r.Rows(from, func(row Row) bool {
		e := tx.decode(row)
		return e != nil && visit(*e)
	}))
}

// follow gives the event that an index value points to, or an empty one for nil.
func (tx *Tx) follow(pointer []byte) *Event {
	if pointer == nil {
		return &Event{}
	}
	seq, _ := binary.Uvarint(pointer)
	cached, ok := tx.decoded[seq]
	if ok {
		return cached
	}
	var found Event
	tx.Events(seq, func(e Event) bool { found = e; return false })
	if found.Seq != seq || seq == 0 {
		tx.fail(DamagedRow(seq, "is missing"))
		return &Event{}
	}
	// A long listing reads each row only once, so keeping them all would waste memory.
	if len(tx.decoded) < 1024 {
		tx.decoded[seq] = &found
	}
	return &found
}

func (tx *Tx) get(key string) []byte {
	changed, ok := tx.index[key]
	if ok || tx.err != nil {
		return changed
	}
	value, err := tx.r.Get(key)
	tx.fail(err)
	return value
}

// scan visits the keys with a prefix, starting at prefix+from. It sees this transaction's own changes.
func (tx *Tx) scan(prefix, from string, visit func(key string, value []byte) bool) {
	tx.fail(ScanOver(tx.r, tx.index, prefix+from, prefix+pastKeys, func(key string, value []byte) bool {
		return visit(key, value) && tx.err == nil
	}))
}

// ScanOver is [Reader.Scan] with uncommitted changes laid over the reader.
func ScanOver(r Reader, changed map[string][]byte, from, to string, visit func(key string, value []byte) bool) error {
	var own []string
	for key := range changed {
		if from <= key && key < to {
			own = append(own, key)
		}
	}
	slices.Sort(own)
	more := true
	flush := func(upTo string) {
		for ; more && len(own) > 0 && own[0] <= upTo; own = own[1:] {
			value := changed[own[0]]
			if value != nil {
				more = visit(own[0], value)
			}
		}
	}
	err := r.Scan(from, to, func(key string, value []byte) bool {
		flush(key)
		_, shadowed := changed[key]
		if more && !shadowed {
			more = visit(key, value)
		}
		return more
	})
	if err == nil {
		flush(to)
	}
	return err
}
