// Package server is the JSON API behind the dashboard and a team's hooks. It serves a home's own ledger or a
// team's in PostgreSQL: the store is the only difference.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/estimate"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/notify/deliver"
	"github.com/vaduno/vaduno-hook/internal/owner/doctor"
	"github.com/vaduno/vaduno-hook/internal/team"
)

const (
	maxBody        = 1 << 20
	maxList        = 500
	requestTimeout = 10 * time.Second
	sweepEvery     = 10 * time.Second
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
	// Version is the version of this program, which a team's hooks must share.
	Version string
	// Prices prices estimates again.
	Prices estimate.Prices
	// Now replaces the clock that payments are judged by.
	Now func() time.Time
}

// Server is an [http.Handler].
type Server struct {
	Options
	env      *action.Env
	config   *engine.Live
	sessions sessions
	link     signInLink
	limits   limiters
	metrics  *metrics
	changes  *broadcast
	notices  *deliver.Dispatcher
	// stopping is closed when the server is told to stop.
	stopping <-chan struct{}
	mux      *http.ServeMux
	// localOwner is the token of whoever signs in with the link that a server without a team prints.
	localOwner actor.Token
}

// New gives a server that follows its config and its ledger until the context ends.
func New(ctx context.Context, opts Options) (_ *Server, err error) {
	if opts.Team == nil && team.Joined(opts.Home) {
		err := errors.New("this home belongs to a team, so it has no ledger to show")
		return nil, fault.Hint(err, "open the team server's address in a browser")
	}
	s := &Server{
		Options:    opts,
		metrics:    newMetrics(),
		changes:    newBroadcast(),
		notices:    deliver.New(opts.Home, opts.Log),
		stopping:   ctx.Done(),
		mux:        http.NewServeMux(),
		localOwner: actor.Token{ID: action.LocalToken, Name: actor.OfProcess(opts.Home).Name, Role: actor.Owner},
	}
	s.config, err = engine.Watch(ctx, opts.Home, s.reloaded)
	if err != nil {
		return nil, err
	}
	switch e := s.config.Engine(); {
	case e.Config == nil && opts.Team != nil && errors.Is(e.Invalid, fs.ErrNotExist):
		err := fmt.Errorf("%s does not exist", filepath.Join(opts.Home, config.FileName))
		return nil, fault.Hint(err, "write the team's policies there, starting with the line: version = 1")
	case e.Config == nil:
		return nil, e.Invalid
	}
	s.env = s.newEnv()
	if opts.Team != nil {
		s.sessions = opts.Team
		if err := ledger.Start(ctx, opts.Team, time.Now()); err != nil {
			return nil, err
		}
		go s.sweepCalls(ctx)
	} else {
		s.sessions = homeSessions{filepath.Join(opts.Home, browsersFolder), s.localOwner}
		s.SignIn(s.link.renew())
	}
	commits, err := s.env.Store.Watch(ctx)
	if err != nil {
		return nil, err
	}
	go s.changes.relay(ctx, commits)
	s.mount()
	return s, nil
}

// newEnv gives what the server's actions work on.
func (s *Server) newEnv() *action.Env {
	env := &action.Env{
		Config: func() (*config.Config, error) {
			e := s.config.Engine()
			return e.Config, e.Invalid
		},
		Policies: s.config.Policies,
		Notify:   s.notify,
		TestNotices: func(_ context.Context, to config.Notify) ([]notify.Result, error) {
			return deliver.Test(s.Home, to), nil
		},
		FailedNotices: func() []string { return notify.Outbox(s.Home).Failures(s.config.Engine().Config.Notify()) },
		MaxList:       maxList,
		Prices:        s.Prices,
		Changed:       s.changes.wait,
		Decided:       s.metrics.decided,
	}
	opts := budget.Options{Now: s.Now, Policies: s.config.Policies}
	if s.Team != nil {
		env.Store, env.Tokens, env.Guard = s.Team, s.Team, budget.Over(s.Team, "", opts)
		return env
	}
	// A server without a team runs on the machine that it guards, so it can tell the dashboard about that machine.
	env.Store = bolt.New(s.Home)
	opts.CallsIn = hosts.CallsIn
	env.Guard = budget.Over(env.Store, s.Home, opts)
	env.HookOff = func() bool { return doctor.Off(s.Home, ".", false) != "" }
	user, _ := os.UserHomeDir() // If that is unknown, the home is not the default one.
	if !disk.Same(s.Home, filepath.Join(user, ".vaduno")) {
		env.Home = s.Home
	}
	return env
}

// sweepCalls erases from a team's database the calls of approvals that have ended, until the context ends.
func (s *Server) sweepCalls(ctx context.Context) {
	for tick := time.Tick(sweepEvery); ; {
		_ = s.Team.SweepCalls(ctx, time.Now()) // While the database is away, each request says so.
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (s *Server) reloaded(invalid error) {
	s.changes.signal()
	if invalid != nil {
		s.Log.Error("the config is invalid, so spending is denied", "error", invalid)
	} else {
		s.Log.Info("config reloaded")
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; "+
		"frame-ancestors 'none'; require-trusted-types-for 'script'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	if err := s.checkOrigin(r); err != nil {
		reply(w, r, nil, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}
