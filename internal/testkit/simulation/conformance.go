package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Conformance checks the promises of [ledger.Store] with raw rows and keys, without the ledger on top.
func Conformance(t *testing.T, factory Factory) {
	for name, check := range map[string]func(*testing.T, func() ledger.Store){
		"the index is an ordered map of bytes": indexIsAnOrderedMap,
		"rows read back exactly":               rowsReadBack,
		"a failed update writes nothing":       failedUpdateWritesNothing,
		"writers exclude each other":           writersExcludeEachOther,
		"a commit wakes a watcher":             commitWakesAWatcher,
	} {
		t.Run(name, func(t *testing.T) { check(t, founded(t, factory)) })
	}
}

// own is the prefix of the suite's keys. It sorts after the keys that the ledger's first row writes.
const own = "z"

func withRow(r ledger.Reader, index map[string][]byte) ledger.Changes {
	return ledger.Changes{Rows: []ledger.Row{r.Head().Next([]byte("{}"))}, Index: index}
}

func commit(t testing.TB, s ledger.Store, index map[string][]byte) {
	t.Helper()
	must(t, s.Update(t.Context(), func(r ledger.Reader) (ledger.Changes, error) { return withRow(r, index), nil }))
}

// The index grows to thousands of keys and shrinks to none, so that a tree splits and merges at every level.
func indexIsAnOrderedMap(t *testing.T, open func() ledger.Store) {
	random, model := rand.New(rand.NewPCG(1, 2)), map[string][]byte{}
	key := func() string {
		k := []byte(own)
		for range 1 + random.IntN(6) {
			k = append(k, "\x00\x01aA\x80\xff"[random.IntN(6)])
		}
		return string(k)
	}
	const rounds = 40
	for round := range rounds {
		changes := map[string][]byte{key(): nil}
		for range random.IntN(600) * (1 - 2*round/rounds) {
			size := []int{0, 1, 30, 300, 300, 300, 300, 5000}[random.IntN(8)]
			changes[key()] = bytes.Repeat([]byte{byte(round)}, size)
		}
		keys := slices.Sorted(maps.Keys(model))
		from := random.IntN(len(keys) + 1)
		for i, k := range keys {
			if round == rounds-1 || random.IntN(30) == 0 || from <= i && i < from+10*round {
				changes[k] = nil
			}
		}
		commit(t, open(), changes)
		maps.Copy(model, changes)
		maps.DeleteFunc(model, func(_ string, value []byte) bool { return value == nil })
		keys = slices.Sorted(maps.Keys(model))
		must(t, open().View(t.Context(), func(r ledger.Reader) error {
			err := scansAs(r, model, keys, own, own+"\xff\xff\xff\xff\xff\xff\xff", len(keys)+1)
			for range 10 {
				k := key()
				value, getErr := r.Get(k)
				if !bytes.Equal(value, model[k]) || (value == nil) != (model[k] == nil) {
					getErr = fmt.Errorf("round %d: key %q has the wrong value (%w)", round, k, getErr)
				}
				err = errors.Join(err, getErr, scansAs(r, model, keys, k, key(), 1+random.IntN(300)))
			}
			return err
		}))
	}
}

func scansAs(r ledger.Reader, model map[string][]byte, keys []string, from, to string, limit int) error {
	want := slices.DeleteFunc(slices.Clone(keys), func(k string) bool { return k < from || k >= to })
	want = want[:min(len(want), limit)]
	var got []string
	err := r.Scan(from, to, func(key string, value []byte) bool {
		// The ledger reads other keys in the middle of a scan.
		if len(got) == 0 {
			value, _ = r.Get(key)
		}
		if value == nil || !bytes.Equal(value, model[key]) {
			key += " with the wrong value"
		}
		got = append(got, key)
		return len(got) < limit
	})
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("the scan from %q to %q gives %q, want %q", from, to, got, want)
	}
	return err
}

