//go:build unix && !race

package sessions

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/process"
	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
)

// billed gives a user who has run a plain init in a new home, and then set the cap to 1 USD.
func billed(t *testing.T) (*user, *hosttest.Host, *hosttest.BilledModel) {
	t.Parallel()
	h := hosttest.New(t)
	u := newUserIn(t, h.Home, h.Project, h.Env)
	h.Env = u.env
	check(os.RemoveAll(u.home))
	u.vaduno("init")
	u.configure(`amount = "100", per`, `amount = "1", per`)
	return u, h, h.Billed()
}

func (u *user) configure(old, replacement string) {
	path := filepath.Join(u.home, "vaduno.toml")
	text := string(must(os.ReadFile(path)))
	u.want(text, old)
	write(path, strings.Replace(text, old, replacement, 1))
}

// wantBooked checks that the ledger has a bill exactly.
func (u *user) wantBooked(micros int64) {
	u.t.Helper()
	var sum int64
	report := u.vaduno("report", "--by", "model", "--json")
	for line := range strings.Lines(report) {
		var row budget.ReportRow
		check(json.Unmarshal([]byte(line), &row))
		sum += int64(row.Spent + row.Held)
	}
	if sum != micros {
		u.t.Errorf("the bill is %d millionths, and the report has:\n%s", micros, report)
	}
}

// wantReplies checks how often the model has answered, and that the ledger has its bill.
func (u *user) wantReplies(m *hosttest.BilledModel, least, most int64) {
	u.t.Helper()
	replies := m.Replies.Load()
	if replies < least || replies > most {
		u.t.Errorf("the model gave %d replies, want %d to %d", replies, least, most)
	}
	u.wantBooked(replies * hosttest.ReplyMicros)
}

// upTo gives a script that repeats a call, as an agent that has run away does.
func upTo(times int, call hosttest.Call) func(int) *hosttest.Call {
	return func(n int) *hosttest.Call {
		if n > times {
			return nil
		}
		return &call
	}
}

func TestClaudeStopsAtItsCap(t *testing.T) {
	u, _, m := billed(t)
	m.Main = upTo(30, hosttest.Call{Tool: "NoSuchTool", Input: map[string]any{}})
	u.want(m.Prompt("Go."), "vaduno: BUDGET_EXCEEDED", "vaduno-hook raise add", "1.00 USD per 24h is used up")
	u.wantReplies(m, 7, 7)
	u.want(m.Prompt("Go on.", "--continue"), "vaduno: BUDGET_EXCEEDED")
	u.wantReplies(m, 7, 7)
	u.want(u.vaduno("status"), "!not counted")

	u.vaduno("raise", "add", "0.30", "--for", "1h")
	m.Main = upTo(30, bash("true"))
	m.Prompt("Go on.", "--continue")
	u.wantReplies(m, 9, 9)
}

func TestClaudesSubagentsStopAtTheCap(t *testing.T) {
	u, _, m := billed(t)
	m.Main, m.Subagent = upTo(2, hosttest.InSubagent(bash("true"))), upTo(30, bash("true"))
	m.Prompt("Go.")
	u.wantReplies(m, 7, 9)
}

func TestClaudeStopsAfterAFreeze(t *testing.T) {
	u, _, m := billed(t)
	m.Main = func(n int) *hosttest.Call {
		if n == 2 {
			u.want(u.vaduno("freeze"), "!not counted")
		}
		return upTo(30, bash("echo >> ran"))(n)
	}
	u.want(m.Prompt("Go."), "vaduno: FROZEN: End the freeze with 'vaduno-hook unfreeze'.")
	u.want(m.Prompt("Go."), "vaduno: FROZEN")
	u.wantReplies(m, 2, 2)
	ran := must(os.ReadFile(filepath.Join(u.project, "ran")))
	if len(ran) != 1 {
		t.Errorf("%d calls ran", len(ran))
	}
}

func TestClaudesRepliesCountOnceAcrossItsSessions(t *testing.T) {
	u, _, m := billed(t)
	u.configure(`amount = "1", per`, `amount = "10", per`)
	m.Main = func(n int) *hosttest.Call {
		if n == 2 {
			u.killMeter()
		}
		return upTo(2, bash("true"))(n)
	}
	m.Prompt("Go.")
	u.wantReplies(m, 3, 3)
	m.Main = nil
	m.Prompt("/compact", "--continue")
	u.wantReplies(m, 4, 5)
	m.Prompt("Go on.", "--continue", "--fork-session")
	u.wantReplies(m, 5, 6)
}

func TestClaudeIsCountedOnceUnderRun(t *testing.T) {
	u, _, _ := billed(t)
	u.configure(`amount = "1", per`, `amount = "10", per`)
	claude := []string{hosttest.Program(t, "claude"), "-p", "hi", "--model", "claude-sonnet-4-5"}
	u.exec("", claude...)
	u.vaduno(append(append([]string{"run", "--"}, claude...), "--continue")...)
	u.exec("", append(claude, "--continue")...)
	seen := u.rig.Seen("api.anthropic.com").Requests
	if seen < 3 {
		t.Errorf("the provider saw %d requests", seen)
	}
	u.wantBooked(u.rig.Total().Micros())
}

