//go:build unix && !race

package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
)

// In each round every host pays 10 USD at the same moment. The cap runs out in the middle of the second.
func TestHostsAtOnceNeverPassTheirSharedCap(t *testing.T) {
	u := newUser(t, "[policy]\ncurrency = \"USD\"\nlimits = [{ amount = \"75\", per = \"24h\" }]\n")
	var sessions []*hosttest.Session
	for _, name := range hosttest.Names() {
		sessions = append(sessions, u.register(name).Start())
	}
	for _, s := range sessions {
		s.Do(s.Shell("true")) // Once this is answered, the host has started.
	}
	refused := 0
	for round := range 3 {
		for i, s := range sessions {
			if (round+i)%2 == 0 {
				s.Begin(pay(s.Agent, s.Name, 10))
			} else {
				s.Begin(buy(s.Agent, s.Name, 10))
			}
		}
		for _, s := range sessions {
			if strings.Contains(s.Result().Text, "BUDGET_EXCEEDED") {
				refused++
			}
		}
	}
	for _, s := range sessions {
		s.End()
	}

	orders := u.orders()
	if len(orders) != 7 || refused != 3*len(sessions)-7 {
		t.Errorf("%d payments were refused, and these ran: %q", refused, orders)
	}
	ran := map[string]int{}
	for _, name := range orders {
		ran[name]++
	}
	var want []string
	for _, name := range slices.Sorted(slices.Values(hosttest.Names())) {
		want = append(want, fmt.Sprintf("%s %d0.00 0.00", name, ran[name]))
	}
	report := column(u.vaduno("report", "--by", "host", "--json"), "host", "spent", "held")
	u.wantRows("the report", slices.Sorted(slices.Values(report)), want...)
}

// Copilot CLI runs a project's registration for Claude Code, first alone and then beside its own.
func TestABorrowedRegistrationCountsAPaymentOnce(t *testing.T) {
	u := newUser(t, "[policy]\ncurrency = \"USD\"\nlimits = [{ amount = \"10\", per = \"24h\" }]\n")
	a := u.install("copilot")
	u.Exec("git", "init", "--quiet")
	var ran, entries []string
	for _, flags := range [][]string{{"--scope", "project"}, {"--host", a.Name}} {
		u.vaduno(append([]string{"init"}, flags...)...)
		s := a.Start()
		s.Do(pay(a, "by-shell", 2))
		s.Do(buy(a, "by-mcp", 2))
		u.wantText(s.Do(pay(a, "over", 7)), "BUDGET_EXCEEDED")
		s.End()
		ran, entries = append(ran, "by-shell", "by-mcp"), append(entries, "copilot executed 2.00 by-shell",
			"copilot executed 2.00 by-mcp")
		u.wantRows("the orders", u.orders(), ran...)
		u.wantRows("the entries", column(u.vaduno("entries", "--json"), "host", "state", "amount", "reference"),
			entries...)
	}
}
