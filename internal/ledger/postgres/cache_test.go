package postgres

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// Whatever has been fetched, changed or trimmed, the cache either does not know or is right.
func TestTheCacheIsNeverWrong(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c, stored, hits := newCache(), map[string][]byte{}, 0
	for step := range 20_000 {
		key := fmt.Sprintf("%02d", random.IntN(60))
		ahead := slices.DeleteFunc(slices.Sorted(maps.Keys(stored)), func(k string) bool { return k < key })
		ahead = append(ahead, endOfKeys)
		switch e, known := c.next(key); {
		case known && (e.key > ahead[0] || string(e.value) != string(stored[e.key])):
			t.Fatalf("step %d: from %s the cache has %q=%q, and the first key is %q", step, key, e.key, e.value,
				ahead[0])
		case known:
			hits++
		default:
			run := []entry{{key: key}}
			if ahead[0] == key {
				run = nil
			}
			for _, k := range ahead[:min(len(ahead), 1+random.IntN(3))] {
				run = append(run, entry{key: k, value: stored[k]})
			}
			c.cover(run)
		}
		if key = fmt.Sprintf("%02d", random.IntN(60)); random.IntN(2) == 0 {
			stored[key] = fmt.Append(nil, step)
		} else {
			delete(stored, key)
		}
		if c.set(key, stored[key]); random.IntN(20) == 0 {
			c.trimAt = 0
			c.trim()
		}
	}
	if hits < 2000 {
		t.Fatalf("the cache knew only %d answers", hits)
	}
}
