package meter

import (
	"errors"
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"
)

// Linux gives orphans to a process's first thread. With that thread kept for the main goroutine, its children are
// the orphans alone, and reaping them takes no exit status from a helper that the meter has started.
func init() { runtime.LockOSThread() }

// adoptOrphans makes this process the parent of each descendant that loses its own. The channel tells when one ends.
func adoptOrphans() <-chan os.Signal {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // Every kernel that Go supports has it.
	return ended
}

// reapOrphans reports whether any orphan still runs. Only the main goroutine may call it.
func reapOrphans() (left bool) {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WNOTHREAD|unix.WALL, nil)
		if pid <= 0 && !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}
