package bolt_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

var writeFormat = flag.Bool("write-format", false,
	"make the test data that is missing; released data is never made again")

func mustWrite(name string) bool {
	_, err := os.Stat(formatOne + name)
	return *writeFormat && err != nil
}

const formatOne = "testdata/format1/"

// configuredHome has the config of the test data, and no ledger.
func configuredHome(t *testing.T) *home {
	h := emptyHome(t)
	h.write("vaduno.toml", must(os.ReadFile(formatOne+"vaduno.toml")))
	opts := budget.Options{Policies: must(config.Load(h.dir)).Policies, Now: func() time.Time { return now }}
	h.Guard = budget.Open(h.dir, opts).As(actor.Actor{Name: "owner", Owner: true})
	return h
}

func operation(id, service string, claims ...string) budget.Request {
	return budget.Request{
		Call:    budget.Call{ID: id, Session: "s", Tool: "deploy"},
		Intents: []policy.Intent{{Operations: []string{"write"}, Service: service, Claims: claims}},
	}
}

// liveThroughEverything writes every kind of record.
func (h *home) liveThroughEverything() {
	ctx := h.t.Context()
	run := func(req budget.Request, outcome budget.Outcome) {
		if d := h.Authorize(ctx, req); d.Verdict != budget.Authorized {
			h.t.Fatal(d.Reason)
		}
		if outcome != "" {
			must(h.Settle(ctx, budget.Settlement{Call: req.Call, Outcome: outcome}))
		}
	}
	check(h.store.Create(ctx, bolt.IfNew, now))
	run(payment("before-a", "", "", 3), budget.Executed)
	must(h.Reset(ctx, policy.Root))
	for i := range 40 {
		run(payment(fmt.Sprint("small", i, "a"), "", "", 1), budget.Executed)
	}
	run(payment("refunded-a", "order-1", "ann", 10), budget.Executed)
	must(h.Refund(ctx, "refunded-a", 4*policy.Unit))
	run(payment("failed-b", "", "ann", 2), budget.Failed)
	run(payment("released-b", "", "", 9), budget.NeverRan)
	euros := payment("held-c", "", "", 5)
	euros.Intents[0].Currency = "EUR"
	run(euros, "")
	run(operation("claiming", "api", "prod"), "")
	run(operation("down1", "flaky"), budget.Failed)
	run(operation("down2", "flaky"), budget.Failed)
	must(h.OpenEnvelope(ctx, budget.Envelope{
		Account: policy.Root, Amount: 50 * policy.Unit, Merchant: "me", Expires: now.Add(time.Hour),
	}))
	run(payment("enveloped-e", "", "", 30), budget.Executed)
	must(h.Approve(ctx, h.Authorize(ctx, payment("asked-d", "", "", 25)).Approval))
	must(h.SetPool(ctx, budget.Pool{Workspace: "lab", Amount: 60 * policy.Unit}))
	must(h.RevokeGrant(ctx, must(h.IssueGrant(ctx, "agent:bob", "trial", policy.Policy{})).ID))
	older := h.read("ledger.db")
	check(h.Unfreeze(ctx))
	h.write("ledger.db", older)
	must(h.store.Hydrate(ctx, now, nil))
	check(h.AcceptLoss(ctx))
	check(h.Freeze(ctx, "for posterity"))
}

// formatOneFigures follow from the history above. They are written out here so that making the data again cannot change
// them.
const formatOneFigures = `policy 24h: 81.00 spent, 10.00 held
policy total: 78.00 spent, 10.00 held
policy month: 0 spent, 5 held
policy session: 46 spent, 2 held
workspace:lab total: 8.00 spent, 0.00 held
agent:ann day ma: 6.00 spent, 0.00 held
agent:ann day mb: 2.00 spent, 0.00 held
49 entries, frozen for posterity
an envelope has 20.00 left
used key: deny ALREADY_EXECUTED
used id: deny INTENT_UNRESOLVED
revoked: deny POLICY_REVOKED
claimed: deny CLAIM_HELD
broken: deny CIRCUIT_OPEN
approved: authorized 
approved once: deny APPROVAL_REQUIRED
`

func (h *home) everyFigure() string {
	var out strings.Builder
	ctx := h.t.Context()
	status, entries := must(h.Status(ctx, budget.StatusQuery{Session: "s"})), 0
	for _, l := range status.Limits {
		fmt.Fprintf(&out, "%s: %s spent, %s held\n", strings.TrimSpace(l.Account+" "+l.Per+" "+l.Bucket), l.Spent,
			l.Held)
	}
	for _, err := range h.Search(ctx, budget.Query{}) {
		check(err)
		entries++
	}
	fmt.Fprintf(&out, "%d entries, frozen %s\n", entries, status.Frozen)
	fmt.Fprintf(&out, "an envelope has %s left\n", must(h.Envelopes(ctx))[0].Remaining)
	check(h.Unfreeze(ctx))
	fmt.Fprintln(&out, "used key:", h.pay(payment("again-a", "order-1", "", 1)))
	fmt.Fprintln(&out, "used id:", h.pay(payment("held-c", "", "", 1)))
	fmt.Fprintln(&out, "revoked:", h.pay(payment("bob-a", "", "bob", 1)))
	fmt.Fprintln(&out, "claimed:", h.pay(operation("claim", "api", "prod")))
	fmt.Fprintln(&out, "broken:", h.pay(operation("down3", "flaky")))
	fmt.Fprintln(&out, "approved:", h.pay(payment("again-d", "", "", 25)))
	fmt.Fprintln(&out, "approved once:", h.pay(payment("third-d", "", "", 25)))
	return out.String()
}

