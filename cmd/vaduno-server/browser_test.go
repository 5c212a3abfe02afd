//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "a folder to save the dashboard's screenshots in")

const dashboardConfig = `approvals = "queue"
policy = { currency = "USD", per_transaction = 100, ask_above = 40, limits = [{ amount = 300, per = "24h" }, { amount = 2000, per = "30d" }] }
workspaces.research.limits = [{ amount = 190, per = "24h" }]
agents = { scout = { workspace = "research" }, analyst = { workspace = "research" }, deploy.limits = [{ calls = 20, per = "24h" }] }
`

type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testkit.Skip(t, "needs chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, closeAllocator := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); closeAllocator(); stop() })
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// until waits for an expression to hold. The page's own policy forbids the eval that chromedp.Poll needs.
func (b browser) until(expression string) {
	b.t.Helper()
	for range 600 {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); holds {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
	b.t.Fatalf("never held: %s\n%s", expression, page)
}

func (b browser) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("(e => e.checkVisibility() && e.innerText.includes(%q))(document.querySelector(%q))", text, selector))
}

func (b browser) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

// act presses a button, fills in the dialog's field if there is text for it, and confirms.
func (b browser) act(selector, text string) {
	b.t.Helper()
	if b.click(selector); text != "" {
		b.do(chromedp.SendKeys(chromedp.CSS("dialog input"), text))
	}
	b.click("#confirm")
	b.until(`!document.querySelector("dialog").open`)
}

// looks checks that the page fits a desktop and a phone, in light and dark.
func (b browser) looks(name string) {
	b.t.Helper()
	for _, view := range []struct {
		width  int64
		scheme string
	}{{390, "dark"}, {390, "light"}, {1240, "dark"}, {1240, "light"}} {
		b.do(chromedp.EmulateViewport(view.width, 900))
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}}}))
		b.until(fmt.Sprintf(`innerWidth == %d && document.documentElement.scrollWidth <= innerWidth`, view.width))
		b.until(fmt.Sprintf(`(parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128) == %t`, view.scheme == "dark"))
		if *screenshots != "" {
			path := filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, view.width, view.scheme))
			must(0, os.WriteFile(path, must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o600))
		}
	}
}

// spendADay makes made-up payments over the last day, through a guard whose clock is set back.
func spendADay(h home) {
	var now time.Time
	g := guard.Open(h.dir, guard.Options{Policies: must(config.Load(h.dir)).Policies, Now: func() time.Time { return now }})
	merchants := []string{"api.models.example", "gpu.example", "search.example", "domains.example", "sms.example"}
	for i := range 26 {
		now = time.Now().Add(-time.Duration(26-i)*50*time.Minute + time.Duration(i*i%5)*9*time.Minute)
		req := guard.Request{
			Call:    guard.Call{ID: fmt.Sprint("day", i), Tool: "pay", Caller: guard.Caller{Agent: []string{"scout", "analyst", "scout", "deploy"}[i%4]}},
			Intents: []policy.Intent{{Rule: "pay", Amount: policy.Amount(60+i*i*37%1300) * policy.Unit / 100, Merchant: merchants[i*7%11%5]}},
		}
		must(0, g.Execute(h.t.Context(), req, func(context.Context) error { return nil }))
	}
}

