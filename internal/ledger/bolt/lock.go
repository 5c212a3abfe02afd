package bolt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
)

// lockWait bounds the wait for a lock when the context does not, as in a long rebuild.
const lockWait = 30 * time.Second

var errBusy = errors.New("another process has held the ledger's lock for too long")

// busy gives the error for a lock that could not be taken in time. It names the processes that hold the lock.
func busy(path string) error {
	var pids []string
	for _, pid := range disk.Holders(path) {
		pids = append(pids, strconv.Itoa(pid))
	}
	if pids == nil {
		return errBusy
	}
	return fmt.Errorf("another process (pid %s) has held the ledger's lock for too long; "+
		"if it is suspended, a person must resume or end it", strings.Join(pids, ", "))
}

// locked runs work under the home's exclusive lock.
func (s *Store) locked(ctx context.Context, work func() error) error {
	return s.afterLock(ctx, true, work)
}

// afterLock runs work once it has had the home's lock, and stops waiting when the context ends. An exclusive lock is
// held during the work, and a shared one is given up at once. We use our own lock file because bbolt polls for its lock
// every 50 ms, which starves some processes when many are waiting.
func (s *Store) afterLock(ctx context.Context, exclusive bool, work func() error) error {
	lock, err := os.OpenFile(s.path(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrMissing
	} else if err != nil {
		return err
	}
	waiting, stopWaiting := context.WithTimeout(ctx, lockWait)
	defer stopWaiting()
	acquired, done := make(chan struct{}), make(chan error, 1)
	go func() {
		err := disk.Lock(lock, exclusive)
		if !exclusive {
			_ = lock.Close()
		} else if err == nil {
			disk.Sign(lock)
		}
		if err == nil {
			select {
			case acquired <- struct{}{}:
				err = catchingFaults(work, fmt.Errorf)
			case <-waiting.Done():
				err = errBusy
			}
		}
		_ = lock.Close()
		done <- err
	}()
	select {
	case <-acquired:
		return await(ctx, done)
	case err := <-done:
		return err
	case <-waiting.Done():
		return busy(lock.Name())
	}
}

func await(ctx context.Context, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("the ledger did not answer in time (%w): if this goes on, run 'vaduno-hook verify'",
			ctx.Err())
	}
}
