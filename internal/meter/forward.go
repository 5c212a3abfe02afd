package meter

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"sync"
	"sync/atomic"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/provider"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// maxBody is the largest body that a paid request may have. A free request's body is passed on unread, at any size.
const maxBody = 64 << 20

// request is one opened request on its way out.
type request struct {
	*http.Request
	*tunnel
	settings *settings
	job      *job
	// body is nil unless the request may be paid.
	body    []byte
	charges []charge
	// holdsBudget is set once the request has a share of a run's budget.
	holdsBudget bool
}

// charge is something that was reserved for a request. Exactly one of its functions is called.
type charge struct {
	answered func(*http.Response)
	// failed is told whether the request may have reached its host.
	failed func(sent bool)
}

func (r *request) url() string { return r.scheme + "://" + r.address + r.URL.RequestURI() }

func (r *request) fail(sent bool) {
	for _, c := range r.charges {
		c.failed(sent)
	}
	r.charges = nil
}

// digest binds an approval to the request. A multipart body's boundary is random, so it is left out.
func (r *request) digest() string {
	body := r.body
	if _, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); params["boundary"] != "" {
		body = bytes.ReplaceAll(body, []byte(params["boundary"]), nil)
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %s\n", r.Method, r.url())
	sum.Write(body)
	return hex.EncodeToString(sum.Sum(nil))
}

// forward reserves what a request may cost, sends it, and settles it by the response.
func (m *Meter) forward(w http.ResponseWriter, in *http.Request, t *tunnel) {
	m.working.RLock()
	defer m.working.RUnlock()
	if m.ctx.Err() != nil { // A lease that was taken now would never be settled.
		panic(http.ErrAbortHandler)
	}
	r := &request{Request: in, tunnel: t, settings: m.settings.get()}
	if t.who.Owner {
		m.answerProbe(w, r)
		return
	}
	refusal, err := fault.Recovering(func() (*guard.Decision, error) { return m.reserve(r), nil })
	if err != nil {
		refusal = new(guard.DeniedBy(policy.InternalError, err))
	}
	if refusal != nil {
		if r.fail(false); in.Context().Err() != nil {
			m.jobs.warn("vaduno: a request to " + t.host + " was given up before it could be sent. Near a cap, a request waits for those in flight.")
			panic(http.ErrAbortHandler)
		}
		m.refused(r, *refusal)
		_, _ = io.CopyN(io.Discard, in.Body, 1<<30) // A client that is still sending would not read the refusal.
		reply(w, http.StatusPaymentRequired, refusal.Code, refusal.Reason)
		return
	}
	m.send(w, r)
}

// reserve holds budget for all that a request may cost, or says why it must not be sent.
func (m *Meter) reserve(r *request) *guard.Decision {
	class := provider.Free
	seller, isProvider := r.settings.hosts.Provider(r.host)
	if isProvider {
		class = provider.Classify(seller, r.Request)
	}
	ruled := r.settings.hasRule(r.Method, r.host, r.url())
	if class == provider.Free && !ruled {
		return nil
	}
	var err error
	if r.job, err = m.jobs.find(r.who.Job); err != nil {
		return new(guard.DeniedBy(policy.BudgetExceeded, err))
	}
	whole, err := r.readBody()
	if err == nil && !whole && class != provider.Free {
		err = fmt.Errorf("the body of a paid request may be at most %d MiB", maxBody>>20)
	}
	if err != nil {
		return new(guard.DeniedBy(policy.PayloadInvalid, err))
	}
	var intents []policy.Intent
	if ruled {
		if intents, err = r.settings.rules.ResolveRequest(r.forRules(nil)); err != nil {
			return new(guard.DeniedBy(policy.IntentResolveFailed, err))
		}
	}
	var quote *provider.Quote
	unpriced := provider.ErrUnpriced
	if class == provider.Priced {
		if quote, err = r.quote(seller); errors.Is(err, provider.ErrUnpriced) {
			class, unpriced = provider.Unpriced, err
		} else if err != nil {
			return r.cannotPrice(err)
		}
	}
	if class == provider.Unpriced && !pricesOrAsks(intents) {
		intents = append(intents, policy.Intent{
			Rule: "unpriced-request", Merchant: r.host, Category: "llm",
			Ask: text.Clip(fmt.Sprintf("%s %s: %v, so no cap will count it", r.Method, text.Clip(r.URL.Path, 100), unpriced), 400),
		})
	}
	if len(intents) > 0 {
		if refusal := m.reservePayment(r, intents); refusal != nil {
			return refusal
		}
	}
	if quote != nil {
		return m.reserveModel(r, quote)
	}
	return nil
}

