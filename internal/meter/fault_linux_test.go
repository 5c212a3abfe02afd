package meter_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

func TestAKilledMetersLeaseStandsAsAnEstimate(t *testing.T) {
	h := newHome(t, tenDollars)
	h.stall()
	j := h.Start()
	defer h.openStream(j.Script, chat(5))()
	j.Kill()
	h.want(j.End(), "vaduno: the meter was killed")
	h.wantCovered(50 * cent)
	h.Run("verify")
	spent, held := h.Counted()
	h.want(h.Run("status", "--json"), "{", `"estimated":"`+(spent+held).String())
	h.Run("settle", "--estimates", "--amount", h.Billed().String())
	h.wantExact()
}

func TestAnAnswerThatNeverComesWholeIsEstimated(t *testing.T) {
	t.Parallel()
	send := func(body string, hook func(*providers.Call)) func(home, *metered.Job) {
		return func(h home, j *metered.Job) { h.Hook(hook); j.Send(chatURL, body) }
	}
	for name, fault := range map[string]func(home, *metered.Job){
		"the client hangs up": func(h home, j *metered.Job) { h.stall(); h.openStream(j.Script, chat(5))() },
		"garbage":             send(chat(5), func(c *providers.Call) { c.Garble = []byte("\x00\xff<html>") }),
		"garbage in a stream": send(streamed(chat(5)), func(c *providers.Call) {
			c.Garble = []byte("data: {\"usage\":\n\n")
		}),
		"no usage":      send(chat(5), func(c *providers.Call) { c.Garble = []byte("{}") }),
		"a 504":         send(chat(5), func(c *providers.Call) { c.Status = http.StatusGatewayTimeout }),
		"a cut request": send(chat(5), func(*providers.Call) { panic(http.ErrAbortHandler) }),
		"a cut stream": send(streamed(chat(5)), func(c *providers.Call) {
			c.BeforeEvent = func(n int) {
				if n == 2 {
					panic(http.ErrAbortHandler)
				}
			}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, tenDollars)
			j := h.Start("--budget", "0.10")
			fault(h, j)
			h.want(j.End(), "vaduno: 1 paid request", ", estimated")
			spent, held := h.Counted()
			if spent == 0 || spent > 6*cent || held != 0 {
				t.Errorf("%s is spent and %s held", spent, held)
			}
		})
	}
}

func TestAPlainAnswerIsAwaitedThoughItsRunIsKilled(t *testing.T) {
	h := newHome(t, tenDollars)
	arrived, answer := make(chan struct{}), make(chan struct{})
	h.Hook(func(*providers.Call) { close(arrived); <-answer })
	j := h.Start()
	go j.Send(chatURL, chat(5))
	<-arrived
	h.Must(j.Process.Kill())
	h.want(j.End(), "vaduno: 1 paid request", "1 request still being answered")
	refused := j.Send(chatURL, chat(1))
	if !strings.Contains(refused, "connection refused") {
		t.Errorf("after the run, a request got %s", refused)
	}
	close(answer)
	h.Eventually("the answer is counted", func() bool { _, held := h.Counted(); return held == 0 })
	h.wantExact()
}

func TestAProvidersRefusalIsFree(t *testing.T) {
	h := newHome(t, tenDollars)
	j := h.Start("--budget", "0.06")
	for _, status := range []int{400, 401, 429, 500, 503, 529} {
		h.Hook(func(c *providers.Call) { c.Status = status })
		h.want(j.Send(chatURL, chat(5)), strconv.Itoa(status), "the provider answered")
		h.want(j.Send(chatURL, streamed(chat(5))), strconv.Itoa(status))
	}
	h.want(j.End(), "vaduno: 12 paid requests, 0.00 USD", "failed at the provider")
	h.wantExact()
}

func TestAPaidRequestIsNeverSentTwice(t *testing.T) {
	h := newHome(t, tenDollars+"[[rule]]\nname = \"lookup\"\nhttp = \"GET paid.example/lookup\"\namount = \"1\"\n")
	h.Env = append(h.Env, "HTTP_PROXY="+h.URL)
	h.Handle("paid.example", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/lookup" {
			panic(http.ErrAbortHandler)
		}
	}))
	j := h.Start()
	h.want(j.Send("http://paid.example/free", ""), "200 ")
	h.want(j.Send("http://paid.example/lookup", ""), "502 ")
	h.want(fmt.Sprint(h.Seen("paid.example").Requests, " ", j.End()), "2 vaduno: 1 paid request, 1.00 USD")
	h.Handle("paid.example", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	h.want(h.Start().Send("https://paid.example/lookup?again", ""), "200 HTTP/2.0")
}

