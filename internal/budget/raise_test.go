package budget_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func (r *rig) raise(account, amount, perTransaction string, lasts time.Duration) budget.RaiseStatus {
	return must(r.AddRaise(r.t.Context(), budget.RaiseRequest{
		Account: account, Amount: usd(amount), PerTransaction: usd(perTransaction), For: policy.Span(lasts),
	}))
}

func wantIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in: %s", part, got)
		}
	}
}

func TestARaiseLiftsEveryKindOfWindowUntilItExpires(t *testing.T) {
	for _, window := range []string{
		`per = "24h"`, `per = "day"`, `per = "week"`, `per = "month"`, `per = "session"`, `per = "total"`,
		`per = "total", from = 2026-03-01, until = 2026-04-01`, `per = "24h", each = "merchant"`,
	} {
		t.Run(window, func(t *testing.T) {
			r := newRig(t, policies(`policy = { currency = "USD", limits = [{ amount = 20, `+window+` }] }`))
			r.want(payment("a", "15"), "authorized")
			r.raise("", "4", "0", time.Hour)
			r.raise("", "6", "0", time.Hour)
			r.want(payment("b", "15.000001"), "BUDGET_EXCEEDED")
			r.want(payment("b", "14"), "authorized")
			r.now = r.now.Add(time.Hour - 1)
			r.wantUsage("0.00 29.00 1.00")
			r.now = r.now.Add(1)
			r.wantUsage("0.00 29.00 0.00")
			r.want(payment("c", "0.01"), "BUDGET_EXCEEDED")
		})
	}
}

func TestARaiseLiftsOnlyTheMoneyOfItsOwnAccount(t *testing.T) {
	r := newRig(t,
		policies(
			`policy = { currency = "USD", per_transaction = 10, ask_above = 30, limits = [{ calls = 2, per = "24h" }] }
		agents.ann.limits = [{ amount = 5, per = "24h" }]; agents.bo = {}`))
	r.raise("", "100", "0", time.Hour)
	r.want(by(ann, payment("a", "6")), "BUDGET_EXCEEDED")
	r.want(payment("a", "11"), "PER_TXN_LIMIT_EXCEEDED")
	r.want(payment("a", "10"), "authorized")
	large := r.raise("", "0", "40", time.Hour)
	r.want(payment("b", "40.01"), "PER_TXN_LIMIT_EXCEEDED")
	r.want(payment("b", "40"), "ask")
	r.want(payment("c", "1"), "QUOTA_EXCEEDED")
	if ended := must(r.EndRaise(t.Context(), large.ID)); ended.State != "ended" {
		t.Fatal(ended)
	}
	r.want(payment("c", "11"), "PER_TXN_LIMIT_EXCEEDED")
}

func TestARaiseKeepsItsCurrency(t *testing.T) {
	r := newRig(t, policies(`policy = { currency = "JPY", limits = [{ amount = 1000, per = "24h" }] }`))
	r.raise("", "10000", "0", time.Hour)
	r.set = policies(`policy = { currency = "USD", limits = [{ amount = 10, per = "24h" }] }`)
	r.wantLeft("policy=10.00")
	r.set.Rates = map[string]string{"JPY": "0.007"}
	r.wantLeft("policy=80.00")
}

func TestBudgetDoesNotComeBackUnderARaiseThatWillHaveExpired(t *testing.T) {
	r := newRig(t, policies(`policy = { currency = "USD", limits = [{ amount = 20, per = "24h" }] }`))
	r.want(payment("a", "10"), "authorized")
	r.now = r.now.Add(time.Hour)
	r.raise("", "20", "0", time.Hour)
	r.want(payment("b", "30"), "authorized")
	wantIn(t, r.want(payment("c", "5"), "BUDGET_EXCEEDED").Reason, "(in 24h)")
	wantIn(t, r.want(payment("c", "25"), "BUDGET_EXCEEDED").Reason, "its raise ends before enough comes back")
	wantIn(t, r.want(payment("c", "41"), "BUDGET_EXCEEDED").Reason, "more than the whole limit")
}

