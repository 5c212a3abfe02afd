package proxy

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/catch"
	"github.com/vaduno/vaduno-hook/internal/meter/paidhosts"
)

// Take serves a connection that its program made without a proxy. The name in the TLS hello says which host it is for,
// or else the address does. It returns when it has opened the connection, or has passed on all that the program sends.
func (s *Server) Take(c catch.Conn, client Client) {
	answered := make(chan struct{})
	go func() { // Some servers speak first. None of TLS does.
		defer close(answered)
		if _, err := io.Copy(c.Near, c.Far); !errors.Is(err, os.ErrDeadlineExceeded) {
			passEnd(c.Near, err)
		}
	}()
	name, hello := readHello(c.Near)
	near, host := &earlyConn{c.Near, hello}, paidhosts.Name(cmp.Or(name, c.To.String()))
	if !client.Opens(host) {
		pour(c.Far, near)
		go func() {
			<-answered
			_, _ = c.Near.Close(), c.Far.Close()
		}()
		return
	}
	_ = c.Far.SetReadDeadline(time.Unix(1, 0))
	<-answered
	_ = c.Far.Close()
	open, err := s.opener(client, newTarget("https", net.JoinHostPort(host, "443")), c.Program())
	if err != nil {
		_ = near.Close()
		return
	}
	open(near)
}