func TestClaudeKeepsToARunsBudgetOnAGatewayThatTheMeterDoesNotRead(t *testing.T) {
	u, _, m := billed(t)
	m.Under = []string{u.hook, "run", "--name", "job", "--budget", "0.40", "--"}
	m.Main = upTo(30, bash("true"))
	u.want(m.Prompt("Go."), "vaduno: BUDGET_EXCEEDED", "counted from its transcript")
	u.wantReplies(m, 3, 3)
	u.want(u.vaduno("runs", "--json", "--run", "job"), `"budget":"0.40","spent":"0.45"`)
	u.want(u.vaduno("status"), "!not counted")

	// The session's meter ends with its host, and the run's meter then ends too.
	for began := time.Now(); process.With("HOME="+filepath.Dir(u.home)) != 0; time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("a meter has outlived its session")
		}
	}
	u.want(u.vaduno("runs", "--json", "--run", "job"), `"state":"ended"`, `!"state":"running"`)
}

// wantOwnerTold freezes spending, and checks what freeze, status and doctor say.
func (u *user) wantOwnerTold(parts ...string) {
	u.t.Helper()
	for _, said := range []string{u.vaduno("freeze"), u.vaduno("status"), u.doctor()} {
		u.want(strings.Join(strings.Fields(said), " "), parts...)
	}
}

func TestClaudeIsCountedWhereverItsKeyComesFrom(t *testing.T) {
	const helper = `{"apiKeyHelper":"echo made-up"}`
	t.Run("--settings", func(t *testing.T) {
		u, h, m := billed(t)
		h.Env = append(h.Env, "ANTHROPIC_API_KEY=")
		write(filepath.Join(u.project, "key.json"), helper)
		m.Main = upTo(30, bash("true"))
		u.want(m.Prompt("Go.", "--settings", helper), "vaduno: BUDGET_EXCEEDED")
		u.want(m.Prompt("Go.", "--settings=key.json"), "vaduno: BUDGET_EXCEEDED")
		u.wantReplies(m, 7, 7)
	})
	// The hook finds this key neither in its environment nor in a file, as with one in a keychain.
	t.Run("hidden", func(t *testing.T) {
		u, h, m := billed(t)
		shim := filepath.Join(t.TempDir(), "without-key")
		u.exec("#!/bin/sh\nunset ANTHROPIC_API_KEY\nexec sh -c \"$1\"\n", "sh", "-c", `cat > "$0"; chmod +x "$0"`, shim)
		h.Env = append(h.Env, "CLAUDE_CODE_SHELL_PREFIX="+shim)
		m.Main = upTo(30, bash("true"))
		u.want(m.Prompt("Go."), "vaduno: BUDGET_EXCEEDED")
		u.wantReplies(m, 7, 7)
		u.want(u.vaduno("status"), "!not counted")
	})
}

func TestClaudeIsToldToAddARateForItsCurrency(t *testing.T) {
	u, _, m := billed(t)
	u.configure(`currency = "USD"`, `currency = "EUR"`)
	u.want(m.Prompt("Go."), "vaduno: CURRENCY_MISMATCH", "under [rates]", `USD = "<worth of 1 USD in EUR>"`)
	u.wantReplies(m, 0, 0)
	u.configure("[meter]", "[rates]\nUSD = \"2\"\n[meter]")
	m.Main = upTo(30, bash("true"))
	u.want(m.Prompt("Go."), "vaduno: BUDGET_EXCEEDED", "1.00 EUR")
	replies := m.Replies.Load()
	if replies != 4 {
		t.Errorf("the model gave %d replies of 0.30 EUR", replies)
	}
}

func TestClaudeIsLeftAloneWhereItsUseIsNotCounted(t *testing.T) {
	t.Run("subscription", func(t *testing.T) {
		u, h, m := billed(t)
		h.Env = append(h.Env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-made-up")
		u.vaduno("freeze")
		m.Main = upTo(1, bash("true"))
		u.want(m.Prompt("Go."), "Done.")
		u.wantBooked(0)
		u.wantOwnerTold("as with a subscription")
	})
	t.Run("no transcript", func(t *testing.T) {
		u, _, m := billed(t)
		u.want(m.Prompt("Go.", "--no-session-persistence"), "Done.")
		u.wantOwnerTold("it kept no transcript", "vaduno-hook run -- claude")
		u.want(m.Prompt("Go.", "--no-session-persistence"), "vaduno: FROZEN")
	})
	t.Run("switched off", func(t *testing.T) {
		u, _, m := billed(t)
		u.configure("sessions = true", "sessions = true\nagent = false")
		u.wantOwnerTold("own model use is not counted", "agent = false", "vaduno-hook run -- claude")
		u.want(m.Prompt("Go."), "Done.")
		u.wantBooked(0)
	})
}

func TestClaudeStopsWhenItsUseCannotBeChecked(t *testing.T) {
	u, _, m := billed(t)
	write(filepath.Join(u.home, "ledger.db"), "damaged")
	u.want(m.Prompt("Go."), "vaduno: HYDRATION_REQUIRED")
	replies := m.Replies.Load()
	if replies != 0 {
		t.Errorf("the model gave %d replies", replies)
	}
}
