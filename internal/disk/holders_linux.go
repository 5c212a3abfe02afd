package disk

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Sign lets [Holders] name this process as the holder of an exclusive lock. Linux knows that already.
func Sign(*os.File) {}

// Holders gives the ids of the processes that hold a lock on a file, as far as they can be found.
func Holders(path string) (pids []int) {
	var file syscall.Stat_t
	locks, err := os.ReadFile("/proc/locks")
	if err != nil || syscall.Stat(path, &file) != nil {
		return nil
	}
	// A line reads "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF", and a waiter's has one more field. The device
	// is not compared, because overlayfs and btrfs give stat another.
	for line := range strings.Lines(string(locks)) {
		f := strings.Fields(line)
		if len(f) == 8 && f[1] == "FLOCK" &&
			strings.HasSuffix(f[5], fmt.Sprint(":", file.Ino)) {
			pid, err := strconv.Atoi(f[4])
			if err == nil && pid > 0 && !slices.Contains(pids, pid) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
