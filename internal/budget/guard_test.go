package budget_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// rig is a guard on a real ledger, with a clock and policies that a test can change.
type rig struct {
	*budget.Guard
	t       *testing.T
	home    string
	now     time.Time
	set     policy.Set
	invalid error
	refused []string
}

func usd(s string) policy.Amount {
	a, err := policy.ParseAmount(s)
	if err != nil {
		panic(err)
	}
	return a
}

// cardPolicy is 10 a payment and 20 in 24 hours, asking above 8.
func cardPolicy() policy.Set {
	return policy.Set{Root: policy.Policy{
		Currency: "USD", PerTransaction: new(usd("10")), AskAbove: new(usd("8")),
		Limits: []policy.Limit{{Amount: new(usd("20")), Per: "24h"}},
	}}
}

func newRig(t *testing.T, set policy.Set) *rig {
	r := &rig{t: t, home: t.TempDir(), now: time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC), set: set}
	if err := budget.Create(r.home, false); err != nil {
		t.Fatal(err)
	}
	r.Guard = budget.Open(r.home, budget.Options{
		Policies: func() (policy.Set, error) { return r.set, r.invalid },
		Now:      func() time.Time { return r.now },
		NeverRan: func(_ string, ids []string) []string {
			return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !slices.Contains(r.refused, id) })
		},
	})
	return r
}

func payment(id string, amounts ...string) budget.Request {
	req := budget.Request{
		Call: budget.Call{ID: id, Session: "s", Tool: "pay", Digest: "input of " + id, Transcript: "transcript"},
	}
	for _, amount := range amounts {
		req.Intents = append(req.Intents, policy.Intent{Rule: "pay", Amount: usd(amount), Merchant: "shop.example"})
	}
	return req
}

func order(id, amount, key string) budget.Request {
	req := payment(id, amount)
	req.Intents[0].Key = key
	return req
}

// want authorizes a request and checks the answer: "authorized", "ask", or the code of a denial.
func (r *rig) want(req budget.Request, want string) budget.Decision {
	r.t.Helper()
	d := r.Authorize(r.t.Context(), req)
	got := string(d.Verdict)
	if d.Verdict == budget.Deny {
		got = string(d.Code)
	}
	if got != want {
		r.t.Fatalf("%s: got %s, want %s: %s", req.ID, got, want, d.Reason)
	}
	return d
}

func (r *rig) settle(req budget.Request, outcome budget.Outcome) budget.Receipt {
	r.t.Helper()
	receipt, err := r.Settle(r.t.Context(), budget.Settlement{Call: req.Call, Outcome: outcome, Intents: req.Intents})
	if err != nil {
		r.t.Fatal(err)
	}
	return receipt
}

// wantUsage checks the first limit as "SPENT HELD REMAINING".
func (r *rig) wantUsage(want string) {
	r.t.Helper()
	s, err := r.Status(r.t.Context(), budget.StatusQuery{})
	if err != nil {
		r.t.Fatal(err)
	}
	if l := s.Limits[0]; l.Spent+" "+l.Held+" "+l.Remaining != want {
		r.t.Fatalf("usage is %s %s %s, want %s", l.Spent, l.Held, l.Remaining, want)
	}
}

func (r *rig) wantEntry(id, state, amount string, flags ...string) {
	r.t.Helper()
	e, err := r.Entry(r.t.Context(), id)
	if err != nil || e.State != state || e.Amount.String() != amount || !slices.Equal(e.Flags, flags) {
		r.t.Fatalf("%s is %s %s %v (%v), want %s %s %v", id, e.State, e.Amount, e.Flags, err, state, amount, flags)
	}
}

func (r *rig) release(id string) {
	r.t.Helper()
	if _, err := r.Release(r.t.Context(), id); err != nil {
		r.t.Fatal(err)
	}
}

func TestHeldExecutedAndFailedAllCount(t *testing.T) {
	r := newRig(t, cardPolicy())
	for _, id := range []string{"a", "b", "c"} {
		r.want(payment(id, "6"), "authorized")
	}
	r.settle(payment("a", "6"), budget.Executed)
	r.settle(payment("b", "6"), budget.Failed)
	r.wantUsage("12.00 6.00 2.00")
	r.want(payment("d", "2.000001"), "BUDGET_EXCEEDED")
	r.want(payment("e", "2"), "authorized")
}

