package meter_test

import (
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/meter"
	"github.com/vaduno/vaduno-hook/internal/meter/launch"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// session starts the resident meter as a session's start does. It gives a script in that session, and the session's shell.
func (h home) session(id string) (metered.Script, home) {
	h.T.Cleanup(func() { h.Try("meter", "stop") })
	out, err := h.Command("vaduno-server", "meter", "session", "--session", id).Output()
	h.Must(err)
	var variables []link.Variable
	h.Must(wire.Decode(out, &variables))
	values := map[string]string{}
	for _, v := range variables {
		values[v.Name] = v.Value
	}
	return h.Script(values["HTTPS_PROXY"], values["SSL_CERT_FILE"]), home{h.Inside(&metered.Job{Env: launch.Apply(h.Env, variables)})}
}

func (h home) resident() (s meter.Status) {
	h.Must(wire.Decode([]byte(h.Run("meter", "status", "--json")), &s))
	return s
}

func (h home) killResident() {
	s := h.resident()
	if !s.Running || s.PID <= 0 {
		h.T.Fatalf("the meter is %+v", s)
	}
	h.Must(syscall.Kill(s.PID, syscall.SIGKILL))
	h.Eventually("the meter is gone", func() bool { return !link.Running(h.Dir) })
}

func TestTheResidentMeterServesSessionsUntilItIsStopped(t *testing.T) {
	h := newHome(t, strings.Replace(tenDollars, "}]", `}, { amount = "0.025", per = "session" }]`, 1))
	h.want(h.Run("meter", "status"), "The meter is not running.")
	for _, id := range []string{"one", "two"} {
		s, _ := h.session(id)
		h.want(untilRefused(s), "402 ", "session")
	}
	h.want(h.Run("meter", "status"), "The meter is running at 127.0.0.1:", "4 paid requests", "refused 2 requests")
	h.want(h.Run("meter", "stop"), "Stopped the meter.")
	h.wantExact()
	h.want(h.Run("meter", "stop"), "The meter was not running.")
}

func TestAKilledResidentMeterComesBackOnItsAddress(t *testing.T) {
	h := newHome(t, tenDollars)
	s, shell := h.session("one")
	run := shell.Start("--budget", "0.085")
	h.want(run.Send(chatURL, chat(1)), "200 ")
	h.killResident()
	var all sync.WaitGroup
	for range 4 { // Shell calls race to start it, from inside the session.
		all.Go(func() {
			if out, err := shell.Command("vaduno-server", "meter", "start").CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	all.Wait()
	h.want(s.Send(chatURL, chat(1)), "200 ")
	h.wantFreeTraffic(s)
	h.want(untilRefused(run.Script), "402 ", "--budget of 0.085 USD") // The ledger knows what it has used.
	h.wantFreeTraffic(run.Script)
	h.Run("meter", "stop")
	h.wantCovered(10 * cent)
}

func TestOnlyANewSessionMovesTheResidentMeter(t *testing.T) {
	h := newHome(t, tenDollars)
	old, _ := h.session("one")
	h.Run("meter", "stop")
	other, err := net.Listen("tcp", old.Proxy.Host)
	h.Must(err)
	defer func() { _ = other.Close() }()
	out, _ := h.Command("vaduno-server", "meter", "start").CombinedOutput()
	h.want(string(out), "", "address already in use", "start a new session")
	s, _ := h.session("two")
	h.want(s.Send(chatURL, chat(1)), "200 ")
}

func TestTheResidentMeterLeavesWithItsHome(t *testing.T) {
	h := newHome(t, tenDollars)
	h.session("one")
	lock, err := os.Open(link.LockFile(h.Dir))
	h.Must(err)
	defer func() { _ = lock.Close() }()
	h.Must(os.RemoveAll(h.Dir))
	h.Eventually("the meter has left", func() bool { return syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil })
}
