package bolt

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"

	"go.etcd.io/bbolt"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

const (
	journalBucket = "journal"
	indexBucket   = "index"
)

// txn is one state of a ledger's file. It implements [ledger.Reader].
type txn struct {
	*snapshot
	journal, index page
	head           ledger.Head
}

func begin(f *os.File) (t *txn, err error) {
	t = &txn{}
	t.snapshot, err = readSnapshot(f)
	if err != nil {
		return nil, err
	}
	t.journal, err = t.bucket(journalBucket)
	if err != nil {
		return nil, err
	}
	t.index, err = t.bucket(indexBucket)
	if err != nil {
		return nil, err
	}
	c := t.seek(t.journal, func([]byte) bool { return true })
	key, value := c.row()
	if key == nil {
		return t, c.err
	}
	row, err := rowAt(key, value)
	t.head = row.Head
	return t, err
}

func (t *txn) Head() ledger.Head { return t.head }

func (t *txn) Rows(from uint64, visit func(ledger.Row) bool) error {
	first := rowKey(from)
	c := t.seek(t.journal, func(k []byte) bool { return bytes.Compare(k, first) <= 0 })
	key, value := c.row()
	if !bytes.Equal(key, first) {
		key, value = c.next()
	}
	for ; key != nil; key, value = c.next() {
		row, err := rowAt(key, value)
		if err != nil || !visit(row) {
			return err
		}
		from = row.Seq + 1
	}
	if errors.Is(c.err, ledger.ErrDamaged) {
		return ledger.DamagedRow(from, "is on a damaged page")
	}
	return c.err
}

func rowAt(key, value []byte) (ledger.Row, error) {
	if len(key) != 8 {
		return ledger.Row{}, ledger.Damaged("the journal has a key that is not the number of a row")
	}
	seq := binary.BigEndian.Uint64(key)
	switch row, size, ok := decodeRow(value); {
	case !ok || size != len(value):
		return row, ledger.DamagedRow(seq, "cannot be read")
	case row.Seq != seq && row.Sound():
		return row, ledger.DamagedRow(row.Seq, "stands in the place of row %d", seq)
	case row.Seq != seq:
		return row, ledger.DamagedRow(seq, "does not match its hash")
	default:
		return row, nil
	}
}

var errRaced = errors.New("another program wrote to the ledger without its lock")

// commit writes changes on top of this state through bbolt. It rolls them back if the context has ended.
func (t *txn) commit(ctx context.Context, db *bbolt.DB, changes ledger.Changes) error {
	stored, deleted, err := t.relink(changes.Index)
	if err != nil {
		return err
	}
	return db.Update(func(tx *bbolt.Tx) error {
		if uint64(tx.ID()) != t.txid+1 {
			return errRaced
		}
		journal, index := tx.Bucket([]byte(journalBucket)), tx.Bucket([]byte(indexBucket))
		journal.FillPercent = 1 // Rows are only ever appended.
		for _, row := range changes.Rows {
			if err := journal.Put(rowKey(row.Seq), encodeRow(row)); err != nil {
				return err
			}
		}
		for _, l := range stored {
			if err := index.Put(l.key, l.seal()); err != nil {
				return err
			}
		}
		for _, key := range deleted {
			if err := index.Delete([]byte(key)); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
