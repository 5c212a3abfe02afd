package postgres

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// endOfKeys sorts after every key.
const endOfKeys = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"

// cache holds index keys and rows of one state of the database. It also records which keys are absent, because most
// reads of a decision ask about keys that do not exist.
type cache struct {
	entries []entry // in order of key
	rows    map[uint64]ledger.Row
	// trimAt is the number of entries at which the unused ones are dropped.
	trimAt int
}

// entry is one cached key. A nil value means that the key is known to be absent.
type entry struct {
	key   string
	value []byte
	// dense says that no key lies between this entry and the next.
	dense bool
	// used says that it has answered a read since the last trim.
	used bool
}

const maxCached = 16384

func newCache() *cache { return &cache{rows: map[uint64]ledger.Row{}} }

// trim drops the entries that have not been read since the last trim, once there are trimAt entries. Most keys are
// written once and never read, and inserting into a long list is slow.
func (c *cache) trim() {
	if len(c.rows) >= maxCached {
		clear(c.rows)
	}
	if len(c.entries) < c.trimAt {
		return
	}
	kept := c.entries[:0]
	for _, e := range c.entries {
		if e.used {
			kept = append(kept, entry{key: e.key, value: e.value, dense: e.dense})
		} else if len(kept) > 0 {
			kept[len(kept)-1].dense = false
		}
	}
	clear(c.entries[len(kept):])
	c.entries, c.trimAt = kept, len(kept)+maxCached/2
}

func (c *cache) search(key string) (int, bool) {
	return slices.BinarySearchFunc(c.entries, key, func(e entry, key string) int { return strings.Compare(e.key, key) })
}

// next gives the first entry at or after a key. It reports false if the database may hold an earlier key that is not
// cached.
func (c *cache) next(key string) (entry, bool) {
	i, found := c.search(key)
	if !found && (i == 0 || !c.entries[i-1].dense) {
		return entry{}, false
	}
	c.entries[i].used = true
	if !found {
		c.entries[i-1].used = true
	}
	return c.entries[i], true
}

// cover stores a run of keys that are adjacent in the database, in place of the entries from its first key to its last.
func (c *cache) cover(run []entry) {
	if len(c.entries) > 4*maxCached {
		c.entries = nil // A long scan must not keep all that it has passed.
	}
	last := len(run) - 1
	for i := range last {
		run[i].dense = true
	}
	first, _ := c.search(run[0].key)
	end, found := c.search(run[last].key)
	if found {
		end++
	}
	run[last].dense = end > 0 && c.entries[end-1].dense
	c.entries = slices.Replace(c.entries, first, end, run...)
}

func (c *cache) clear() { *c = *newCache() }

// set records a changed key. If the cache does not cover that range of keys, it stores nothing, and a later read
// fetches the key.
func (c *cache) set(key string, value []byte) {
	switch i, found := c.search(key); {
	case found:
		c.entries[i].value = value
	case i > 0 && c.entries[i-1].dense:
		c.entries = slices.Insert(c.entries, i, entry{key: key, value: value, dense: true})
	}
}

func (c *cache) learn(changes ledger.Changes) {
	for key, value := range changes.Index {
		c.set(key, value)
	}
	for _, row := range changes.Rows {
		c.rows[row.Seq] = row
	}
}
