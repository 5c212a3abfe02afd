package budget_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func paidIn(currency string, req budget.Request) budget.Request {
	req.Intents[0].Currency = currency
	return req
}

func (r *rig) record(amount, currency, agent string) (budget.Entry, error) {
	return r.Record(r.t.Context(), budget.Spending{
		Amount: usd(amount), Currency: currency, Merchant: "m", Agent: agent,
	})
}

func (r *rig) wantNoRate(_ budget.Entry, err error) {
	r.t.Helper()
	denial, denied := errors.AsType[*budget.Denial](err)
	if !denied || denial.Code != policy.CurrencyMismatch || !strings.Contains(fault.HintOf(err), "[rates]") {
		r.t.Fatalf("want a refusal that asks for a rate, got %v", err)
	}
}

const annsCap = `agents.ann = { workspace = "lab", limits = [{ amount = 50, per = "24h" }] }; rates.EUR = "1.20"; `

func TestACapWithNoCurrencyHasThatOfTheAccountAbove(t *testing.T) {
	for name, above := range map[string]string{
		"the root":      `policy.currency = "USD"; workspaces.lab = {}`,
		"its workspace": `policy.currency = "GBP"; workspaces.lab.currency = "USD"; rates.USD = 1`,
		"a pinned root": `policy.limits = [{ amount = 900, per = "24h" }]; workspaces.lab = {}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, policies(annsCap+above))
			r.want(paidIn("USD", payment("root", "1")), "authorized")
			r.wantNoRate(r.record("2", "UDS", "ann"))
			must(r.record("2", "EUR", "ann"))
			r.wantLeft("agent:ann=47.60")
			r.want(by(ann, paidIn("USD", payment("over", "48"))), "BUDGET_EXCEEDED")
			r.want(by(ann, paidIn("USD", payment("fits", "47.60"))), "authorized")
		})
	}
}

func TestAGrantInAnotherCurrencyLeavesTheUnitOfOtherCaps(t *testing.T) {
	r := newRig(t, policies(annsCap+`policy.currency = "USD"; workspaces.lab = {}`))
	for _, agent := range []string{"", "ann"} {
		must(r.SetPool(t.Context(), budget.Pool{Workspace: "lab", Agent: agent, Amount: usd("500"), Currency: "EUR"}))
	}
	r.want(by(ann, paidIn("EUR", payment("a", "42"))), "BUDGET_EXCEEDED")
}

func TestAPinnedTypoRecoversAsItsMessageSays(t *testing.T) {
	r := newRig(t, policies(annsCap+`workspaces.lab = {}`))
	typo := must(r.record("2", "UDS", "ann"))
	r.set = policies(annsCap + `policy.currency = "USD"; workspaces.lab = {}`)
	d := r.want(by(ann, payment("a", "1")), "CURRENCY_MISMATCH")
	stops := must(r.Status(t.Context(), budget.StatusQuery{})).Stops
	if len(stops) != 1 || stops[0].Account != "agent:ann" || !strings.Contains(d.Reason, stops[0].Reason) ||
		!strings.Contains(d.Reason, "If USD is mistyped, correct it in the config. If UDS is, find its entry") ||
		!strings.Contains(d.Reason, "refund") || !strings.Contains(d.Reason, "[rates]: UDS") {
		t.Fatalf("%s, and %+v", d.Reason, stops)
	}
	must(r.Refund(t.Context(), typo.ID, usd("1")))
	must(r.Refund(t.Context(), typo.ID, 0))
	r.want(by(ann, payment("a", "50")), "authorized")
}

func TestNoActOfAnOperatorAddsMoneyThatHasNoRate(t *testing.T) {
	r := newRig(t, policies(`policy = { currency = "USD", limits = [{ amount = 50, per = "24h" }] }; rates.EUR = 1`))
	guess := paidIn("EUR", payment("guess", "0"))
	guess.Intents[0].Unknown, guess.Intents[0].Estimate = true, usd("5")
	r.want(guess, "authorized")
	guessed := r.settle(guess, budget.Executed).Entry.ID
	r.want(paidIn("EUR", payment("released", "5")), "authorized")
	must(r.Release(t.Context(), "released"))
	r.set.Rates = nil

	r.wantNoRate(r.record("347.80", "EUR", ""))
	r.wantNoRate(r.Confirm(t.Context(), "released"))
	r.wantNoRate(r.SetCost(t.Context(), guessed, 0, usd("6")))
	higher := []budget.Correction{{Entry: guessed, From: usd("5"), To: usd("6")}}
	r.wantNoRate(budget.Entry{}, r.Correct(t.Context(), higher))
	must(r.SetCost(t.Context(), guessed, 0, usd("4")))
	must(r.Refund(t.Context(), guessed, 0))
	r.wantUsage("0.00 0.00 50.00")
}

func TestDaysBeginInTheZoneOfTheAccountAbove(t *testing.T) {
	limit := policy.Policy{Limits: []policy.Limit{{Amount: new(usd("100")), Per: "day"}}}
	for name, limitAnn := range map[string]func(*rig){
		"an agent": func(r *rig) { r.set.Agents["ann"] = policy.Policy{Workspace: "lab", Limits: limit.Limits} },
		"a grant":  func(r *rig) { must(r.IssueGrant(t.Context(), "agent:ann", "trip", limit)) },
		"a pool": func(r *rig) {
			must(r.SetPool(t.Context(), budget.Pool{Workspace: "lab", Amount: usd("100"), Per: "day"}))
		},
	} {
		for _, zone := range []string{
			`policy.timezone = "America/Los_Angeles"; workspaces.lab = {}`,
			`policy.timezone = "Asia/Tokyo"; workspaces.lab.timezone = "America/Los_Angeles"`,
		} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, policies(zone+`; agents.ann.workspace = "lab"`))
				limitAnn(r)
				r.want(by(ann, payment("dawn", "90")), "authorized")
				r.now = time.Date(2026, 3, 11, 6, 59, 0, 0, time.UTC)
				r.want(by(ann, payment("night", "95")), "BUDGET_EXCEEDED")
				r.now = r.now.Add(time.Minute)
				r.want(by(ann, payment("next day", "95")), "authorized")
			})
		}
	}
	set := policies(`policy.timezone = "Asia/Tokyo"; workspaces.lab = { timezone = "America/Los_Angeles" }
		agents = { ann = { workspace = "lab", valid_until = 2026-07-01 }, bo = { valid_until = 2026-07-01 } }`)
	if gap := set.Agents["ann"].ValidUntil.Sub(set.Agents["bo"].ValidUntil); gap != 16*time.Hour {
		t.Errorf("the same date is %s later in Los Angeles than in Tokyo", gap)
	}
}

func TestARaiseForOnePaymentShowsAndOnlyGoesUp(t *testing.T) {
	r := newRig(t, policies(`policy = { currency = "USD", per_transaction = 60 }; agents.ann = {}`))
	raise := func(account, amount, each, want string) {
		t.Helper()
		_, err := r.AddRaise(t.Context(), budget.RaiseRequest{
			Account: account, Amount: usd(amount), PerTransaction: usd(each), For: policy.Span(time.Hour),
			Reason: strings.Repeat("é", 1000),
		})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s and %s a payment: got %v, want %q", amount, each, err, want)
		}
	}
	raise("", "0", "10", "already allows 60.00 USD")
	raise("", "5", "10", "already allows 60.00 USD")
	raise("", "0", "60", "is no raise")
	raise("agent:ann", "0", "90", "no cap on one payment")
	raise("", "0", "90", "")
	raise("", "0", "70", "already allows 90.00 USD")
	raise("", "0", "90", "")
	s := must(r.Status(t.Context(), budget.StatusQuery{}))
	if len(s.Raises) != 2 || s.PerTransaction[s.Grants[0].ID] != usd("90") {
		t.Errorf("%+v, %v", s.Raises, s.PerTransaction)
	}
}
