// Package ledger is one hash-chained journal and the indexes derived from it, over any [Store].
//
// Each event carries the whole new state of one record. [Tx.Append] is the only writer of the indexes,
// so replaying the journal rebuilds them exactly.
package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
)

// Format is the version of the journal and of its indexes.
const Format = 1

// ErrDamaged marks a ledger that is missing, damaged or not the one last written. Nothing may be authorized against it.
var ErrDamaged = errors.New("the ledger cannot be trusted")

// Damaged gives an error that wraps [ErrDamaged] and says what is wrong.
func Damaged(format string, args ...any) error {
	return &damage{format, args}
}

// damage formats its message only when asked, because every process creates several of these errors as it starts.
type damage struct {
	format string
	args   []any
}

func (d *damage) Error() string { return ErrDamaged.Error() + ": " + fmt.Sprintf(d.format, d.args...) }

func (d *damage) Unwrap() error { return ErrDamaged }

// RowError is an [ErrDamaged] that names the journal row at fault.
type RowError struct {
	Seq   uint64
	Fault string
}

func (e *RowError) Error() string {
	return fmt.Sprintf("%v: journal row %d %s", ErrDamaged, e.Seq, e.Fault)
}

func (e *RowError) Unwrap() error { return ErrDamaged }

// DamagedRow gives a [RowError] that says what is wrong with a row.
func DamagedRow(seq uint64, format string, args ...any) error {
	return &RowError{seq, fmt.Sprintf(format, args...)}
}

// Store keeps journal rows and an ordered index. It knows the meaning of neither.
type Store interface {
	// View reads one consistent state. It may call read more than once.
	View(ctx context.Context, read func(Reader) error) error
	// Update reads the newest state, excluding other writers, and commits the changes durably or not at all.
	// It may call decide more than once.
	Update(ctx context.Context, decide func(Reader) (Changes, error)) error
	// Watch signals after commits, of any process, until the context ends.
	Watch(ctx context.Context) (<-chan struct{}, error)
}

// Reader is one state of a store. What it gives is valid until its transaction ends and must not be changed.
type Reader interface {
	Head() Head
	// Rows visits the journal from a sequence number on, until visit gives false.
	Rows(from uint64, visit func(Row) bool) error
	// Get gives nil for a key that is absent.
	Get(key string) ([]byte, error)
	// Scan visits the keys from one up to but not including another, until visit gives false.
	Scan(from, to string, visit func(key string, value []byte) bool) error
}

// Changes is what one transaction writes. A nil value deletes its key.
type Changes struct {
	Rows  []Row
	Index map[string][]byte
}

// Hash is a link of the chain.
type Hash [sha256.Size]byte

// Head names the newest row.
type Head struct {
	Seq  uint64
	Hash Hash
}

// Row is one event in the chain. It holds the previous row's hash as well as its own, so it can be checked alone, and a
// damaged row does not make its neighbours unusable.
type Row struct {
	Head
	Prev Hash
	// Body is the [Event] as JSON.
	Body []byte
}

func (r Row) sum() (sum Hash) {
	h := sha256.New()
	h.Write(binary.BigEndian.AppendUint64(r.Prev[:], r.Seq))
	h.Write(r.Body)
	h.Sum(sum[:0])
	return sum
}

// Next gives the row that follows the head with this body.
func (h Head) Next(body []byte) Row {
	row := Row{Head: Head{Seq: h.Seq + 1}, Prev: h.Hash, Body: body}
	row.Hash = row.sum()
	return row
}

// Sound reports whether the row's hash is that of its content.
func (r Row) Sound() bool { return r.Hash == r.sum() }

// Follows reports whether the row is sound and comes right after the head.
func (r Row) Follows(h Head) bool { return r.Seq == h.Seq+1 && r.Prev == h.Hash && r.Sound() }
