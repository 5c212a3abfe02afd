package ledger

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"strings"
)

// batchKeys is how many index rows one transaction of a comparison takes.
const batchKeys = 1 << 15

// Verify checks the whole chain, derives the indexes again in an empty scratch store, and compares them with the stored
// ones. It works in short transactions and catches up with rows that others write meanwhile, so it does not block
// payments.
func Verify(ctx context.Context, s, scratch Store, progress Progress) (head Head, err error) {
	gaps, err := Replay(ctx, scratch, Journal(ctx, s, 0, progress))
	for from := "\x01"; err == nil && from != ""; {
		from, err = View(ctx, s, func(stored *Tx) (string, error) {
			more, err := Update(ctx, scratch, func(derived *Tx) ([]Gap, error) {
				late, err := readRows(stored.r, derived.head.Seq, math.MaxInt)
				if err != nil {
					return nil, err
				}
				return derived.replayAll(late)
			})
			gaps = append(gaps, more...)
			if err != nil {
				return "", err
			}
			return View(ctx, scratch, func(derived *Tx) (string, error) {
				if err := derived.State().checkGaps(gaps); err != nil {
					return "", err
				}
				return compareIndexes(stored.r, derived.r, from)
			})
		})
	}
	if err != nil {
		return head, err
	}
	return View(ctx, scratch, func(derived *Tx) (Head, error) { return derived.head, nil })
}

// compareIndexes compares one batch of keys, starting at from. It gives the first key of the next batch, or "" at the
// end.
func compareIndexes(stored, derived Reader, from string) (next string, err error) {
	var want []indexRow
	to := pastKeys
	err = derived.Scan(from, to, func(key string, value []byte) bool {
		if len(want) == batchKeys {
			to, next = key, key
			return false
		}
		want = append(want, indexRow{key, value})
		return true
	})
	if err != nil {
		return "", err
	}
	wrong := ""
	// A stored index may lack a summary, but each summary that it has must be right.
	skipSummaries := func(before string) {
		for len(want) > 0 && want[0].key < before && summarizers[want[0].key[:1]] != nil {
			want = want[1:]
		}
	}
	err = stored.Scan(from, to, func(key string, value []byte) bool {
		if strings.HasPrefix(key, keyRetired) {
			return true
		}
		skipSummaries(key)
		if len(want) == 0 || key != want[0].key || !bytes.Equal(value, want[0].value) {
			wrong = key
			return false
		}
		want = want[1:]
		return true
	})
	skipSummaries(cmp.Or(wrong, to))
	if len(want) > 0 && (wrong == "" || want[0].key < wrong) {
		wrong = want[0].key
	}
	if err == nil && wrong != "" {
		err = Damaged("its indexes disagree with its journal, at the key %x", wrong)
	}
	return next, err
}
