//go:build linux && !race

package admission

import (
	"context"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

const sayHi = `{"model":"gpt-5.4","input":"Say hi"}`

func TestAnOutageCostsNothing(t *testing.T) {
	h := newHome(t)
	h.Hook(func(c *providers.Call) { c.Status = http.StatusInternalServerError })
	j := h.Start()
	atOnce(20, func(int) { h.want(j.Send(responsesURL, sayHi), "500 ") })
	j.End()
	if got := h.books(); got != (books{}) {
		t.Errorf("the ledger has %s", got)
	}
}

// keepCalls makes the provider keep each call until release is called, and counts the calls.
func (h home) keepCalls() (arrived *atomic.Int64, release func()) {
	arrived, released := new(atomic.Int64), make(chan struct{})
	h.Hook(func(c *providers.Call) {
		arrived.Add(1)
		<-released
		c.Output = 500
	})
	release = sync.OnceFunc(func() { close(released) })
	h.T.Cleanup(release)
	return arrived, release
}

// wantExactSoon waits for a meter that has outlived its run.
func (h home) wantExactSoon(requests int64) {
	h.T.Helper()
	h.Eventually("every call is settled", func() bool { return h.Total().Requests == requests && h.books().held == 0 })
	h.wantExact()
}

// A terminal sends Ctrl-C to the whole process group. The provider answers only after the run has returned.
func TestCtrlCIsCountedExactly(t *testing.T) {
	h := newHome(t)
	curl, err := exec.LookPath("curl")
	if err != nil {
		testkit.Skip(t, "needs curl")
	}
	arrived, release := h.keepCalls()
	run := h.Command("vaduno-hook", "run", "--", curl, "--silent", "--parallel", "--parallel-immediate",
		"--header", "Content-Type: application/json", "--data", sayHi, responsesURL+"?call=[1-20]")
	var output strings.Builder // Wait also waits for the end of the output, as a shell's $(…) does.
	run.Stdout, run.Stderr, run.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
	h.Must(run.Start())
	var returned atomic.Bool
	go func() {
		_ = run.Wait()
		returned.Store(true)
	}()
	h.Eventually("all calls are in flight", func() bool { return arrived.Load() == 20 })
	h.Must(syscall.Kill(-run.Process.Pid, syscall.SIGINT))
	h.Eventually("the run has returned", returned.Load)
	t.Log(output.String())
	if got := h.books(); got.spent != 0 || got.held == 0 {
		t.Errorf("before any answer, the ledger has %s", got)
	}
	release()
	h.wantExactSoon(20)
}

func TestAClientsTimeOutIsCountedExactly(t *testing.T) {
	h := newHome(t)
	arrived, release := h.keepCalls()
	j := h.Start()
	ctx, giveUp := context.WithCancel(t.Context())
	var client sync.WaitGroup
	client.Go(func() { j.Do(metered.Request(ctx, responsesURL, sayHi)) })
	h.Eventually("the call is in flight", func() bool { return arrived.Load() == 1 })
	giveUp()
	client.Wait()
	j.End()
	release()
	h.wantExactSoon(1)
}

func TestAStreamThatIsHungUpOnIsASmallEstimate(t *testing.T) {
	h := newHome(t)
	h.Hook(func(c *providers.Call) {
		c.Output, c.Chunks, c.AsWritten, c.TokensPerSecond = 10_000, 10_000, true, 50
	})
	j := h.Start()
	res, err := j.RoundTrip(metered.Request(t.Context(), chatURL, `{"model":"gpt-5.4","stream":true,`+hi+`}`))
	h.Must(err)
	h.Must(res.Body.Close())
	j.End()
	h.Eventually("the call is settled", func() bool { return h.books().held == 0 })
	got := h.books()
	if got.spent < h.Billed() || got.estimated != got.spent || got.spent > h.amount("0.50") { // The ceiling costs 1.92.
		t.Errorf("the bill is %s, and the ledger has %s", h.Billed(), got)
	}
}

var responseID = regexp.MustCompile(`resp_\d+`)

func TestBackgroundResponsesAreHeldAndThenExactOnce(t *testing.T) {
	h := newHome(t)
	h.Hook(func(c *providers.Call) { c.Output, c.Polls = 500, 1 })
	first, ids := h.Start(), make([]string, 26)
	atOnce(len(ids), func(i int) {
		answer := first.Send(responsesURL, `{"background":true,`+sayHi[1:])
		h.want(answer, "200 ", `"queued"`)
		ids[i] = responseID.FindString(answer)
	})
	poll := func(j *metered.Job, ids []string, status string) {
		atOnce(len(ids), func(i int) { h.want(j.Send(responsesURL+"/"+ids[i], ""), "200 ", status) })
	}
	poll(first, ids, `"in_progress"`)
	if got := h.books(); got.spent != 0 || got.held < h.Billed() {
		t.Errorf("the bill is %s, and before any usage is known the ledger has %s", h.Billed(), got)
	}
	poll(first, ids[:13], `"completed"`)
	t.Log(first.End())
	if got := h.books(); got.spent == 0 || got.spent >= h.Billed() || got.spent+got.held < h.Billed() {
		t.Errorf("the bill is %s, and with half of it known the ledger has %s", h.Billed(), got)
	}
	later := []*metered.Job{h.Start(), h.Start()}
	atOnce(4, func(i int) { poll(later[i%2], ids, `"completed"`) })
	t.Log(later[0].End(), later[1].End())
	h.wantExact()
}

// The model writes up to its ceiling, which costs 3.84 USD. So the last responses are cut, and their polls must say so.
func TestHeavyBackgroundResponsesStopAtTheBudget(t *testing.T) {
	const body, ceiling = `{"model":"gpt-5.5","input":"hi","service_tier":"default","background":true}`, 128_000
	h := newHome(t)
	var written atomic.Int64
	h.Hook(func(c *providers.Call) {
		c.Want(ceiling)
		written.Store(c.Output)
	})
	budget := h.amount("10")
	j := h.Start("--budget", budget.String())
	whole := map[string]bool{}
	answer := j.Send(responsesURL, body)
	for ; strings.HasPrefix(answer, "200 "); answer = j.Send(responsesURL, body) {
		whole[responseID.FindString(answer)] = written.Load() == ceiling
	}
	h.want(answer, "402 ", overBudget)
	if bill := h.Billed(); bill < budget*9/10 || bill > budget {
		t.Errorf("the bill is %s of a budget of %s", bill, budget)
	}
	for id := range whole {
		if whole[id] {
			h.want(j.Send(responsesURL+"/"+id, ""), "200 ", `"completed"`)
		} else {
			h.want(j.Send(responsesURL+"/"+id, ""), "402 ", overBudget)
		}
	}
	t.Log(j.End())
	h.wantExact()
}

// Nothing tells what such a request costs until it is polled, so each must hold all that it could write.
func TestOpenEndedBackgroundResponsesStayCovered(t *testing.T) {
	h := newHome(t)
	h.Hook(func(c *providers.Call) { c.Want(128_000) })
	budget := h.amount("10")
	j := h.Start("--budget", budget.String())
	for range 26 {
		j.Send(responsesURL, `{"model":"gpt-5.5","input":"hi","tools":[{"type":"web_search"}],"background":true}`)
	}
	j.End()
	got, bill := h.books(), h.Billed()
	if bill == 0 || bill > budget || got.held < bill {
		t.Errorf("the bill is %s of a budget of %s, and the ledger has %s", bill, budget, got)
	}
}
