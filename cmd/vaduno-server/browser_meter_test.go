//go:build unix

package main

import (
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func TestMeteredSpendInChromium(t *testing.T) {
	b, h, _ := localDashboard(t, dashboardConfig)
	b.lacks("#models")

	var now time.Time
	g := budget.Open(h.dir, budget.Options{
		Policies: must(config.Load(h.dir)).Policies, Now: func() time.Time { return now },
	})
	used := func(model, amount string, calls int64) policy.Intent {
		return policy.Intent{
			Model: model, Amount: must(policy.ParseAmount(amount)), Calls: calls, Merchant: "api.models.example",
			Category: "llm",
		}
	}
	lease := func(id string, age time.Duration) budget.Settlement {
		now = time.Now().Add(-age)
		call := budget.Call{ID: id, Tool: budget.MeterTool, Caller: budget.Caller{Agent: "scout"}}
		g.Authorize(t.Context(), budget.Request{
			Call: call, Intents: []policy.Intent{used("first", "0.001", 0)},
			Slice: &budget.Slice{Amount: policy.Unit / 2, Calls: 1000},
		})
		return budget.Settlement{Call: call, Lease: true}
	}
	report := func(s budget.Settlement, outcome budget.Outcome, intents ...policy.Intent) {
		s.Outcome, s.Intents = outcome, intents
		must(g.Settle(t.Context(), s))
	}

	report(lease("tiny", 5*time.Hour), budget.Executed, used("embed-small", "0.000004", 2))
	b.sees("#by-model", "0.000004")
	b.sees("#total", "0.000004 USD")
	b.sees(".scale", "0.000002")
	report(lease("done", 3*time.Hour), budget.Executed, used("chat-large", "0.41275", 37),
		used("<b>chat-mini</b>", "0.01893", 612))
	lease("killed", time.Hour)
	live := lease("live", 0)
	now = now.Add(time.Hour) // Its report then keeps it running, however slow the browser is.
	report(live, budget.Running, used("chat-large", "0.05", 3), used("", "0.2", 400))
	b.sees("#by-model", "0.46275")
	b.sees("#by-model", "40 requests")
	b.sees("#by-model", "<b>chat-mini</b>")
	b.open("journal")
	b.sees("#events", "0.43168 USD to api.models.example: chat-large 0.41275 (37 requests)", "lease trimmed")
	b.open("overview")

	// Only the lease whose meter has gone is offered for release.
	b.sees("#holds .item:first-child",
		"A lease of 0.25 USD for api.models.example, spent so far: chat-large 0.05 (3 requests)")
	b.sees("#holds .item:first-child", "Running")
	b.sees("#holds .item:last-child", "its meter stopped reporting")
	b.lacks("#holds .item:first-child button")
	b.looks("metered")
	b.act(`#holds [value$="/release"]`)
	b.counts("#holds .item", 1)
	report(live, budget.Executed, used("chat-large", "0.06", 4))
	b.sees("#holds", "Every payment has been settled")
	b.sees("#by-model", "0.47275")

	guess := used("chat-next", "0.07", 1)
	guess.Unknown, guess.Estimate, guess.Tokens = true, guess.Amount, &policy.Tokens{Input: 900, Output: 40}
	report(lease("guessed", 0), budget.Executed, guess)
	b.sees("#limits", "0.07 of it estimated")
	b.open("report")
	b.sees("#report-detail", "0.07 estimated", "900 tokens in and 40 out")
}
