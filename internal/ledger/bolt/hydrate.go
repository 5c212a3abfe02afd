package bolt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Hydrate rebuilds the ledger from the journal rows that survive in its file, and gives the rows newly found lost. It
// searches the file as plain bytes, so no damage to bbolt's pages can stop it. The old file is kept only after a loss.
func (s *Store) Hydrate(ctx context.Context, now time.Time, progress ledger.Progress) ([]ledger.Gap, error) {
	var lost []ledger.Gap
	err := s.remake(ctx, func(ledger.Head, error) error {
		w, err := s.readHead()
		if err != nil && !errors.Is(err, errNoHead) {
			return err
		}
		f, err := s.openFile(ledgerFile)
		if errors.Is(err, ledger.ErrDamaged) {
			return nothingSurvives(err, w)
		} else if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		return s.build(ctx, now, func(d *Draft) (keepOld bool, err error) {
			gaps, doubt, err := restore(ctx, d, f, w, progress)
			if err == nil {
				lost, err = ledger.Mend(ctx, d, gaps, w.Seq, doubt, now)
			}
			return len(lost) > 0 || doubt != "", errors.Join(err, f.Close()) // Windows cannot rename an open file.
		})
	})
	if err != nil {
		return nil, err
	}
	return lost, nil
}

func nothingSurvives(cause error, w headRecord) error {
	if w.Seq == 0 {
		return cause
	}
	return fmt.Errorf("%w, so %s could not be restored", cause, ledger.Gap{From: 1, To: w.Seq})
}

func restore(
	ctx context.Context, d *Draft, f *os.File, w headRecord, progress ledger.Progress,
) (gaps []ledger.Gap, doubt string, err error) {
	found, err := carve(f)
	if err != nil {
		return nil, "", err
	}
	end, doubt := found.end(f, w)
	chain := found.chain(end)
	if len(chain) == 0 {
		return nil, "", nothingSurvives(ledger.Damaged("%s holds no journal row of this home", ledgerFile), w)
	}
	gaps, err = ledger.Replay(ctx, d, func(yield func(ledger.Row, error) bool) {
		for i, c := range chain {
			progress.Report(uint64(i+1), uint64(len(chain)))
			if !yield(readRow(f, c.offset, c.size)) {
				return
			}
		}
	})
	if err != nil {
		return nil, "", err
	}
	id, err := ledger.View(ctx, d, func(tx *ledger.Tx) (string, error) { return tx.State().ID, nil })
	if err == nil && w.id != "" && id != "" && id != w.id {
		err = ledger.Damaged("%s belongs to another home: to adopt it, delete the file %q and hydrate again",
			ledgerFile, headFile)
	}
	return gaps, doubt, err
}

// end gives the journal's last row. If it cannot prove that this is the last, it also says why. Rows after the one in
// the head file may belong to a commit that succeeded before the head was written, and then they count. They may also
// be left from a commit that failed, and then they must not.
func (found candidates) end(f *os.File, w headRecord) (ledger.Head, string) {
	furthest := found.furthest(w.Head)
	t, err := begin(f)
	switch {
	case w.Seq == 0:
		if err == nil && t.head.Seq == furthest.Seq {
			furthest = t.head
		}
		return furthest, "the head file was lost, so nothing proves that the journal's newest rows are still there"
	case err == nil && t.extends(w.Head) == nil:
		return t.head, ""
	case furthest != w.Head:
		return furthest, fmt.Sprintf("journal %s may be part of a write that never finished",
			ledger.Gap{From: w.Seq + 1, To: furthest.Seq})
	}
	return furthest, ""
}
