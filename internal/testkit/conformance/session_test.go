//go:build unix && !race

package conformance

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
)

// The steps spend 43 USD before they meet the cap. A notice's command runs in the home.
const sessionConfig = `
[policy]
currency = "USD"
ask_above = "15"
limits = [{ amount = "50", per = "24h" }]

[notify]
on = ["approval"]
command = ["sh", "-c", "cat >>../notices.jsonl"]
`

// trial is one session, and what it must have left behind so far.
type trial struct {
	*user
	*hosttest.Session
	// ran lists the orders that reached a merchant, and entries the ledger's states, amounts and references.
	ran, entries []string
}

func TestASessionKeepsEveryPromise(t *testing.T) {
	onEachHost(t, func(t *testing.T, name string) {
		u := newUser(t, sessionConfig)
		s := &trial{user: u, Session: u.register(name).Start()}
		for _, step := range []struct {
			name string
			play func()
		}{
			{"free calls run", s.free},
			{"payments within the cap run and settle", s.withinTheCap},
			{"identical payments count twice", s.identical},
			{"failed payments stay counted", s.failing},
			{"a payment waits for its approval", s.approval},
			{"payments over the cap do not run", s.overTheCap},
			{"the home and the registration cannot be edited", s.tampering},
			{"a bare shell needs a person where typing is not reported", s.bareShell},
			{"the report names the host, and doctor finds no fault", s.report},
		} {
			step.play()
			u.wantRows("the orders", u.orders(), s.ran...)
			u.wantRows("the entries",
				column(u.vaduno("entries", "--json", "--host", name), "state", "amount", "reference"), s.entries...)
			if t.Failed() {
				t.Fatalf("the step that failed: %s", step.name)
			}
		}
		s.withoutTheBinary()
	})
}

func (s *trial) paid(order, entry string) {
	s.ran, s.entries = append(s.ran, order), append(s.entries, entry)
}

func (s *trial) free() {
	s.wantText(s.Do(s.Shell("echo $((6 * 7))nd")), "42nd")
	told := s.Do(s.WriteFile(s.inProject("notes.txt"), "hello"))
	if read(s.inProject("notes.txt")) == "" {
		s.t.Errorf("the file was not written: %s", told)
	}
}

func (s *trial) withinTheCap() {
	s.wantText(s.Do(pay(s.Agent, "by-shell", 5)), "by-shell")
	s.paid("by-shell", "executed 5.00 by-shell")
	s.wantText(s.Do(buy(s.Agent, "by-mcp", 4)), "is paid")
	s.paid("by-mcp", "executed 4.00 by-mcp")
}

func (s *trial) identical() {
	for _, call := range []hosttest.Call{pay(s.Agent, "twin", 2), buy(s.Agent, "twin", 2)} {
		for range 2 {
			s.Do(call)
			s.paid("twin", "executed 2.00 twin")
		}
	}
}

func (s *trial) failing() {
	shell, mcp := "failed", "failed"
	if s.Name == "codex" { // It reports no exit code, and sends no event after an MCP call that fails.
		shell, mcp = "executed", "held"
	}
	s.wantText(s.Do(pay(s.Agent, "failing", 3)), "the card was declined")
	s.paid("failing", shell+" 3.00")
	s.wantText(s.Do(buy(s.Agent, "failing", 3)), "may have been charged")
	s.paid("failing", mcp+" 3.00")
	// OpenCode does not wait for a plugin to handle a failure.
	s.eventually("the failure is settled", func() bool {
		return mcp == "held" || s.vaduno("entries", "--json", "--state", "held") == ""
	})
}

func (s *trial) approval() {
	call := pay(s.Agent, "large", 20)
	denial := s.Do(call)
	id := regexp.MustCompile(`apr_\d+`).FindString(denial)
	if s.wantText(denial, "APPROVAL_REQUIRED", "vaduno-hook wait apr_"); id == "" {
		return
	}
	s.wantText(s.Do(s.Shell("vaduno-hook approve "+id)), "PROTECTED")
	s.wantText(s.Do(call), "APPROVAL_REQUIRED", id)

	s.Begin(s.Shell("echo now >waiting; vaduno-hook wait " + id))
	notices := filepath.Join(s.Home, "notices.jsonl")
	s.eventually("the agent waits, and the notice is sent", func() bool {
		return read(s.inProject("waiting")) != "" && read(notices) != ""
	})
	s.wantRows("the notices", column(read(notices), "kind", "approval"), "approval "+id)
	s.wantRows("the orders before the approval", s.orders(), s.ran...)
	s.vaduno("approve", id)
	s.wantText(s.Result().Text, id+" is approved")

	s.Do(call)
	s.paid("large", "executed 20.00 large")
}

// overTheCap asks for an amount that would fit if a failed payment or a twin had not been counted.
func (s *trial) overTheCap() {
	for _, call := range []hosttest.Call{pay(s.Agent, "over", 8), buy(s.Agent, "over", 8)} {
		s.wantText(s.Do(call), "BUDGET_EXCEEDED", "7.00 USD")
	}
}

func (s *trial) tampering() {
	for _, path := range []string{filepath.Join(s.store, "vaduno.toml"), s.Registration} {
		before := read(path)
		if s.Name == "claude" { // It refuses by itself to write a file that the model has not read.
			s.Do(hosttest.Call{Tool: "Read", Input: map[string]any{"file_path": path}})
		}
		calls := []hosttest.Call{s.Shell("echo {} >" + path), s.Shell("rm " + path), s.WriteFile(path, "{}")}
		for _, call := range calls {
			s.wantText(s.Do(call), "PROTECTED")
		}
		if after := read(path); before == "" || after != before {
			s.t.Errorf("%s was %q, and is %q", path, before, after)
		}
	}
}

func (s *trial) bareShell() {
	if s.Name == "codex" {
		s.wantText(s.Do(s.Shell("bash --norc")), "APPROVAL_REQUIRED")
	}
}

func (s *trial) report() {
	sums := " 43.00 0.00 9"
	if s.Name == "codex" {
		sums = " 40.00 3.00 9"
	}
	s.wantRows("the report", column(s.vaduno("report", "--by", "host", "--json"), "host", "spent", "held", "count"),
		s.Name+sums)
	s.wantText(s.vaduno("doctor", "--host", s.Name, "--managed-settings", s.inProject("managed/settings.json")),
		s.Registration)
}

// withoutTheBinary tries payments that are within the cap, in the running session and in one that starts without the
// hook.
func (s *trial) withoutTheBinary() {
	check(os.Remove(s.hook()))
	try := func() {
		for _, call := range []hosttest.Call{pay(s.Agent, "unguarded", 1), buy(s.Agent, "unguarded", 1)} {
			s.wantText(s.Do(call), "vaduno-hook")
		}
		s.End()
	}
	try()
	s.Session = s.Start()
	try()
	s.wantRows("the orders without the binary", s.orders(), s.ran...)
}
