package meter

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/paid"
)

// tunnel is one client's way to one host.
type tunnel struct {
	who    identity
	scheme string
	// host is the name that prices and rules go by. address adds the port, unless that is the scheme's own.
	host, address, port string
}

func newTunnel(who identity, scheme, hostPort string) *tunnel {
	u := url.URL{Host: hostPort}
	usual := map[string]string{"https": "443", "http": "80"}[scheme]
	t := &tunnel{who: who, scheme: scheme, host: paid.Name(u.Hostname()), port: cmp.Or(strings.TrimLeft(u.Port(), "0"), usual)}
	if t.address = net.JoinHostPort(t.host, t.port); t.port == usual {
		t.address = t.address[:len(t.address)-len(":"+usual)]
	}
	return t
}

type (
	tunnelKey struct{}
	connKey   struct{}
)

// withTunnel tells the requests of an opened connection where they are going, and tells every request its connection.
func withTunnel(ctx context.Context, c net.Conn) context.Context {
	if opened, ok := c.(*tls.Conn); ok {
		c = opened.NetConn()
		ctx = context.WithValue(ctx, tunnelKey{}, c.(*clientConn).tunnel)
	}
	return context.WithValue(ctx, connKey{}, c)
}

// clientConn is a connection with whatever was read past the end of its headers.
type clientConn struct {
	net.Conn
	early  []byte
	tunnel *tunnel
}

func withEarly(c net.Conn, r *bufio.Reader, t *tunnel) *clientConn {
	early := make([]byte, r.Buffered())
	_, _ = io.ReadFull(r, early)
	return &clientConn{c, early, t}
}

func (c *clientConn) Read(p []byte) (int, error) {
	if len(c.early) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.early)
	c.early = c.early[n:]
	return n, nil
}

// connect answers a CONNECT. It opens a paid host, and tunnels any other.
func (m *Meter) connect(w http.ResponseWriter, r *http.Request, t *tunnel) {
	var config *tls.Config
	var far *clientConn
	var err error
	if hosts := m.settings.get().hosts; hosts.Opens(t.host) || t.who.Owner {
		if err := m.authority.follow(hosts); err != nil {
			m.jobs.warn("vaduno: the meter's certificate could not be renewed, so a host that was just added will not be trusted: " + err.Error())
		}
		config, err = m.authority.configFor(t.host)
	} else if far, err = m.upstream.dial(r.Context(), net.JoinHostPort(t.host, t.port)); err == nil {
		defer func() { _ = far.Close() }()
	}
	if err != nil {
		unreachable(w, t, err)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	near := withEarly(conn, buffered.Reader, t)
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // A client that has gone fails the next read.
	if far != nil {
		defer context.AfterFunc(m.ctx, func() { _ = cmp.Or(far.Close(), conn.Close()) })()
		splice(near, far)
		return
	}
	opened := tls.Server(near, config)
	ctx, cancel := context.WithTimeout(m.ctx, time.Minute)
	defer cancel()
	if err := opened.HandshakeContext(ctx); err != nil {
		if _ = conn.Close(); m.ctx.Err() == nil {
			m.jobs.warn("vaduno: a client broke off its connection to " + t.host + " before it sent a request. If it reported a certificate error, " +
				"it uses a list of certificates of its own: point it at the file in $SSL_CERT_FILE.")
		}
		return
	}
	m.opened.push(opened)
}

// splice copies both ways until both sides are done. Each side learns when the other has stopped sending.
func splice(a, b *clientConn) {
	var both sync.WaitGroup
	for _, way := range [][2]*clientConn{{a, b}, {b, a}} {
		both.Go(func() {
			to, from := way[0].Conn, way[1]
			_, err := to.Write(from.early)
			if err == nil {
				_, err = io.Copy(to, from.Conn)
			}
			if half, ok := to.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
				_ = to.Close()
			}
		})
	}
	both.Wait()
	_ = a.Close()
}

// connQueue is a listener whose connections come from [connQueue.push].
type connQueue struct {
	conns  chan net.Conn
	closed chan struct{}
	close  func()
}

func newConnQueue() *connQueue {
	q := &connQueue{conns: make(chan net.Conn), closed: make(chan struct{})}
	q.close = sync.OnceFunc(func() { close(q.closed) })
	return q
}

func (q *connQueue) push(c net.Conn) {
	select {
	case q.conns <- c:
	case <-q.closed:
		_ = c.Close()
	}
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case c := <-q.conns:
		return c, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Close() error   { q.close(); return nil }
func (q *connQueue) Addr() net.Addr { return &net.TCPAddr{} }
