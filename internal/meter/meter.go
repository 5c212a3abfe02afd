// Package meter is a local HTTPS proxy that prices requests to paid APIs, and refuses those that do not fit the budget.
//
// A client's CONNECT names a host. A paid host is opened with a certificate from the home's own authority, and each
// request is reserved before it leaves. Any other host is tunnelled untouched. [Run] puts one command under a meter of
// its own, and [Reside] serves all the sessions of a home.
package meter

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/lease"
)

// Meter is one proxy. It is safe for concurrent use.
type Meter struct {
	home string
	// key signs passwords.
	key       []byte
	authority *authority
	settings  settingsCache
	upstream  *upstream
	// sender gives what sends opened requests.
	sender func(*request) http.RoundTripper
	leases *lease.Pool
	jobs   *jobs

	server *http.Server
	// opened feeds the server the connections whose TLS the meter has opened.
	opened *connQueue
	// ctx ends when the meter closes. Each handler holds working for reading until it has settled its request.
	ctx     context.Context
	cancel  context.CancelFunc
	working sync.RWMutex
	// busy counts the handlers that run, and lastBusy is when one last ended, in Unix seconds.
	busy, lastBusy atomic.Int64
	// stop is called when the owner asks a resident meter to leave.
	stop func()
}

// newMeter gives a meter for a home. Its passwords are signed with key, or with the home's own key if that is nil.
func newMeter(home string, key []byte) (*Meter, error) {
	m := &Meter{home: home, key: key, upstream: newUpstream(home), jobs: newJobs(), opened: newConnQueue()}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.leases = lease.NewPool(func() lease.Ledger { return m.settings.get().engine.Gate() }, m.warn)
	m.settings.home, m.sender = home, m.upstream.sender
	var err error
	if m.authority, err = openAuthority(home, m.settings.get().hosts); err != nil {
		return nil, err
	}
	if key == nil {
		m.key = m.authority.secret()
	}
	m.server = &http.Server{
		Handler: http.HandlerFunc(m.handle), ConnContext: withTunnel,
		BaseContext: func(net.Listener) context.Context { return m.ctx },
		// The server's own log lines could quote a request.
		ErrorLog: discardLog, ReadHeaderTimeout: time.Minute, IdleTimeout: 10 * time.Minute,
	}
	return m, nil
}

// serve answers clients in the background until the meter closes.
func (m *Meter) serve(l net.Listener) {
	go func() { _ = m.server.Serve(l) }()
	go func() { _ = m.server.Serve(m.opened) }()
}

func (m *Meter) handle(w http.ResponseWriter, r *http.Request) {
	m.busy.Add(1)
	defer func() { m.lastBusy.Store(time.Now().Unix()); m.busy.Add(-1) }()
	if t, ok := r.Context().Value(tunnelKey{}).(*tunnel); ok {
		m.forward(w, r, t)
		return
	}
	who, ok := m.identify(r)
	switch {
	case !ok:
		w.Header().Set("Proxy-Authenticate", `Basic realm="vaduno"`)
		reply(w, http.StatusProxyAuthRequired, "UNAUTHORIZED", "vaduno: UNAUTHORIZED: the meter needs the password that is in HTTPS_PROXY.")
	case r.Method == http.MethodConnect:
		m.connect(w, r, newTunnel(who, "https", r.Host))
	case r.URL.IsAbs(): // Some clients leave TLS to their proxy.
		m.forward(w, r, newTunnel(who, r.URL.Scheme, r.URL.Host))
	default:
		m.control(w, r, who)
	}
}

// Close ends every connection and settles every lease. A request that it cuts off stays counted at its worst case.
func (m *Meter) Close() {
	m.cancel()
	_ = cmp.Or(m.server.Close(), m.opened.Close())
	m.working.Lock()
	defer m.working.Unlock()
	m.leases.Settle()
	m.authority.discard()
}
