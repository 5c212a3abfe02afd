package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/server"
)

// browser holds the two halves of a session.
type browser struct {
	half   string
	cookie *http.Cookie
}

func (r *rig) signIn(token string, headers ...string) browser {
	w := r.send(token, "POST /v1/session", headers...)
	return browser{
		regexp.MustCompile(`[A-Z2-7]{26}`).FindString(w.Body.String()),
		must(http.ParseSetCookie(w.Header().Get("Set-Cookie"))),
	}
}

func (b browser) header() string { return "Cookie: " + b.cookie.Name + "=" + b.cookie.Value }

func (b browser) want(r *rig, request string, status int) {
	r.t.Helper()
	if w := r.send(b.half, request, b.header()); w.Code != status {
		r.t.Errorf("%s: got %d %s, want %d", request, w.Code, w.Body, status)
	}
}

func TestASessionOutlastsARestartAndLeavesNoSecretInTheHome(t *testing.T) {
	r := localRig(t)
	laptop := r.signIn(r.token)
	phone := r.signIn(r.token, "Origin: https://proxy.example")
	if laptop.cookie.MaxAge <= 0 || laptop.cookie.Secure || !phone.cookie.Secure {
		t.Errorf("the cookies are %v and, through a tunnel, %v", laptop.cookie, phone.cookie)
	}
	unused := r.token
	r.server = must(server.New(t.Context(),
		server.Options{Home: r.home, Rate: 1e6, Log: slog.New(slog.DiscardHandler), SignIn: func(string) {}}))
	laptop.want(r, "GET /v1/status", 200)
	r.want(unused, "GET /v1/status", 401)

	files := must(filepath.Glob(filepath.Join(r.home, "browsers", "*")))
	for _, file := range files {
		name := filepath.Base(file)
		stored := name + string(must(os.ReadFile(file)))
		if strings.Contains(stored, laptop.half) || strings.Contains(stored, laptop.cookie.Value) {
			t.Errorf("%s holds a secret", file)
		}
		browser{name, &http.Cookie{Name: laptop.cookie.Name, Value: name}}.want(r, "GET /v1/status", 401)
	}

	renewed := r.signIn(laptop.half, laptop.header())
	laptop.want(r, "GET /v1/status", 401)
	renewed.want(r, "POST /v1/session/end", 200)
	renewed.want(r, "GET /v1/status", 401)
	phone.want(r, "GET /v1/status", 200)

	left := must(filepath.Glob(filepath.Join(r.home, "browsers", "*")))
	if len(files) != 2 || len(left) != 1 {
		t.Fatalf("the files were %q, and are %q", files, left)
	}
	must(0, os.WriteFile(left[0], []byte("2020-01-01T00:00:00Z"), 0o600))
	phone.want(r, "GET /v1/status", 401)
}

func TestTheLinksAddressCanBeOpened(t *testing.T) {
	cert := &tls.Certificate{
		Leaf: &x509.Certificate{
			DNSNames: []string{"localhost", "*.example"}, IPAddresses: []net.IP{net.IPv4(192, 0, 2, 7)},
		},
	}
	for given, want := range map[string]string{
		"http://127.0.0.1:7420":                  "http://127.0.0.1:7420 ",
		"http://127.0.0.1:7420 pc.example":       "http://127.0.0.1:7420 https://pc.example",
		"http://127.0.0.1:7420 pc.example:8443":  "http://127.0.0.1:7420 https://pc.example:8443",
		"https://[::]:7420":                      " https://192.0.2.7:7420",
		"https://[::]:7420 pc.example":           " https://pc.example:7420",
		"https://192.0.2.7:7420 pc.example:8443": " https://pc.example:8443",
	} {
		words := strings.Fields(given)
		if here, elsewhere := server.Addresses(words[0], cert, words[1:]); here+" "+elsewhere != want {
			t.Errorf("%s gives %q and %q, want %q", given, here, elsewhere, want)
		}
	}
	for name, good := range map[string]bool{
		"pc.example": true, "pc.example:8443": true, "https://pc.example": false, "pc.example/": false, "": false,
	} {
		if err := server.CheckHost(name); (err == nil) != good {
			t.Errorf("--host %q gives %v", name, err)
		}
	}
}

func TestMetricsHoldNoControlCodes(t *testing.T) {
	r := localRig(t)
	r.pay("a", 3, "a\x1b[2J\x00\r\u202eb")
	if scraped := r.want(r.token, "GET /metrics", 200,
		`bucket="a\\x1b[2j\\x00`); regexp.MustCompile(`[^ -~\n]`).MatchString(scraped) {
		t.Errorf("%q", scraped)
	}
}