func TestBudgetReturnsExactlyOneSpanLater(t *testing.T) {
	r := newRig(t, cardPolicy())
	start := r.now
	for i := range 4 {
		r.now = start.Add(time.Duration(i) * time.Hour)
		r.want(payment(fmt.Sprint(i), "5"), "authorized")
	}
	d := r.want(payment("x", "7"), "BUDGET_EXCEEDED")
	for _, part := range []string{
		"vaduno: BUDGET_EXCEEDED", "7.00 USD", "20.00 USD per 24h", "2026-03-11T13:00:00Z (in 22h)",
	} {
		if !strings.Contains(d.Reason, part) {
			t.Errorf("the reason lacks %q: %s", part, d.Reason)
		}
	}
	r.now = start.Add(25*time.Hour - time.Nanosecond)
	r.want(payment("x", "7"), "BUDGET_EXCEEDED")
	r.now = start.Add(25 * time.Hour)
	r.want(payment("x", "7"), "authorized")
}

func TestSeveralPaymentsAreReservedTogetherOrNotAtAll(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(payment("a", "8", "8", "8"), "BUDGET_EXCEEDED")
	r.want(payment("b", "1", "11"), "PER_TXN_LIMIT_EXCEEDED")
	r.wantUsage("0.00 0.00 20.00")
	r.want(payment("c", "8", "8"), "authorized")
	r.wantEntry("c", "held", "16.00")
}

func TestRepeatsAreDeniedByTheFirstAttemptsState(t *testing.T) {
	for outcome, code := range map[budget.Outcome]string{
		"": "INTENT_UNRESOLVED", budget.Executed: "ALREADY_EXECUTED", budget.Failed: "ALREADY_ATTEMPTED",
	} {
		r := newRig(t, cardPolicy())
		first := order("a", "1", "order-1")
		r.want(first, "authorized")
		if outcome != "" {
			r.settle(first, outcome)
		}
		r.want(payment("a", "2"), code)
		elsewhere := order("b", "2", "order-1")
		elsewhere.Session = "another"
		r.want(elsewhere, code)

		elsewhere.ID, elsewhere.Intents[0].Merchant = "a", "other.example"
		r.want(elsewhere, "authorized")
	}
}

func TestDenialAndReleaseDoNotUseUpAKey(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(order("a", "50", "k"), "PER_TXN_LIMIT_EXCEEDED")
	r.want(order("b", "5", "k"), "authorized")
	r.release("b")
	r.want(order("c", "5", "k"), "authorized")

	r.settle(order("b", "5", "k"), budget.Executed)
	r.release("c")
	r.want(order("d", "5", "k"), "ALREADY_EXECUTED")

	twice := order("e", "1", "k2")
	twice.Intents = append(twice.Intents, twice.Intents[0])
	r.want(twice, "INTENT_UNRESOLVED")
}

func TestOneCallThroughTwoRegistrationsIsHeldOnce(t *testing.T) {
	r := newRig(t, cardPolicy())
	req := payment("a", "9")
	req.Via = "user"
	first := r.want(req, "ask")
	req.Via = "plugin"
	if second := r.want(req, "ask"); second.Reason != first.Reason {
		t.Fatalf("two answers: %q and %q", first.Reason, second.Reason)
	}
	r.wantUsage("0.00 9.00 11.00")
	r.want(req, "INTENT_UNRESOLVED")
	req.Via, req.Digest = "project", "another input"
	r.want(req, "INTENT_UNRESOLVED")
}

