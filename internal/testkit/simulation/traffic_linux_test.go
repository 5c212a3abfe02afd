//go:build !race

package simulation_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/dialect"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

const (
	responsesURL = "https://api.openai.com/v1/responses"
	refundsURL   = "https://api.stripe.com/v1/refunds"
)

// request is one bounded request, and what becomes of it.
type request struct {
	url, body string
	// tokens is how many the model tries to write.
	tokens int64
	// fate is a status to fail with, one of the words in [world.answer], or "" for a whole answer.
	fate string
	// poll, if it is not 0, makes this a poll, and chooses among the background responses so far.
	poll int

	// decided is set by the provider when the request arrives, or by the client when it stops waiting for budget.
	// So a client hangs up on a call that is billed only where that is the call's fate.
	decided atomic.Bool
	hangUp  func()
}

func randomRequest(r *rand.Rand, outage, harsh bool) *request {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	req := &request{
		tokens: []int64{1, 50, 500, 500, 2_000, 2_000, 10_000, 1_000_000}[r.IntN(8)],
		fate:   pick("", "", "", "", "", "", "", "", "garble", "cut", "error", "hang up", "hang up", "429", "502"),
	}
	if outage {
		req.fate = pick("500", "503", "529", "504", "error at once")
	}
	stream, text := r.IntN(2) == 0, strings.Repeat("word ", 1+r.IntN(500))
	messages := fmt.Sprintf(`"stream":%t,"messages":[{"role":"user","content":%q}]`, stream, text)
	tokens := 1 + r.IntN([]int{100, 2_000, 16_000}[r.IntN(3)])
	limit := func(format string) string { return pick("", fmt.Sprintf(format, tokens)) }
	switch r.IntN(7) {
	case 0:
		req.url = "https://api.openai.com/v1/chat/completions"
		req.body = fmt.Sprintf(`{"model":%q,%s%s}`, pick("gpt-4o", "gpt-4o-mini"), messages, limit(`,"max_tokens":%d`))
	case 1:
		req.url = "https://api.anthropic.com/v1/messages"
		req.body = fmt.Sprintf(`{"model":%q,%s,"max_tokens":%s}`,
			pick("claude-haiku-4-5", "claude-sonnet-4-5"), messages, pick(strconv.Itoa(tokens), "64000"))
	case 2:
		req.url = responsesURL
		req.body = fmt.Sprintf(`{"model":"gpt-5","stream":%t,"input":%q%s}`,
			stream, text, limit(`,"max_output_tokens":%d`))
	case 3:
		req.url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:" +
			pick("generateContent", "streamGenerateContent?alt=sse")
		req.body = fmt.Sprintf(`{"contents":[{"parts":[{"text":%q}]}]%s}`,
			text, limit(`,"generationConfig":{"maxOutputTokens":%d}`))
	case 4:
		req.url = responsesURL
		req.body = fmt.Sprintf(`{"model":"gpt-5","background":true,"input":%q%s}`,
			text, limit(`,"max_output_tokens":%d`))
	case 5:
		req.poll = 1 + r.IntN(1000)
	case 6:
		req.url, req.body = refundsURL, fmt.Sprintf("charge=ch_%d&amount=1", r.Int())
	}
	if !harsh && (req.url == refundsURL || strings.Contains(req.body, `"background"`)) {
		req.fate = pick("", "", "429")
	}
	return req
}

// world is a home with one cap, and the requests that its providers expect.
type world struct {
	*metered.Home
	most policy.Amount
	// unsureRefunds counts the refunds whose clients have not learnt whether they were made.
	unsureRefunds atomic.Int64

	mu         sync.Mutex
	requests   []*request
	background []string
}

// numberHeader tells the providers which of the world's requests they have.
const numberHeader = "X-Request-Number"

func newWorld(t *testing.T, most policy.Amount) *world {
	const config = `packs = ["stripe"]
		policy = { currency = "USD", limits = [{ amount = %q, per = "total" }] }`
	w := &world{Home: metered.New(t, fmt.Sprintf(config, most)), most: most}
	w.Hook(w.answer)
	return w
}

var queued = regexp.MustCompile(`"id":"(resp_\d+)".*"status":"queued"`)

func (w *world) send(s metered.Script, req *request) {
	ctx, hangUp := context.WithCancel(w.T.Context())
	defer hangUp()
	req.hangUp = hangUp
	w.mu.Lock()
	number := len(w.requests)
	w.requests = append(w.requests, req)
	if req.poll > 0 && len(w.background) > 0 {
		req.url = responsesURL + "/" + w.background[req.poll%len(w.background)]
	}
	w.mu.Unlock()
	if req.url == "" {
		return
	}
	// A request may wait half a minute for the lease of a meter that was killed, and this client gives up first.
	patience := time.AfterFunc(500*time.Millisecond, func() {
		if !req.decided.Swap(true) {
			hangUp()
		}
	})
	defer patience.Stop()
	if req.url == refundsURL {
		w.unsureRefunds.Add(1)
	}
	out := metered.Request(ctx, req.url, req.body)
	out.Header.Set(numberHeader, strconv.Itoa(number))
	res, err := s.RoundTrip(out)
	if err != nil {
		return
	}
	defer func() { _ = res.Body.Close() }()
	if req.url == refundsURL && res.StatusCode < 500 {
		w.unsureRefunds.Add(-1)
	}
	body, _ := io.ReadAll(res.Body)
	if found := queued.FindSubmatch(body); found != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.background = append(w.background, string(found[1]))
	}
}

// answer plays the providers. A model whose usage will reach the meter writes at once, however much it writes.
func (w *world) answer(c *providers.Call) {
	number, _ := strconv.Atoi(c.Request.Header.Get(numberHeader))
	w.mu.Lock()
	req := w.requests[number]
	w.mu.Unlock()
	if req.decided.Swap(true) {
		c.Status = http.StatusTooManyRequests
		return
	}
	if c.Model != providers.Refunds {
		c.Want(req.tokens)
	}
	c.Polls = number % 2
	switch req.fate {
	case "garble":
		writeSlowly(c)
		c.Garble = []byte(`{"usage":`)
	case "cut":
		writeSlowly(c)
		c.BeforeEvent = func(n int) {
			if n == 2 {
				panic(http.ErrAbortHandler)
			}
		}
	case "error":
		writeSlowly(c)
		c.Fail = true
	case "error at once":
		c.Fail, c.Chunks = true, 0
	case "hang up":
		if c.Stream {
			writeSlowly(c)
		}
		req.hangUp()
		time.Sleep(50 * time.Millisecond)
	default:
		c.Status, _ = strconv.Atoi(req.fate)
	}
}

// writeSlowly makes the model write for a moment, exactly as fast as the meter's estimates assume.
func writeSlowly(c *providers.Call) {
	const moment = 100 * time.Millisecond
	c.Output = min(c.Output, int64(dialect.TokensPerSecond*moment/time.Second))
	time.Sleep(moment)
}
