package transport_test

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/team"
	"github.com/vaduno/vaduno-hook/internal/team/transport"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func TestRelay(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/moved":
			w.Header().Set("Location", "/echo")
			w.WriteHeader(http.StatusTemporaryRedirect)
			fmt.Fprint(w, "{}")
		case "/page":
			fmt.Fprint(w, "<html>")
		default:
			fmt.Fprintf(w, "[%q,%q,%s]", r.Method+" "+r.URL.Path, r.Header.Get("Authorization"), body)
		}
	}))
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	for _, c := range []struct {
		path, ca string
		deadline time.Time
		want     string
	}{
		{path: "/echo", ca: ca, want: `{"status":200,"body":["POST /echo","Bearer secret",{"a":1}]}`},
		{path: "/moved", ca: ca, want: `{"status":307,"body":{}}`},
		{path: "/page", ca: ca, want: "answered 200 OK, and not in JSON"},
		{path: "/echo", want: "failed to verify certificate"},
		{path: "/echo", ca: "junk", want: "holds no PEM certificate"},
		{path: "/echo", ca: ca, deadline: time.Unix(1, 0), want: "deadline exceeded"},
	} {
		req := team.Request{
			Method: "POST", Path: c.path, Body: wire.Raw(`{"a":1}`),
			Deadline: cmp.Or(c.deadline, time.Now().Add(time.Minute)),
		}
		req.URL, req.Token, req.CA = server.URL+"/", "secret", c.ca
		var in, out bytes.Buffer
		if err := wire.WriteLine(&in, req); err != nil {
			t.Fatal(err)
		}
		if err := transport.Relay(t.Context(), &in, &out); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), c.want) {
			t.Errorf("got %s, want %s", &out, c.want)
		}
	}
}