func TestFormatOneStillOpens(t *testing.T) {
	if mustWrite("export.jsonl") {
		h, export := configuredHome(t), &bytes.Buffer{}
		h.liveThroughEverything()
		must(ledger.Export(t.Context(), h.store, export, nil))
		l := layoutOf(h)
		for name, content := range map[string][]byte{
			"ledger.db": l.file[:l.size], "head": l.head, "export.jsonl": export.Bytes(),
		} {
			check(os.WriteFile(formatOne+name, content, 0o600))
		}
	}
	opened, rebuilt, imported := configuredHome(t), configuredHome(t), configuredHome(t)
	for _, name := range []string{"ledger.db", "head"} {
		opened.write(name, must(os.ReadFile(formatOne+name)))
		rebuilt.write(name, must(os.ReadFile(formatOne+name)))
	}
	must(rebuilt.store.Hydrate(t.Context(), now, nil))
	must(imported.store.Import(t.Context(), bytes.NewReader(must(os.ReadFile(formatOne+"export.jsonl"))), now, nil))
	for name, h := range map[string]*home{"opened": opened, "rebuilt": rebuilt, "imported": imported} {
		if err := h.verify(); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := h.everyFigure(); got != formatOneFigures {
			t.Errorf("%s:\n%s\nwant\n%s", name, got, formatOneFigures)
		}
	}
}

func TestFormatOneKeepsRaisesAndConfigEdits(t *testing.T) {
	if mustWrite("raised.jsonl") {
		h, export := configuredHome(t), &bytes.Buffer{}
		check(h.store.Create(t.Context(), bolt.IfNew, now))
		earlier := func() (policy.Set, error) { return policy.Set{Root: policy.Policy{Currency: "USD"}}, nil }
		first := budget.Open(h.dir, budget.Options{Policies: earlier, Now: func() time.Time { return now }})
		first.Authorize(t.Context(), payment("before-a", "", "", 3))
		must(h.AddRaise(t.Context(), budget.RaiseRequest{
			Amount: 70 * policy.Unit, For: policy.Span(time.Hour), Reason: "for posterity",
		}))
		must(ledger.Export(t.Context(), h.store, export, nil))
		check(os.WriteFile(formatOne+"raised.jsonl", export.Bytes(), 0o600))
	}
	h := configuredHome(t)
	must(h.store.Import(t.Context(), bytes.NewReader(must(os.ReadFile(formatOne+"raised.jsonl"))), now, nil))
	check(h.verify())
	if raises := must(h.Raises(t.Context())); len(raises) != 1 || raises[0].Amount != 70*policy.Unit ||
		raises[0].State != "active" {
		t.Errorf("got the raises %+v", raises)
	}
}

func TestFormatOneKeepsRuns(t *testing.T) {
	if mustWrite("runs.jsonl") {
		h, export := configuredHome(t), &bytes.Buffer{}
		check(h.store.Create(t.Context(), bolt.IfNew, now))
		call := budget.Call{ID: "run", Run: &budget.Run{ID: "k", Name: "nightly", Budget: new(20 * policy.Unit)}}
		must(h.Pulse(t.Context(), budget.Pulse{Call: call}))
		refusals := []ledger.RunRefusal{{Code: policy.BudgetExceeded, Reason: "the budget is used up", Count: 3}}
		must(h.Settle(t.Context(), budget.Settlement{
			Call: call, Outcome: budget.Executed, Lease: true, End: &budget.RunEnd{Refusals: refusals},
		}))
		must(ledger.Export(t.Context(), h.store, export, nil))
		check(os.WriteFile(formatOne+"runs.jsonl", export.Bytes(), 0o600))
	}
	h := configuredHome(t)
	must(h.store.Import(t.Context(), bytes.NewReader(must(os.ReadFile(formatOne+"runs.jsonl"))), now, nil))
	check(h.verify())
	runs := must(h.Runs(t.Context(), "", budget.Query{}))
	if len(runs) != 1 || runs[0].Name != "nightly" || *runs[0].Budget != 20*policy.Unit || runs[0].Refused != 3 ||
		runs[0].State != ledger.RunEnded {
		t.Errorf("got the runs %+v", runs)
	}
}

func TestFormatOneDataHoldsEveryKindOfRecord(t *testing.T) {
	var export string
	for _, name := range []string{"export.jsonl", "raised.jsonl", "runs.jsonl"} {
		export += string(must(os.ReadFile(formatOne + name)))
	}
	for field := range reflect.TypeFor[ledger.Event]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Type.Kind() == reflect.Pointer && !strings.Contains(export, `"`+name+`":{`) &&
			!strings.Contains(export, `"`+name+`":[{`) {
			t.Errorf("the test data holds no %s", name)
		}
	}
}
