package server

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/time/rate"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// checkOrigin refuses requests from another site's page, and requests for an unknown host name, which DNS rebinding would send.
func (s *Server) checkOrigin(r *http.Request) error {
	host := (&url.URL{Host: r.Host}).Hostname()
	named := slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
	if !named && !team.IsLoopback(host) && (s.Cert == nil || s.Cert.Leaf.VerifyHostname(host) != nil) {
		return &failure{status: http.StatusForbidden, Code: "BAD_HOST", Message: "this server does not answer to that host name: start it with --host NAME"}
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || !strings.EqualFold(from.Host, r.Host) {
			return &failure{status: http.StatusForbidden, Code: "BAD_ORIGIN", Message: "requests from another site's page are refused"}
		}
	}
	return nil
}

// anonymousRate is how many requests a second one address may make without a good token.
const anonymousRate = 20

var errNoToken = &failure{status: http.StatusUnauthorized, Code: "UNAUTHORIZED", Message: "this needs a valid token, as 'Authorization: Bearer TOKEN'"}

func bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return secret
}

func (s *Server) authenticate(r *http.Request) (postgres.Token, error) {
	token, err := s.identify(r)
	if errors.Is(err, postgres.ErrNoToken) {
		if err := s.limits.allow(remoteHost(r), anonymousRate); err != nil {
			return token, err
		}
		return token, errNoToken
	}
	if err != nil {
		s.Log.Error("looking up a token", "error", err)
		return token, errors.New("the database cannot be reached") // The database's own error may hold details that the caller must not see.
	}
	return token, s.limits.allow(token.ID, s.Rate)
}

// localToken is the token id of someone who signed in with the link that the server printed on its terminal.
const localToken = "local"

func (s *Server) identify(r *http.Request) (postgres.Token, error) {
	id, signedIn := s.sessions.find(r)
	switch {
	case id == localToken:
		return postgres.Token{ID: id, Name: s.operator.Name, Role: postgres.Owner}, nil
	case signedIn:
		return s.Team.Token(r.Context(), id)
	case s.Team != nil && bearer(r) != "":
		return s.Team.TokenOf(r.Context(), bearer(r))
	}
	return postgres.Token{}, postgres.ErrNoToken
}

func (s *Server) actorOf(t postgres.Token) actor.Actor {
	a := actor.Actor{Name: t.Name, Owner: t.Role == postgres.Owner, Sight: sightOf(t)}
	switch {
	case t.ID == localToken:
		return s.operator
	case t.Role == postgres.Admin:
		a.Workspaces = []string{t.Workspace}
	}
	return a
}

func (s *Server) whoami(r *request) (any, error) {
	return struct {
		postgres.Token
		Team bool `json:"team"`
	}{r.token, s.Team != nil}, nil
}

// signIn trades a token for a browser session. A sign-in link works only once, because it stays in the browser's history.
func (s *Server) signIn(r *request) (any, error) {
	if s.sessions.spendLink(bearer(r.Request)) {
		s.SignIn(s.sessions.newLink())
	}
	header, cookie := s.sessions.open(r.token.ID)
	http.SetCookie(r.w, &http.Cookie{Name: cookieName(r.Request), Value: cookie, Path: "/", HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteStrictMode})
	return map[string]string{"token": header}, nil
}

// sessions are kept only in memory. A session's secret has two halves, one in the page's storage and one in a cookie, because
// neither place is safe alone: a browser may write the storage to disk, and it sends a cookie to every port of a host.
type sessions struct {
	mu     sync.Mutex
	link   [sha256.Size]byte
	tokens map[[sha256.Size]byte]string
}

const maxSessions = 10_000

func cookieName(r *http.Request) string { return "vaduno" + (&url.URL{Host: r.Host}).Port() }

func (s *sessions) newLink() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	secret := rand.Text()
	s.link = sha256.Sum256([]byte(secret))
	return secret
}

func (s *sessions) spendLink(secret string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != sha256.Sum256([]byte(secret)) {
		return false
	}
	clear(s.link[:])
	return true
}

func (s *sessions) open(tokenID string) (header, cookie string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tokens == nil || len(s.tokens) >= maxSessions {
		s.tokens = map[[sha256.Size]byte]string{}
	}
	header, cookie = rand.Text(), rand.Text()
	s.tokens[sha256.Sum256([]byte(header+" "+cookie))] = tokenID
	return header, cookie
}

// find gives the id of the token behind a request's sign-in link or session.
func (s *sessions) find(r *http.Request) (tokenID string, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == sha256.Sum256([]byte(bearer(r))) {
		return localToken, true
	}
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		tokenID, found = s.tokens[sha256.Sum256([]byte(bearer(r)+" "+cookie.Value))]
	}
	return tokenID, found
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
		return &failure{status: http.StatusTooManyRequests, Code: "RATE_LIMITED", Message: "too many requests: try again in a second"}
	}
	return nil
}

func remoteHost(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}
