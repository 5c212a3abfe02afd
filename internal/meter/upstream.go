package meter

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"github.com/vaduno/vaduno-hook/internal/meter/link"
)

// These hand on the user's own proxy settings, which a metered process no longer has in their usual places.
const (
	outerProxyVariable   = "VADUNO_OUTER_PROXY"
	outerNoProxyVariable = "VADUNO_OUTER_NO_PROXY"
)

const dialTimeout = 30 * time.Second

// upstream is the meter's way out: through the proxy and with the roots that its own environment names.
type upstream struct {
	config   *httpproxy.Config
	proxyFor func(*url.URL) (*url.URL, error)
	dialer   net.Dialer
	// transport is made on first use, because reading the system's roots is slow.
	// unkept is the same, but uses each connection once.
	transport, unkept func() *http.Transport
}

func newUpstream(home string) *upstream {
	u := &upstream{config: httpproxy.FromEnvironment(), dialer: net.Dialer{Timeout: dialTimeout}}
	u.config.HTTPSProxy = cmp.Or(u.config.HTTPSProxy, os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	if link.Inside(home) { // Going through another meter of this home would count each request twice.
		u.config.HTTPSProxy, u.config.NoProxy = os.Getenv(outerProxyVariable), os.Getenv(outerNoProxyVariable)
	}
	u.proxyFor = u.config.ProxyFunc()
	u.transport = sync.OnceValue(func() *http.Transport {
		return &http.Transport{
			Proxy:       func(r *http.Request) (*url.URL, error) { return u.proxyFor(r.URL) },
			DialContext: u.dialer.DialContext, TLSClientConfig: &tls.Config{RootCAs: roots()}, TLSHandshakeTimeout: dialTimeout,
			ForceAttemptHTTP2: true, DisableCompression: true, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
			HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
		}
	})
	u.unkept = sync.OnceValue(func() *http.Transport {
		t := u.transport().Clone()
		t.DisableKeepAlives = true
		return t
	})
	return u
}

// sender gives the transport for a request. When a kept connection breaks, a transport sends a request without a body again,
// although its host may have acted on it. So a paid one gets a connection of its own.
func (u *upstream) sender(r *request) http.RoundTripper {
	if len(r.charges) == 0 || len(r.body) > 0 || r.ContentLength != 0 {
		return u.transport()
	}
	return u.unkept()
}

// roots gives the system's roots, with those that the user gave any of the clients.
func roots() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for name := range strings.FieldsSeq("SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS") {
		if bundle, err := os.ReadFile(os.Getenv(name)); err == nil {
			pool.AppendCertsFromPEM(bundle)
		}
	}
	return pool
}

func (u *upstream) variables() []link.Variable {
	return []link.Variable{{Name: outerProxyVariable, Value: u.config.HTTPSProxy}, {Name: outerNoProxyVariable, Value: u.config.NoProxy}}
}

// dial opens a plain connection for a tunnel.
func (u *upstream) dial(ctx context.Context, address string) (*clientConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	via, err := u.proxyFor(&url.URL{Scheme: "https", Host: address})
	var dialer proxy.Dialer = &u.dialer
	switch {
	case err != nil || via == nil:
	case via.Scheme == "http" || via.Scheme == "https":
		return u.dialThrough(ctx, via, address)
	default:
		dialer, err = proxy.FromURL(via, dialer)
	}
	if err != nil {
		return nil, err
	}
	conn, err := dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	return &clientConn{Conn: conn}, err
}

func (u *upstream) dialThrough(ctx context.Context, via *url.URL, address string) (*clientConn, error) {
	first := newTunnel(identity{}, via.Scheme, via.Host)
	conn, err := u.dialer.DialContext(ctx, "tcp", net.JoinHostPort(first.host, first.port))
	if err != nil {
		return nil, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: first.host, RootCAs: u.transport().TLSClientConfig.RootCAs})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: proxyAuthorization(via)}
	var response *http.Response
	buffered := bufio.NewReader(conn)
	if err = request.Write(conn); err == nil {
		response, err = http.ReadResponse(buffered, request) //nolint:bodyclose // What follows the headers is the tunnel.
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy at %s answered %s", via.Host, response.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return withEarly(conn, buffered, nil), nil
}
