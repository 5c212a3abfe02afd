package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
)

const sessionLifetime = 30 * 24 * time.Hour

// sessions keeps the hashes of the secrets of signed-in browsers, in a team's database or in a home.
//
// A secret has two halves, one in the page's storage and one in a cookie, because neither place is safe alone:
// a script can read the storage, and a browser sends a cookie to every port of a host.
type sessions interface {
	OpenSession(ctx context.Context, secret, tokenID string, lifetime time.Duration) error
	TokenOfSession(ctx context.Context, secret string) (actor.Token, error)
	EndSession(ctx context.Context, secret string) error
}

// cookieName names a cookie after the page's half of the secret.
// Two servers on one host then never overwrite each other's cookies, whatever address a proxy reports.
func cookieName(pageHalf string) string {
	return fmt.Sprintf("vaduno-%.4x", sha256.Sum256([]byte(pageHalf)))
}

// sessionSecret joins the two halves, or gives "" if the request has no cookie.
func sessionSecret(r *http.Request) string {
	cookie, err := r.Cookie(cookieName(bearer(r)))
	if err != nil {
		return ""
	}
	return bearer(r) + " " + cookie.Value
}

// setCookie sets the cookie's half. A negative lifetime deletes it.
func setCookie(w http.ResponseWriter, r *http.Request, pageHalf, half string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(pageHalf), Value: half, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// A tunnel may have ended the TLS.
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}

// signIn trades a token for a browser's session. If a session asks, the new one replaces it, so that a browser never
// has two and signing out leaves none.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request, token actor.Token) (any, error) {
	if s.link.spend(bearer(r)) {
		s.SignIn(s.link.renew())
	} else if _, err := s.identify(r); errors.Is(err, postgres.ErrNoToken) {
		return nil, errNoToken // Another request has just spent the link.
	}
	header, cookie := rand.Text(), rand.Text()
	if err := s.sessions.OpenSession(r.Context(), header+" "+cookie, token.ID, sessionLifetime); err != nil {
		return nil, err
	}
	setCookie(w, r, header, cookie, sessionLifetime)
	return action.Session{Token: header}, s.signOut(w, r)
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) error {
	secret := sessionSecret(r)
	if secret != "" {
		if err := s.sessions.EndSession(r.Context(), secret); err != nil {
			return err
		}
		setCookie(w, r, bearer(r), "", -time.Second)
	}
	return nil
}

// signInLink is the link that a server without a team prints. It exists only in memory, and works only once,
// because it stays in the browser's history.
type signInLink struct {
	mu   sync.Mutex
	hash [sha256.Size]byte
}

func (l *signInLink) renew() (secret string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	secret = rand.Text()
	l.hash = sha256.Sum256([]byte(secret))
	return secret
}

func (l *signInLink) is(secret string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hash == sha256.Sum256([]byte(secret))
}

func (l *signInLink) spend(secret string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hash != sha256.Sum256([]byte(secret)) {
		return false
	}
	clear(l.hash[:])
	return true
}

// browsersFolder is the folder of a home that has a file for each signed-in browser.
const browsersFolder = "browsers"

// homeSessions names each file by the hash of a secret. The file holds the time at which the session ends.
type homeSessions struct {
	folder string
	owner  actor.Token
}

func (h homeSessions) path(secret string) string {
	return filepath.Join(h.folder, fmt.Sprintf("%x", sha256.Sum256([]byte(secret))))
}

func lasts(path string) (bool, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	end, _ := time.Parse(time.RFC3339, string(data)) // A damaged file is a session that has ended.
	return time.Now().Before(end), err
}

func (h homeSessions) OpenSession(_ context.Context, secret, _ string, lifetime time.Duration) error {
	files, _ := os.ReadDir(h.folder)
	for _, file := range files {
		path := filepath.Join(h.folder, file.Name())
		live, err := lasts(path)
		if !live && err == nil && len(file.Name()) == 2*sha256.Size {
			_ = os.Remove(path) // A file that stays does no harm, since its session has ended.
		}
	}
	err := os.MkdirAll(h.folder, 0o700)
	if err == nil {
		err = disk.Replace(h.path(secret), []byte(time.Now().Add(lifetime).Format(time.RFC3339)), 0o600)
	}
	return fault.Hint(err, "a sign-in is kept in %s, so make that folder writable", h.folder)
}

func (h homeSessions) TokenOfSession(_ context.Context, secret string) (actor.Token, error) {
	live, err := lasts(h.path(secret))
	if err == nil && !live {
		err = postgres.ErrNoToken
	}
	return h.owner, err
}

func (h homeSessions) EndSession(_ context.Context, secret string) error {
	if err := os.Remove(h.path(secret)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
