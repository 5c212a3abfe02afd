//go:build unix

package meterctl

import (
	"errors"
	"syscall"
)

// socket is a UDP socket that is connected to a port on loopback. Package net would link the hook with the C library,
// which slows every start.
type socket int

func dial(port uint16) (socket, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(fd)
	wait := syscall.NsecToTimeval(Pulse.Nanoseconds())
	err = errors.Join(
		syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &wait),
		syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_SNDBUF, MaxOrder),
		syscall.Connect(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)}),
	)
	if err != nil {
		_ = syscall.Close(fd)
	}
	return socket(fd), err
}

func (s socket) send(datagram []byte) error {
	_, err := syscall.Write(int(s), datagram)
	return err
}

// receive gives no bytes and no error if nothing came within a [Pulse].
func (s socket) receive(buffer []byte) (int, error) {
	n, err := syscall.Read(int(s), buffer)
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) {
		return 0, nil
	}
	return n, err
}

func (s socket) close() { _ = syscall.Close(int(s)) }
