package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// candidate is a row that was found in the file and matches its hash. One number may have several candidates, because
// freed pages hold old copies and rows that were never committed.
type candidate struct {
	ledger.Head
	prev   ledger.Hash
	offset int64
	size   int
}

type candidates map[uint64][]candidate

func readRow(f *os.File, offset int64, size int) (ledger.Row, error) {
	data := make([]byte, size)
	if _, err := f.ReadAt(data, offset); err != nil {
		return ledger.Row{}, fmt.Errorf("reading %s: %w", ledgerFile, err)
	}
	row, _, _ := decodeRow(data)
	return row, nil
}

// carve finds every journal row in a file by searching its bytes for rowMark.
func carve(f *os.File) (candidates, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	const step = 4 << 20
	found, buffer := candidates{}, make([]byte, step+rowHeaderLen)
	for base := int64(0); base < info.Size(); base += step {
		n, err := f.ReadAt(buffer, base)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for at := 0; ; at += len(rowMark) {
			i := bytes.Index(buffer[at:n], []byte(rowMark))
			at += i
			if i < 0 || at >= step {
				break
			}
			offset := base + int64(at)
			row, size, whole := decodeRow(buffer[at:n])
			if !whole && size > rowHeaderLen && offset+int64(size) <= info.Size() {
				row, err = readRow(f, offset, size)
				if err != nil {
					return nil, err
				}
			}
			_, known := found.with(row.Head)
			if !known && row.Sound() {
				found[row.Seq] = append(found[row.Seq], candidate{row.Head, row.Prev, offset, size})
			}
		}
	}
	return found, nil
}

func (found candidates) with(head ledger.Head) (candidate, bool) {
	i := slices.IndexFunc(found[head.Seq], func(c candidate) bool { return c.Head == head })
	if i < 0 {
		return candidate{}, false
	}
	return found[head.Seq][i], true
}

// furthest follows the chain of hashes from a row, and gives the newest row that it reaches. If from is zero, it gives
// the newest row of all.
func (found candidates) furthest(from ledger.Head) ledger.Head {
	if from.Seq == 0 && len(found) > 0 {
		return found[slices.Max(slices.Collect(maps.Keys(found)))][0].Head
	}
	for tips := []ledger.Head{from}; len(tips) > 0; {
		from = tips[0]
		var next []ledger.Head
		for _, c := range found[from.Seq+1] {
			if slices.ContainsFunc(tips, func(tip ledger.Head) bool { return tip.Hash == c.prev }) {
				next = append(next, c.Head)
			}
		}
		tips = next
	}
	return from
}

// chain picks the rows of the journal that ends at a row, oldest first.
func (found candidates) chain(end ledger.Head) (chain []candidate) {
	want := end
	for _, seq := range slices.Backward(slices.Sorted(maps.Keys(found))) {
		c, linked := found.with(want)
		if seq > end.Seq || seq == want.Seq && !linked {
			continue
		}
		if seq != want.Seq {
			c = found[seq][0] // The next row is lost, so no hash says which candidate is the right one.
		}
		chain, want = append(chain, c), ledger.Head{Seq: seq - 1, Hash: c.prev}
	}
	slices.Reverse(chain)
	return chain
}
