package budget_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func act(id string, in policy.Intent) budget.Request {
	return budget.Request{Call: budget.Call{ID: id}, Intents: []policy.Intent{in}}
}

func TestOperationsCostCredits(t *testing.T) {
	r := newRig(t, policies(`policy.limits = [{ credits = 100, per = "total" }]; costs = { "write:critical" = 20 }`))
	left := 100
	for operation, cost := range map[string]int{
		"read": 1, "write": 5, "delete": 10, "admin": 50, "other": 1, "write:draft": 5, "write:critical": 20,
	} {
		r.want(act(operation, policy.Intent{Operations: []string{operation}}), "authorized")
		left -= cost
		r.wantLeft(fmt.Sprint("policy=", left))
	}
	r.want(act("again", policy.Intent{Operations: []string{"delete"}}), "BUDGET_EXCEEDED")

	r.settle(budget.Request{Call: budget.Call{ID: "admin"}}, budget.Failed)
	r.wantLeft("policy=58")
	line := act("line", policy.Intent{Operations: []string{"admin"}})
	line.Shell = true
	r.want(line, "authorized")
	r.settle(line, budget.Failed)
	r.wantLeft("policy=8")
}

func TestFailuresAndRefundsGiveBackNoCalls(t *testing.T) {
	r := newRig(t, policies(`policy.limits = [{ calls = 2, per = "1m" }]`))
	for _, outcome := range []budget.Outcome{budget.Failed, budget.Executed} {
		r.want(payment(string(outcome), "1"), "authorized")
		r.settle(payment(string(outcome), "1"), outcome)
	}
	must(r.Refund(t.Context(), "executed", 0))
	r.want(payment("c", "1"), "QUOTA_EXCEEDED")
}

func TestTheCircuitBreaker(t *testing.T) {
	r := newRig(t, policies(`breaker = { failures = 2, cooldown = "30s" }`))
	n := 0
	call := func(want string, outcome budget.Outcome) budget.Request {
		t.Helper()
		n++
		req := payment(fmt.Sprint(n), "1")
		if r.want(req, want); outcome != "" {
			r.settle(req, outcome)
			r.settle(req, outcome)
		}
		return req
	}
	call("authorized", budget.Failed)
	call("authorized", budget.Executed)
	call("authorized", budget.Failed)
	call("authorized", budget.Failed)
	r.now = r.now.Add(30*time.Second - 1)
	call("CIRCUIT_OPEN", "")
	r.want(act("elsewhere", policy.Intent{Merchant: "shop.example", Service: "another"}), "authorized")

	r.now = r.now.Add(1)
	trial := call("authorized", "")
	call("CIRCUIT_OPEN", "")
	r.settle(trial, budget.Failed)
	call("CIRCUIT_OPEN", "")

	r.now = r.now.Add(30 * time.Second)
	call("authorized", budget.NeverRan)
	call("authorized", budget.Executed)
	call("authorized", budget.Failed)
	call("authorized", "")
}

func TestClaimsAreExclusiveUntilSettledOrTimedOut(t *testing.T) {
	r := newRig(t, policy.Set{})
	deploy := func(id string) budget.Request { return act(id, policy.Intent{Claims: []string{"prod"}}) }
	r.want(deploy("a"), "authorized")
	r.want(deploy("b"), "CLAIM_HELD")
	_, err := r.TakeClaim(t.Context(), "prod", "", 0)
	wantRefusal(t, err, policy.ClaimHeld)
	r.settle(deploy("a"), budget.Failed)
	r.want(deploy("b"), "authorized")

	r.now = r.now.Add(5 * time.Minute)
	must(r.TakeClaim(t.Context(), "prod", "maintenance", time.Hour))
	r.settle(deploy("b"), budget.Executed)
	r.want(deploy("c"), "CLAIM_HELD")
	must(r.DropClaim(t.Context(), "prod"))
	r.want(deploy("c"), "authorized")
}

func TestFreezeDeniesSpendingAndNotSettling(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(payment("a", "1"), "authorized")
	must(0, r.Freeze(t.Context(), ""))
	if d := r.want(payment("b", "1"), "FROZEN"); d.Gates.Legal.Allowed || !d.Gates.Budget.Allowed {
		t.Fatalf("gates: %+v", d.Gates)
	}
	r.settle(payment("a", "1"), budget.Executed)
	r.wantEntry("a", "executed", "1.00")
	must(0, r.Unfreeze(t.Context()))
	r.want(payment("b", "1"), "authorized")
}

