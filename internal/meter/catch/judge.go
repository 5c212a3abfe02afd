//go:build linux && (amd64 || arm64)

package catch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

const httpsPort = 443

// judge gives the error with which a call returns, or nil if the kernel is to carry it out.
func (c *Catch) judge(n notification) error {
	call, err := decode(n)
	if err != nil {
		return c.unseen(&call, err)
	}
	switch call.kind {
	case connect:
		return c.judgeConnect(&call)
	case sendto, sendmsg, sendmmsg:
		return c.judgeSend(&call)
	case prctl:
		info, err := os.Stat(fmt.Sprintf("/proc/%d/exe", call.thread))
		if c.unprivileged && err == nil && info.Mode()&fs.ModeSetuid != 0 {
			c.warn(&call, "cannot gain privileges under the catch. Use 'vaduno-hook run --no-catch' for it.")
		}
	default:
	}
	return nil
}

func (c *Catch) warn(call *call, what string) {
	c.Warn("vaduno: " + programOf(int(call.thread)) + " " + what)
}

// unseen refuses a call that could not be looked at.
func (c *Catch) unseen(call *call, err error) error {
	if errors.Is(err, unix.EPERM) {
		c.warn(call, "could not connect, because the system hides its calls from the catch. "+
			"Use 'vaduno-hook run --no-catch' for it.")
	}
	return err
}

func (c *Catch) judgeConnect(call *call) error {
	to, err := call.address(call.arguments[1], call.arguments[2])
	switch {
	case int32(call.arguments[0]) == claimFD:
		return c.noteClaim(call)
	case err != nil:
		return c.unseen(call, err)
	case to.leadsToDocker():
		c.warn(call, "used Docker's daemon. A container is outside the meter, so what it spends is not counted.")
		return nil
	case int(to.port()) == c.ProxyPort:
		c.callers.add(caller{int(call.thread), int(int32(call.arguments[0]))})
		return nil
	case to.port() != httpsPort || to.family() == unix.AF_UNSPEC:
		return nil
	}
	return c.withSocket(call, func(s socket) error {
		if s.is(unix.SOCK_DGRAM) {
			// The call must succeed, because getaddrinfo makes it to put addresses in order. Sending then fails.
			_ = unix.Shutdown(int(s), unix.SHUT_WR) // It has its effect though it reports that there is no connection.
			return nil
		}
		if !s.isUnconnectedTCP() {
			return nil
		}
		return c.divert(int(call.thread), s, to)
	})
}

func (c *Catch) judgeSend(call *call) error {
	toHTTPS, err := call.sendsTo(httpsPort)
	if err != nil || !toHTTPS {
		return c.unseen(call, err)
	}
	return c.withSocket(call, func(s socket) error {
		switch {
		case s.is(unix.SOCK_DGRAM):
			return unix.EPERM // This is the error that a firewall gives.
		case call.sendFlags()&unix.MSG_FASTOPEN != 0:
			return unix.EOPNOTSUPP // This is the error of a kernel that has TCP Fast Open switched off.
		}
		return nil
	})
}

// withSocket judges a call by its socket. One in another network namespace is left alone, since it could not reach us.
func (c *Catch) withSocket(call *call, judge func(socket) error) error {
	fd, err := fileOf(int(call.thread), int(int32(call.arguments[0])))
	if err != nil {
		return c.unseen(call, err)
	}
	defer closeFD(fd)
	// If the call is still waiting, the thread's id has not been reused, so the socket is the right one.
	if err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id); err != nil {
		return err
	}
	network, err := networkOf(fd)
	if err != nil {
		return err
	}
	if network != c.network {
		c.warn(call, "used port 443 in a network namespace of its own. "+
			"If that has its own route out, what it spends is not counted.")
		return nil
	}
	return judge(socket(fd))
}

// leadsToDocker reports whether an address is a usual one of Docker's daemon, or of Podman's.
func (a address) leadsToDocker() bool {
	if a.family() != unix.AF_UNIX {
		return a.port() == 2375 || a.port() == 2376
	}
	file, _, _ := bytes.Cut(a[2:], []byte{0})
	return slices.Contains([]string{"docker.sock", "podman.sock"}, path.Base(string(file)))
}
