package simulation_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

func TestMain(m *testing.M) { loopback.Main(m) }

var meterSeeds = flag.Uint64("meter.seeds", 3, "how many histories TestMeterSimulation plays")

// fateHeader tells the providers what to do to a request, so that the seed decides it.
const fateHeader = "X-Fate"

func meetFate(c *providers.Call) {
	switch fate := c.Request.Header.Get(fateHeader); fate {
	case "short":
		c.Output /= 7
	case "garble":
		c.Garble = []byte(`{"usage":`)
	case "cut":
		c.BeforeEvent = func(n int) {
			if n == 2 {
				panic(http.ErrAbortHandler)
			}
		}
	case "slow", "hang up":
		c.BeforeEvent = func(int) { time.Sleep(5 * time.Millisecond) }
	default:
		c.Status, _ = strconv.Atoi(fate)
	}
}

// randomRequest gives a function that sends one request.
func randomRequest(r *rand.Rand) func(metered.Script) {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	limit, stream, text := 1+r.IntN(1500), r.IntN(2) == 0, strings.Repeat("word ", 1+r.IntN(500))
	chat := func(model string) string {
		return fmt.Sprintf(`{"model":%q,"stream":%t,"max_tokens":%d,"messages":[{"role":"user","content":%q}]}`, model, stream, limit, text)
	}
	call := [][2]string{
		{"api.openai.com/v1/chat/completions", chat(pick("gpt-4o", "gpt-4o-mini"))},
		{"api.anthropic.com/v1/messages", chat(pick("claude-haiku-4-5", "claude-sonnet-4-5"))},
		{"api.openai.com/v1/responses", fmt.Sprintf(`{"model":"gpt-4o","stream":%t,"max_output_tokens":%d,"input":%q}`, stream, limit, text)},
		{
			"generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:" + pick("generateContent", "streamGenerateContent?alt=sse"),
			fmt.Sprintf(`{"contents":[{"parts":[{"text":%q}]}],"generationConfig":{"maxOutputTokens":%d}}`, text, limit),
		},
		{"api.stripe.com/v1/refunds", fmt.Sprintf("charge=ch_%d&amount=1", r.Int())},
	}[r.IntN(5)]
	fate := pick("", "", "", "", "short", "short", "slow", "slow", "garble", "cut", "hang up", "429", "500", "529")
	return func(s metered.Script) {
		// A request may wait half a minute for the lease of a meter that was killed, and this client gives up first.
		patience := 500 * time.Millisecond
		if fate == "hang up" {
			patience = 10 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		req := metered.Request(ctx, "https://"+call[0], call[1])
		req.Header.Set(fateHeader, fate)
		s.Do(req)
	}
}

// Three runs share one cap while requests fail, meters are killed, and spending is frozen. The seed fixes what is done,
// and the machine fixes the order. In any order the providers' bill is within the ledger, and the ledger within the cap.
func TestMeterSimulation(t *testing.T) {
	for seed := range *meterSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			most := policy.Amount(1+r.IntN(4)) * policy.Unit / 2
			h := metered.New(t, fmt.Sprintf("packs = [\"stripe\"]\npolicy = { currency = \"USD\", limits = [{ amount = %q, per = \"total\" }] }\n", most))
			h.Hook(meetFate)
			audit := func() {
				bill := h.Billed() // It is read first, because it only grows.
				if spent, held := h.Counted(); bill > spent+held || spent+held > most {
					t.Fatalf("the bill is %s and the cap %s, but %s is spent and %s held", bill, most, spent, held)
				}
			}
			jobs := []*metered.Job{h.Start(), h.Start(), h.Start()}
			var flying sync.WaitGroup
			for range 25 {
				flying.Wait()
				for range 16 {
					send, script := randomRequest(r), jobs[r.IntN(len(jobs))].Script
					flying.Go(func() { send(script) })
				}
				time.Sleep(time.Duration(r.IntN(30)) * time.Millisecond)
				switch i := r.IntN(len(jobs)); r.IntN(10) {
				case 0:
					jobs[i].Kill()
					jobs[i] = h.Start()
				case 1, 2:
					jobs[i].End()
					jobs[i] = h.Start("--budget", (most / 4).String())
				case 3:
					h.Run("freeze")
					h.Run("unfreeze")
				}
				audit()
			}
			flying.Wait()
			for _, j := range jobs {
				j.End()
			}
			audit()
			h.Run("verify")
			spent, held := h.Counted()
			if t.Logf("the cap is %s and the bill %s; %s is spent and %s held", most, h.Billed(), spent, held); h.Billed() == 0 {
				t.Error("nothing was billed")
			}
		})
	}
}
