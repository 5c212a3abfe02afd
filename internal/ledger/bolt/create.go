package bolt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Mode says what [Store.Create] may replace.
type Mode int

const (
	// IfNew creates a ledger only in a home that never had one.
	IfNew Mode = iota
	// IfMissing also replaces a ledger whose file is gone.
	IfMissing
	// IfUnsound also sets a damaged ledger aside.
	IfUnsound
)

// Create gives the home an empty ledger. It leaves a sound one as it is.
func (s *Store) Create(ctx context.Context, mode Mode, now time.Time) error {
	if err := os.MkdirAll(s.home, 0o700); err != nil {
		return err
	}
	return s.remake(ctx, func(_ ledger.Head, unsound error) error {
		_, err := os.Lstat(s.path(headFile))
		neverHadOne := errors.Is(err, fs.ErrNotExist)
		replace := errors.Is(unsound, ErrMissing) && (mode == IfMissing || neverHadOne) ||
			unsound != nil && mode == IfUnsound
		if !replace {
			return unsound
		}
		return s.build(ctx, now, func(d *Draft) (bool, error) { return true, ledger.Start(ctx, d, now) })
	})
}

// Import fills a home from an export. The home must have no ledger, or one that was never used. If the home has
// lost a ledger and the export is not all of it, spending stays denied until an operator accepts the loss.
func (s *Store) Import(ctx context.Context, r io.Reader, now time.Time, progress ledger.Progress) (ledger.Head, error) {
	var imported ledger.Head
	_, err := os.Lstat(s.home)
	newHome := errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(s.home, 0o700); err != nil {
		return imported, err
	}
	err = s.remake(ctx, func(head ledger.Head, unsound error) error {
		missing := errors.Is(unsound, ErrMissing)
		if !missing && head.Seq != 1 {
			return fault.Hint(fmt.Errorf("%s already has a ledger", s.home),
				"use a new home, or move %s out of this one", ledgerFile)
		}
		lost, noHead := s.readHead()
		return s.build(ctx, now, func(d *Draft) (keepOld bool, err error) {
			imported, err = ledger.Import(ctx, d, r, progress)
			if err != nil || noHead != nil || lost.Seq == 1 {
				return false, err
			}
			if d.View(ctx, func(r ledger.Reader) error { return r.(*txn).extends(lost.Head) }) == nil {
				return false, nil
			}
			doubt := fmt.Sprintf("this home had written row %d of a ledger, and the import does not hold that row",
				lost.Seq)
			_, err = ledger.Mend(ctx, d, nil, 0, doubt, now)
			return false, err
		})
	})
	if err == nil {
		return imported, nil
	}
	files, _ := os.ReadDir(s.home)
	if newHome && len(files) == 1 && os.Remove(s.path(lockFile)) == nil {
		_ = os.Remove(s.home)
	}
	return ledger.Head{}, err
}
