//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// askFromShop has an agent ask for a payment in a project with a made-up folder, and gives the hook's answer.
func (h home) askFromShop(id, amount, to, agent string) string {
	cmd := h.command("vaduno-hook", "hook", "--agent", agent)
	cmd.Stdin = strings.NewReader(
		fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/srv/shop","tool_use_id":%q,
		"tool_name":"pay","tool_input":{"amount":%q,"to":%q}}`, id, amount, to))
	out, _ := cmd.CombinedOutput()
	return string(out)
}

// pretendARun reports a made-up job as its meter would, and gives the function that ends it.
func pretendARun(h home) (end func()) {
	ctx, opts := h.t.Context(), budget.Options{Policies: must(config.Load(h.dir)).Policies}
	g := budget.Open(h.dir, opts)
	run := &budget.Run{ID: "eval", Name: "nightly-eval", Budget: new(20 * policy.Unit)}
	call := budget.Call{ID: "lease", Tool: budget.MeterTool, Run: run, Caller: budget.Caller{Agent: "analyst"}}
	used := []policy.Intent{{Amount: 10 * policy.Unit, Currency: "USD", Merchant: "api.models.example"}}
	lease := g.Authorize(ctx, budget.Request{Call: call, Intents: used, Slice: &budget.Slice{Calls: 1}}).Entry
	used[0].Amount, used[0].Model, used[0].Calls = 742*policy.Unit/100, "chat-large", 310
	opts.Now = func() time.Time { return time.Now().Add(time.Hour) } // It then runs on, however slow the browser is.
	must(budget.Open(h.dir, opts).Pulse(ctx, budget.Pulse{Call: call, Progress: budget.Progress{
		Leases: map[string][]policy.Intent{lease: used}, Recent: 148 * policy.Unit / 100,
		Over: policy.Span(6 * time.Minute),
	}}))
	return func() {
		must(g.Settle(ctx, budget.Settlement{Call: call, Outcome: budget.Executed, Lease: true, Intents: used}))
		must(g.Settle(ctx, budget.Settlement{Call: call, Outcome: budget.Executed, Lease: true, End: &budget.RunEnd{}}))
	}
}

func TestAnOwnersDayInChromium(t *testing.T) {
	b, h, _ := localDashboard(t, "")
	b.sees("#welcome", "Set a cap", "vaduno-hook init --home "+h.dir)
	b.sees("#limits", "No limits yet")
	b.until(`location.hash == ""`)
	b.looks("empty")

	// The config and the ledger change, and the page follows without a reload.
	h.configure(dashboardConfig)
	b.sees("#limits", "300.00 left")
	spendADay(h)
	endRun := pretendARun(h)
	h.askFromShop("hold1", "12.5", "gpu.example", "analyst")
	h.askFromShop("hold2", "7.2", "search.example", "deploy")
	h.event("PreToolUse", "over", "250", "gpu.example", "--agent", "scout")
	id := find(h.askFromShop("ask", "49", "domains.example", "deploy"), `apr_\d+`)
	b.sees("#approvals", "49.00 USD to domains.example", `"to":"domains.example"`, "agent deploy", "/srv/shop", id,
		"Expires")
	b.sees("#holds", "agent analyst, workspace research")
	b.sees("#feed", "250.00 USD to gpu.example [pay] · PER_TXN_LIMIT_EXCEEDED")
	b.sees("#by-merchant", "api.models.example")
	b.sees("#by-agent", "scout")
	b.counts("#over-time .columns > *", 24)
	b.lacks("#welcome")
	b.sees("#running", "nightly-eval", "7.42 USD spent of 20.00", "2.58 held", "310 requests", "14.80 USD an hour")
	b.looks("busy") // The README's picture is the top of busy-1240-light.png.

	endRun()
	b.lacks("#running")

	// The keyboard keeps its place while the list is redrawn, and a second Enter confirms nothing.
	b.until(`($("[value$='/approve']").focus(), true)`)
	h.pay("ask2", "60", "APPROVAL_REQUIRED")
	b.counts(".approval", 2)
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Enter))
	b.sees("dialog", "Approve?", id)
	wantText(t, h.run("vaduno-hook", "approvals"), id+"  pending")
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.counts(".approval", 1)
	wantText(t, h.run("vaduno-hook", "approvals"), "approved")
	b.act(`[value$="/reject"]`)
	h.pay("ask3", "60", "rejected")
	b.sees("#approvals", "Nothing is waiting")

	b.click(`#holds [value$="/settle"]`)
	for typed, said := range map[string]string{
		"seven": "“seven” is not an amount", "1,250": "is not an amount", "-1": "is not an amount", "0": "above zero",
	} {
		b.submit("amount", typed)
		b.sees("dialog .error", said)
	}
	b.submit("amount", "7,05")
	b.counts("#holds .item", 1)
	b.act(`#holds [value$="/release"]`)
	b.sees("#holds", "Every payment has been settled")
	wantText(t, h.run("vaduno-hook", "entries"), "released  hold1", "executed  hold2", "7.05 USD")

	h.pay("broke", "3", "")
	h.event("PostToolUseFailure", "broke", "3", "shop.example")
	b.sees("#holds", "3.00 USD to shop.example", "Failed, and still counts")
	b.act(`#holds [value$="/release"]`)
	b.sees("#holds", "Every payment has been settled")

	// Text from a payload stays text, however long.
	h.event("PreToolUse", "markup", "1", "<img src=x onerror=alert(1)>\u202e"+strings.Repeat("w", 150))
	b.sees("#holds", "<img src=x onerror=alert(1)>\ufffd")
	b.counts("main img", 0)

	b.act("#freeze", "reason", "card lost")
	b.sees("#notices", "All spending is frozen", "card lost")
	h.pay("frozen", "1", "FROZEN")
	b.until(`(scrollTo(0, 1e6), scrollY > 640 && $("#notices").getBoundingClientRect().top > 0)`)
	b.looks("frozen")
	b.act("#freeze")
	b.lacks("#notices")
	b.until(`performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin))`)
}

