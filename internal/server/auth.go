package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/time/rate"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// checkOrigin refuses requests from another site's page.
// It also refuses those for an unknown host name, which DNS rebinding would send.
func (s *Server) checkOrigin(r *http.Request) error {
	host := hostname(r.Host)
	named := slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(hostname(name), host) })
	if !named && !team.IsLoopback(host) && (s.Cert == nil || s.Cert.Leaf.VerifyHostname(host) != nil) {
		return failure(http.StatusForbidden, "BAD_HOST",
			"this server does not answer to that host name: start it with --host NAME")
	}
	origin := r.Header.Get("Origin")
	// A tunnel may put our own address in Host, while the page's origin is the tunnel's.
	tunnelled := slices.ContainsFunc(s.Hosts, func(name string) bool {
		return strings.EqualFold("https://"+name, origin)
	})
	if origin != "" && !tunnelled {
		from, err := url.Parse(origin)
		if err != nil || !strings.EqualFold(from.Host, r.Host) {
			return failure(http.StatusForbidden, "BAD_ORIGIN", "requests from another site's page are refused")
		}
	}
	return nil
}

// anonymousRate is how many requests a second one address may make without a good token.
const anonymousRate = 20

var (
	errNoToken = unauthorized("this needs a valid token, as 'Authorization: Bearer TOKEN'")
	// errDatabaseAway stands in for the database's own error, which may hold details that the caller must not see.
	errDatabaseAway = fault.Hint(errors.New("the server cannot reach its database, so it could not check the token"),
		"try again when PostgreSQL is back; the token and any sign-in stay valid")
)

func unauthorized(format string, args ...any) error {
	return failure(http.StatusUnauthorized, policy.Unauthorized, fmt.Sprintf(format, args...))
}

func bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return secret
}

func (s *Server) authenticate(r *http.Request) (actor.Token, error) {
	token, err := s.identify(r)
	switch {
	case errors.Is(err, postgres.ErrNoToken):
		return token, cmp.Or(s.limits.allow(remoteHost(r), anonymousRate), errNoToken)
	case err != nil && s.Team != nil:
		s.Log.Error("looking up a token", "error", err)
		s.databaseAway(r)
		return token, errDatabaseAway
	case err != nil:
		return token, err
	}
	if err := s.limits.allow(token.ID, s.Rate); err != nil {
		return token, err
	}
	token = s.env.WithWorkspace(r.Context(), token)
	if token.Revoked {
		err := unauthorized("the token %s of %q was revoked", token.ID, token.Name)
		return token, fault.Hint(err, "ask %s for a new one", s.env.Issuers(r.Context(), token))
	}
	return token, nil
}

// identify finds the token, live or revoked, behind a request's sign-in link, session or secret.
func (s *Server) identify(r *http.Request) (actor.Token, error) {
	if s.link.is(bearer(r)) {
		return s.localOwner, nil
	}
	secret := sessionSecret(r)
	if secret != "" {
		token, err := s.sessions.TokenOfSession(r.Context(), secret)
		if !errors.Is(err, postgres.ErrNoToken) {
			return token, err
		}
	}
	if s.Team != nil && bearer(r) != "" {
		return s.Team.TokenOf(r.Context(), bearer(r))
	}
	return actor.Token{}, postgres.ErrNoToken
}

// limiters holds a rate limiter for each token, and for each address that sends requests without a valid token.
type limiters struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

const maxLimiters = 100_000

func (l *limiters) allow(key string, perSecond float64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.buckets == nil || len(l.buckets) >= maxLimiters {
		l.buckets = map[string]*rate.Limiter{}
	}
	if l.buckets[key] == nil {
		l.buckets[key] = rate.NewLimiter(rate.Limit(perSecond), int(2*perSecond)+1)
	}
	if !l.buckets[key].Allow() {
		return failure(http.StatusTooManyRequests, "RATE_LIMITED", "too many requests: try again in a second")
	}
	return nil
}

func remoteHost(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}
