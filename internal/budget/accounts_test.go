package budget_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// policies reads a config whose lines are parted by ";".
func policies(toml string) policy.Set {
	c, err := config.Parse("test", []byte("version = 1\n"+strings.ReplaceAll(toml, ";", "\n")))
	if err != nil {
		panic(err)
	}
	set, _ := c.Policies()
	set.Revision = "" // Tests edit the set in place.
	return set
}

const team = `policy.currency = "USD"
workspaces = { lab = { limits = [{ amount = 10, per = "total" }] }, ops = { limits = [{ amount = 50, per = "total" }] } }
agents.ann = { workspace = "lab", limits = [{ amount = 8, per = "total" }], projects = ["/src"] }
agents.bo = { workspace = "lab", projects = ["/src/bo"] }
agents.solo = {}
subagents.scout = { limits = [{ amount = 100, per = "total" }] }`

func by(caller budget.Caller, req budget.Request) budget.Request {
	req.Caller = caller
	return req
}

var ann, bo = budget.Caller{Agent: "ann"}, budget.Caller{Agent: "bo"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantLeft checks what remains of the first limit of some accounts, given as "ACCOUNT=REMAINING".
func (r *rig) wantLeft(want ...string) {
	r.t.Helper()
	limits := must(r.Status(r.t.Context(), budget.StatusQuery{})).Limits
	for _, pair := range want {
		account, left, _ := strings.Cut(pair, "=")
		if i := slices.IndexFunc(limits, func(l budget.LimitStatus) bool { return l.Account == account }); i < 0 ||
			limits[i].Remaining != left {
			r.t.Fatalf("want %s in %+v", pair, limits)
		}
	}
}

func wantRefusal(t *testing.T, err error, code policy.Code) {
	t.Helper()
	if denial, ok := errors.AsType[*budget.Denial](err); !ok || denial.Code != code {
		t.Fatalf("got %v, want %s", err, code)
	}
}

func TestEveryPolicyThatAppliesMustPass(t *testing.T) {
	r := newRig(t, policies(team))
	r.want(by(budget.Caller{Agent: "ann", Subagent: "scout"}, payment("a", "9")), "BUDGET_EXCEEDED")
	r.want(by(budget.Caller{Agent: "ann", Subagent: "scout"}, payment("b", "6")), "authorized")
	r.want(by(bo, payment("c", "5")), "BUDGET_EXCEEDED")
	r.want(by(budget.Caller{Agent: "bo", Workspace: "ops"}, payment("d", "5")), "BUDGET_EXCEEDED")
	r.want(by(budget.Caller{Agent: "nobody"}, payment("e", "1")), "UNKNOWN_AGENT")
	r.want(by(budget.Caller{Workspace: "nowhere"}, payment("f", "1")), "UNKNOWN_WORKSPACE")
	r.wantLeft("workspace:lab=4.00", "workspace:ops=50.00", "agent:ann=2.00", "subagent:scout=94.00")

	for project, want := range map[string]string{
		"/src": "agent:ann", "/src/bo/deep": "agent:bo", "/src/bob": "agent:ann", "/srcs": "policy",
	} {
		if got := r.Check(t.Context(),
			by(budget.Caller{Project: project}, payment("g", "1"))).Accounts; got[len(got)-1] != want {
			t.Errorf("%s debits %v", project, got)
		}
	}
}

func TestTheOrderOfChecksHoldsAcrossPolicies(t *testing.T) {
	r := newRig(t,
		policies(
			`policy.merchants.allow = []; policy.limits = [{ calls = 0, per = "1h" }]; agents.ann.per_transaction = 1`))
	d := r.want(by(ann, payment("a", "2")), "PER_TXN_LIMIT_EXCEEDED")
	if g := d.Gates; g.Budget.Allowed || g.Quota.Code != policy.QuotaExceeded || !g.Circuit.Allowed ||
		!g.Legal.Allowed {
		t.Fatalf("gates: %+v", g)
	}
}

func TestMembersRacingOverOnePoolAdmitExactlyIt(t *testing.T) {
	config := `policy.currency = "USD"; workspaces.lab = {}`
	for i := range 16 {
		config += fmt.Sprintf("; agents.m%d = {}", i)
	}
	r := newRig(t, policies(config))
	must(r.SetPool(t.Context(), budget.Pool{Workspace: "lab", Amount: usd("25")}))
	for i := range 16 {
		must(r.SetPool(t.Context(), budget.Pool{Workspace: "lab", Agent: fmt.Sprint("m", i), Amount: usd("3")}))
	}
	var admitted [16]atomic.Int32
	var wg sync.WaitGroup
	for i := range 64 {
		wg.Go(func() {
			if r.Authorize(t.Context(), by(budget.Caller{Agent: fmt.Sprint("m", i%16)},
				payment(fmt.Sprint(i), "1"))).Verdict == budget.Authorized {
				admitted[i%16].Add(1)
			}
		})
	}
	wg.Wait()
	total := int32(0)
	for i := range admitted {
		if total += admitted[i].Load(); admitted[i].Load() > 3 {
			t.Errorf("member %d spent %d", i, admitted[i].Load())
		}
	}
	if total != 25 {
		t.Fatalf("the pool admitted %d", total)
	}
}

func TestARefundRestoresMemberAndPoolTogether(t *testing.T) {
	r := newRig(t, policies(team))
	req := by(ann, order("a", "8", "k"))
	r.want(req, "authorized")
	if _, err := r.Refund(t.Context(), "a", 0); err == nil {
		t.Fatal("a hold was refunded")
	}
	r.settle(req, budget.Executed)

	// The agent moves. It keeps its usage, and the old pool its debit.
	r.set = policies(strings.Replace(team, `ann = { workspace = "lab"`, `ann = { workspace = "ops"`, 1))
	must(r.Refund(t.Context(), "a", usd("3")))
	r.wantLeft("agent:ann=3.00", "workspace:lab=5.00", "workspace:ops=50.00")
	if _, err := r.Refund(t.Context(), "a", usd("5.01")); err == nil {
		t.Fatal("more was refunded than was paid")
	}
	must(r.Refund(t.Context(), "a", 0))
	r.settle(req, budget.Executed)
	r.wantLeft("agent:ann=8.00", "workspace:lab=10.00")
	if _, err := r.Refund(t.Context(), "a", 0); err == nil {
		t.Fatal("nothing was left, and it was refunded")
	}
	r.want(by(ann, order("b", "1", "k")), "ALREADY_EXECUTED")
}

func TestARefundFreesOnlyTheWindowsThatItCountedIn(t *testing.T) {
	r := newRig(t, policies(`policy.limits = [{ amount = 10, per = "month" }]`))
	r.want(payment("march", "10"), "authorized")
	r.settle(payment("march", "10"), budget.Executed)
	r.now = time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	r.want(payment("april", "10"), "authorized")
	must(r.Refund(t.Context(), "march", 0))
	r.want(payment("more", "1"), "BUDGET_EXCEEDED")
}

func TestResetZeroesTotalsButNotOpenHolds(t *testing.T) {
	r := newRig(t,
		policies(
			`policy.limits = [{ amount = 10, per = "total" }]; agents.ann.limits = [{ amount = 10, per = "24h" }]`))
	for _, id := range []string{"spent", "held"} {
		r.want(by(ann, payment(id, "4")), "authorized")
	}
	r.settle(payment("spent", "4"), budget.Executed)
	must(r.Reset(t.Context()))
	r.wantLeft("policy=6.00", "agent:ann=2.00")
	must(r.Refund(t.Context(), "spent", 0))
	r.wantLeft("policy=6.00")
	r.release("held")
	r.wantLeft("policy=10.00")
}

func TestEachAndSessionLimits(t *testing.T) {
	r := newRig(t, policies(`policy.limits = [{ amount = 5, per = "session", each = "merchant" }]`))
	for i, c := range [][3]string{
		{"s", "a.example", "authorized"}, {"s", "https://A.example/x", "BUDGET_EXCEEDED"},
		{"s", "b.example", "authorized"},
		{"t", "a.example", "authorized"}, {"s", "", "authorized"}, {"s", "", "BUDGET_EXCEEDED"},
	} {
		req := payment(fmt.Sprint(i), "3")
		req.Session, req.Intents[0].Merchant = c[0], c[1]
		r.want(req, c[2])
	}
}

func TestCurrenciesArePinnedAndBridgedOnlyByRates(t *testing.T) {
	const capped = `policy.limits = [{ amount = 10, per = "24h" }]`
	in := func(currency string, req budget.Request) budget.Request {
		req.Intents[0].Currency = currency
		return req
	}
	r := newRig(t, policies(capped))
	r.want(in("USD", payment("denied", "50")), "BUDGET_EXCEEDED")
	r.want(in("eur", payment("a", "4")), "authorized")
	d := r.want(in("USDC", payment("b", "1")), "CURRENCY_MISMATCH")
	if !strings.Contains(d.Reason, "policy: its caps are in EUR") || !strings.Contains(d.Reason, "[rates]: USDC = ") {
		t.Fatal(d.Reason)
	}
	r.set = policies(capped + `; rates.USDC = "0.5"`)
	r.want(in("USDC", payment("b", "4")), "authorized")
	r.wantLeft("policy=4.00")

	r.set = policies(capped + `; policy.currency = "USD"; rates.USDC = 1`)
	r.want(payment("c", "1"), "CURRENCY_MISMATCH")
	r.set.Rates["EUR"] = "1.25"
	r.want(payment("c", "1"), "authorized")
	r.wantLeft("policy=0.00")
}

func TestAnEntryNamesTheSnapshotsThatJudgedIt(t *testing.T) {
	r := newRig(t, policies(`policy.per_transaction = 5`))
	r.want(payment("a", "1"), "authorized")
	r.set = policies(`policy.per_transaction = 7`)
	r.want(payment("b", "1"), "authorized")
	for id, want := range map[string]string{"a": "superseded 5.00", "b": "active 7.00"} {
		if g := must(r.FindGrants(t.Context(), id)); len(g) != 1 ||
			g[0].State+" "+g[0].Policy.PerTransaction.String() != want {
			t.Errorf("%s was judged by %+v", id, g)
		}
	}
}

func TestRacingEditsLeaveOneActiveGrant(t *testing.T) {
	r := newRig(t, policy.Set{})
	var wg sync.WaitGroup
	for i := range 16 {
		edit := policy.Policy{PerTransaction: new(policy.Amount(i+1) * policy.Unit)}
		g := budget.Open(r.home, budget.Options{Policies: budget.Fixed(policy.Set{Root: edit})})
		wg.Go(func() { must(g.IssueGrant(t.Context(), "policy", "extra", edit)) })
	}
	wg.Wait()
	active := map[string]int{}
	for e, err := range r.Events(t.Context(), 0) {
		if must(e, err).Grant != nil {
			if active[e.Grant.Name] += map[string]int{
				"grant.issued": 1, "grant.superseded": -1,
			}[e.Kind]; active[e.Grant.Name] > 1 {
				t.Fatalf("two grants are active at event %d", e.Seq)
			}
		}
	}
	if active["config"] != 1 || active["extra"] != 1 {
		t.Fatal(active)
	}
}

func TestLosingAGrantNeverWidensAuthority(t *testing.T) {
	r := newRig(t, policies(team+`; max_grant_lifetime = "1h"`))
	small := policy.Policy{PerTransaction: new(usd("1"))}
	if _, err := r.IssueGrant(t.Context(), "agent:bo", "trial",
		policy.Policy{ValidUntil: r.now.Add(2 * time.Hour)}); err == nil {
		t.Fatal("a grant outlived max_grant_lifetime")
	}
	must(r.IssueGrant(t.Context(), "agent:bo", "trial", small))
	r.want(by(bo, payment("a", "2")), "PER_TXN_LIMIT_EXCEEDED")
	r.now = r.now.Add(time.Hour)
	r.want(by(bo, payment("a", "1")), "POLICY_EXPIRED")
	must(r.IssueGrant(t.Context(), "agent:bo", "trial", small))
	must(r.RevokeGrant(t.Context(), "trial"))
	r.want(by(bo, payment("a", "1")), "POLICY_REVOKED")
	r.want(by(ann, payment("b", "1")), "authorized")
	must(r.RemoveGrant(t.Context(), "agent:bo/trial"))
	r.want(by(bo, payment("a", "2")), "authorized")

	// A revoked config grant outlasts unrelated edits, and even its table's removal.
	scout := budget.Caller{Subagent: "scout"}
	must(r.RevokeGrant(t.Context(), "subagent:scout"))
	r.set.Rates = map[string]string{"EUR": "1"}
	r.want(by(scout, payment("c", "1")), "POLICY_REVOKED")
	r.set.Subagents = nil
	r.want(by(scout, payment("c", "1")), "POLICY_REVOKED")
}

func TestOnlyAdminsChangeGrants(t *testing.T) {
	r := newRig(t, policies(`workspaces = { lab = { admins = ["lead"] }, open = {} }; agents.ann.workspace = "lab"`))
	lead, owner := r.As(actor.Actor{Name: "lead"}), r.As(actor.Actor{Name: "owner", Owner: true})
	grant := must(lead.SetPool(t.Context(), budget.Pool{Workspace: "lab", Agent: "ann", Amount: 1}))
	must(owner.SetPool(t.Context(), budget.Pool{Workspace: "open", Amount: 1}))

	_, err := owner.SetPool(t.Context(), budget.Pool{Workspace: "lab", Amount: 1})
	wantRefusal(t, err, policy.AdminDenied)
	_, err = owner.RemoveGrant(t.Context(), grant.ID)
	wantRefusal(t, err, policy.AdminDenied)
	_, err = owner.Reset(t.Context(), "workspace:lab")
	wantRefusal(t, err, policy.AdminDenied)
	_, err = lead.SetPool(t.Context(), budget.Pool{Workspace: "open", Amount: 1})
	wantRefusal(t, err, policy.AdminDenied)
	_, err = owner.SetPool(t.Context(), budget.Pool{Workspace: "nowhere", Amount: 1})
	wantRefusal(t, err, policy.UnknownWorkspace)
	_, err = lead.SetPool(t.Context(), budget.Pool{Workspace: "lab", Agent: "nobody", Amount: 1})
	wantRefusal(t, err, policy.UnknownAgent)
}

func TestARenamedAccountIsNewAndWarnedOf(t *testing.T) {
	r := newRig(t, policies(team))
	r.want(by(ann, payment("a", "8")), "authorized")
	r.set = policies(strings.Replace(team, "agents.ann", "agents.anna", 1))
	if d := r.want(by(budget.Caller{Agent: "anna"}, payment("b", "1")), "authorized"); len(d.Warnings) != 1 ||
		!strings.Contains(d.Warnings[0], "agent:ann ") {
		t.Fatalf("warnings: %q", d.Warnings)
	}
	r.wantLeft("agent:anna=7.00", "workspace:lab=1.00")
}

func TestSomePolicyMustGrantASellerAction(t *testing.T) {
	r := newRig(t,
		policies(`agents.ann = { kind = "seller", seller = "s", seller_actions = ["ship"] }; agents.bo = {}`))
	ship := budget.Request{Call: budget.Call{ID: "a"}, Intents: []policy.Intent{{SellerAction: "ship", Seller: "s"}}}
	r.want(by(bo, ship), "ACTION_NOT_IN_SCOPE")
	r.want(by(ann, ship), "authorized")
}
