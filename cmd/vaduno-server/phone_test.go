//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

// phone is a browser that reaches a server through a tunnel, and keeps its cookies.
type phone struct {
	*http.Client
	origin string
}

func (p phone) post(path, token string) string {
	req := must(http.NewRequest("POST", p.origin+path, nil))
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Origin", p.origin)
	response, err := p.Do(req)
	must(0, err)
	defer func() { _ = response.Body.Close() }()
	return response.Status + " " + string(must(io.ReadAll(response.Body)))
}

func TestAPhoneSignsInThroughATunnelAndStaysSignedIn(t *testing.T) {
	for name, keepsHost := range map[string]bool{"the tunnel keeps Host": true, "the tunnel replaces Host": false} {
		t.Run(name, func(t *testing.T) {
			var target atomic.Pointer[url.URL]
			tunnel := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				if r.SetURL(target.Load()); keepsHost {
					r.Out.Host = r.In.Host
				}
			}})
			defer tunnel.Close()
			h := newHome(t, localConfig)
			h.run("vaduno-hook", "init", "--no-register")
			var output *bufio.Reader
			// nextLink reads a line of the server, and gives the address and the secret of the link for another device.
			nextLink := func() (origin, secret string) {
				link := regexp.MustCompile(
					`(http://[\d.:]+)/.* from another device: (\S+)/#token=(\w+)`).FindStringSubmatch(
					must(output.ReadString('\n')))
				target.Store(must(url.Parse(link[1])))
				return link[2], link[3]
			}
			start := func() (stop func()) {
				server := h.command("vaduno-server", "--listen", "127.0.0.1:0", "--host",
					strings.TrimPrefix(tunnel.URL, "https://"))
				output = bufio.NewReader(must(server.StdoutPipe()))
				must(0, server.Start())
				return func() { _, _ = server.Process.Kill(), server.Wait() }
			}
			signIn := func() (phone, string) {
				origin, secret := nextLink()
				p := phone{&http.Client{Transport: tunnel.Client().Transport, Jar: must(cookiejar.New(nil))}, origin}
				half := find(p.post("/v1/session", secret), `[A-Z2-7]{26}`)
				wantText(t, p.post("/v1/session", secret), "401 ")
				return p, half
			}

			stop := start()
			first, firstHalf := signIn()
			second, secondHalf := signIn()
			stop()
			defer start()()
			nextLink()
			wantText(t, first.post("/v1/freeze", firstHalf), "200 ")
			h.pay("a", "1", "FROZEN")
			wantText(t, first.post("/v1/session/end", firstHalf), "200 ")
			wantText(t, first.post("/v1/unfreeze", firstHalf), "401 ")
			wantText(t, second.post("/v1/unfreeze", secondHalf), "200 ")
		})
	}
}
