package bolt

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Each index value ends in a checksum of its key, the value and the next key. The checksum therefore proves that no key
// lies between the two, and a lost row cannot pass for an absent key. firstKey sorts before every other key.
const (
	firstKey    = "\x00"
	checksumLen = 4
)

var errIndex = ledger.Damaged("a row of its indexes does not match its checksum")

// link is one index row, with the key that follows it.
type link struct{ key, value, next []byte }

func (l link) seal() []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, len(l.value)+checksumLen), l.value...), l.checksum())
}

func (l link) checksum() uint32 {
	sum := uint32(len(l.key))<<16 | uint32(len(l.next))
	for _, part := range [...][]byte{l.key, l.value, l.next} {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum
}

// link checks the row at the cursor, and moves on to the next.
func (c *cursor) link() (link, error) {
	key, sealed := c.row()
	next, _ := c.next()
	end := len(sealed) - checksumLen
	if c.err != nil || end < 0 {
		return link{}, cmp.Or(c.err, errIndex)
	}
	l := link{key, sealed[:end:end], next}
	if l.checksum() != binary.BigEndian.Uint32(sealed[end:]) {
		return link{}, errIndex
	}
	return l, nil
}

// upTo gives a cursor at a key, or else at the row before where it would be.
func (t *txn) upTo(key string) *cursor {
	return t.seek(t.index, func(k []byte) bool { return string(k) <= key })
}

// before gives a cursor at the last row that sorts before a key.
func (t *txn) before(key string) *cursor {
	return t.seek(t.index, func(k []byte) bool { return string(k) < key })
}

func (t *txn) Get(key string) ([]byte, error) {
	l, err := t.upTo(key).link()
	if err != nil || string(l.key) != key {
		return nil, err
	}
	return l.value, nil
}

func (t *txn) Scan(from, to string, visit func(string, []byte) bool) error {
	c := t.before(max(from, firstKey+"\x00"))
	l, err := c.link()
	for err == nil && l.next != nil && string(l.next) < to {
		l, err = c.link()
		if err == nil && !visit(string(l.key), l.value) {
			break
		}
	}
	return err
}

// relink turns changes into the rows to store, in ascending order, and the keys to delete. Adding or deleting a key
// also changes the checksum of the row before it. On the way, relink reads and checks every page that bbolt will visit.
func (t *txn) relink(changes map[string][]byte) (stored []link, deleted []string, err error) {
	var last link // The last remaining row that sorts before the current key.
	store := func(l link) {
		n := len(stored)
		if n > 0 && string(stored[n-1].key) == string(l.key) {
			stored = stored[:n-1]
		}
		stored, last = append(stored, l), l
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if last.key == nil || last.next != nil && string(last.next) < key {
			last, err = t.before(key).link()
			if err != nil {
				return nil, nil, err
			}
		}
		value, exists, following := changes[key], string(last.next) == key, last.next
		if exists {
			c := t.upTo(key)
			if value == nil {
				err = c.checkNeighbours()
			}
			old, linkErr := c.link()
			err = cmp.Or(err, linkErr)
			if err != nil {
				return nil, nil, err
			}
			following = old.next
		}
		switch {
		case value == nil && exists:
			deleted = append(deleted, key)
			store(link{last.key, last.value, following})
		case value != nil && !exists:
			store(link{last.key, last.value, []byte(key)})
			fallthrough
		case value != nil:
			store(link{[]byte(key), value, following})
		}
	}
	return stored, deleted, nil
}
