package bolt

import (
	"os"

	"golang.org/x/sys/windows"
)

// waitForLock blocks until the file is locked. The system frees the lock when the file closes or its process dies.
func waitForLock(f *os.File, exclusive bool) error {
	var flags uint32
	if exclusive {
		flags = windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	return windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, &windows.Overlapped{})
}

func abandon(f *os.File) { _ = f.Close() }
