//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const localConfig = `policy = { currency = "USD", limits = [{ amount = 20, per = "24h" }] }`

func localServer(t *testing.T, config string, flags ...string) (home, *running) {
	h := newHome(t, config)
	h.run("vaduno-hook", "init", "--no-register")
	return h, h.serve(flags...)
}

func TestEveryRequestNeedsTheTokenHostAndOrigin(t *testing.T) {
	h, s := localServer(t, localConfig)
	for _, path := range []string{"/v1/status", "/v1/events", "/v1/spend", "/metrics"} {
		s.want("", path, "", "401 ")
		s.want(s.token, path, "", "200 ")
	}
	s.want("guess", "/v1/freeze", "{}", "401 ")
	s.want("", "/healthz", "", `200 {"status":"ok"}`)
	wantText(t, s.send(s.token, "/v1/status", "", "Host: rebound.example"), "403 ", "BAD_HOST")
	for _, origin := range []string{"http://127.0.0.1:1", "https://other.example", "null"} {
		wantText(t, s.send(s.token, "/v1/freeze", "{}", "Origin: "+origin), "403 ", "BAD_ORIGIN")
	}
	must(0, filepath.WalkDir(h.dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), s.token) {
			t.Errorf("%s holds the token", path)
		}
		return err
	}))

	// Signing in spends the link, and the page's half of the session is worth nothing without the cookie.
	link := s.token
	half := find(s.want(link, "/v1/session", "{}", "200 "), `[A-Z2-7]{26}`)
	s.want(link, "/v1/status", "", "401 ")
	s.want(half, "/v1/status", "", "401 ")
	s.readLink()
	s.want(s.token, "/v1/status", "", "200 ")
}

func TestTLSIsRequiredOffLoopback(t *testing.T) {
	h := newHome(t, localConfig)
	h.refused("TLS is required", "vaduno-server", "--listen", ":0")
	h.refused("TLS is required", "vaduno-hook", "init", "--no-register", "--server", "http://team.example", "--token",
		"x")
}

func TestRequestsAreBoundedInSizeAndRate(t *testing.T) {
	_, s := localServer(t, localConfig, "--rate", "0.001")
	s.want(s.token, "/v1/freeze", strings.Repeat(" ", 1<<20+1), "413 ")
	s.want(s.token, "/v1/status", "", "429 ")
}

func TestTheAPIOverAHome(t *testing.T) {
	h, s := localServer(t, localConfig)
	for i := range 5 {
		wantText(t, h.event("PreToolUse", fmt.Sprint("call", i), "3", fmt.Sprintf("m%d.example", i%2)), "{}")
	}
	s.want(
		s.token,
		"/v1/spend?step=1h&steps=2",
		"",
		`"total":{"money":{"USD":"15.00"},"calls":5,"held":{"USD":"15.00"}}`,
		`{"name":"m0.example","money":{"USD":"9.00"}`,
	)
	page := s.want(s.token, "/v1/events?q=M0.example+held&limit=2", "", `"call4"`, `"call2"`, `"before":6`)
	if older := s.want(s.token, "/v1/events?q=m0.example&before=6", "",
		`"call0"`); strings.Contains(page+older, "m1.example") || strings.Contains(older, `"before"`) {
		t.Fatal(page, older)
	}
	s.want(s.token, "/v1/entries/call0/settle", `{"amuont":"1"}`, "400 ")
	s.want(s.token, "/v1/entries/call0/settle", `{"amount":"1"}`, `"state":"executed"`)
	s.want(s.token, "/v1/entries/call0/release", "{}", "409 ")
	s.want(s.token, "/v1/entries/nothing/release", "{}", "404 ")
	s.want(s.token, "/metrics", "", `bucket="",figure="held",grant="config",limit="20.00 USD per 24h",unit="USD"} 12`+
		"\n", "vaduno_up 1\n", `status="409"} 1`)

	h.configure(strings.Replace(localConfig, "20", "30", 1))
	s.want(s.token, "/v1/status", "", `"remaining":"17.00"`)
	h.configure("per_dya = 1")
	s.want(s.token, "/v1/status", "", "CONFIG_INVALID")
	s.want("", "/healthz", "", "503 ")

	must(0, s.Process.Signal(syscall.SIGTERM))
	if err := s.Wait(); err != nil {
		t.Fatal("the server did not stop cleanly:", err)
	}
}
