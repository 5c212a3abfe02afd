package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Exchange says how one request is sent on, and who hears of its end.
type Exchange struct {
	// Body, unless it is nil, is sent in place of the request's own.
	Body [][]byte
	// Sent, if set, is called soon after Body has left, when its bytes are no longer used.
	// Otherwise they are in use until [Server.Forward] returns.
	Sent func()
	// Outlast has the whole answer to a paid request read even if the client goes away.
	Outlast bool
	// One of these is called, if it is set. A request that has Failed is a paid one.
	// Failed is told whether the request may have reached its host.
	Answered func(*http.Response)
	Failed   func(sent bool)
}

const (
	// outlastFor is how long an answer is awaited after its client has gone.
	outlastFor = time.Hour
	// resendFor is how long a body is kept after it has left, in case its host was just closing the connection.
	resendFor = time.Second
)

// Forward sends a request to its target, whatever its own Host header says, and writes the answer.
func (s *Server) Forward(w http.ResponseWriter, in *http.Request, to Target, x Exchange) {
	var connected atomic.Bool
	paid, heard := x.Failed != nil, x.Failed == nil
	fail := func(sent bool) {
		if !heard {
			heard = true
			x.Failed(sent)
		}
	}
	defer fail(true) // This covers a panic. Every other path has been heard of by then.
	ctx := in.Context()
	if in.Header.Get("Upgrade") != "" { // The server lets go of such a connection, so closing the server would not end it.
		conn := ctx.Value(connKey{}).(net.Conn)
		defer context.AfterFunc(s.serving, func() { _ = conn.Close() })()
	}
	if x.Outlast {
		var stop func()
		ctx, stop = s.outlasting(ctx)
		defer stop()
	}
	body := &outgoing{parts: x.Body, sent: x.Sent}
	defer body.drop()
	reverse := httputil.ReverseProxy{BufferPool: &buffers, ErrorLog: discardLog}
	reverse.Rewrite = func(p *httputil.ProxyRequest) {
		out := p.Out
		out.URL.Scheme, out.URL.Host, out.URL.RawQuery, out.Host = to.Scheme, to.Address, in.URL.RawQuery, ""
		if x.Body != nil {
			body.attach(out)
			x.Body = nil
		}
	}
	reverse.Transport = sendFunc(func(out *http.Request) (*http.Response, error) {
		if paid {
			trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
			out = out.WithContext(httptrace.WithClientTrace(ctx, trace))
		}
		return s.Upstream.sender(out, paid).RoundTrip(out)
	})
	reverse.ModifyResponse = func(res *http.Response) error {
		heard = true
		if x.Answered != nil {
			x.Answered(res)
		}
		if x.Outlast && res.StatusCode != http.StatusSwitchingProtocols {
			res.Body = draining{res.Body}
		}
		return nil
	}
	reverse.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		fail(connected.Load())
		s.unreachable(w, to, err)
	}
	reverse.ServeHTTP(w, in)
}

type sendFunc func(*http.Request) (*http.Response, error)

func (f sendFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// outlasting gives a context that goes on for a while after a client's has ended.
func (s *Server) outlasting(client context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(client))
	stop := context.AfterFunc(client, func() {
		select {
		case <-ctx.Done():
		case <-s.awaiting.Done():
		case <-time.After(outlastFor):
		}
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

// draining reads a body to its end before it closes it.
type draining struct{ io.ReadCloser }

func (d draining) Close() error {
	_, _ = io.Copy(io.Discard, d.ReadCloser)
	return d.ReadCloser.Close()
}

// outgoing is a body in memory on its way out. A transport may go on reading a body after its request has ended, when
// the bytes belong to another, so each read takes a lock.
type outgoing struct {
	mu    sync.Mutex
	parts [][]byte
	sent  func()
	timer *time.Timer
}

func (o *outgoing) attach(out *http.Request) {
	out.ContentLength, out.TransferEncoding = 0, nil
	for _, part := range o.parts {
		out.ContentLength += int64(len(part))
	}
	open := func() (io.ReadCloser, error) { return o.open(), nil }
	if out.ContentLength <= 4<<10 { // A reader that the transport knows leaves in the same write as the headers.
		small := slices.Concat(o.parts...)
		open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(small)), nil }
		o.drop()
	}
	out.Header.Del("Expect")
	out.Body = nil
	if out.ContentLength > 0 {
		out.Body, _ = open()
	}
	// With GetBody the transport may send the body again. It does so only if the host has surely not acted on it,
	// unless the request has an idempotency key.
	if cmp.Or(out.Header.Get("Idempotency-Key"), out.Header.Get("X-Idempotency-Key")) == "" && out.Body != nil {
		out.GetBody = open
	}
}

// open gives a reader from the start, and keeps the bytes until that has ended.
func (o *outgoing) open() io.ReadCloser {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.timer.Stop()
	}
	return io.NopCloser(&outgoingReader{outgoing: o})
}

// drop ends all use of the bytes.
func (o *outgoing) drop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.timer.Stop()
	}
	if o.sent != nil {
		o.sent()
	}
	o.parts, o.sent = nil, nil
}

type outgoingReader struct {
	*outgoing
	part, offset int
	ended        bool
}

func (r *outgoingReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return 0, io.EOF
	}
	if r.parts == nil {
		return 0, errors.New("the request's body is no longer kept")
	}
	for r.part < len(r.parts) && n < len(p) {
		more := copy(p[n:], r.parts[r.part][r.offset:])
		n, r.offset = n+more, r.offset+more
		if r.offset == len(r.parts[r.part]) {
			r.part, r.offset = r.part+1, 0
		}
	}
	if r.part < len(r.parts) {
		return n, nil
	}
	r.ended, r.timer = true, time.AfterFunc(resendFor, r.drop)
	return n, io.EOF
}

// buffers gives small buffers, because each open stream keeps one.
var buffers = bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

const bufferSize = 16 << 10

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte  { return p.pool.Get().(*[bufferSize]byte)[:] }
func (p *bufferPool) Put(b []byte) { p.pool.Put((*[bufferSize]byte)(b)) }
