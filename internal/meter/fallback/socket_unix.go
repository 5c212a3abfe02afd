//go:build unix

package fallback

import (
	"cmp"
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// This file does without package net, which would link the hook with the C library and so slow every start.

const dialTimeout = 10 * time.Second

// socket is a TCP socket that Go's poller watches.
type socket struct{ *os.File }

func adopt(fd int) socket {
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true)
	return socket{os.NewFile(uintptr(fd), "socket")}
}

func (s socket) CloseWrite() error {
	raw, _ := s.SyscallConn() // It fails only for a nil file.
	return raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_WR) })
}

// listen listens on loopback, and gives the port. Port zero stands for any.
func listen(port uint16) (socket, uint16, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return socket{}, 0, err
	}
	err = cmp.Or(
		syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
		syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)}),
	)
	if err == nil {
		err = syscall.Listen(fd, syscall.SOMAXCONN)
	}
	own, nameErr := syscall.Getsockname(fd)
	if err := cmp.Or(err, nameErr); err != nil {
		_ = syscall.Close(fd)
		return socket{}, 0, err
	}
	return adopt(fd), uint16(own.(*syscall.SockaddrInet4).Port), nil
}

// accept fails only once the socket is closed.
func (s socket) accept() (client conn, err error) {
	raw, _ := s.SyscallConn()
	err = raw.Read(func(fd uintptr) bool {
		accepted, _, err := syscall.Accept(int(fd))
		if err == nil {
			client = adopt(accepted)
		}
		return err == nil
	})
	return client, err
}

func dial(host, port string) (conn, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, err
	}
	err = errors.New("the name has no address")
	for _, address := range lookUp(host) {
		var s socket
		s, err = connect(address, int(number))
		if err == nil {
			return s, nil
		}
	}
	return nil, err
}

// lookUp asks the system's own resolver for the addresses of a host.
func lookUp(host string) (addresses []netip.Addr) {
	address, err := netip.ParseAddr(host)
	if err == nil {
		return []netip.Addr{address}
	}
	cmd := exec.Command("getent", "ahosts", "--", host)
	if runtime.GOOS == "darwin" {
		cmd = exec.Command("dscacheutil", "-q", "host", "-a", "name", host)
	}
	out, _ := cmd.Output()
	for word := range strings.FieldsSeq(string(out)) {
		address, err := netip.ParseAddr(word)
		if err == nil && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func connect(address netip.Addr, port int) (socket, error) {
	family, to := syscall.AF_INET6, syscall.Sockaddr(&syscall.SockaddrInet6{Addr: address.As16(), Port: port})
	if address.Is4() {
		family, to = syscall.AF_INET, &syscall.SockaddrInet4{Addr: address.As4(), Port: port}
	}
	fd, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return socket{}, err
	}
	s := adopt(fd)
	_ = s.SetWriteDeadline(time.Now().Add(dialTimeout))
	raw, _ := s.SyscallConn()
	late := raw.Write(func(fd uintptr) bool {
		err = syscall.Connect(int(fd), to) // A later call tells how the first one has ended.
		return !errors.Is(err, syscall.EINPROGRESS) && !errors.Is(err, syscall.EALREADY)
	})
	if err != nil && !errors.Is(err, syscall.EISCONN) {
		_ = s.Close()
		return socket{}, cmp.Or(late, err)
	}
	return s, s.SetWriteDeadline(time.Time{})
}