// readBody reads the body, and reports whether that was all of it. If not, the body can still be read from its start.
func (r *request) readBody() (whole bool, err error) {
	if r.ContentLength > maxBody {
		return false, nil
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(r.Body, maxBody+1)); err != nil {
		return false, fmt.Errorf("the request's body did not arrive: %w", err)
	}
	if body.Len() > maxBody {
		r.Body = io.NopCloser(io.MultiReader(body, r.Body))
		return false, nil
	}
	r.body = body.Bytes()
	return true, nil
}

var (
	discardLog = log.New(io.Discard, "", 0)
	buffers    = bufferPool{pool: &sync.Pool{New: func() any { return new([8 << 10]byte) }}}
)

// bufferPool gives small buffers, because each open stream keeps one.
type bufferPool struct{ pool *sync.Pool }

func (p bufferPool) Get() []byte  { return p.pool.Get().(*[8 << 10]byte)[:] }
func (p bufferPool) Put(b []byte) { p.pool.Put((*[8 << 10]byte)(b)) }

func (m *Meter) send(w http.ResponseWriter, r *request) {
	var connected atomic.Bool
	defer r.fail(true) // This covers a panic. Every other path has settled by then.
	in := r.Request
	if in.Header.Get("Upgrade") != "" { // The server lets go of such a connection, so closing the server would not end it.
		defer context.AfterFunc(m.ctx, func() { _ = r.Context().Value(connKey{}).(net.Conn).Close() })()
	}
	if r.charges != nil {
		in = in.WithContext(httptrace.WithClientTrace(in.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}))
	}
	proxy := httputil.ReverseProxy{
		Transport: m.sender(r), BufferPool: buffers, ErrorLog: discardLog,
		Rewrite: func(p *httputil.ProxyRequest) {
			out := p.Out
			// The tunnel's host is the one that was priced, whatever the request's own Host says.
			out.URL.Scheme, out.URL.Host, out.URL.RawQuery, out.Host = r.scheme, r.address, in.URL.RawQuery, ""
			if len(r.body) > 0 {
				r.attachBody(out)
			}
		},
		ModifyResponse: func(res *http.Response) error {
			charges := r.charges
			r.charges = nil
			for _, c := range charges {
				c.answered(res)
			}
			r.body = nil
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			r.fail(connected.Load())
			unreachable(w, r.tunnel, err)
		},
	}
	proxy.ServeHTTP(w, in)
}

func (r *request) attachBody(out *http.Request) {
	out.Body, out.ContentLength, out.TransferEncoding = bodyOf(r.body), int64(len(r.body)), nil
	out.Header.Del("Expect")
	// With GetBody the transport may send the body again. It does so only if the host has surely not acted on it,
	// unless the request has an idempotency key.
	if cmp.Or(out.Header.Get("Idempotency-Key"), out.Header.Get("X-Idempotency-Key")) == "" {
		out.GetBody = func() (io.ReadCloser, error) { return bodyOf(r.body), nil }
	}
}

// bodyOf gives a reader that does not keep a large prompt in memory for as long as its answer streams. A small one gets
// a reader that the transport knows, and so leaves in the same write as its headers.
func bodyOf(body []byte) io.ReadCloser {
	if len(body) <= 4<<10 {
		return io.NopCloser(bytes.NewReader(body))
	}
	return io.NopCloser(new(fleeting(body)))
}

// fleeting is a reader that lets go of its bytes when it has given the last.
type fleeting []byte

func (f *fleeting) Read(p []byte) (int, error) {
	n := copy(p, *f)
	if *f = (*f)[n:]; len(*f) > 0 {
		return n, nil
	}
	*f = nil
	return n, io.EOF
}

// reply answers in the meter's own name. The text stands in both places in which SDKs look for it.
func reply(w http.ResponseWriter, status int, code policy.Code, message string) {
	h := w.Header()
	if h.Set("Content-Type", "application/json"); status == http.StatusPaymentRequired {
		h.Set("X-Should-Retry", "false")
		h.Set("Stripe-Should-Retry", "false")
	}
	w.WriteHeader(status)
	_ = wire.WriteLine(w, map[string]any{"type": "error", "message": message, "error": map[string]any{"type": "vaduno_error", "code": code, "message": message}})
}

func unreachable(w http.ResponseWriter, t *tunnel, err error) {
	reply(w, http.StatusBadGateway, "HOST_UNREACHABLE", text.Safe(fmt.Sprintf("vaduno: HOST_UNREACHABLE: the meter got no answer from %s: %v", t.address, err)))
}
