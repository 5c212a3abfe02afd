package bolt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

const (
	// lookEvery is how often a reader checks that it can get the lock. If a writer is stuck, the reader then reports
	// that, and not figures that look healthy.
	lookEvery = time.Second
	// A reader that needs writers to pause touches readingFile every beat. A writer pauses while the file is younger
	// than beatLife, and for mostYield at most.
	beat      = 20 * time.Millisecond
	beatLife  = 100 * time.Millisecond
	mostYield = time.Second
)

// View implements [ledger.Store]. It holds no lock, and starts again if a commit overtakes it. It then asks writers to
// pause, so that a stream of payments cannot starve it. It must keep renewing that request, so a suspended reader keeps
// nobody waiting.
func (s *Store) View(ctx context.Context, read func(ledger.Reader) error) error {
	work := func() error { return s.viewUnlocked(ctx, read) }
	if time.Since(time.Unix(0, s.unlocked.Load())).Abs() > lookEvery {
		return s.afterLock(ctx, false, func() error {
			s.unlocked.Store(time.Now().UnixNano())
			return work()
		})
	}
	done := make(chan error, 1)
	go func() { done <- catchingFaults(work, fmt.Errorf) }()
	return await(ctx, done)
}

func (s *Store) viewUnlocked(ctx context.Context, read func(ledger.Reader) error) error {
	t, err := s.openToRead()
	if err == nil {
		err = t.run(read)
		if !errors.Is(err, errMoved) {
			return err
		}
	} else if !errors.Is(err, errMoved) {
		// A file that is being replaced, or a head that is being written, looks damaged until its writer has finished.
		if err := s.afterLock(ctx, false, func() error { return nil }); err != nil {
			return err
		}
	}
	defer s.askForPause()()
	const attempts = 30
	for attempt := 1; ; attempt++ {
		t, err = s.openToRead()
		if err == nil {
			err = t.run(read)
		}
		if !errors.Is(err, errMoved) || ctx.Err() != nil || attempt == attempts {
			return err
		}
	}
}

func (t *txn) run(read func(ledger.Reader) error) error {
	defer t.close()
	return read(t)
}

func (s *Store) openToRead() (*txn, error) {
	t, w, err := s.open(ledgerFile)
	if s.buildIsUnfinished(err) {
		t, w, err = s.open(unfinishedFile)
	}
	if err == nil && t.head != w.Head {
		// The writer may still be syncing, and a reader must not pass on rows that a power cut would take back.
		_ = t.file.Sync()
	}
	return t, err
}

// askForPause keeps writers waiting until done is called. It is only a request, so a failure to make it is no error.
func (s *Store) askForPause() (done func()) {
	touch := func() { _ = os.WriteFile(s.path(readingFile), nil, 0o600) }
	touch()
	stop := make(chan struct{})
	go func() {
		for tick := time.Tick(beat); ; touch() {
			select {
			case <-tick:
			case <-stop:
				return
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		_ = os.Remove(s.path(readingFile))
	}
}

// yieldToReader waits while a reader asks for a pause. It leaves at least half of the context's time for the write.
func (s *Store) yieldToReader(ctx context.Context) {
	most := mostYield
	deadline, ok := ctx.Deadline()
	if ok {
		most = min(most, time.Until(deadline)/2)
	}
	for began := time.Now(); time.Since(began) < most; time.Sleep(time.Millisecond) {
		info, err := os.Stat(s.path(readingFile))
		if err != nil || time.Since(info.ModTime()).Abs() > beatLife {
			return
		}
	}
}