func rowsReadBack(t *testing.T, open func() ledger.Store) {
	var want []ledger.Row
	must(t, open().Update(t.Context(), func(r ledger.Reader) (ledger.Changes, error) {
		want = nil
		for head := r.Head(); len(want) < 700; head = want[len(want)-1].Head {
			if len(want) == 500 {
				head = ledger.Head{Seq: head.Seq + 3} // A rebuilt ledger may lack rows.
			}
			padding := bytes.Repeat([]byte("é"), len(want)*len(want)%3001)
			want = append(want, head.Next(fmt.Appendf(nil, `{"b": "\u0000%s",  "a":1.0}`, padding)))
		}
		return ledger.Changes{Rows: append(want, want[len(want)-1].Next([]byte("{}")))}, nil
	}))
	must(t, open().View(t.Context(), func(r ledger.Reader) error {
		if r.Head() != want[len(want)-1].Next([]byte("{}")).Head {
			return fmt.Errorf("the head is %v", r.Head())
		}
		for from, first := range map[uint64]int{want[0].Seq: 0, want[333].Seq: 333, want[499].Seq + 1: 500} {
			var got []ledger.Row
			err := r.Rows(from, func(row ledger.Row) bool {
				got = append(got, row)
				return first+len(got) < len(want)
			})
			same := func(a, b ledger.Row) bool {
				return a.Head == b.Head && a.Prev == b.Prev && bytes.Equal(a.Body, b.Body)
			}
			if err != nil || !slices.EqualFunc(got, want[first:], same) {
				return fmt.Errorf("the %d rows from %d are not those written (%w)", len(got), from, err)
			}
		}
		var beyond error
		err := r.Rows(r.Head().Seq+1, func(row ledger.Row) bool {
			beyond = fmt.Errorf("row %d is past the head", row.Seq)
			return false
		})
		return errors.Join(err, beyond)
	}))
}

func failedUpdateWritesNothing(t *testing.T, open func() ledger.Store) {
	s, index := open(), map[string][]byte{own: {1}}
	refusal := errors.New("refused")
	err := s.Update(t.Context(), func(r ledger.Reader) (ledger.Changes, error) { return withRow(r, index), refusal })
	if !errors.Is(err, refusal) {
		t.Errorf("the error of decide came back as %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if s.Update(ctx, func(r ledger.Reader) (ledger.Changes, error) { cancel(); return withRow(r, index), nil }) == nil {
		t.Error("an update succeeded after its context had ended")
	}
	must(t, s.Update(t.Context(), func(r ledger.Reader) (ledger.Changes, error) {
		value, err := r.Get(own)
		if value != nil || r.Head().Seq != 1 {
			err = fmt.Errorf("failed updates left row %d and the value %q", r.Head().Seq, value)
		}
		return ledger.Changes{}, err
	}))
}

// Each writer increments two counters. Every reader must find that both match the number of rows.
func writersExcludeEachOther(t *testing.T, open func() ledger.Store) {
	count := func(r ledger.Reader) (uint64, error) {
		a, errA := r.Get(own + "a")
		b, errB := r.Get(own + "b")
		n, _ := strconv.ParseUint(string(a), 10, 64)
		if err := errors.Join(errA, errB); err != nil || !bytes.Equal(a, b) || n != r.Head().Seq-1 {
			return 0, fmt.Errorf("at row %d the counts are %q and %q (%w)", r.Head().Seq, a, b, err)
		}
		return n, nil
	}
	const writers, each = 6, 8
	var wg sync.WaitGroup
	for range writers {
		s := open()
		wg.Go(func() {
			for range each {
				err := s.Update(t.Context(), func(r ledger.Reader) (ledger.Changes, error) {
					n, err := count(r)
					next := strconv.AppendUint(nil, n+1, 10)
					return withRow(r, map[string][]byte{own + "a": next, own + "b": next}), err
				})
				if err = errors.Join(err,
					s.View(t.Context(), func(r ledger.Reader) error { _, err := count(r); return err })); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	must(t, open().View(t.Context(), func(r ledger.Reader) error {
		n, err := count(r)
		if err == nil && n != writers*each {
			err = fmt.Errorf("%d of %d updates are there", n, writers*each)
		}
		return err
	}))
}

func commitWakesAWatcher(t *testing.T, open func() ledger.Store) {
	changed, err := open().Watch(t.Context())
	must(t, err)
	for range 2 {
		commit(t, open(), nil)
		select {
		case <-changed:
		case <-time.After(30 * time.Second):
			t.Fatal("no signal came")
		}
	}
}
