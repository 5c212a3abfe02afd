//go:build linux && (amd64 || arm64)

package catch

import (
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// A program's connect must end as it would have without the catch: not before the far host has answered, and with an
// error if that fails. A program that does not block must not be made to wait meanwhile.
//
// So the catch dials the far host itself, and points the program's socket at a door: a local listener that drops every
// packet, which leaves the socket connecting. When the far host answers, the catch connects from the door's address to
// the program's, and TCP's simultaneous open makes one connection of the two attempts. If the dial fails, the door is
// closed, and the program's next packet is refused.

// divert starts the steps above for a thread's socket. It gives the result of the thread's call, as [Catch.judge] does.
func (c *Catch) divert(thread int, own socket, to address) error {
	target, ip, err := to.parse()
	if err != nil {
		return err
	}
	far, err := own.dialInstead(target)
	if err != nil {
		return err
	}
	d, err := doorBeside(far)
	if err != nil {
		closeFD(int(far))
		return err
	}
	blocks, err := d.park(own)
	if err != nil {
		closeFD(int(far))
		closeFD(int(d.socket))
		return err
	}
	conn := Conn{To: ip, Claim: c.claims.of(thread), Program: func() string { return programOf(thread) }}
	if far.hasAnswer() {
		c.join(d, far, conn)
	} else {
		go c.join(d, far, conn)
	}
	if blocks {
		return nil // On a socket that is connecting, the kernel ignores the address, and waits as it always does.
	}
	return unix.EINPROGRESS
}

// join waits for the far host, and then lets the program's connection come about.
func (c *Catch) join(d *door, far socket, conn Conn) {
	if far.await() != nil {
		closeFD(int(far))
		closeFD(int(d.socket))
		return
	}
	c.count(1)
	near, err := d.open()
	go func() {
		defer c.count(-1)
		defer closeFD(int(d.socket))
		if err != nil {
			closeFD(int(far))
			return
		}
		conn.Near, conn.Far, err = adopt(near, far)
		if err == nil {
			c.Take(conn)
		}
	}()
}

// adopt takes over two sockets, and gives their connections.
func adopt(near, far socket) (a, b net.Conn, err error) {
	first, second := os.NewFile(uintptr(near), "near"), os.NewFile(uintptr(far), "far")
	defer func() { _, _ = first.Close(), second.Close() }()
	if err := near.await(); err != nil {
		return nil, nil, err
	}
	a, err = net.FileConn(first)
	if err != nil {
		return nil, nil, err
	}
	b, err = net.FileConn(second)
	if err != nil {
		_ = a.Close()
	}
	return a, b, err
}

func (a address) parse() (unix.Sockaddr, netip.Addr, error) {
	const withoutZone = unix.SizeofSockaddrInet6 - 4
	if a.family() == unix.AF_INET {
		ip := [4]byte(a[4:])
		return &unix.SockaddrInet4{Port: int(a.port()), Addr: ip}, netip.AddrFrom4(ip), nil
	}
	if len(a) < withoutZone {
		return nil, netip.Addr{}, unix.EINVAL
	}
	target := &unix.SockaddrInet6{Port: int(a.port()), Addr: [16]byte(a[8:])}
	if len(a) >= unix.SizeofSockaddrInet6 {
		target.ZoneId = binary.NativeEndian.Uint32(a[withoutZone:])
	}
	return target, netip.AddrFrom16(target.Addr).Unmap(), nil
}

// door is the listener at which a program's socket waits. It has the local address of the far socket, because the
// program's socket can reach that address whatever it is bound to.
type door struct {
	socket
	at, program unix.Sockaddr
}

func doorBeside(far socket) (*door, error) {
	host, err := far.host()
	if err != nil {
		return nil, err
	}
	s, err := newSocket(host)
	if err != nil {
		return nil, err
	}
	const mostHops = 255 // Every packet has a lower hop limit, so the door drops them all.
	err = s.set(unix.IPPROTO_IP, unix.IP_MINTTL, mostHops)
	_, v6 := host.(*unix.SockaddrInet6)
	if v6 && err == nil {
		err = s.set(unix.IPPROTO_IPV6, unix.IPV6_MINHOPCOUNT, mostHops)
	}
	err = cmp.Or(err, unix.Bind(int(s), host), unix.Listen(int(s), 0), s.set(unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
	at, nameErr := unix.Getsockname(int(s))
	if err := cmp.Or(err, nameErr); err != nil {
		closeFD(int(s))
		return nil, err
	}
	return &door{socket: s, at: at}, nil
}

// park starts to connect a program's socket to the door, and reports whether the socket is one that blocks.
func (d *door) park(own socket) (blocks bool, err error) {
	flags, err := unix.FcntlInt(uintptr(own), unix.F_GETFL, 0)
	if err != nil {
		return false, err
	}
	blocks = flags&unix.O_NONBLOCK == 0
	if blocks {
		_, _ = unix.FcntlInt(uintptr(own), unix.F_SETFL, flags|unix.O_NONBLOCK)
		defer func() { _, _ = unix.FcntlInt(uintptr(own), unix.F_SETFL, flags) }()
	}
	// Fast Open would put the connection off until the first write.
	_ = own.set(unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT, 0)
	own.tuneForLoopback()
	if err := own.dial(d.at); err != nil {
		return false, err
	}
	d.program, err = unix.Getsockname(int(own))
	return blocks, err
}

// open starts to connect to the program that waits at the door.
func (d *door) open() (socket, error) {
	s, err := newSocket(d.at)
	if err != nil {
		return 0, err
	}
	s.tuneForLoopback()
	err = cmp.Or(s.set(unix.SOL_SOCKET, unix.SO_REUSEPORT, 1), unix.Bind(int(s), d.at))
	if err == nil {
		err = s.dial(d.program)
	}
	if err != nil {
		closeFD(int(s))
	}
	return s, err
}
