package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/server/dashboard"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// mount serves each row of the table of actions at its route.
func (s *Server) mount() {
	for _, row := range action.Table() {
		s.mux.HandleFunc(row.Route, func(w http.ResponseWriter, r *http.Request) {
			began := time.Now()
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			result, err := s.serve(w, r.WithContext(ctx), row)
			s.metrics.observe(row.Route, reply(w, r, result, err), time.Since(began))
		})
	}
	s.mux.HandleFunc("GET /v1/", s.unknownRoute)
	s.mux.HandleFunc("POST /v1/", s.unknownRoute)
	s.mux.HandleFunc("GET /healthz", s.health)
	s.mux.Handle("GET /{$}", dashboard.Handler())
	s.mux.Handle("GET /{asset}", dashboard.Handler())
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, row action.Row) (any, error) {
	token, err := s.authenticate(r)
	if err != nil {
		return nil, err
	}
	if err := s.checkVersion(r); err != nil && !row.OnlyStops() {
		return nil, err
	}
	if err := s.env.Admit(token, row); err != nil {
		return nil, err
	}
	in, err := readInput(w, r, row)
	if err != nil {
		return nil, err
	}
	if isFromUnversionedHook(r, in) {
		return nil, s.mismatch("")
	}
	switch in.(type) {
	case action.SignIn:
		return s.signIn(w, r, token)
	case action.SignOut:
		return action.SignedOut{}, s.signOut(w, r)
	case action.Metrics:
		return s.scrape(r.Context(), token), nil
	}
	return s.env.As(token).Perform(r.Context(), row, in)
}

func readInput(w http.ResponseWriter, r *http.Request, row action.Row) (any, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		const advice = "write it as NAME=VALUE&NAME=VALUE, with each value percent-encoded"
		return nil, action.Invalid("the query cannot be read: " + advice)
	}
	query.Del(action.VersionParameter)
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	if tooLarge {
		return nil, failure(http.StatusRequestEntityTooLarge, "TOO_LARGE", "a request body may be at most 1 MiB")
	}
	if err != nil {
		return nil, action.Invalid("the body cannot be read: %v", err)
	}
	return row.Decode(r.PathValue("id"), query, text.Decode(body))
}

// unknownRoute checks the version first, because a newer hook may know routes that this server does not.
func (s *Server) unknownRoute(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	_, err := s.authenticate(r.WithContext(ctx))
	reply(w, r, nil, cmp.Or(err, s.checkVersion(r), action.NotFound(r.Method+" "+r.URL.Path)))
}

// health needs no token, so it tells nothing but whether a payment could be judged now.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	err := s.limits.allow("health "+remoteHost(r), anonymousRate)
	if err == nil {
		_, invalid := s.config.Policies()
		_, unreadable := s.env.Guard.Head(ctx)
		if invalid != nil || unreadable != nil {
			err = failure(http.StatusServiceUnavailable, "UNHEALTHY",
				"the config is invalid or the ledger cannot be read")
		}
	}
	reply(w, r, map[string]string{"status": "ok"}, err)
}
