package fallback

import (
	"net"
	"time"
)

type listener struct{ *net.TCPListener }

func listen(port uint16) (listener, uint16, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err != nil {
		return listener{}, 0, err
	}
	return listener{l}, l.Addr().(*net.TCPAddr).AddrPort().Port(), nil
}

func (l listener) accept() (conn, error) { return l.AcceptTCP() }

func dial(host, port string) (conn, error) {
	c, err := net.DialTimeout("tcp", net.JoinHostPort(host, port), 30*time.Second)
	if err != nil {
		return nil, err
	}
	return c.(*net.TCPConn), nil
}
