//go:build linux && (amd64 || arm64)

package catch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Catch is one filter, and the goroutine that answers for it. It lasts as long as this process.
type Catch struct {
	Config
	// listener is where the kernel asks about calls.
	listener int
	// network identifies this process's network namespace.
	network uint64
	// filtered takes work to the one thread that is under the filter.
	filtered chan func()
	// unprivileged says that no program under the filter can gain privileges.
	unprivileged bool
	claims       claims
	callers      callers
	// taking counts the connections for which Take has yet to return, and taken tells when that falls.
	taking int
	taken  *sync.Cond
}

// Open sets up a catch. The error says why this system has none.
func Open(config Config) (*Catch, error) {
	c := &Catch{Config: config, filtered: make(chan func()), claims: claims{}, taken: sync.NewCond(new(sync.Mutex))}
	if err := c.probe(); err != nil {
		return nil, err
	}
	go func() {
		// A filter belongs to a thread and its children. The thread stays, since a child may have asked to die with it.
		runtime.LockOSThread()
		for work := range c.filtered {
			work()
		}
	}()
	var err error
	c.Do(func() { err = c.install() })
	if err != nil {
		close(c.filtered)
		return nil, err
	}
	go c.serve()
	return c, nil
}

// Do calls start so that the processes which it starts are under the catch.
func (c *Catch) Do(start func()) {
	done := make(chan struct{})
	c.filtered <- func() {
		defer close(done)
		start()
	}
	<-done
}

// Drain waits until all that the programs have sent is passed on, and they have no connection left to send on.
func (c *Catch) Drain() {
	c.taken.L.Lock()
	defer c.taken.L.Unlock()
	for c.taking > 0 {
		c.taken.Wait()
	}
}

func (c *Catch) count(change int) {
	c.taken.L.Lock()
	defer c.taken.L.Unlock()
	c.taking += change
	c.taken.Broadcast()
}

// probe tries on this process what the catch must do to others.
func (c *Catch) probe() error {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	level := strings.TrimSpace(string(scope))
	if level == "3" || level == "2" && os.Geteuid() != 0 {
		return errors.New("kernel.yama.ptrace_scope is " + level)
	}
	own, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("no socket can be made: %w", err)
	}
	defer closeFD(own)
	c.network, err = networkOf(own)
	if err != nil {
		return errors.New("it needs Linux 5.14 or later, and no emulator in between")
	}
	copied, err := fileOf(os.Getpid(), own)
	if err != nil {
		return fmt.Errorf("this system forbids pidfd_getfd: %w", err)
	}
	closeFD(copied)
	self := call{notification: notification{thread: uint32(os.Getpid())}}
	if _, err := self.read(uint64(uintptr(unsafe.Pointer(c))), 1); err != nil {
		return fmt.Errorf("this system forbids process_vm_readv: %w", err)
	}
	return nil
}

// install puts the calling thread under the filter.
func (c *Catch) install() error {
	code := filter()
	prog := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without SPEC_ALLOW, older kernels slow the programs down to guard them against speculative execution.
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW)
	// This keeps a signal from interrupting a call while it is looked at. It came with Linux 5.19.
	steady := uintptr(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	for {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP,
			unix.SECCOMP_SET_MODE_FILTER, flags|steady, uintptr(unsafe.Pointer(&prog)))
		switch {
		case errno == 0:
			c.listener = int(fd)
			// From Linux 6.6 on, this lets the caller and the catch take turns on one CPU, which is much faster.
			_ = unix.IoctlSetInt(c.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS,
				unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
			return nil
		case errno == unix.EINVAL && steady != 0:
			steady = 0
		case errno == unix.EACCES && !c.unprivileged:
			c.unprivileged = true
			_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // If it fails, so does the next try.
		case errno == unix.EBUSY:
			return errors.New("another program already watches this one's system calls, " +
				"as under WSL's mirrored networking or in some containers")
		default:
			return fmt.Errorf("this system forbids a seccomp filter: %w", errno)
		}
	}
}

// serve answers the kernel. It never waits for the network, so one program's connection does not hold up another's.
func (c *Catch) serve() {
	defer closeFD(c.listener) // Calls then fail, and do not hang.
	for {
		var n notification
		err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &n)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			c.Warn("vaduno: the catch has stopped, so no program under this run can connect: " + err.Error())
			return
		}
		r := response{id: n.id}
		var errno unix.Errno
		err = c.judge(n)
		switch {
		case err == nil:
			r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		case errors.As(err, &errno):
			r.errno = -int32(errno)
		default:
			r.errno = -int32(unix.EACCES)
		}
		for errors.Is(ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &r), unix.EINTR) {
			continue // Any other error says that the caller has gone.
		}
	}
}

func closeFD(fd int) { _ = unix.Close(fd) }
