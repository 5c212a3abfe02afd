package bolt

import (
	"bytes"
	"sort"
)

// page is a node of a B+tree. It holds the header, one element for each key, and then the keys and values with no gaps.
// A leaf's element has flags, position, key length and value length, of 4 bytes each. A branch's element has position,
// key length and the child's page id, of 4, 4 and 8 bytes. A position is an offset from the start of its element.
type page []byte

const elementLen = 16

func (p page) leaf() bool           { return u16(p[8:]) == leafPage }
func (p page) count() int           { return int(u16(p[10:])) }
func (p page) element(i int) []byte { return p[pageHeaderLen+i*elementLen:] }
func (p page) child(i int) uint64   { return u64(p.element(i)[8:]) }

// span gives where the key of an element starts in the page, where its value starts, and where that ends.
func (p page) span(i int) (key, value, end uint64) {
	e, base := p.element(i), uint64(pageHeaderLen+i*elementLen)
	if p.leaf() {
		key = base + u32(e[4:])
		value = key + u32(e[8:])
		return key, value, value + u32(e[12:])
	}
	key = base + u32(e)
	return key, key + u32(e[4:]), key + u32(e[4:])
}

func (p page) key(i int) []byte {
	key, value, _ := p.span(i)
	return p[key:value:value]
}

func (p page) value(i int) []byte {
	_, value, end := p.span(i)
	return p[value:end:end]
}

// measure gives the full length of a page from its header and elements. It reports false if its keys and values have
// gaps or overlap.
func (p page) measure() (size uint64, ok bool) {
	if len(p) < pageHeaderLen || !p.leaf() && (u16(p[8:]) != branchPage || p.count() == 0) {
		return 0, false
	}
	size = uint64(pageHeaderLen + p.count()*elementLen)
	if size > uint64(len(p)) {
		return 0, false
	}
	for i := range p.count() {
		key, value, end := p.span(i)
		if key != size || value == key {
			return 0, false
		}
		size = end
	}
	return size, true
}

func (p page) ordered() bool {
	var last []byte
	for i := range p.count() {
		key := p.key(i)
		if bytes.Compare(last, key) >= 0 {
			return false
		}
		last = key
	}
	return true
}

// maxDepth is deeper than any real tree. Reaching it means that damaged pages form a cycle.
const maxDepth = 64

// cursor is a position in a tree. It checks each page against its parent. After a failure it gives no more rows.
type cursor struct {
	*snapshot
	path []step
	err  error
}

// step is a position on one page. Every key under the page sorts before limit, unless limit is nil.
type step struct {
	page
	at    int
	limit []byte
}

// seek gives a cursor at the last key for which within holds, or just before the first key if there is none.
func (s *snapshot) seek(top page, within func(key []byte) bool) *cursor {
	c := &cursor{snapshot: s, path: append(make([]step, 0, 4), step{page: top})}
	c.descend(within)
	return c
}

func (c *cursor) descend(within func(key []byte) bool) {
	for c.err == nil {
		here := &c.path[len(c.path)-1]
		here.at = sort.Search(here.count(), func(i int) bool { return !within(here.key(i)) }) - 1
		if here.leaf() {
			return
		}
		here.at = max(here.at, 0)
		c.enter()
	}
}

func (c *cursor) enter() {
	here := c.path[len(c.path)-1]
	below, err := c.under(here, here.at)
	c.path, c.err = append(c.path, below), err
	if err == nil && len(c.path) > maxDepth {
		c.err = badPage(here.child(here.at))
	}
}

// under gives a child of a branch. It checks that the child starts with the key that the branch lists for it, and ends
// before the branch's next key.
func (c *cursor) under(branch step, i int) (step, error) {
	limit := branch.limit
	if i+1 < branch.count() {
		limit = branch.key(i + 1)
	}
	p, err := c.page(branch.child(i))
	if err == nil && (p.count() == 0 || !bytes.Equal(p.key(0), branch.key(i)) ||
		limit != nil && bytes.Compare(p.key(p.count()-1), limit) >= 0) {
		err = badPage(branch.child(i))
	}
	return step{page: p, limit: limit}, err
}

// row gives the key and value at the cursor, or nil where there is none.
func (c *cursor) row() (key, value []byte) {
	here := c.path[len(c.path)-1]
	if c.err != nil || here.at < 0 || here.at >= here.count() {
		return nil, nil
	}
	if u32(here.element(here.at)) != 0 { // The flags must be zero, or bbolt would treat the value as a bucket.
		c.err = badPage(u64(here.page))
		return nil, nil
	}
	return here.key(here.at), here.value(here.at)
}

// next moves one key on and gives its row.
func (c *cursor) next() (key, value []byte) {
	for depth := len(c.path) - 1; depth >= 0 && c.err == nil; depth-- {
		if c.path[depth].at+1 < c.path[depth].count() {
			c.path = c.path[:depth+1]
			c.path[depth].at++
			for c.err == nil && !c.path[len(c.path)-1].leaf() {
				c.enter()
			}
			return c.row()
		}
	}
	return nil, nil
}

// checkNeighbours checks the pages that bbolt may merge with those of the path when the key is deleted.
func (c *cursor) checkNeighbours() error {
	for _, branch := range c.path[:len(c.path)-1] {
		for i := max(branch.at-1, 0); c.err == nil && i <= min(branch.at+1, branch.count()-1); i++ {
			_, c.err = c.under(branch, i)
		}
	}
	return c.err
}
