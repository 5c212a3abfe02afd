package bolt

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
)

// A new ledger is built in four steps. It is written as draftFile; it is renamed to unfinishedFile once it is complete;
// the head file is rewritten to describe it; and it is renamed to ledgerFile. After the third step it is the home's
// ledger, so if the builder stops there, the next writer takes the last step.
const (
	draftFile      = ledgerFile + ".draft"
	unfinishedFile = ledgerFile + ".new"
	asidePrefix    = ledgerFile + ".before-"
)

// buildIsUnfinished reports whether the ledger failed to open only because a build stopped before its last step.
func (s *Store) buildIsUnfinished(failure error) bool {
	if !errors.Is(failure, ledger.ErrDamaged) {
		return false
	}
	t, _, err := s.open(unfinishedFile)
	if err == nil {
		t.close()
	}
	return err == nil
}

func (s *Store) openToWrite() (*txn, headRecord, error) {
	t, w, err := s.open(ledgerFile)
	if !s.buildIsUnfinished(err) {
		return t, w, err
	}
	if err := s.moveIntoPlace(time.Now(), true); err != nil {
		return nil, w, err
	}
	return s.open(ledgerFile)
}

func (s *Store) moveIntoPlace(now time.Time, keepOld bool) error {
	if keepOld {
		err := os.Rename(s.path(ledgerFile), s.path(asidePrefix+now.UTC().Format("20060102T150405.000")))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return disk.Rename(s.path(unfinishedFile), s.path(ledgerFile))
}

// remake runs work under the exclusive lock, after deleting the files that interrupted builds have left. The function
// work receives the head of the present ledger, or the error that says why that ledger is unusable.
func (s *Store) remake(ctx context.Context, work func(head ledger.Head, unsound error) error) error {
	return s.locked(ctx, func() error {
		var head ledger.Head
		t, _, unsound := s.openToWrite()
		if unsound == nil {
			head = t.head
			t.close()
		} else if !errors.Is(unsound, ledger.ErrDamaged) {
			return unsound
		}
		files, _ := os.ReadDir(s.home)
		for _, file := range files {
			name := file.Name()
			if name == draftFile || name == unfinishedFile || strings.HasPrefix(name, "."+headFile+".") {
				_ = os.Remove(s.path(name))
			}
		}
		return work(head, unsound)
	})
}

// build replaces the ledger with the one that fill writes. The result of fill says whether the old file is worth
// keeping.
func (s *Store) build(ctx context.Context, now time.Time, fill func(*Draft) (keepOld bool, err error)) error {
	f, err := os.OpenFile(s.path(draftFile), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	d, err := draftIn(f)
	if err != nil {
		return err
	}
	defer d.Discard()
	keepOld, err := fill(d)
	if err != nil {
		return err
	}
	last, err := readSnapshot(f)
	if err != nil {
		return err
	}
	w, err := ledger.View(ctx, d, func(tx *ledger.Tx) (headRecord, error) {
		for _, h := range tx.Holds(math.MaxInt) {
			if err := inbox.Inbox(s.home).Await(h.Session, h.ToolUseID); err != nil {
				return headRecord{}, err
			}
		}
		return headRecord{tx.Head(), tx.State().ID, last.txid, last.freeSum}, nil
	})
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), d.db.Close()); err != nil {
		return err
	}
	if err := disk.Rename(s.path(draftFile), s.path(unfinishedFile)); err != nil {
		return err
	}
	if err := disk.Replace(s.path(headFile), w.encode(), 0o600); err != nil {
		return err
	}
	return s.moveIntoPlace(now, keepOld)
}
