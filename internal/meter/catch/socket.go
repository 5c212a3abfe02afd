//go:build linux && (amd64 || arm64)

package catch

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// socket is a file descriptor.
type socket int

func networkOf(fd int) (uint64, error) {
	return unix.GetsockoptUint64(fd, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
}

// newSocket gives a TCP socket that does not block, for the family of an address.
func newSocket(like unix.Sockaddr) (socket, error) {
	family := unix.AF_INET
	_, v6 := like.(*unix.SockaddrInet6)
	if v6 {
		family = unix.AF_INET6
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err == nil && family == unix.AF_INET6 {
		_ = socket(fd).set(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // It allows mapped addresses on every system.
	}
	return socket(fd), err
}

func (s socket) set(level, option, value int) error {
	return unix.SetsockoptInt(int(s), level, option, value)
}

// tuneForLoopback gives a socket that stays on this machine the simplest congestion control, which any user may choose.
// A system's default may be BBR, which spends CPU time on pacing packets for a network that is not there.
func (s socket) tuneForLoopback() {
	_ = unix.SetsockoptString(int(s), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
}

// get reads an option at the level SOL_SOCKET. It gives zero on failure.
func (s socket) get(option int) int {
	value, _ := unix.GetsockoptInt(int(s), unix.SOL_SOCKET, option)
	return value
}

func (s socket) is(socketType int) bool { return s.get(unix.SO_TYPE) == socketType }

func (s socket) isUnconnectedTCP() bool {
	info, err := unix.GetsockoptTCPInfo(int(s), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return s.is(unix.SOCK_STREAM)
	}
	return info.State == unix.BPF_TCP_CLOSE
}

// host gives the socket's own address without its port.
func (s socket) host() (unix.Sockaddr, error) {
	own, err := unix.Getsockname(int(s))
	switch own := own.(type) {
	case *unix.SockaddrInet4:
		own.Port = 0
	case *unix.SockaddrInet6:
		own.Port = 0
	}
	return own, err
}

// dial starts to connect, and gives an error that is known at once.
func (s socket) dial(to unix.Sockaddr) error {
	err := unix.Connect(int(s), to)
	if !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	return s.failure()
}

func (s socket) failure() error {
	errno := s.get(unix.SO_ERROR)
	if errno != 0 {
		return unix.Errno(errno)
	}
	return nil
}

// dialInstead starts to connect a new socket, by the route that this one would take.
func (s socket) dialInstead(to unix.Sockaddr) (socket, error) {
	host, err := s.host()
	if err != nil {
		return 0, err
	}
	far, err := newSocket(host)
	if err != nil {
		return 0, err
	}
	for _, option := range []int{unix.SO_BINDTOIFINDEX, unix.SO_MARK} {
		value := s.get(option)
		if value != 0 {
			err = cmp.Or(err, far.set(unix.SOL_SOCKET, option, value))
		}
	}
	err = cmp.Or(err, far.set(unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1), unix.Bind(int(far), host))
	if err == nil {
		err = far.dial(to)
	}
	if err != nil {
		closeFD(int(far))
	}
	return far, err
}

// hasAnswer reports whether a socket that was connecting has succeeded or failed.
func (s socket) hasAnswer() bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(s), Events: unix.POLLOUT}}, 0)
	return ready > 0
}

// await waits until a socket that is connecting has its answer. It takes no thread meanwhile.
func (s socket) await() error {
	if s.hasAnswer() {
		return s.failure()
	}
	copied, err := unix.FcntlInt(uintptr(s), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(copied), "socket")
	defer func() { _ = file.Close() }()
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return cmp.Or(raw.Write(func(uintptr) bool { return s.hasAnswer() }), s.failure())
}
