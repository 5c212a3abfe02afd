// Package server is the JSON API behind the dashboard and a team's hooks. It serves a home's own ledger or a
// team's in PostgreSQL: the store is the only difference.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/notify/deliver"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/team"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	maxBody        = 1 << 20
	requestTimeout = 10 * time.Second
)

// Options configure a [Server].
type Options struct {
	// Home holds the config, and without Team the ledger too.
	Home string
	Team *postgres.Store
	// The server answers to loopback, to the names in Hosts, and to those that Cert is valid for.
	Hosts []string
	Cert  *tls.Certificate
	// Rate is how many requests a second one token may make.
	Rate float64
	// SignIn receives the secret of each new sign-in link. A server with Team makes no links.
	SignIn func(secret string)
	Log    *slog.Logger
	// Now replaces the clock that payments are judged by.
	Now func() time.Time
}

// Server is an [http.Handler].
type Server struct {
	Options
	store    ledger.Store
	guard    *budget.Guard
	config   *engine.Live
	sessions sessions
	link     link
	limits   limiters
	metrics  *metrics
	changes  broadcast
	// journalled is the revision of the policies that [Server.journalEdit] last saw to.
	journalled atomic.Value
	notices    *deliver.Dispatcher
	// stopping is closed when the server is told to stop, which ends long polls.
	stopping <-chan struct{}
	mux      *http.ServeMux
	operator actor.Actor
}

// New gives a server that follows its config and its ledger until the context ends.
func New(ctx context.Context, opts Options) (*Server, error) {
	if opts.Team == nil && team.Joined(opts.Home) {
		return nil, fault.Hint(errors.New("this home belongs to a team, so it has no ledger to show"), "open the team server's address in a browser")
	}
	s := &Server{Options: opts, stopping: ctx.Done(), mux: http.NewServeMux(), metrics: newMetrics(), operator: actor.OfProcess(opts.Home)}
	s.notices = deliver.New(opts.Home, opts.Log)
	var err error
	if s.config, err = engine.Watch(ctx, opts.Home, s.reloaded); err != nil {
		return nil, err
	}
	if e := s.config.Engine(); e.Config == nil && opts.Team != nil && errors.Is(e.Invalid, fs.ErrNotExist) {
		return nil, fault.Hint(fmt.Errorf("%s does not exist", filepath.Join(opts.Home, config.FileName)), "write the team's policies there, starting with the line: version = 1")
	} else if e.Config == nil {
		return nil, e.Invalid
	}
	inbox := ""
	if opts.Team != nil {
		s.store, s.sessions = opts.Team, opts.Team
		if err := ledger.Found(ctx, s.store, time.Now()); err != nil {
			return nil, err
		}
		go s.sweepCalls(ctx)
	} else {
		s.store, inbox = bolt.New(opts.Home), opts.Home
		s.sessions = homeSessions{filepath.Join(opts.Home, browsersFolder), s.localOwner()}
		s.SignIn(s.link.renew())
	}
	s.guard = budget.Over(s.store, inbox, budget.Options{Now: s.Now, Policies: s.config.Policies})
	commits, err := s.store.Watch(ctx)
	if err != nil {
		return nil, err
	}
	go s.changes.relay(ctx, commits)
	s.mount()
	return s, nil
}

