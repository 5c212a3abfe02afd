package proxy

import (
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/launch"
)

// passwordOf gives the password that a request carries, or else the one that its sender was started with.
func passwordOf(r *http.Request) string {
	signed := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	_, password, sent := signed.BasicAuth()
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if sent || !isTCP || r.Method != http.MethodConnect {
		return password
	}
	client, _ := netip.ParseAddrPort(r.RemoteAddr) // No process has the zero address.
	return launch.PasswordOf(client, local.AddrPort())
}

// speaksPlainHTTP waits for the client's first byte, and reports whether it starts an HTTP method and not a TLS hello.
func (c *earlyConn) speaksPlainHTTP() bool {
	if len(c.early) == 0 {
		first := make([]byte, 1)
		_ = c.SetReadDeadline(time.Now().Add(time.Minute))
		n, _ := c.Conn.Read(first)
		if n == 0 {
			return false // The handshake fails in the same way.
		}
		_ = c.SetReadDeadline(time.Time{})
		c.early = first
	}
	return 'A' <= c.early[0] && c.early[0] <= 'Z'
}
