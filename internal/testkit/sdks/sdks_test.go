//go:build !race

package sdks

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

const (
	plain    = providers.Text + "\n"
	streamed = providers.Text + providers.Text + plain
)

// A client that went past the meter would find no host. One that went to the rig's proxy would be billed but not
// counted.
func TestTheLedgerEqualsTheBill(t *testing.T) {
	const (
		openai  = plain + streamed + plain + streamed + "vector\ngpt-4o-mini\n"
		refunds = "succeeded\nvaduno: PER_TXN_LIMIT_EXCEEDED: .*\n"
	)
	for _, c := range []struct {
		runtimes, client string
		billed           int64
		prints           string // It is a regular expression. Without one, each request prints the plain answer.
	}{
		{"python", "openai", 6, openai + plain},
		{"node node24", "openai", 5, openai},
		{"python node node24", "anthropic", 2, plain + streamed},
		{"python", "google", 3, plain + streamed + plain},
		{"node node24", "google", 2, plain + streamed},
		{"python node node24", "stripe", 1, refunds},
		{"python", "requests", 2, ""},
		{"python", "httpx", 5, ""},
		{"python", "urllib", 3, ""},
		{"python", "aiohttp", 2, ""},
		{"node node24", "fetch", 1, ""},
		{"node node24", "undici", 3, ""},
		{"node node24", "axios", 2, ""},
		{"node node24", "https", 5, ""},
		{"node node24", "http2", 1, ""},
		{"node node24", "offspring", 2, ""},
		{"node node24", "upload", 1, ""},
	} {
		if c.prints == "" {
			c.prints = strings.Repeat(plain, int(c.billed))
		}
		for runtime := range strings.FieldsSeq(c.runtimes) {
			t.Run(runtime+"/"+c.client, func(t *testing.T) {
				u := newUser(t)
				out, log := u.run(u.script(runtime, c.client)...)
				if !regexp.MustCompile("^" + c.prints + "$").MatchString(out) {
					t.Errorf("the script printed\n%s%s\nwant\n%s", out, log, c.prints)
				}
				u.wantBill(c.billed)
			})
		}
	}
}

func TestNodeThatUsesTheProxyItselfCountsOnce(t *testing.T) {
	for client, billed := range map[string]int64{"fetch": 1, "https": 5} {
		t.Run(client, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "NODE_USE_ENV_PROXY=1")
			u.run(u.script("node24", client)...)
			u.wantBill(billed)
		})
	}
}

// These are the limits that docs/reference/metering.md states. A client that ignores the proxy finds no host here.
func TestWhatIsSeenWithoutThePreloads(t *testing.T) {
	for _, c := range []struct {
		runtime, client, variables string
		billed                     int64
		fails                      string
	}{
		{"python", "anthropic", "PYTHONPATH=src", 2, ""},
		{"python", "aiohttp", "PYTHONPATH=src", 0, "Cannot connect to host api.openai.com"},
		{"python", "stripe", "PYTHONPATH=src", 0, "SSLError"},
		{"node", "fetch", "NODE_OPTIONS=--no-warnings", 0, "getaddrinfo"},
		{"node24", "fetch", "NODE_OPTIONS=--no-warnings", 0, "getaddrinfo"},
		{"node24", "fetch", "NODE_OPTIONS=--no-warnings NODE_USE_ENV_PROXY=1", 1, ""},
	} {
		t.Run(c.runtime+"/"+c.client, func(t *testing.T) {
			u := newUser(t)
			out, log, err := u.try(slices.Concat([]string{u.hook, "run", "--", "env"}, strings.Fields(c.variables),
				u.script(c.runtime, c.client))...)
			if c.fails == "" && err != nil || !strings.Contains(out+log, c.fails) {
				t.Errorf("with %s it ended with %v\n%s%s", c.variables, err, out, log)
			}
			u.wantBill(c.billed)
		})
	}
}

func TestNodeKeepsItsTimeouts(t *testing.T) {
	for _, runtime := range []string{"node", "node24"} {
		t.Run(runtime, func(t *testing.T) {
			u := newUser(t)
			u.rig.Handle("api.openai.com",
				http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
			out, _ := u.run(u.script(runtime, "abort")...)
			if out != "TimeoutError\ntimeout\n" {
				t.Errorf("the script printed %q", out)
			}
		})
	}
}

func TestCurl(t *testing.T) {
	u := newUser(t)
	const call = `curl -sS --fail https://api.anthropic.com/v1/messages -H 'x-api-key: made-up' -H 'content-type: application/json' ` +
		`-d '{"model":"claude-haiku-4-5","max_tokens":50,"messages":[{"role":"user","content":"hi"}]`
	u.tool("curl")
	out, _ := u.run("sh", "-ec", call+"}'\n"+call+`,"stream":true}'`)
	if strings.Count(out, providers.Text) != 4 {
		t.Errorf("curl printed %s", out)
	}
	u.wantBill(2)
	proto := u.rig.Seen("api.anthropic.com").Proto
	if proto != "HTTP/2.0" {
		t.Errorf("the meter spoke %s to the provider", proto)
	}
}