func (s *Server) reloaded(invalid error) {
	if s.changes.signal(); invalid != nil {
		s.Log.Error("the config is invalid, so spending is denied", "error", invalid)
	} else {
		s.Log.Info("config reloaded")
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	if err := s.checkOrigin(r); err != nil {
		reply(w, r, nil, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// request is an API request that has been authenticated.
type request struct {
	*http.Request
	w     http.ResponseWriter
	token actor.Token
	// guard acts in the token's name.
	guard *budget.Guard
	view
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, route route) (any, error) {
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	r = r.WithContext(ctx)
	token, err := s.authenticate(r)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(route.roles, token.Role) {
		return nil, wrongRole(route, token)
	}
	if token.Role == actor.Admin {
		set, _ := s.config.Policies() // While the config is invalid, this gives the last valid lists of admins.
		if err := listedAsAdmin(token, set); err != nil {
			return nil, err
		}
	}
	if err := route.checkQuery(r.URL.RawQuery); err != nil {
		return nil, err
	}
	return route.serve(&request{r, w, token, s.guard.As(s.actorOf(token)), s.viewOf(ctx, token)})
}

// decode reads the body into v. An empty body leaves v as it is.
func (r *request) decode(v any) error {
	data, err := io.ReadAll(http.MaxBytesReader(r.w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &failure{status: http.StatusRequestEntityTooLarge, Code: "TOO_LARGE", Message: "a request body may be at most 1 MiB"}
	}
	if err == nil && len(data) > 0 {
		err = wire.DecodeStrict(text.Decode(data), v)
	}
	if err != nil {
		return invalid("the body cannot be read: %v", err)
	}
	return nil
}

// failure is an error with its HTTP status.
type failure struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"error"`
	Hint    string `json:"hint,omitzero"`
}

func (f *failure) Error() string { return f.Message }

func invalid(format string, args ...any) error {
	return &failure{status: http.StatusBadRequest, Code: "BAD_REQUEST", Message: fmt.Sprintf(format, args...)}
}

func forbidden(format string, args ...any) error {
	return &failure{status: http.StatusForbidden, Code: string(policy.AdminDenied), Message: fmt.Sprintf(format, args...)}
}

func wrongRole(route route, t actor.Token) error {
	err := forbidden("this needs a token with the role %s, and this one has the role %s", strings.Join(route.roles, " or "), t.Role)
	return fault.Hint(err, "use such a token; a command takes it from $VADUNO_TOKEN")
}

func notFound(what string) error {
	return &failure{status: http.StatusNotFound, Code: "NOT_FOUND", Message: what + ": not found"}
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return &failure{f.status, f.Code, f.Message, cmp.Or(f.Hint, fault.HintOf(err))}
	}
	f := &failure{status: http.StatusConflict, Code: "REFUSED", Message: err.Error(), Hint: fault.HintOf(err)}
	denial, denied := errors.AsType[*budget.Denial](err)
	switch {
	case denied && denial.Code == policy.AdminDenied:
		f.status, f.Code = http.StatusForbidden, string(denial.Code)
	case denied:
		f.Code = string(denial.Code)
	case errors.Is(err, budget.ErrNotFound), errors.Is(err, postgres.ErrNoToken):
		f.status, f.Code = http.StatusNotFound, "NOT_FOUND"
	case errors.Is(err, ledger.ErrDamaged):
		f.status, f.Code = http.StatusServiceUnavailable, string(policy.HydrationRequired)
	case !errors.As(err, new(ledger.Refusal)):
		f.status, f.Code = http.StatusServiceUnavailable, string(policy.LedgerUnavailable)
	}
	return f
}

// reply writes a result as JSON, or else the error, and gives the status. A result that is a handler writes itself.
func reply(w http.ResponseWriter, r *http.Request, result any, err error) int {
	status := http.StatusOK
	if err != nil {
		f := failureOf(err)
		if result, status = f, f.status; status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
	}
	if handler, ok := result.(http.Handler); ok {
		handler.ServeHTTP(w, r)
		return status
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = wire.WriteLine(w, result) // A client that has gone cannot be told.
	return status
}

// health needs no token, so it tells nothing but whether a payment could be judged now.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	err := s.limits.allow("health "+remoteHost(r), anonymousRate)
	if err == nil {
		_, invalid := s.config.Policies()
		if _, unreadable := s.guard.Head(ctx); invalid != nil || unreadable != nil {
			err = &failure{status: http.StatusServiceUnavailable, Code: "UNHEALTHY", Message: "the config is invalid or the ledger cannot be read"}
		}
	}
	reply(w, r, map[string]string{"status": "ok"}, err)
}
