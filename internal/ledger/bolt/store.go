// Package bolt keeps a ledger in a bbolt file inside a home.
//
// bbolt trusts its file. An empty file opens as a new database, a damaged meta page silently drops the last
// transaction, and one flipped bit may change a value, overflow the stack, or free pages that hold rows. So this
// package records the newest row in a second file, and reads the pages itself, checking each one. It uses bbolt only to
// write, and only through pages that it has just checked. The file is open only during a transaction.
//
// Writers take turns by a lock. A reader holds none, so one that is suspended keeps nobody waiting: see [Store.View].
package bolt

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

const (
	ledgerFile  = "ledger.db"
	headFile    = "head"
	lockFile    = "lock"
	readingFile = "reading"
)

// ErrMissing is the [ledger.ErrDamaged] of a home with no ledger file.
var ErrMissing = ledger.Damaged("%s is missing", ledgerFile)

// Store is the ledger of one home.
type Store struct {
	home string
	// unlocked is when a reader last found that no writer held the lock, in Unix nanoseconds.
	unlocked atomic.Int64
}

// New gives the store of a home. It touches nothing yet.
func New(home string) *Store { return &Store{home: home} }

func (s *Store) path(name string) string { return filepath.Join(s.home, name) }

// Owns reports whether a file of this name in a home is, or may become, a part of its ledger.
func Owns(name string) bool {
	return strings.HasPrefix(name, ledgerFile) || name == headFile || name == readingFile ||
		name == lockFile || name == lockFile+".pid"
}

// Update implements [ledger.Store]. It commits, then writes the head, then returns.
func (s *Store) Update(ctx context.Context, decide func(ledger.Reader) (ledger.Changes, error)) error {
	return s.locked(ctx, func() error {
		s.yieldToReader(ctx)
		t, w, err := s.openToWrite()
		if err != nil {
			return err
		}
		defer t.close()
		changes, err := decide(t)
		if err != nil || len(changes.Rows)+len(changes.Index) == 0 && t.head == w.Head {
			return err
		}
		// Open the head before the commit. If it were found unwritable afterwards, the call would be denied and its
		// hold would stay.
		head, err := os.OpenFile(s.path(headFile), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		reached, after := t.head, t.snapshot
		n := len(changes.Rows)
		if n > 0 {
			reached = changes.Rows[n-1].Head
		}
		if len(changes.Rows)+len(changes.Index) > 0 {
			err = s.write(ctx, t, changes)
			if err == nil {
				after, err = readSnapshot(t.file)
			}
		}
		if err == nil {
			// The head is not synced. The commit is already durable, and the next update repairs a head that a power
			// cut left behind.
			_, err = head.Write(headRecord{reached, w.id, after.txid, after.freeSum}.encode())
		}
		return errors.Join(err, head.Close())
	})
}

// KeepSummaries implements [ledger.SummaryKeeper]. It gives up soon if the ledger is busy, since a reader is waiting.
func (s *Store) KeepSummaries(ctx context.Context, byKey map[string][]byte) error {
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	return s.Update(ctx, func(ledger.Reader) (ledger.Changes, error) { return ledger.Changes{Index: byKey}, nil })
}

// Watch implements [ledger.Store].
func (s *Store) Watch(ctx context.Context) (<-chan struct{}, error) {
	return disk.Watch(ctx, s.path(headFile))
}

// catchingFaults runs work, and turns a panic or a memory fault into an error made by kind.
func catchingFaults(work func() error, kind func(string, ...any) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if cause != nil {
			err = kind("a transaction on %s panicked: %v", ledgerFile, cause)
		}
	}()
	return work()
}

func (s *Store) openFile(name string) (*os.File, error) {
	switch info, err := os.Stat(s.path(name)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrMissing
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, ledger.Damaged("%s is not a file", name)
	case info.Size() == 0:
		return nil, ledger.Damaged("%s is empty", name)
	}
	return os.Open(s.path(name))
}

// open reads a file, and proves that it is the ledger last written.
func (s *Store) open(name string) (t *txn, w headRecord, err error) {
	f, err := s.openFile(name)
	if err != nil {
		return nil, w, err
	}
	w, err = s.readHead()
	if err == nil {
		t, err = begin(f)
		if err == nil {
			err = t.matches(w)
		}
	}
	if err != nil {
		_ = f.Close()
		return nil, w, err
	}
	return t, w, nil
}

func (t *txn) close() { _ = t.file.Close() }

func (s *Store) write(ctx context.Context, t *txn, changes ledger.Changes) error {
	var file *os.File
	options := &bbolt.Options{
		NoStatistics: true, Timeout: lockWait,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
			return file, err
		},
	}
	deadline, ok := ctx.Deadline()
	if ok {
		options.Timeout = max(time.Until(deadline), time.Nanosecond)
	}
	var db *bbolt.DB
	err := catchingFaults(func() (err error) {
		db, err = bbolt.Open(s.path(ledgerFile), 0o600, options)
		if err != nil {
			return err
		}
		return t.commit(ctx, db, changes)
	}, ledger.Damaged)
	switch {
	case db != nil:
		_ = db.Close()
	case errors.Is(err, bolterrors.ErrTimeout):
		return busy(s.path(ledgerFile))
	case errors.Is(err, ledger.ErrDamaged):
		disk.Abandon(file) // bbolt panicked with the file locked and mapped.
	}
	return err
}
