//go:build unix

package bolt

import (
	"errors"
	"os"
	"syscall"
)

// waitForLock blocks until the file is locked. The system frees the lock when the file closes or its process dies.
func waitForLock(f *os.File, exclusive bool) error {
	how := syscall.LOCK_SH
	if exclusive {
		how = syscall.LOCK_EX
	}
	for {
		if err := syscall.Flock(int(f.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// abandon unlocks before it closes, because a mapping of the file would keep the lock alive.
func abandon(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	_ = f.Close()
}
