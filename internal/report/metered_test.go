package report_test

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

// movingGuard gives a guard on a real ledger, whose clock reads *at.
func movingGuard(t *testing.T, at *time.Time) *budget.Guard {
	home := t.TempDir()
	must(0, budget.Create(home, false))
	c := must(config.Parse("test",
		[]byte("version = 1\npolicy = { currency = 'USD', limits = [{ amount = 100, per = '7d' }] }\nagents.ann = {}")))
	return budget.Open(home, budget.Options{Policies: c.Policies, Now: func() time.Time { return *at }})
}

func used(model, amount string, calls int64) policy.Intent {
	in := usd(amount, "llm.example")
	in.Model, in.Calls = model, calls
	return in
}

// takeLease holds 20 USD, and gives the function that reports on it.
func takeLease(t *testing.T, g *budget.Guard, id, agent string) func(budget.Outcome, ...policy.Intent) {
	call := budget.Call{ID: id, Tool: budget.MeterTool, Caller: budget.Caller{Agent: agent}}
	d := g.Authorize(t.Context(), budget.Request{
		Call: call, Intents: []policy.Intent{used("first", "0.01", 0)},
		Slice: &budget.Slice{Amount: 20 * policy.Unit, Calls: 500},
	})
	if d.Slice == nil {
		t.Fatalf("no lease: %+v", d)
	}
	return func(outcome budget.Outcome, intents ...policy.Intent) {
		must(g.Settle(t.Context(), budget.Settlement{Call: call, Outcome: outcome, Lease: true, Intents: intents}))
	}
}

func statusText(t *testing.T, g *budget.Guard, q budget.StatusQuery) (page, line string) {
	var out strings.Builder
	s, err := g.Status(t.Context(), q)
	report.Status(&out, must(s, err))
	return out.String(), report.StatusLineWithModel(s, err)
}

func TestALeaseInEveryView(t *testing.T) {
	at := time.Now().Add(-time.Hour)
	g := movingGuard(t, &at)
	takeLease(t, g, "killed", "")
	at = time.Now().Add(time.Hour) // The table reads the real clock, so this lease must still be running by it.
	lost := used("=large\x1b", "12.5", 0)
	lost.Unknown, lost.Estimate = true, lost.Amount
	takeLease(t, g, "done", "")(budget.Executed, used("small", "0.000004", 2), lost)
	takeLease(t, g, "live", "ann")(budget.Running, used("small", "0.00012", 30), used("", "1", 470))

	var table, sheet, journal strings.Builder
	must(0, report.Entries(&table, g.Search(t.Context(), budget.Query{})))
	wantText(t, table.String(), "a lease of 20.00 USD for llm.example; its meter stopped reporting",
		`12.500004 USD to llm.example: small 0.000004 (2 requests); =large\x1b 12.50 (1 request, estimate)`+"\n",
		"a lease of 1.00012 USD for llm.example, spent so far: small 0.00012 (30 requests); its meter is running")

	must(0, report.EntriesCSV(&sheet, g.Search(t.Context(), budget.Query{})))
	var last []string
	for _, row := range must(csv.NewReader(strings.NewReader(sheet.String())).ReadAll()) {
		last = append(last, strings.Join(row[16:18], ","))
	}
	want := []string{"model,calls", ",", "small,2", `'=large\x1b,1`, "small,30", ","}
	if !slices.Equal(last, want) {
		t.Errorf("the last columns are %q, want %q", last, want)
	}

	for event, err := range g.Events(t.Context(), 0) {
		journal.WriteString(report.Event(must(event, err)) + "\n")
	}
	wantText(t, journal.String(), "entry.trimmed", "spent so far: small 0.00012 (30 requests)\n")

	page, line := statusText(t, g, budget.StatusQuery{})
	wantText(t, page, `Metered in the last 24 hours:
  =large\x1b  12.50 USD      1 request  (12.50 USD of it estimated)
  small        0.000124 USD  32 requests
  in all      12.500124 USD  33 requests  (12.50 USD of it estimated)
Open holds: 1,`, "Running leases: 1.")
	wantText(t, line, " held; top model =large\x1b: 12.50 USD (24h)")

	page, line = statusText(t, g, budget.StatusQuery{Caller: &budget.Caller{Agent: "ann"}})
	wantText(t, line, "top model small: 0.00012 USD")
	if strings.Contains(page, "large") || strings.Contains(page, "Open holds") {
		t.Errorf("ann is shown:\n%s", page)
	}
	must(0, g.Freeze(t.Context(), ""))
	_, line = statusText(t, g, budget.StatusQuery{})
	if line != "frozen" {
		t.Errorf("while frozen, the line is %q", line)
	}
}

func TestAStatusListsADaysCostliestModels(t *testing.T) {
	at := now
	g := movingGuard(t, &at)
	var models []policy.Intent
	for i := range 14 {
		models = append(models, used(fmt.Sprint("model-", i), fmt.Sprintf("0.%02d", i), 2))
	}
	takeLease(t, g, "a", "")(budget.Executed, models...)
	at = now.Add(24*time.Hour - 1)
	page, _ := statusText(t, g, budget.StatusQuery{})
	wantText(t, page, "hours:\n  model-13 ", "model-4        0.04 USD  2 requests\n"+
		"  4 more models  0.06 USD  8 requests\n  in all         0.91 USD  28 requests\n")
	at = now.Add(24 * time.Hour)
	page, words := statusText(t, g, budget.StatusQuery{})
	if strings.Contains(page+words, "model") {
		t.Errorf("a day later: %s%s", page, words)
	}
}

func TestAnIssuedGrantThatHasExpired(t *testing.T) {
	at := now
	g := movingGuard(t, &at)
	grant := must(g.IssueGrant(t.Context(), "agent:ann", "trip", policy.Policy{ValidUntil: now.Add(time.Hour)}))
	at = grant.Policy.ValidUntil
	before, after := report.Standing(grant, at.Add(-1)), report.Standing(grant, at)
	if before != "active" || after != "expired" {
		t.Errorf("it goes from %s to %s", before, after)
	}
	page, _ := statusText(t, g, budget.StatusQuery{})
	wantText(t, page, "POLICY_EXPIRED", "To end this, run 'vaduno-hook grant remove agent:ann/trip'")
}
