package server_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a server and its home. Without a team, token is the secret of the newest sign-in link.
type rig struct {
	t           *testing.T
	home, token string
	server      *server.Server
}

func newRig(t *testing.T, settings string, opts server.Options) *rig {
	r := &rig{t: t, home: t.TempDir()}
	must(0, os.WriteFile(filepath.Join(r.home, config.FileName), []byte("version = 1\n"+settings), 0o600))
	if opts.Team == nil {
		must(0, budget.Create(r.home, false))
	}
	opts.Home, opts.Rate, opts.Log, opts.SignIn = r.home, 1e6, slog.New(slog.DiscardHandler), func(secret string) {
		r.token = secret
	}
	r.server = must(server.New(t.Context(), opts))
	return r
}

func localRig(t *testing.T) *rig {
	return newRig(t, `policy = { currency = "USD", limits = [{ amount = 20, per = "24h", each = "merchant" }] }`,
		server.Options{Hosts: []string{"proxy.example"}})
}

// pay authorizes a payment on the home, as a hook beside the server does.
func (r *rig) pay(call string, dollars policy.Amount, merchant string) budget.Decision {
	g := budget.Open(r.home, budget.Options{Policies: must(config.Load(r.home)).Policies})
	return g.Authorize(r.t.Context(), budget.Request{
		Call: budget.Call{ID: call}, Intents: []policy.Intent{{Amount: dollars * policy.Unit, Merchant: merchant}},
	})
}

// send serves a request that is written "METHOD PATH BODY", with headers that are written "NAME: VALUE".
func (r *rig) send(token, request string, headers ...string) *httptest.ResponseRecorder {
	parts := append(strings.SplitN(request, " ", 3), "")
	req := httptest.NewRequest(parts[0], "http://127.0.0.1:7420"+parts[1], strings.NewReader(parts[2]))
	req.Header.Set("Authorization", "Bearer "+token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if req.Header.Set(name, value); name == "Host" {
			req.Host = value
		}
	}
	w := httptest.NewRecorder()
	r.server.ServeHTTP(w, req)
	return w
}

// want checks the status of an answer and the texts in its body. A text that starts with "!" must be absent.
func (r *rig) want(token, request string, status int, texts ...string) string {
	r.t.Helper()
	w := r.send(token, request)
	if w.Code != status {
		r.t.Errorf("%.100s: got %d %s, want %d", request, w.Code, w.Body, status)
	}
	for _, text := range texts {
		if part, absent := strings.CutPrefix(text, "!"); strings.Contains(w.Body.String(), part) == absent {
			r.t.Errorf("%.100s: want %s in %.3000s", request, text, w.Body)
		}
	}
	return w.Body.String()
}

func TestHostAndOrigin(t *testing.T) {
	r := localRig(t)
	for header, want := range map[string]int{
		"Host: localhost:7420": 200, "Host: [::1]:7420": 200, "Host: PROXY.example": 200,
		"Origin: http://127.0.0.1:7420": 200,
		"Host: other.example":           403, "Host: proxy.example.other.example": 403,
		"Origin: http://127.0.0.1:1": 403,
		"Origin: null":               403,
	} {
		w := r.send(r.token, "GET /v1/whoami", header)
		if w.Code != want || !strings.Contains(w.Header().Get("Content-Security-Policy"), "default-src 'self'") {
			t.Errorf("%s: got %d with %v, want %d", header, w.Code, w.Header(), want)
		}
	}
}

func TestASessionNeedsBothHalvesAndUsesUpTheLink(t *testing.T) {
	r := localRig(t)
	link := r.token
	w := r.send(link, "POST /v1/session")
	half, cookie := regexp.MustCompile(`[A-Z2-7]{26}`).FindString(w.Body.String()),
		must(http.ParseSetCookie(w.Header().Get("Set-Cookie")))
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %v", cookie)
	}
	for token, want := range map[string]int{half: 200, "": 401, link: 401} {
		if w := r.send(token, "GET /v1/whoami", "Cookie: "+cookie.Name+"="+cookie.Value); w.Code != want {
			t.Errorf("the cookie with %q gives %d, want %d", token, w.Code, want)
		}
	}
	r.want(half, "GET /v1/whoami", 401)
	r.want(r.token, "GET /v1/whoami", 200, `"role":"owner"`, `"team":false`)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	r := localRig(t)
	r.pay("a", 3, "shop.example")
	before := r.want(r.token, "GET /v1/events", 200)
	for request, status := range map[string]int{
		"GET /v1/events?limit=501": 400, "GET /v1/events?after=-1": 400, "GET /v1/events?before=x": 400,
		"GET /v1/entries?state=open": 400,
		"GET /v1/spend?step=367d":    400, "GET /v1/spend?steps=121": 400, "GET /v1/spend?until=yesterday": 400,
		`POST /v1/entries/a/settle {"amount":"0"}`: 400, `POST /v1/entries/a/release {"amount":"1"}`: 400,
		`POST /v1/entries/a/settle {"amuont":"1"}`: 400,
		`POST /v1/pools {"workspace":"w"}`:         400, "POST /v1/reset {}": 400, "POST /v1/freeze {": 400,
		"GET /v1/tokens": 400, "POST /v1/tokens {}": 400, "POST /v1/tokens/x/revoke": 400,
		"POST /v1/authorize {}":   403,
		"POST /v1/entries/a/burn": 404, "GET /v1/entries/b": 404, "GET /v1/grants/grant_99": 404,
		"POST /v1/approvals/x/approve":                    404,
		"POST /v1/entries/a/refund":                       409,
		"POST /v1/freeze " + strings.Repeat(" ", 1<<20+1): 413,
	} {
		r.want(r.token, request, status, `"code":"`, `"error":"`)
	}
	r.want(r.token, "GET /v1/events", 200, before)
	r.want("", "GET /debug/vars", 404) // Prometheus's client links expvar, whose page must not be served.
}

