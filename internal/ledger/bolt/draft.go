package bolt

import (
	"context"
	"os"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Draft is a store that starts empty, belongs to one process and syncs nothing.
// A ledger is built in one and then moved into place, so a crash or a full disk leaves no half-made ledger.
type Draft struct {
	mu   sync.RWMutex
	file *os.File
	db   *bbolt.DB
}

// NewDraft makes a scratch store in a folder, or in the system's temporary folder for "". Where the system allows, the
// file is unlinked at once, so that even a killed process leaves nothing behind.
func NewDraft(dir string) (*Draft, error) {
	f, err := os.CreateTemp(dir, "vaduno-scratch-*")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(f.Name())
	return draftIn(f)
}

func draftIn(f *os.File) (d *Draft, err error) {
	d = &Draft{file: f}
	d.db, err = bbolt.Open(f.Name(), 0o600, &bbolt.Options{
		NoSync: true, NoGrowSync: true, NoStatistics: true, FreelistType: bbolt.FreelistMapType,
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return f, nil },
	})
	if err != nil {
		_ = os.Remove(f.Name())
		return nil, err
	}
	err = d.db.Update(func(tx *bbolt.Tx) error {
		if _, err := tx.CreateBucket([]byte(journalBucket)); err != nil {
			return err
		}
		index, err := tx.CreateBucket([]byte(indexBucket))
		if err != nil {
			return err
		}
		return index.Put([]byte(firstKey), link{key: []byte(firstKey)}.seal())
	})
	if err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

// Verify is [ledger.Verify] with a scratch store in the system's temporary folder.
func Verify(ctx context.Context, s ledger.Store, progress ledger.Progress) (ledger.Head, error) {
	scratch, err := NewDraft("")
	if err != nil {
		return ledger.Head{}, fault.Hint(err,
			"verify needs room for a copy of the ledger: point TMPDIR at a folder that has it")
	}
	defer scratch.Discard()
	return ledger.Verify(ctx, s, scratch, progress)
}

// Discard deletes the draft, unless it has become a ledger.
func (d *Draft) Discard() {
	_ = d.db.Close()
	_ = os.Remove(d.file.Name())
}

// View implements [ledger.Store].
func (d *Draft) View(_ context.Context, read func(ledger.Reader) error) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	t, err := begin(d.file)
	if err != nil {
		return err
	}
	return read(t)
}

// Update implements [ledger.Store].
func (d *Draft) Update(ctx context.Context, decide func(ledger.Reader) (ledger.Changes, error)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	t, err := begin(d.file)
	if err != nil {
		return err
	}
	changes, err := decide(t)
	if err != nil || len(changes.Rows) == 0 {
		return err
	}
	return t.commit(ctx, d.db, changes)
}

// Watch implements [ledger.Store]. Nobody else writes to a draft.
func (d *Draft) Watch(context.Context) (<-chan struct{}, error) {
	return make(chan struct{}), nil
}