func TestDashboardInChromium(t *testing.T) {
	b := newBrowser(t)
	h, s := localServer(t, "")
	b.do(chromedp.Navigate(s.url))
	b.sees("#sign-in", "Sign in")
	b.looks("sign-in")
	b.do(chromedp.Navigate(s.url + "/#token=" + s.token))
	b.sees("#limits", "No limits yet")
	b.until(`location.hash == ""`)
	b.looks("empty")

	// The config and the ledger change, and the page follows without a reload.
	h.configure(dashboardConfig)
	b.sees("#limits", "300.00 left")
	spendADay(h)
	h.event("PreToolUse", "hold1", "12.5", "gpu.example", "--agent", "analyst")
	h.event("PreToolUse", "hold2", "7.2", "search.example", "--agent", "deploy")
	h.event("PreToolUse", "over", "250", "gpu.example", "--agent", "scout")
	h.event("PreToolUse", "ask", "49", "domains.example", "--agent", "deploy")
	b.sees("#approvals", "49.00 USD to domains.example")
	b.sees("#feed", "250.00 USD to gpu.example")
	b.sees("#by-merchant", "api.models.example")
	b.sees("#by-agent", "scout")
	b.until(`document.querySelectorAll(".columns > *").length == 24`)
	b.looks("busy")

	b.act(`[value$="/approve"]`, "")
	b.sees("#approvals", "Nothing is waiting") // The page must not move under the next click.
	wantText(t, h.run("vaduno-hook", "approvals"), "approved")
	b.act(`#holds [value$="/settle"]`, "7.05")
	b.until(`document.querySelectorAll("#holds .item").length == 1`)
	b.act(`#holds [value$="/release"]`, "")
	b.sees("#holds", "Every payment has been settled")
	wantText(t, h.run("vaduno-hook", "entries"), "released  hold1", "executed  hold2        7.05 USD")
	h.pay("ask2", "60", "APPROVAL_REQUIRED")
	b.act(`[value$="/reject"]`, "")
	h.pay("ask3", "60", "rejected")
	b.sees("#approvals", "Nothing is waiting")

	// The journal shows the policy that judged an event, not today's.
	h.configure(strings.Replace(dashboardConfig, "per_transaction = 100", "per_transaction = 90", 1))
	b.sees("#limits", "90.00 USD a payment")
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "per_txn"))
	b.until(`document.querySelectorAll("#journal .event").length == 1`)
	b.click("#journal .event")
	b.sees("dialog", `per_transaction = "100.00"`)
	b.looks("event")
	b.click("dialog button")

	// Text from a payload stays text, however long.
	h.event("PreToolUse", "markup", "1", "<img src=x onerror=alert(1)>\u202e"+strings.Repeat("w", 150))
	b.sees("#holds", "<img src=x onerror=alert(1)>\ufffd")
	b.until(`!document.querySelector("main img")`)

	b.act("#freeze", "card lost")
	b.sees("#notices", "card lost")
	h.pay("frozen", "1", "FROZEN")
	b.looks("frozen")
	b.do(chromedp.Reload())
	b.sees("#freeze", "Unfreeze")
	b.until(`performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin))`)

	_ = s.Process.Kill()
	b.sees("#notices", "out of date")
}

func TestMeteredSpendInChromium(t *testing.T) {
	b := newBrowser(t)
	h, s := localServer(t, dashboardConfig)
	b.do(chromedp.Navigate(s.url + "/#token=" + s.token))
	b.sees("#by-merchant", "No merchant")
	b.until(`!document.querySelector("#models").checkVisibility()`)

	var now time.Time
	g := guard.Open(h.dir, guard.Options{Policies: must(config.Load(h.dir)).Policies, Now: func() time.Time { return now }})
	used := func(model, amount string, calls int64) policy.Intent {
		return policy.Intent{Model: model, Amount: must(policy.ParseAmount(amount)), Calls: calls, Merchant: "api.models.example", Category: "llm"}
	}
	lease := func(id string, age time.Duration) guard.Settlement {
		now = time.Now().Add(-age)
		call := guard.Call{ID: id, Tool: guard.MeterTool, Caller: guard.Caller{Agent: "scout"}}
		g.Authorize(t.Context(), guard.Request{Call: call, Intents: []policy.Intent{used("first", "0.001", 0)}, Slice: &guard.Slice{Amount: policy.Unit / 2, Calls: 1000}})
		return guard.Settlement{Call: call, Lease: true}
	}
	report := func(s guard.Settlement, outcome guard.Outcome, intents ...policy.Intent) {
		s.Outcome, s.Intents = outcome, intents
		must(g.Settle(t.Context(), s))
	}

	report(lease("tiny", 5*time.Hour), guard.Executed, used("embed-small", "0.000004", 2))
	b.sees("#by-model", "0.000004")
	b.sees("#total", "0.000004 USD")
	b.sees(".scale", "0.000002")
	report(lease("done", 3*time.Hour), guard.Executed, used("chat-large", "0.41275", 37), used("<b>chat-mini</b>", "0.01893", 612))
	lease("killed", time.Hour)
	live := lease("live", 0)
	now = now.Add(time.Hour) // Its report then keeps it running, however slow the browser is.
	report(live, guard.Running, used("chat-large", "0.05", 3), used("", "0.2", 400))
	b.sees("#by-model", "0.46275")
	b.sees("#by-model", "40 requests")
	b.sees("#by-model", "<b>chat-mini</b>")
	b.sees("#journal", "0.43168 USD to api.models.example: chat-large 0.41275 (37 requests)")
	b.sees("#journal", "lease trimmed")

	// Only the lease whose meter has gone is offered for release.
	b.sees("#holds .item:first-child", "A lease of 0.25 USD for api.models.example, spent so far: chat-large 0.05 (3 requests)")
	b.sees("#holds .item:first-child", "Running")
	b.sees("#holds .item:last-child", "its meter stopped reporting")
	b.until(`!document.querySelector("#holds .item:first-child button")`)
	b.looks("metered")
	b.act(`#holds [value$="/release"]`, "")
	b.until(`document.querySelectorAll("#holds .item").length == 1`)
	report(live, guard.Executed, used("chat-large", "0.06", 4))
	b.sees("#holds", "Every payment has been settled")
	b.sees("#by-model", "0.47275")
}