func TestTheApprovalQueue(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.set.Queue, r.set.Agents = true, map[string]policy.Policy{"ann": {}}
	n := 0
	large := func() budget.Request {
		n++
		req := payment(fmt.Sprint(n), "9")
		req.Digest = "one input"
		return req
	}
	id := r.want(large(), "APPROVAL_REQUIRED").Approval
	if again := r.want(large(), "APPROVAL_REQUIRED").Approval; again != id {
		t.Fatalf("one payment has the approvals %s and %s", id, again)
	}
	r.wantUsage("0.00 0.00 20.00")
	must(r.Approve(t.Context(), id))
	if _, err := r.Reject(t.Context(), id); err == nil {
		t.Fatal("the second decision won")
	}

	for _, change := range []func(*budget.Request){
		func(req *budget.Request) { req.Intents[0].Amount++ },
		func(req *budget.Request) { req.Intents[0].Merchant = "other.example" },
		func(req *budget.Request) { req.Digest = "another input" },
		func(req *budget.Request) { req.Agent = "ann" },
	} {
		other := large()
		change(&other)
		r.want(other, "APPROVAL_REQUIRED")
	}

	// A denial wins, and does not use the approval up.
	must(0, r.Freeze(t.Context(), ""))
	r.want(large(), "FROZEN")
	must(0, r.Unfreeze(t.Context()))
	r.set.Root.PerTransaction = new(usd("5"))
	r.want(large(), "PER_TXN_LIMIT_EXCEEDED")
	r.set.Root.PerTransaction = nil
	r.want(large(), "authorized")

	must(r.Approve(t.Context(), r.want(large(), "APPROVAL_REQUIRED").Approval))
	r.now = r.now.Add(time.Hour)
	id = r.want(large(), "APPROVAL_REQUIRED").Approval
	must(r.Reject(t.Context(), id))
	r.want(large(), "APPROVAL_REQUIRED")
	states := ""
	for _, a := range must(r.Approvals(t.Context())) {
		states += a.State + " "
	}
	if states != "used expired expired expired expired expired rejected " {
		t.Fatal(states)
	}
}

func TestAnEnvelopeWaivesAskAboveOnly(t *testing.T) {
	r := newRig(t, policies(`policy = { currency = "USD", ask_above = 1, per_transaction = 8 }`))
	envelope := budget.Envelope{
		Amount: usd("10"), Currency: "EUR", Merchant: "example.com", Expires: r.now.Add(time.Hour),
	}
	_, err := r.OpenEnvelope(t.Context(), envelope)
	wantRefusal(t, err, policy.EnvelopeCurrencyMismatch)
	envelope.Currency = ""
	opened := must(r.OpenEnvelope(t.Context(), envelope))

	inScope := func(amount string) policy.Intent {
		return policy.Intent{Amount: usd(amount), Merchant: "api.example.com"}
	}
	unknown, restricted := inScope("2"), inScope("2")
	unknown.Unknown, unknown.Estimate, restricted.Restricted = true, usd("2"), "age"
	r.want(act("unknown", unknown), "ask")
	r.want(act("restricted", restricted), "ask")
	r.release("restricted")
	r.want(payment("elsewhere", "2"), "ask")
	r.want(act("over", inScope("9")), "PER_TXN_LIMIT_EXCEEDED")
	r.want(act("a", inScope("6")), "authorized")
	r.want(act("b", inScope("4.01")), "ask")
	r.want(act("c", inScope("4")), "authorized")
	r.release("a")
	if e := must(r.Envelopes(t.Context()))[0]; e.Remaining != usd("6") {
		t.Fatalf("%+v", e)
	}
	r.now = opened.Expires
	r.want(act("expired", inScope("2")), "ask")
	r.now = r.now.Add(-time.Minute)
	must(r.CloseEnvelope(t.Context(), opened.ID))
	r.want(act("closed", inScope("2")), "ask")
}

func TestASubscriberSeesEveryEvent(t *testing.T) {
	r := newRig(t, cardPolicy())
	r.want(payment("a", "1"), "authorized")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	kinds := ""
	for e, err := range r.Subscribe(ctx, must(r.Head(ctx))-1) {
		kinds += must(e, err).Kind + " "
		switch e.Kind {
		case "entry.held":
			r.want(payment("b", "50"), "PER_TXN_LIMIT_EXCEEDED")
		case "call.denied":
			r.release("a")
		default:
			cancel()
		}
	}
	if kinds != "entry.held call.denied entry.released " {
		t.Fatal(kinds)
	}
}
