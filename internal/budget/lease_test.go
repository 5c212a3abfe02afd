package budget_test

import (
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func usage(model, amount string, calls int64) policy.Intent {
	return policy.Intent{
		Rule: budget.MeterTool, Merchant: "llm.example", Category: "llm", Currency: "USD", Model: model,
		Amount: usd(amount), Calls: calls,
	}
}

// leaseFor asks for a slice, with a first request that needs an amount.
func leaseFor(id, need, slice string) budget.Request {
	return budget.Request{
		Call:    budget.Call{ID: id, Session: "s", Tool: budget.MeterTool, Digest: "input of " + id},
		Intents: []policy.Intent{usage("m", need, 0)}, Unattended: true,
		Slice: &budget.Slice{Amount: usd(slice), Calls: 100},
	}
}

func (r *rig) report(req budget.Request, outcome budget.Outcome, spent ...policy.Intent) {
	r.t.Helper()
	if _, err := r.Settle(r.t.Context(),
		budget.Settlement{Call: req.Call, Outcome: outcome, Intents: spent, Lease: true}); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) wantWait(req budget.Request, want bool) {
	r.t.Helper()
	if d := r.want(req, string(policy.BudgetExceeded)); d.Wait != want {
		r.t.Fatalf("%s: waiting is %t: %s", req.ID, d.Wait, d.Reason)
	}
}

func TestASliceIsAtMostAQuarterOfWhatIsLeft(t *testing.T) {
	r, left := newRig(t, cardPolicy()), usd("20")
	for _, id := range []string{"a", "b", "c", "d"} {
		s := r.want(leaseFor(id, "1", "1000"), "authorized").Slice
		if most := usd("1") + (left-usd("1"))/4; s.Amount > most || s.Amount < most/2 {
			t.Fatalf("with %s left, the slice is %s", left, s.Amount)
		}
		left -= s.Amount
	}
	r.wantUsage("0.00 " + (usd("20") - left).String() + " " + left.String())
}

func TestPerTransactionAndAskAboveJudgeARequestAndNotASlice(t *testing.T) {
	set := cardPolicy()
	set.Root.Limits = nil
	r := newRig(t, set)
	if s := r.want(leaseFor("a", "1", "100"), "authorized").Slice; s.Amount != usd("100") || s.Each != usd("8") {
		t.Fatalf("the slice is %+v", s)
	}
	r.want(leaseFor("b", "11", "100"), "PER_TXN_LIMIT_EXCEEDED")
	large := leaseFor("c", "9", "100")
	if _, err := r.Approve(t.Context(), r.want(large, "APPROVAL_REQUIRED").Approval); err != nil {
		t.Fatal(err)
	}
	large.ID = "d"
	if s := r.want(large, "authorized").Slice; s.Amount != usd("9") || s.Calls != 1 {
		t.Fatalf("the approval of one request gave the slice %+v", s)
	}
}

func TestASliceEndsBeforeItsWindowOrItsPolicy(t *testing.T) {
	for want, change := range map[time.Duration]func(*rig){
		5 * time.Minute: func(*rig) {},
		10 * time.Second: func(r *rig) {
			r.want(payment("near the cap", "8"), "authorized")
			r.want(payment("nearer", "1"), "authorized")
		},
		3 * time.Second: func(r *rig) { r.set.Root.Limits[0].Per = "1m" },
		2 * time.Second: func(r *rig) {
			r.set.Root.Limits[0].Per, r.now = "day", r.now.Add(12*time.Hour-2*time.Second)
		},
		time.Second: func(r *rig) { r.set.Root.ValidUntil = r.now.Add(time.Second) },
	} {
		r := newRig(t, cardPolicy())
		change(r)
		if got := time.Duration(r.want(leaseFor("a", "1", "2"), "authorized").Slice.For); got != want {
			t.Errorf("the slice lasts %s, want %s", got, want)
		}
	}
}

func TestALeaseStandsUntilSomethingChanges(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"a freeze":          func(r *rig) { _ = r.Freeze(t.Context(), "drill") },
		"a lowered cap":     func(r *rig) { r.set.Root.Limits[0].Amount = new(usd("19")) },
		"an invalid config": func(r *rig) { r.invalid = budget.ErrNotFound },
		"a release":         func(r *rig) { r.release("a") },
		"a settle":          func(r *rig) { _, _ = r.Confirm(t.Context(), "a") },
		"a night's sleep":   func(r *rig) { r.now = r.now.Add(8 * time.Hour) },
	} {
		r, req := newRig(t, cardPolicy()), leaseFor("a", "1", "2")
		r.want(req, "authorized")
		r.want(req, "authorized")
		r.wantUsage("0.00 2.00 18.00")
		if change(r); r.Check(t.Context(), req).Verdict != budget.Deny {
			t.Errorf("the lease outlasts %s", name)
		}
	}
}