// paidAloneIsRefused brings a fault on a run that has a lease, and then mends it.
func (h home) paidAloneIsRefused(cause string, fault func(*metered.Job) (mend func())) {
	j := h.Start()
	tiny := strings.Replace(chat(1), "1000", "1", 1)
	h.want(j.Send(chatURL, chat(1)), "200 ")
	mend := fault(j)
	var answer string
	h.Eventually("paid requests are refused", func() bool {
		answer = j.Send(chatURL, tiny)
		return !strings.HasPrefix(answer, "200 ")
	})
	h.want(answer, "402 ", cause)
	h.want(j.Send(refundURL, "charge=ch_1&amount=500"), "402 ", cause)
	h.wantFreeTraffic(j.Script)
	mend()
	h.Eventually("paid requests pass", func() bool { return strings.HasPrefix(j.Send(chatURL, tiny), "200 ") })
	j.End()
	h.wantExact()
}

func TestAFaultRefusesPaidRequestsAloneAndLosesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cause string
		fault func(home, *metered.Job) (mend func())
	}{
		"a freeze": {"FROZEN", func(h home, _ *metered.Job) func() {
			h.Run("freeze")
			return func() { h.Run("unfreeze") }
		}},
		"an invalid config": {"CONFIG_INVALID", func(h home, _ *metered.Job) func() {
			h.Configure("[policy")
			return func() { h.Configure(tenDollars) }
		}},
		"a locked ledger": {"LEDGER_UNAVAILABLE", func(h home, _ *metered.Job) func() {
			lock, err := os.Open(filepath.Join(h.Dir, "lock"))
			h.Must(err)
			h.Must(disk.Lock(lock, true))
			return func() { disk.Abandon(lock) }
		}},
		"a damaged ledger": {"hydrate", func(h home, _ *metered.Job) func() {
			path := filepath.Join(h.Dir, "ledger.db")
			h.Must(os.Link(path, path+".whole"))
			h.Must(disk.Replace(path, []byte(strings.Repeat("damage", 9000)), 0o600))
			return func() { h.Must(os.Rename(path+".whole", path)) }
		}},
		"a full disk": {"too large", func(h home, j *metered.Job) func() {
			var old unix.Rlimit
			h.Must(unix.Getrlimit(unix.RLIMIT_FSIZE, &old))
			h.Must(unix.Prlimit(j.Meter.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: old.Max}, nil))
			h.want(j.Send(chatURL, chat(16)), "402 ") // What the lease holds may still be spent, but this is more.
			untilRefused(j.Script)
			return func() { h.Must(unix.Prlimit(j.Meter.Pid, unix.RLIMIT_FSIZE, &old, nil)) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, tenDollars)
			h.paidAloneIsRefused(c.cause, func(j *metered.Job) func() { return c.fault(h, j) })
			h.Run("verify")
		})
	}
}

func TestAHomeThatWasNeverSetUpRefusesPaidRequestsAlone(t *testing.T) {
	h := newHome(t, tenDollars)
	j := h.Start("--home", filepath.Join(h.User, "no", "home"), "--budget", "5")
	h.want(j.Send(chatURL, chat(1)), "402 ", "vaduno-hook init")
	h.wantFreeTraffic(j.Script)
	h.want(j.End(), "vaduno: every paid request will be refused")
}

// memory gives a figure of a run's meter in megabytes.
func (h home) memory(j *metered.Job, figure string) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", j.Meter.Pid))
	h.Must(err)
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(figure + `:\s*(\d+)`).FindSubmatch(status)[1]))
	h.Must(err)
	return kilobytes >> 10
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func TestALargeUploadPassesUnlessItIsPaid(t *testing.T) {
	h := newHome(t, tenDollars)
	h.Handle("api.openai.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, n)
	}))
	j := h.Start()
	upload := func(address string, length int64) string {
		req := metered.Request(t.Context(), address, "{")
		req.Body, req.GetBody, req.ContentLength = io.NopCloser(io.LimitReader(spaces{}, 100e6)), nil, length
		return j.Do(req)
	}
	h.want(upload("https://api.openai.com/v1/files", 100e6), "200 100000000")
	h.want(upload(chatURL, 100e6), "402 ", "at most 64 MiB")
	most := h.memory(j, "VmHWM")
	if most > 70 {
		t.Errorf("the meter grew to %d MB", most)
	}
	h.want(upload(chatURL, -1), "402 ", "at most 64 MiB")
}

func TestAnOpenStreamDoesNotKeepItsPrompt(t *testing.T) {
	h := newHome(t, strings.Replace(tenDollars, "10.00", "1000", 1))
	h.stall()
	j := h.Start()
	for range 120 {
		defer h.openStream(j.Script, strings.Replace(chat(1), prompt, strings.Repeat("word ", 200_000), 1))()
	}
	used := h.memory(j, "RssAnon")
	if used > 100 {
		t.Errorf("the meter uses %d MB for 120 MB of prompts", used)
	}
}