func TestALeaseEndsWithTheRaiseThatItWasTakenUnder(t *testing.T) {
	r := newRig(t,
		policies(`policy = { currency = "USD", per_transaction = 1, limits = [{ amount = 0, per = "24h" }] }`))
	lease := leaseFor("a", "2", "10")
	wantIn(t, r.want(lease, "PER_TXN_LIMIT_EXCEEDED").Hint, "raise add 2.00 --for 1h --per-transaction 2.00")
	raise := r.raise("", "100", "3", 4*time.Second)
	if s := r.want(lease, "authorized").Slice; s.Amount != usd("10") || s.Each != usd("3") ||
		s.For != policy.Span(4*time.Second) {
		t.Fatalf("the slice is %+v", s)
	}
	r.want(lease, "authorized")
	must(r.EndRaise(t.Context(), raise.ID))
	r.want(lease, "POLICY_REVOKED")
}

func TestARaiseIsAnAdminsActWithinTheLongestLifetime(t *testing.T) {
	r := newRig(t,
		policies(
			`policy = { currency = "USD", max_grant_lifetime = "30m", per_transaction = 1 }; workspaces.lab.admins = ["lead"]`,
		))
	req := budget.RaiseRequest{Account: "workspace:lab", Amount: 1, For: policy.Span(time.Minute)}
	_, err := r.AddRaise(t.Context(), req)
	wantRefusal(t, err, policy.AdminDenied)
	lead := r.As(actor.Actor{Name: "lead"})
	_, err = r.EndRaise(t.Context(), must(lead.AddRaise(t.Context(), req)).ID)
	wantRefusal(t, err, policy.AdminDenied)
	for _, bad := range []budget.RaiseRequest{
		{Amount: 1}, {For: req.For}, {Amount: -1, For: req.For}, {Amount: 1, For: policy.Span(time.Hour)},
		{Account: "agent:nobody", Amount: 1, For: req.For},
	} {
		if _, err := r.AddRaise(t.Context(), bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
	wantIn(t, r.want(payment("a", "2"), "PER_TXN_LIMIT_EXCEEDED").Hint, "--for 30m")
}

var suggestedRaise = regexp.MustCompile(`raise add (\S+) --for 1h(?: --account (\S+))?(?: --per-transaction (\S+))?`)

func TestTheRaisesThatADenialNamesAreEnoughInAnyCurrency(t *testing.T) {
	r := newRig(t, policies(`policy = { currency = "USD", per_transaction = 10, limits = [{ amount = 7, per = "24h" }] }
		agents.ann = { currency = "JPY", per_transaction = 100, limits = [{ amount = 100, per = "day" }] }
		agents.bo.limits = [{ amount = 1, per = "session" }]
		rates = { EUR = "1.17", JPY = "0.0067" }`))
	must(r.IssueGrant(t.Context(), "agent:ann", "trip", policy.Policy{
		Currency: "EUR", PerTransaction: new(usd("1")), Limits: []policy.Limit{{Amount: new(usd("1")), Per: "total"}},
	}))
	for _, caller := range []budget.Caller{ann, bo} {
		req := by(caller, payment(caller.Agent, "33.33", "7.000001"))
		req.Intents[0].Currency, req.Intents[1].Currency = "EUR", "EUR"
		named := suggestedRaise.FindAllStringSubmatch(r.Check(t.Context(), req).Hint, -1)
		for _, m := range named {
			if r.Check(t.Context(), req).Verdict != budget.Deny {
				t.Errorf("%s is not needed", m[0])
			}
			r.raise(m[2], m[1], "0"+m[3], time.Hour)
		}
		r.want(req, "authorized")
	}
}

func TestADenialNamesNoRaiseUnlessRaisesAreEnough(t *testing.T) {
	for _, keys := range []string{
		`merchants.deny = ["shop.example"], limits = [`, `limits = [{ calls = 0, per = "1h" }, `,
	} {
		r := newRig(t,
			policies(`policy = { currency = "USD", per_transaction = 1, `+keys+`{ amount = 1, per = "24h" }] }`))
		if d := r.want(payment("a", "2"), "PER_TXN_LIMIT_EXCEEDED"); d.Hint != "" {
			t.Error(d.Hint)
		}
	}
	wantIn(t, newRig(t, cardPolicy()).want(payment("a", "11"), "PER_TXN_LIMIT_EXCEEDED").Reason, "not the agent",
		"still needs a person's approval")
}

func TestARecordCountsWhateverStandsInTheWay(t *testing.T) {
	r := newRig(t,
		policies(team+`; policy.limits = [{ amount = 20, per = "24h" }]; policy.merchants.deny = ["shop.example"]`))
	must(0, r.Freeze(t.Context(), "audit"))
	r.invalid = errors.New("a typo")
	must(r.Record(t.Context(), budget.Spending{
		Amount: usd("3"), Merchant: "https://SHOP.example/pay", Agent: "ann", At: r.now.Add(-24 * time.Hour),
	}))
	r.wantLeft("policy=20.00", "workspace:lab=7.00", "agent:ann=5.00")
	e := must(r.Record(t.Context(), budget.Spending{Amount: usd("25"), Merchant: "shop.example"}))
	r.wantUsage("25.00 0.00 0.00")
	must(r.Refund(t.Context(), e.ID, 0))
	r.wantUsage("0.00 0.00 20.00")
	for _, bad := range []budget.Spending{
		{Merchant: "x"}, {Amount: -1, Merchant: "x"}, {Amount: 1, Merchant: " "},
		{Amount: 1, Merchant: "x", Currency: "$"},
		{Amount: 1, Merchant: "x", At: r.now.Add(time.Hour)}, {Amount: 1, Merchant: "x", Agent: "nobody"},
	} {
		if _, err := r.Record(t.Context(), bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestAPoolKeepsItsWindowAndNeedsACurrencyThatCanBePaidIn(t *testing.T) {
	r := newRig(t, policies(team))
	for _, agent := range []string{"", "ann"} {
		must(r.SetPool(t.Context(), budget.Pool{Workspace: "lab", Agent: agent, Amount: usd("5"), Per: "week"}))
		if g := must(r.SetPool(t.Context(),
			budget.Pool{Workspace: "lab", Agent: agent, Amount: usd("6")})); g.Policy.Limits[0].Per != "week" {
			t.Errorf("the pool became %+v", g.Policy.Limits[0])
		}
		_, err := r.SetPool(t.Context(), budget.Pool{Workspace: "lab", Agent: agent, Amount: usd("5"), Currency: "EUR"})
		wantRefusal(t, err, policy.CurrencyMismatch)
	}
	_, err := r.IssueGrant(t.Context(), "agent:solo", "trip",
		policy.Policy{Currency: "EUR", PerTransaction: new(usd("5"))})
	wantRefusal(t, err, policy.CurrencyMismatch)

	r.set.Rates = map[string]string{"EUR": "2"}
	must(r.SetPool(t.Context(), budget.Pool{Workspace: "ops", Amount: usd("5"), Currency: "EUR"}))
	if g := must(r.SetPool(t.Context(), budget.Pool{Workspace: "ops", Amount: usd("6")})); g.Policy.Currency != "EUR" {
		t.Errorf("the pool is now in %s", g.Policy.Currency)
	}
}

func TestAStatusListsOnlyTheCallersPendingApprovals(t *testing.T) {
	r := newRig(t,
		policies(`approvals = "queue"; policy = { currency = "USD", ask_above = 1 }; agents = { ann = {}, bo = {} }`))
	r.want(by(ann, payment("expired", "2")), "APPROVAL_REQUIRED")
	r.now = r.now.Add(time.Hour)
	must(r.Reject(t.Context(), r.want(by(ann, payment("rejected", "3")), "APPROVAL_REQUIRED").Approval))
	own := r.want(by(ann, payment("a", "4")), "APPROVAL_REQUIRED").Approval
	r.want(by(bo, payment("b", "5")), "APPROVAL_REQUIRED")
	all, anns := must(r.Status(t.Context(), budget.StatusQuery{})).Approvals,
		must(r.Status(t.Context(), budget.StatusQuery{Caller: &ann})).Approvals
	if len(all) != 2 || all[0].ID != own || len(anns) != 1 || anns[0].ID != own {
		t.Errorf("all are %v, and ann's %v", all, anns)
	}
}