func TestOnlyAnOpenLeaseCanBeSettledLower(t *testing.T) {
	r, req := newRig(t, cardPolicy()), leaseFor("a", "1", "4")
	r.want(req, "authorized")
	r.report(req, budget.Running, usage("m", "0.5", 3), usage("", "1", 1))
	r.wantEntry("a", "held", "1.50")
	r.report(req, budget.Executed, usage("m", "0.75", 4))
	r.report(req, budget.Executed, usage("m", "0.25", 4))
	r.report(req, budget.Running, usage("m", "0.5", 3), usage("", "1", 1))
	r.report(req, budget.NeverRan)
	r.wantEntry("a", "executed", "0.75")

	plain := payment("b", "5")
	r.want(plain, "authorized")
	r.report(plain, budget.Executed, usage("m", "1", 1))
	r.report(plain, budget.NeverRan)
	r.wantEntry("b", "held", "5.00")
}

func TestAnOperatorCannotHideWhatALiveLeaseSpends(t *testing.T) {
	for flag, act := range map[string]func(*rig){
		"ran_after_release": func(r *rig) { r.release("a") },
		"more_than_held":    func(r *rig) { _, _ = r.SetCost(t.Context(), "a", 0, usd("0.01")) },
	} {
		r, req := newRig(t, cardPolicy()), leaseFor("a", "1", "4")
		r.want(req, "authorized")
		act(r)
		r.report(req, budget.Running, usage("m", "1", 1), usage("", "2", 2))
		r.wantUsage("1.00 2.00 17.00")
		r.report(req, budget.Executed, usage("m", "1.5", 3))
		r.wantEntry("a", "executed", "1.50", flag)
		r.wantUsage("1.50 0.00 18.50")
	}
	r, req := newRig(t, cardPolicy()), leaseFor("a", "1", "4")
	r.want(req, "authorized")
	_, _ = r.SetCost(t.Context(), "a", 0, usd("3"))
	r.report(req, budget.Running, usage("", "1", 1))
	r.report(req, budget.Executed, usage("m", "1", 1))
	r.wantEntry("a", "executed", "3.00")
}

func TestARequestWaitsOnlyForWhatRunningLeasesHaveNotSpent(t *testing.T) {
	r, first := newRig(t, cardPolicy()), leaseFor("a", "8", "8")
	r.want(payment("paid", "8"), "authorized")
	r.want(first, "authorized")
	rows, _ := r.Head(t.Context())
	r.wantWait(leaseFor("b", "8", "8"), true)
	if after, _ := r.Head(t.Context()); after != rows {
		t.Errorf("waiting wrote %d rows", after-rows)
	}
	r.report(first, budget.Running, usage("m", "5", 1), usage("", "3", 1))
	r.wantWait(leaseFor("c", "8", "8"), false)
	r.wantWait(leaseFor("d", "7", "7"), true)
	r.now = r.now.Add(time.Minute) // The holder has gone silent.
	r.wantWait(leaseFor("e", "7", "7"), false)
	r.wantUsage("5.00 11.00 4.00")
}
