//go:build linux && (amd64 || arm64)

package catch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// fileOf gives a copy of a thread's file descriptor.
func fileOf(thread, fd int) (int, error) {
	const anyThread = unix.O_EXCL // This is PIDFD_THREAD, which came with Linux 6.9.
	handle, err := unix.PidfdOpen(thread, anyThread)
	if errors.Is(err, unix.EINVAL) {
		handle, err = unix.PidfdOpen(leaderOf(thread), 0)
	}
	if err != nil {
		return 0, err
	}
	defer closeFD(handle)
	return unix.PidfdGetfd(handle, fd, 0)
}

// about reads a file in a process's folder of /proc. It gives nothing if the process has gone.
func about(id int, file string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", id, file))
	return string(content)
}

// leaderOf gives the id of a thread's process.
func leaderOf(thread int) (pid int) {
	_, rest, _ := strings.Cut(about(thread, "status"), "\nTgid:")
	_, _ = fmt.Sscan(rest, &pid)
	return pid
}

func programOf(thread int) string {
	name, _, _ := strings.Cut(about(thread, "cmdline"), "\x00")
	if name == "" {
		return "a program"
	}
	return path.Base(name)
}

// process identifies a process even after its id has been reused.
type process struct {
	pid     int
	started string
}

// find gives the process that has an id, and the id of its parent, which is zero if there is none.
func find(pid int) (p process, parent int) {
	stat := about(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 {
		return p, 0
	}
	parent, _ = strconv.Atoi(fields[1])
	return process{pid, fields[19]}, parent
}

// claims holds what processes have said by [Claim].
type claims map[process]string

// of gives the claim of a thread's nearest ancestor that has made one.
func (all claims) of(thread int) string {
	for pid, self := thread, os.Getpid(); len(all) > 0 && pid != 0 && pid != self; {
		var p process
		p, pid = find(pid)
		claim, made := all[p]
		if made {
			return claim
		}
	}
	return ""
}

// A claim travels as a call of connect on a descriptor that cannot exist. So the kernel tells the catch who made it,
// also from within another namespace of process ids.
const (
	claimFD      = -443
	longestClaim = 1 << 16
	claimNoted   = unix.EISCONN
)

// Claim has the connections of this process's descendants marked with a text.
// It reports whether this process is under a catch that accepts the text.
func Claim(text string) bool {
	fd, b := claimFD, []byte(text)
	_, _, errno := unix.Syscall(unix.SYS_CONNECT,
		uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	return errno == claimNoted
}

func (c *Catch) noteClaim(call *call) error {
	text, err := call.read(call.arguments[1], int(min(call.arguments[2], longestClaim)))
	if err != nil || !c.Accepts(string(text)) {
		return unix.EBADF
	}
	maps.DeleteFunc(c.claims, func(p process, _ string) bool {
		now, _ := find(p.pid)
		return now != p
	})
	claimant, _ := find(leaderOf(int(call.thread)))
	if claimant.pid == 0 {
		return unix.EBADF
	}
	c.claims[claimant] = string(text)
	return claimNoted
}