func TestSettlingIsIdempotentAndSuccessWins(t *testing.T) {
	r := newRig(t, cardPolicy())
	req := payment("a", "5")
	r.want(req, "authorized")
	for _, outcome := range []budget.Outcome{budget.Failed, budget.Executed} {
		r.settle(req, outcome)
		r.wantEntry("a", string(outcome), "5.00")
	}
	before, _ := r.Head(t.Context())
	for _, outcome := range []budget.Outcome{budget.Executed, budget.Failed, budget.NeverRan} {
		if e := r.settle(req, outcome).Entry; e.State != "executed" || !e.SelfReported {
			t.Fatalf("after a late %s: %+v", outcome, e)
		}
	}
	if after, _ := r.Head(t.Context()); after != before {
		t.Fatalf("settling again wrote %d events", after-before)
	}
	r.wantUsage("5.00 0.00 15.00")
}

func TestALateResultRecountsAReleasedEntry(t *testing.T) {
	r := newRig(t, cardPolicy())
	for _, outcome := range []budget.Outcome{budget.Executed, budget.Failed} {
		req := payment(string(outcome), "5")
		r.want(req, "authorized")
		r.release(req.ID)
		r.settle(req, outcome)
		r.wantEntry(req.ID, string(outcome), "5.00", "ran_after_release")
	}
	r.release("failed")
	r.settle(payment("failed", "5"), budget.Failed) // The operator knew of this failure.
	r.wantUsage("5.00 0.00 15.00")
}

func TestMoreThanWasHeldIsRecordedAndShown(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(payment("a", "5"), "authorized")
	rewritten := payment("a", "999")
	rewritten.Digest = "rewritten"
	if receipt := r.settle(rewritten, budget.Executed); len(receipt.Warnings) != 1 ||
		!strings.Contains(receipt.Warnings[0], "999.00 USD") {
		t.Fatalf("warnings: %q", receipt.Warnings)
	}
	r.wantEntry("a", "executed", "999.00", "input_changed", "more_than_held")

	if receipt := r.settle(payment("never", "3"), budget.Failed); len(receipt.Warnings) != 1 {
		t.Fatalf("warnings: %q", receipt.Warnings)
	}
	r.wantEntry("never", "failed", "3.00", "never_held")
	r.wantUsage("1002.00 0.00 0.00")
}

func TestOnlyATrustedChargeLowersAnEntry(t *testing.T) {
	for _, c := range []struct {
		name, ran, charged, currency string
		trust                        bool
		outcome                      budget.Outcome
		want                         string
	}{
		{"a smaller input", "1", "0", "", false, budget.Executed, "5.00"},
		{"an untrusted lower charge", "5", "2", "", false, budget.Executed, "5.00"},
		{"an untrusted higher charge", "5", "7", "", false, budget.Executed, "7.00"},
		{"a trusted lower charge", "5", "2", "", true, budget.Executed, "2.00"},
		{"a trusted charge of nothing", "5", "0", "", true, budget.Executed, "5.00"},
		{"a trusted charge on failure", "5", "2", "", true, budget.Failed, "5.00"},
		{"a trusted charge in another currency", "5", "2", "EUR", true, budget.Executed, "5.00"},
	} {
		r := newRig(t, cardPolicy())
		r.want(payment("a", "5"), "authorized")
		ran := payment("a", c.ran)
		ran.Intents[0].Charged, ran.Intents[0].TrustCharged, ran.Intents[0].Currency = usd(c.charged), c.trust,
			c.currency
		r.settle(ran, c.outcome)
		if got := r.settle(ran, c.outcome).Entry.Amount.String(); got != c.want {
			t.Errorf("%s: the entry is %s, want %s", c.name, got, c.want)
		}
	}
}

func TestRefusedCallsComeBack(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(payment("a", "9"), "ask")
	r.want(payment("b", "9"), "ask")
	r.want(payment("c", "5"), "BUDGET_EXCEEDED")
	r.refused = []string{"a", "b"}
	r.want(payment("d", "5"), "authorized")
	r.wantEntry("a", "released", "9.00")
	r.wantUsage("0.00 5.00 15.00")
}

// Our own denial of a repeated id stands in the transcript as a refusal of that id.
func TestARepeatedIDIsNeverReleasedByItsTranscript(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(payment("running", "5"), "authorized")
	r.want(payment("running", "5"), "INTENT_UNRESOLVED")
	r.want(payment("retried", "50"), "PER_TXN_LIMIT_EXCEEDED")
	r.want(payment("retried", "5"), "authorized")
	r.refused = []string{"running", "retried"}
	r.want(payment("next", "1"), "authorized")
	r.wantUsage("0.00 11.00 9.00")
}

