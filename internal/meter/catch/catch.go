// Package catch takes every connection that a tree of processes makes to port 443, whether or not they obey a proxy.
// [Open] sets it up, and the processes that are started within [Catch.Do] are under it for good.
//
// It works on Linux, by seccomp's user notification: the kernel holds each system call that names an address until
// this process has looked at it. If this process dies, those calls fail, so nothing gets out unseen. A program that
// changes an address while it is being looked at can get past, so this is no sandbox.
package catch

import (
	"net"
	"net/netip"
)

// Conn is a connection that a program made to port 443. Nothing has passed on it yet.
type Conn struct {
	// Near leads to the program, and Far to the address that it asked for.
	Near, Far net.Conn
	To        netip.Addr
	// Program gives the name of the program, while it runs.
	Program func() string
	// Claim is that of the program's nearest ancestor which has called [Claim]. It is empty if none has.
	Claim string
}

// Config says what becomes of the things that a catch sees.
type Config struct {
	// Take owns a connection. It returns once it has passed on, or handed over, all that the program sends.
	Take func(Conn)
	// Accepts reports whether a process may make a claim.
	Accepts func(claim string) bool
	// ProxyPort is where the programs that obey a proxy connect.
	ProxyPort int
	// Warn is told what a person should know.
	Warn func(string)
}
