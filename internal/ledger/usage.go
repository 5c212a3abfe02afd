package ledger

import (
	"math"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/guard/policy"
)

// A series is the usage of one account, whole or in one bucket of an "each" limit. Every series is kept
// whether or not a limit reads it, so a limit added today counts what was spent yesterday.
//
// Over time a series is a radix tree. A node lists the sums of its children, and the lowest nodes list exact
// nanoseconds. Any window is therefore one node for each level and each end of it, however long the history.

// childShift is, for each level, how many bits of an instant one child spans: 208 days at the top, a second near the bottom.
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

// key sorts a node after its children, so the nodes that the present touches stand together at the end of a series.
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

// series is a series as it reads: its nodes, with its account's recent postings laid over them.
type series struct {
	tx     *Tx
	name   string
	recent []posting
}

func (tx *Tx) series(account string, m policy.Meter) series {
	s := series{tx: tx, name: name(account, m.Each, m.Bucket)}
	if s.recent = tx.recent(account); m.Each != "" {
		s.recent = slices.DeleteFunc(slices.Clone(s.recent), func(p posting) bool { return !slices.Contains(p.buckets(m.Each), m.Bucket) })
	}
	return s
}

// node gives a stored node plus the recent postings for which slot names a cell of it.
func (s series) node(key string, slot func(posting) (uint64, bool)) node {
	n := *s.tx.node(key)
	n.cells = append(make([]cell, 0, len(n.cells)+1), n.cells...)
	for _, p := range s.recent {
		if slot, ok := slot(p); ok {
			n.add(slot, p.currency, p.counts)
		}
	}
	return n
}

// Scope is whose usage a meter is read for. An envelope is an account named by its id.
type Scope struct {
	Debit
	Session string
}

// Usage reads a meter.
func (tx *Tx) Usage(s Scope, m policy.Meter) policy.Tally {
	series := tx.series(s.Account, m)
	switch {
	case m.Session:
		session := name(s.Session)
		return tally(series.node(sessionKey(series.name, session), func(p posting) (uint64, bool) { return 0, p.session == session }).cells)
	case m.SinceReset:
		return tally(series.node(epochKey(series.name, s.Epoch), func(p posting) (uint64, bool) { return 0, p.Epoch == s.Epoch }).cells)
	}
	var sum node
	series.walk(top, m, func(cells []cell) bool {
		sum.addAll(cells)
		return true
	})
	return tally(sum.cells)
}

// Blocker gives the reservation time of the newest usage that must stop counting before what remains of a meter fits.
// It reports false when all of it fits, or when the meter does not go by time.
func (tx *Tx) Blocker(account string, m policy.Meter, fits func(policy.Tally) bool) (time.Time, bool) {
	if m.Session || m.SinceReset {
		return time.Time{}, false
	}
	var kept, more node
	at, stopped := tx.series(account, m).walk(top, m, func(cells []cell) bool {
		more.cells = append(more.cells[:0], kept.cells...)
		if more.addAll(cells); !fits(tally(more.cells)) {
			return false
		}
		kept, more = more, kept
		return true
	})
	return time.Unix(0, int64(at^1<<63)).UTC(), stopped
}

// walk offers the usage inside a meter to take, newest first and in the largest pieces that it can.
// A piece that is refused is offered again in parts; the walk stops at a single instant that is refused.
func (s series) walk(here place, m policy.Meter, take func([]cell) bool) (at uint64, stopped bool) {
	first, last := instant(m.From), instant(m.Until)-1
	if m.Until == math.MaxInt64 {
		last++
	}
	n := s.node(here.key(s.name), func(p posting) (uint64, bool) { return here.slot(p.at), here.first <= p.at && p.at <= here.last })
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
		if at, stopped = s.walk(child, m, take); stopped {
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
