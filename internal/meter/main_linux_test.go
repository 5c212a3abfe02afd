package meter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

func TestMain(m *testing.M) { loopback.Main(m) }

const (
	tenDollars = `packs = ["stripe"]
policy = { currency = "USD", limits = [{ amount = "10.00", per = "24h" }] }
`
	chatURL   = "https://api.openai.com/v1/chat/completions"
	refundURL = "https://api.stripe.com/v1/refunds"
	prompt    = "a-private-prompt"
	cent      = policy.Unit / 100
)

// chat gives a request to gpt-4o whose output costs some cents. Its input adds a little.
func chat(cents int) string {
	return fmt.Sprintf(
		`{"model":"gpt-4o","service_tier":"default","max_tokens":%d,"messages":[{"role":"user","content":%q}]}`,
		cents*1000, prompt)
}

func streamed(chat string) string { return `{"stream":true,` + chat[1:] }

type home struct{ *metered.Home }

func newHome(t *testing.T, config string) home {
	t.Parallel()
	return home{metered.New(t, config)}
}

// want checks that a text starts with the first part, and holds the others.
func (h home) want(got, start string, parts ...string) {
	h.T.Helper()
	ok := strings.HasPrefix(got, start)
	for _, part := range parts {
		ok = ok && strings.Contains(got, part)
	}
	if !ok {
		h.T.Fatalf("want %q with %q, got: %.2000s", start, parts, got)
	}
}

// fails checks that vaduno-hook fails, and what it says.
func (h home) fails(want string, args ...string) {
	h.T.Helper()
	out, status := h.Try(args...)
	if status == 0 || !strings.Contains(out, want) {
		h.T.Fatalf("%v: want a failure with %q, got exit status %d: %s", args, want, status, out)
	}
}

// wantExact checks that the ledger equals the providers' bill, and holds nothing.
func (h home) wantExact() {
	h.T.Helper()
	spent, held := h.Counted()
	if spent != h.Billed() || held != 0 {
		h.T.Fatalf("%s is spent and %s held, and the bill is %s", spent, held, h.Billed())
	}
}

// wantCovered checks that the ledger counts at least the providers' bill, and at most some amount.
func (h home) wantCovered(most policy.Amount) {
	h.T.Helper()
	spent, held := h.Counted()
	if spent+held < h.Billed() || spent+held > most || h.Billed() == 0 {
		h.T.Fatalf("%s is spent and %s held, and the bill is %s", spent, held, h.Billed())
	}
}

// wantFreeTraffic checks a host that is tunnelled, and a free route of one that is opened.
func (h home) wantFreeTraffic(s metered.Script) {
	h.T.Helper()
	h.want(s.Send("https://"+providers.EchoHost+"/", "free"), "200 ", "free")
	h.want(s.Send("https://api.openai.com/v1/models", ""), "200 ", "gpt-4o-mini")
}

// untilRefused sends requests for a cent until one is not served, and gives that answer.
func untilRefused(s metered.Script) string {
	for {
		answer := s.Send(chatURL, chat(1))
		if !strings.HasPrefix(answer, "200 ") {
			return answer
		}
	}
}

// stall makes each stream stop after its first event, until its connection ends.
func (h home) stall() {
	h.Hook(func(c *providers.Call) {
		c.BeforeEvent = func(n int) {
			if n == 1 {
				<-c.Request.Context().Done()
			}
		}
	})
}

// openStream gives a stream that has begun, as the function that hangs up on it.
func (h home) openStream(s metered.Script, body string) (hangUp func()) {
	h.T.Helper()
	//nolint:bodyclose // The caller does.
	res, err := s.RoundTrip(metered.Request(h.T.Context(), chatURL, streamed(body)))
	h.Must(err)
	h.want(res.Status, "200")
	return func() { _ = res.Body.Close() }
}
