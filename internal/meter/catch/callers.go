//go:build linux && (amd64 || arm64)

package catch

import (
	"net"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// mostCallers is how many of the latest connections to the proxy are remembered.
const mostCallers = 64

// callers holds who has lately connected to the proxy, newest first.
type callers struct {
	mu     sync.Mutex
	latest []caller
}

type caller struct{ thread, fd int }

func (c *callers) add(one caller) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = append([]caller{one}, c.latest[:min(len(c.latest), mostCallers-1)]...)
}

// ProgramAt names the program that has just connected to the proxy from an address. It is empty if that is not known.
func (c *Catch) ProgramAt(from net.Addr) string {
	c.callers.mu.Lock()
	latest := c.callers.latest
	c.callers.mu.Unlock()
	tcp, isTCP := from.(*net.TCPAddr)
	i := slices.IndexFunc(latest, func(one caller) bool { return isTCP && one.port() == tcp.Port })
	if i < 0 {
		return ""
	}
	return programOf(latest[i].thread)
}

// port gives the port of the caller's own end, or zero.
func (c caller) port() int {
	fd, err := fileOf(c.thread, c.fd)
	if err != nil {
		return 0
	}
	defer closeFD(fd)
	own, _ := unix.Getsockname(fd)
	switch own := own.(type) {
	case *unix.SockaddrInet4:
		return own.Port
	case *unix.SockaddrInet6:
		return own.Port
	}
	return 0
}
