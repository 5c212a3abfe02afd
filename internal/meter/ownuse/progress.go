package ownuse

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	"github.com/vaduno/vaduno-hook/internal/meter/reserve"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// keepFor is how long the file of a session stays after its last booking.
const keepFor = 30 * 24 * time.Hour

// progress is what a meter that starts again needs to go on where the last one stopped.
type progress struct {
	Transcript string  `json:"transcript"`
	Merchant   string  `json:"merchant"`
	Reading    reading `json:"reading"`
	// Unsettled is an entry that the ledger may not have yet.
	Unsettled *budget.Settlement `json:"unsettled,omitzero"`
	// Credit is what rounding up has booked beyond the cost of each model.
	Credit map[string]price.Cost `json:"credit"`
	Ended  bool                  `json:"ended,omitzero"`
}

// lines sums charges into the lines of an entry. A whole session is rounded up only once for each model.
func (p *progress) lines(payer reserve.Payer, charges []charge) (lines []policy.Intent) {
	var sums []charge
	for _, next := range charges {
		i := slices.IndexFunc(sums, func(s charge) bool {
			return s.Model == next.Model && s.Mode == next.Mode && s.Exact == next.Exact
		})
		if i < 0 {
			sums = append(sums, next)
		} else {
			sums[i] = charge{merged(sums[i].Item, next.Item), sums[i].calls + next.calls}
		}
	}
	for _, s := range sums {
		amount := max(s.Cost-p.Credit[s.Model], 0).Amount()
		p.Credit[s.Model] += price.Of(amount) - s.Cost
		lines = append(lines, payer.Spent(s.Item, amount, s.calls))
	}
	return lines
}

// file holds a progress. Two meters may have one session for a while, so each writes only over what it last saw.
type file struct {
	path string
	seen []byte
}

var errChanged = errors.New("another meter has taken over the count of this session")

func (f *file) load() (*progress, error) {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	p := &progress{Credit: map[string]price.Cost{}}
	if len(data) > 0 {
		if err := wire.Decode(data, p); err != nil {
			return nil, fault.Hint(errors.New(f.path+" is damaged"), "delete that file")
		}
	}
	f.seen = data
	return p, nil
}

func (f *file) unchanged() bool {
	data, err := os.ReadFile(f.path)
	return err == nil && bytes.Equal(data, f.seen)
}

func (f *file) save(p *progress) error {
	data, err := wire.Encode(p)
	if err != nil {
		return err
	}
	lock, err := os.OpenFile(f.path+".lock", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := disk.Lock(lock, true); err != nil {
		return err
	}
	switch {
	case !f.unchanged():
		return errChanged
	case bytes.Equal(data, f.seen):
		return nil
	}
	f.seen = data
	return disk.Replace(f.path, data, 0o600)
}

// prune deletes the files of sessions that are long over.
func (f *file) prune() {
	dir := filepath.Dir(f.path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		if err == nil && path != f.path && time.Since(info.ModTime()) > keepFor {
			_ = os.Remove(path)
		}
	}
}