func TestAnOperatorsActsReachTheLedger(t *testing.T) {
	r := localRig(t)
	r.pay("a", 12, "shop.example")
	r.pay("b", 8, "shop.example")
	r.want(r.token, "GET /v1/entries?state=held&limit=1", 200, `"tool_use_id":"b"`, `!"tool_use_id":"a"`)
	r.want(r.token, "POST /v1/entries/b/release", 200, `"state":"released"`)
	r.want(r.token, `POST /v1/entries/a/settle {"amount":"10"}`, 200, `"state":"executed"`)
	r.want(r.token, `POST /v1/entries/a/refund {"amount":"4"}`, 200, `"refunded":"4.00"`)
	r.want(r.token, "GET /v1/spend", 200, `"by_merchant":[{"name":"shop.example","money":{"USD":"6.00"}`)

	r.want(r.token, `POST /v1/freeze {"reason":"drill"}`, 200)
	r.want(r.token, "GET /metrics", 200, "\nvaduno_frozen 1\n")
	frozen := r.pay("c", 14, "shop.example")
	r.want(r.token, "POST /v1/unfreeze", 200)
	if thawed := r.pay("d", 14, "shop.example"); frozen.Code != policy.Frozen || thawed.Verdict != budget.Authorized {
		t.Errorf("while frozen: %s; afterwards: %s", frozen.Reason, thawed.Reason)
	}
}

func TestPagesOfASearchCoverEachMatchOnce(t *testing.T) {
	r := localRig(t)
	for i := range 12 {
		r.pay(fmt.Sprint("call", i), 1, []string{"even.example", "odd.example"}[i%2])
	}
	for limit := 1; limit < 8; limit++ {
		var calls []string
		for before := "1000"; before != ""; {
			page := r.want(r.token,
				fmt.Sprintf("GET /v1/events?kind=entry&q=ODD.example+held&limit=%d&before=%s", limit, before), 200)
			calls = append(calls, regexp.MustCompile(`call\d+`).FindAllString(page, -1)...)
			before = strings.TrimPrefix(regexp.MustCompile(`"before":\d+`).FindString(page), `"before":`)
		}
		if got := strings.Join(calls, " "); got != "call11 call9 call7 call5 call3 call1" {
			t.Errorf("pages of %d give %s", limit, got)
		}
	}
}

func TestMetrics(t *testing.T) {
	r := localRig(t)
	r.pay("a", 3, `a"b`)
	r.want("", "GET /metrics", 401, "!vaduno_")
	r.want(
		r.token,
		"GET /metrics",
		200,
		"\nvaduno_up 1\n",
		"\nvaduno_frozen 0\n",
		"!go_goroutines",
		`vaduno_limit{account="policy",bucket="a\"b",figure="remaining",grant="config",limit="20.00 USD per 24h for each merchant",unit="USD"} 17`+"\n",
		`vaduno_requests_total{route="GET /metrics",status="401"} 1`,
		`vaduno_request_seconds_bucket{route="GET /metrics",le="0.025"}`,
		`vaduno_request_seconds_count{route="GET /metrics"} 1`,
	)
}

func TestALostLedgerIsReportedWithAHint(t *testing.T) {
	r := localRig(t)
	must(0, os.Remove(filepath.Join(r.home, "ledger.db")))
	r.want(r.token, "GET /v1/status", 503, `"code":"HYDRATION_REQUIRED"`, `"hint":"`)
	r.want("", "GET /healthz", 503, "UNHEALTHY", "!ledger.db")
	r.want(r.token, "GET /metrics", 200, "\nvaduno_up 0\n", `status="503"} 1`)
}

func TestListenAndServe(t *testing.T) {
	for address, want := range map[string]string{":0": "TLS is required", "7420": "missing port"} {
		if _, _, err := server.Listen(address, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", address, err, want)
		}
	}
	listener, url, err := server.Listen("127.0.0.1:0", nil)
	must(0, err)
	ended := make(chan error, 1)
	t.Cleanup(func() { must(0, <-ended) }) // It runs after the test's context has ended.
	r := localRig(t)
	go func() { ended <- r.server.Serve(listener) }()
	response, err := http.Get(url + "/healthz")
	must(0, err)
	defer func() { _ = response.Body.Close() }()
	if body := string(must(io.ReadAll(response.Body))); body != `{"status":"ok"}`+"\n" {
		t.Errorf("the server answers %q", body)
	}
}
