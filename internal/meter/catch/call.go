//go:build linux && (amd64 || arm64)

package catch

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id        uint64
	thread    uint32
	_         uint32
	number    uint32
	arch      uint32
	_         uint64
	arguments [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// call is a system call that the kernel holds.
type call struct {
	notification
	kind kind
	word int
}

// subcalls holds the calls behind socketcall that can name an address, and how many arguments each has.
var subcalls = map[uint64]struct {
	kind      kind
	arguments int
}{3: {connect, 3}, 11: {sendto, 6}, 16: {sendmsg, 3}, 20: {sendmmsg, 4}}

// decode tells the kind of a call, and brings its arguments into one form.
func decode(n notification) (call, error) {
	c := call{notification: n}
	for _, way := range conventions {
		k := slices.Index(way.numbers[:], n.number)
		if way.arch == n.arch && k >= 0 {
			c.kind, c.word = kind(k), way.word
		}
	}
	sub, namesAddress := subcalls[c.arguments[0]]
	if c.kind != socketcall || !namesAddress {
		return c, nil
	}
	packed, err := c.read(c.arguments[1], c.word*sub.arguments)
	if err != nil {
		return c, err
	}
	c.kind = sub.kind
	for i := range sub.arguments {
		c.arguments[i] = c.pointer(packed[i*c.word:])
	}
	return c, nil
}

func (c *call) pointer(b []byte) uint64 {
	if c.word == 4 {
		return uint64(binary.NativeEndian.Uint32(b))
	}
	return binary.NativeEndian.Uint64(b)
}

// read copies the caller's memory.
func (c *call) read(at uint64, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	b := make([]byte, size)
	local, remote := []unix.Iovec{{Base: &b[0], Len: uint64(size)}}, []unix.RemoteIovec{{Base: uintptr(at), Len: size}}
	n, err := unix.ProcessVMReadv(int(c.thread), local, remote, 0)
	if err == nil && n < size {
		err = unix.EFAULT
	}
	return b, err
}

// address is a struct sockaddr.
type address []byte

// longestAddress is the size of a struct sockaddr_storage.
const longestAddress = 128

func (c *call) address(at, size uint64) (address, error) {
	if at == 0 {
		return nil, nil
	}
	return c.read(at, int(min(uint32(size), longestAddress)))
}

func (a address) family() uint16 {
	if len(a) < 2 {
		return unix.AF_UNSPEC
	}
	return binary.NativeEndian.Uint16(a)
}

// port is zero unless the address is one of the internet's. IPv4's UDP also takes one that has no family.
func (a address) port() uint16 {
	family := a.family()
	if len(a) < unix.SizeofSockaddrInet4 ||
		family != unix.AF_INET && family != unix.AF_INET6 && family != unix.AF_UNSPEC {
		return 0
	}
	return binary.BigEndian.Uint16(a[2:])
}

// mostMessages is how many messages the kernel takes from one call of sendmmsg.
const mostMessages = 1024

// sendsTo reports whether a call that sends names a port.
func (c *call) sendsTo(port uint16) (bool, error) {
	if c.kind == sendto {
		to, err := c.address(c.arguments[4], c.arguments[5])
		return to.port() == port, err
	}
	// A struct msghdr is 7 words and starts with the address and its length. A struct mmsghdr adds one word.
	count, size := 1, 7*c.word
	if c.kind == sendmmsg {
		count, size = int(min(uint32(c.arguments[2]), mostMessages)), 8*c.word
	}
	headers, err := c.read(c.arguments[1], count*size)
	if err != nil {
		return false, err
	}
	for header := range slices.Chunk(headers, size) {
		to, err := c.address(c.pointer(header), c.pointer(header[c.word:]))
		if err != nil || to.port() == port {
			return true, err
		}
	}
	return false, nil
}

// sendFlags gives the flags of a call that sends.
func (c *call) sendFlags() uint64 {
	if c.kind == sendmsg {
		return c.arguments[2]
	}
	return c.arguments[3]
}

func ioctl[T any](fd int, request uintptr, value *T) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(value)))
	if errno != 0 {
		return errno
	}
	return nil
}
