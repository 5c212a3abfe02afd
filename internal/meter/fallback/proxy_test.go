package fallback

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func startProxy(t *testing.T) *url.URL {
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	l, port, err := listen(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	own := &url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", port), User: url.UserPassword("vaduno", "right")}
	p := proxy{home: t.TempDir(), url: own}
	go func() {
		for client, err := l.accept(); err == nil; client, err = l.accept() {
			go p.serve(client)
		}
	}()
	return own
}

// post gives the answer's body, or the error.
func post(via *url.URL, address string) string {
	transport := &http.Transport{Proxy: http.ProxyURL(via), TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	defer transport.CloseIdleConnections()
	res, err := (&http.Client{Transport: transport}).Post(address, "text/plain", strings.NewReader("body"))
	if err != nil {
		return err.Error()
	}
	defer func() { _ = res.Body.Close() }()
	body, _ := io.ReadAll(res.Body)
	return string(body)
}

func TestFreeHostsAreReachedWithThePasswordOnly(t *testing.T) {
	via := startProxy(t)
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s [%s]", r.RequestURI, body, r.Header.Get("Proxy-Authorization"))
	})
	for _, server := range []*httptest.Server{httptest.NewServer(echo), httptest.NewTLSServer(echo)} {
		for _, address := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
			got := post(via, address+"/a?b")
			if got != "/a?b body []" {
				t.Errorf("%s answered %q", address, got)
			}
		}
		stranger := &url.URL{Scheme: "http", Host: via.Host, User: url.UserPassword("vaduno", "wrong")}
		if got := post(stranger, server.URL); strings.Contains(got, "body") {
			t.Errorf("a wrong password got %q", got)
		}
		server.Close()
		got := post(via, server.URL)
		if !strings.Contains(got, "refused") && !strings.Contains(got, "Bad Gateway") {
			t.Errorf("a closed port gave %q", got)
		}
	}
}