func TestUnknownAmountsReserveAnEstimate(t *testing.T) {
	for _, c := range []struct{ floor, estimate, want string }{
		{"0", "3", "3.00"}, {"4", "3", "4.00"}, {"0", "0", "10.00"},
	} {
		req := payment("a", c.floor)
		req.Intents[0].Unknown, req.Intents[0].Estimate, req.Intents[0].Ask = true, usd(c.estimate),
			"the amount is unknown"
		r := newRig(t, cardPolicy())
		r.want(req, "ask")
		r.wantEntry("a", "held", c.want)
	}
	req := payment("a", "0")
	req.Intents[0].Unknown = true
	newRig(t, policy.Set{}).want(req, "INTENT_RESOLVE_FAILED")
}

func TestBadIntentsAreDenied(t *testing.T) {
	r := newRig(t, policy.Set{})
	for i, amount := range []policy.Amount{-1, policy.MaxAmount + 1} {
		req := payment(fmt.Sprint(i), "1")
		req.Intents[0].Amount = amount
		r.want(req, "INVALID_AMOUNT")
	}
	r.want(payment("", "1"), "PAYLOAD_INVALID")
	r.want(payment("nothing"), "none")
}

func TestOnlyADenialOfAPaymentSpeaksOfPaying(t *testing.T) {
	for code, want := range map[policy.Code]bool{
		policy.BudgetExceeded: true, policy.MerchantBlocked: true, policy.Protected: false,
		policy.PayloadInvalid: false,
		policy.ConfigInvalid:  false, policy.QuotaExceeded: false, policy.RuleDenied: false, policy.Frozen: false,
	} {
		if next := budget.Denied(code, "cause").Next; strings.Contains(next, "way to pay") != want {
			t.Errorf("%s advises %q", code, next)
		}
	}
}

func TestSumsDoNotWrap(t *testing.T) {
	r := newRig(t, policy.Set{})
	for i := range 20 {
		r.want(payment(fmt.Sprint(i), "1e12"), "authorized")
	}
	r.set = cardPolicy()
	r.want(payment("x", "1"), "BUDGET_EXCEEDED")
	for i := range 20 {
		r.release(fmt.Sprint(i))
	}
	r.wantUsage("0.00 0.00 20.00")
}

func TestALimitAddedTodayCountsYesterday(t *testing.T) {
	r := newRig(t, policy.Set{})
	r.want(payment("a", "7"), "authorized")
	r.now = r.now.Add(30 * time.Hour)
	for _, per := range []string{"7d", "month", "total", "session"} {
		for _, each := range []string{"", "merchant", "rule", "category", "operation"} {
			r.set.Root = policy.Policy{
				Currency: "USD", Limits: []policy.Limit{{Amount: new(usd("10")), Per: per, Each: each}},
			}
			r.want(payment("b", "4"), "BUDGET_EXCEEDED")
		}
	}
}

func TestInvalidPoliciesDenySpendingAndNotSettling(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(payment("a", "5"), "authorized")
	r.invalid = errors.New("vaduno.toml:3: unknown key")
	if d := r.want(payment("b", "1"), "CONFIG_INVALID"); !strings.Contains(d.Reason, "vaduno.toml:3") {
		t.Fatal(d.Reason)
	}
	r.settle(payment("a", "5"), budget.Executed)
	r.wantEntry("a", "executed", "5.00")

	r.invalid, r.set.Root.Limits[0].Per = nil, "0s"
	r.want(payment("b", "1"), "CONFIG_INVALID")
}

