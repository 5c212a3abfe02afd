package ledger

import (
	"math"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// A series is the usage of one account, whole or in one bucket of an "each" limit. Every series is kept
// whether or not a limit reads it, so a limit added today counts what was spent yesterday.
//
// A series is stored as a radix tree over time. A node lists the sums of its children, and the lowest nodes list exact
// nanoseconds. To sum a window takes at most two nodes on each level, one for each end, however long the history is.

// childShift is, for each level, how many bits of an instant one child spans. That is 208 days at the top, and a second
// near the bottom.
var childShift = [...]uint{54, 48, 42, 36, 30, 0}

// place is one node of a series: its level and the instants that it spans, both included.
type place struct {
	level       int
	first, last uint64
}

var top = place{last: math.MaxUint64}

func (p place) slot(at uint64) uint64 { return (at - p.first) >> childShift[p.level] }

func (p place) child(slot uint64) place {
	first := p.first + slot<<childShift[p.level]
	return place{p.level + 1, first, first + (1<<childShift[p.level] - 1)}
}

// key gives a node's key. A node sorts after its children, so the nodes that a new payment changes stand together at
// the end of the series.
func (p place) key(series string) string {
	return keyUsage + series + ordered(p.last) + string(rune(len(childShift)-p.level))
}

func epochKey(series string, epoch uint64) string { return top.key(series) + ordered(epoch) }

func sessionKey(series, session string) string { return keySession + session + series }

func (tx *Tx) node(key string) *node {
	n, ok := tx.nodes[key]
	if !ok {
		n = &node{}
		tx.fail(n.decode(tx.get(key)))
		tx.nodes[key] = n
	}
	return n
}

// series reads one series: its stored nodes plus its account's recent postings.
type series struct {
	tx     *Tx
	name   string
	recent []posting
}

func (tx *Tx) series(account string, m policy.Meter) series {
	s := series{tx: tx, name: name(account, m.Each, m.Bucket)}
	s.recent = tx.recent(account)
	if m.Each != "" {
		s.recent = slices.DeleteFunc(slices.Clone(s.recent), func(p posting) bool {
			return !slices.Contains(p.buckets(m.Each), m.Bucket)
		})
	}
	return s
}

// node gives a copy of a stored node with the recent postings added. For each posting, slot says whether it belongs in
// the node, and in which cell.
func (s series) node(key string, slot func(posting) (uint64, bool)) node {
	n := *s.tx.node(key)
	n.cells = append(make([]cell, 0, len(n.cells)+1), n.cells...)
	for _, p := range s.recent {
		slot, ok := slot(p)
		if ok {
			n.add(slot, p.currency, p.counts)
		}
	}
	return n
}

// Scope says whose usage to read. An envelope's usage is kept under an account whose name is the envelope's id.
type Scope struct {
	Debit
	Session string
}

// Usage gives what an account has used within the window and bucket that m names.
func (tx *Tx) Usage(s Scope, m policy.Meter) policy.Tally {
	series := tx.series(s.Account, m)
	switch {
	case m.Session:
		session := name(s.Session)
		return tally(series.node(sessionKey(series.name, session), func(p posting) (uint64, bool) {
			return 0, p.session == session
		}).cells)
	case m.SinceReset:
		return tally(series.node(epochKey(series.name, s.Epoch), func(p posting) (uint64, bool) {
			return 0, p.Epoch == s.Epoch
		}).cells)
	}
	var sum node
	series.walk(top, m, func(cells []cell) bool {
		sum.addAll(cells)
		return true
	})
	return tally(sum.cells)
}

// Blocker tells when a full limit will have room again. It adds up a meter's usage from the newest to the oldest, and
// gives the reservation time of the first usage that no longer fits. That usage must leave the window first. It reports
// false if all the usage fits, or if the meter is not a window of time.
func (tx *Tx) Blocker(account string, m policy.Meter, fits func(policy.Tally) bool) (time.Time, bool) {
	if m.Session || m.SinceReset {
		return time.Time{}, false
	}
	var kept, more node
	at, stopped := tx.series(account, m).walk(top, m, func(cells []cell) bool {
		more.cells = append(more.cells[:0], kept.cells...)
		more.addAll(cells)
		if !fits(tally(more.cells)) {
			return false
		}
		kept, more = more, kept
		return true
	})
	return time.Unix(0, int64(at^1<<63)).UTC(), stopped
}

// walk passes the usage inside a meter's window to take, newest first and in the largest pieces possible. If take
// refuses a piece, walk offers it again in smaller parts. If take refuses a single instant, walk stops and gives that
// instant.
func (s series) walk(here place, m policy.Meter, take func([]cell) bool) (at uint64, stopped bool) {
	first, last := instant(m.From), instant(m.Until)-1
	if m.Until == math.MaxInt64 {
		last++
	}
	n := s.node(here.key(s.name), func(p posting) (uint64, bool) {
		return here.slot(p.at), here.first <= p.at && p.at <= here.last
	})
	if here != top && !n.exists {
		s.tx.fail(Damaged("a part of the usage index is missing"))
	}
	for start, end := len(n.cells), len(n.cells); end > 0; end = start {
		for start > 0 && n.cells[start-1].slot == n.cells[end-1].slot {
			start--
		}
		child := here.child(n.cells[start].slot)
		outside, inside := child.last < first || last < child.first, first <= child.first && child.last <= last
		if outside || inside && take(n.cells[start:end]) {
			continue
		}
		if child.level == len(childShift) {
			return child.first, true
		}
		at, stopped = s.walk(child, m, take)
		if stopped {
			return at, true
		}
	}
	return 0, false
}

// Buckets lists the names that an "each" limit of an account has ever counted.
func (tx *Tx) Buckets(account, each string) (buckets []string) {
	tx.scan(keyBucket+name(account, each), "", func(_ string, packed []byte) bool {
		buckets = append(buckets, unpack(packed)...)
		return true
	})
	for _, p := range tx.recent(account) {
		buckets = append(buckets, p.buckets(each)...)
	}
	slices.Sort(buckets)
	return slices.Compact(buckets)
}