func TestRaisingALimitInChromium(t *testing.T) {
	b, h, _ := localDashboard(t, `policy = { currency = "USD", limits = [{ amount = 20, per = "24h" }] }
agents.scout.limits = [{ amount = 10, per = "24h" }]
`)
	h.pay("a", "20", "")
	h.pay("b", "5", "BUDGET_EXCEEDED")
	b.sees("#notices", "Nothing is left of 20.00 USD per 24h")

	b.click("#raise")
	b.submit()
	b.sees("dialog .error", "Give an amount")
	b.submit("amount", "50", "for", "", "until", "2001-01-01T10:00")
	b.sees("dialog .error", "must be in the future")
	b.looks("raise")
	b.submit("account", "agent:scout", "for", "8h", "reason", "night job")
	b.sees("dialog", "The limit is raised", "A tighter limit still binds")
	b.click("#close")
	b.sees("#raises", "Agent scout: 50.00 USD more", "Ends in 8 hours", "night job")
	b.act(`#raises [value$="/end"]`)
	b.counts("#raises .item", 0)

	b.act("#raise", "amount", "8", "for", "", "until", time.Now().UTC().Add(72*time.Hour).Format("2006-01-02T15:04"))
	b.sees("#raises", "All spending: 8.00 USD more", "Ends in 3 days")
	b.sees("#limits", "8.00 left", "raised by 8.00")
	b.lacks("#notices")
	b.looks("raised")
	h.pay("c", "5", "")
	b.sees("#limits", "3.00 left")
}

func TestTheJournalInChromium(t *testing.T) {
	b, h, _ := localDashboard(t, dashboardConfig)
	spendADay(h)
	h.event("PreToolUse", "over", "250", "gpu.example", "--agent", "scout")
	h.configure(strings.Replace(dashboardConfig, "per_transaction = 100", "per_transaction = 90", 1))
	h.pay("a", "30", "")
	b.open("journal")
	b.sees("#events", "policy per_transaction: from 100.00 to 90.00", "30.00 USD to shop.example")
	b.looks("journal")

	// It stays live, and keeps what it has, after a look further back.
	b.counts("#events .event", 25)
	b.click("#older")
	b.counts("#events .event", 50)
	h.event("PostToolUse", "a", "30", "shop.example")
	b.counts("#events .event", 51)
	b.until(`[...document.querySelectorAll("#events .event")].every((e, i, all) => e.value == all[0].value - i)`)

	b.click("#events .event")
	b.act(`dialog [value$="/refund"]`, "amount", "12.5")
	b.sees("#events .event", "12.50 USD back of 30.00 USD")
	b.click("#events .event:nth-child(2)")
	b.click(`dialog [value$="/refund"]`)
	b.sees("dialog", "17.50 USD is left to refund")
	b.submit("amount", "18")
	b.sees("dialog .error", "at most 17.50")
	b.submit("amount", "")
	b.sees("#events .event", "17.50 USD back of 30.00 USD")
	b.click("#events .event")
	b.sees("dialog", "which leaves 0.00 USD")
	b.lacks(`dialog [value$="/refund"]`)
	b.click("#close")

	// An event shows the policy that judged it, not today's.
	b.set("#search", "per_txn")
	b.counts("#events .event", 1)
	b.click("#events .event")
	b.sees("dialog", `per_transaction = "100.00"`, "vaduno-hook raise add")
	b.looks("event")
}