func TestASettlementThatCannotBeWrittenIsKept(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(payment("a", "5"), "authorized")
	ledger := filepath.Join(r.home, "ledger.db")
	if err := os.Rename(ledger, ledger+".away"); err != nil {
		t.Fatal(err)
	}
	ran := payment("a", "18")
	ran.Digest = "rewritten"
	if !r.settle(ran, budget.Executed).Kept {
		t.Fatal("the settlement was not kept")
	}
	r.want(payment("b", "1"), "HYDRATION_REQUIRED")
	if err := os.Rename(ledger+".away", ledger); err != nil {
		t.Fatal(err)
	}
	if d := r.want(payment("b", "3"), "BUDGET_EXCEEDED"); len(d.Warnings) != 1 {
		t.Fatalf("warnings: %q", d.Warnings)
	}
	r.wantUsage("18.00 0.00 2.00")
}

func TestARetryAfterFailureAsks(t *testing.T) {
	r := newRig(t, cardPolicy())
	retry := func(id string) budget.Request {
		req := payment(id, "1")
		req.Digest = "the same input"
		return req
	}
	r.want(retry("a"), "authorized")
	r.settle(retry("a"), budget.Failed)
	r.now = r.now.Add(9 * time.Minute)
	if d := r.want(retry("b"), "ask"); d.Code != policy.PossibleDuplicate {
		t.Fatal(d.Code)
	}
	r.want(payment("other", "1"), "authorized")
	r.now = r.now.Add(2 * time.Minute)
	r.want(retry("c"), "authorized")
}

func TestTheUserIsWarnedOnceAtEightyPercent(t *testing.T) {
	r := newRig(t, cardPolicy())
	for i, c := range []struct {
		amount   string
		warnings int
	}{{"8", 0}, {"7.99", 0}, {"1", 1}, {"1", 0}} {
		if d := r.want(payment(fmt.Sprint(i), c.amount), "authorized"); len(d.Warnings) != c.warnings {
			t.Errorf("payment %d: warnings %q", i, d.Warnings)
		}
	}
}

func TestCheckChangesNothing(t *testing.T) {
	r := newRig(t, cardPolicy())
	before, _ := os.ReadFile(filepath.Join(r.home, "ledger.db"))
	for range 3 {
		if d := r.Check(t.Context(), payment("a", "8")); d.Verdict != budget.Authorized {
			t.Fatal(d.Reason)
		}
	}
	if after, _ := os.ReadFile(filepath.Join(r.home, "ledger.db")); !slices.Equal(before, after) || r.Awaits("s", "a") {
		t.Fatal("check changed the home")
	}
}

func TestGoroutinesRacingForACapAdmitExactlyIt(t *testing.T) {
	r := newRig(t, cardPolicy())
	verdicts := make([]budget.Verdict, 64)
	var wg sync.WaitGroup
	for i := range verdicts {
		wg.Go(func() { verdicts[i] = r.Authorize(t.Context(), payment(fmt.Sprint(i), "1")).Verdict })
	}
	wg.Wait()
	if admitted := len(slices.DeleteFunc(verdicts, func(v budget.Verdict) bool {
		return v != budget.Authorized
	})); admitted != 20 {
		t.Fatalf("admitted %d", admitted)
	}
}

func TestExecuteIsStrict(t *testing.T) {
	r := newRig(t, cardPolicy())
	for _, c := range []struct {
		req  budget.Request
		code policy.Code
	}{
		{payment("a", "11"), policy.PerTxnLimitExceeded}, {payment("b", "9"), policy.ApprovalRequired},
		{payment("c"), policy.IntentResolveFailed},
	} {
		err := r.Execute(t.Context(), c.req, func(context.Context) error { t.Error("it ran"); return nil })
		if denial, ok := errors.AsType[*budget.Denial](err); !ok || denial.Code != c.code {
			t.Errorf("got %v, want %s", err, c.code)
		}
	}
	r.wantUsage("0.00 0.00 20.00")

	declined := errors.New("declined")
	if err := r.Execute(t.Context(), payment("d", "1"), func(context.Context) error {
		return declined
	}); !errors.Is(err, declined) {
		t.Fatal(err)
	}
	func() {
		defer func() { _ = recover() }()
		t.Error("the panic was swallowed:",
			r.Execute(t.Context(), payment("e", "2"), func(context.Context) error { panic("boom") }))
	}()
	r.wantEntry("d", "failed", "1.00")
	r.wantEntry("e", "failed", "2.00")
}
