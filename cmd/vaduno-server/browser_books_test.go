//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

const (
	rentRule = `
[[rule]]
name = "rent"
tool = "rent"
ask = "it has no price"
merchant = "racks.example"
`
	booksConfig = `approvals = "queue"
rates.EUR = "1.10"
policy = { currency = "USD", timezone = "America/Los_Angeles", limits = [{ amount = 5000, per = "24h" }] }
workspaces = { lab = {}, ops = {} }
agents = { ann = { workspace = "lab" }, cy = { workspace = "ops" } }
`
)

// books is a browser that is signed in, the machine of an agent, and a terminal that acts on the same ledger.
type books struct {
	browser
	agent    home
	machine  *metered.Home
	operator desk
}

func TestCorrectingTheBooksOfAHomeInChromium(t *testing.T) {
	if !loopback.Alone(t, bin) {
		return
	}
	b, machine := newBrowser(t), metered.New(t, booksConfig+rentRule+payRule)
	h := home{t, machine.Dir}
	s := h.serve()
	b.visit(s.url + "/#token=" + s.token)
	b.sees("#live", "Live")
	k := books{b, h, machine, desk{h, ""}}
	k.keep(func(prices string) { h.configure(prices + booksConfig + rentRule) })

	// A hold's call comes from the host's transcript, and is masked.
	h.pay("told", "8", "")
	row := `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"told","input":` +
		`{"invoice":"in_77","password":"hunter2"}}]}}`
	must(0, os.WriteFile(filepath.Join(h.dir, "transcript"), []byte(row+"\n"), 0o600))
	b.open("overview")
	b.sees("#holds pre", `{"invoice":"in_77","password":"MASKED"}`)

	// A failure counts for as long as some window holds it.
	h.event("PostToolUseFailure", "told", "8", "shop.example")
	b.sees("#holds", "Failed, and still counts")
	h.configure(strings.Replace(booksConfig, `"24h"`, `"1s"`, 1))
	b.sees("#holds", "Failed, and outside every limit now")
}

func TestCorrectingTheBooksOfAWorkspaceInChromium(t *testing.T) {
	if !loopback.Alone(t, bin) {
		return
	}
	postgres := pgtest.New(t)
	tt := testTeam{newHome(t, booksConfig), postgres, must(postgres.Database())}
	b, s, machine := newBrowser(t), tt.start(), metered.New(t, rentRule+payRule)
	machine.Run("init", "--no-register", "--server", s.url, "--token", tt.token("--agent", "ann"))
	admin := tt.token("--role", "admin", "--workspace", "lab", "--name", "lena")

	// Another workspace has an estimate, and has used a record's key.
	request, settlement := leaseOf("other", "cy", "executed", lostLine)
	cy, other := tt.token("--agent", "cy"), tt.token("--role", "admin", "--workspace", "ops", "--name", "otto")
	s.want(cy, "/v1/authorize", request, `"authorized"`)
	s.want(cy, "/v1/settle", settlement, "200 ")
	const record = `{"amount":"1","merchant":"keys.example","key":"7","at":"2020-01-01T00:00:00Z"}`
	theirs := find(s.want(other, "/v1/records", record, "workspace:ops"), `pay_\d+`)
	s.want(admin, "/v1/records", record, "workspace:lab")
	s.want(admin, "/v1/entries/"+theirs+"/settle", `{"free":true}`, "403 ")

	b.visit(s.url)
	b.signIn(admin)
	h := home{t, machine.Dir}
	books{b, h, machine, desk{h, admin}}.keep(func(prices string) { tt.configure(prices + booksConfig) })
	s.want(other, "/v1/report", "", `"estimated":"0.75"`)
	tt.run("vaduno-server", "verify", "--postgres", tt.database)
}

// keep does an owner's bookkeeping. addPrices puts some lines at the top of the server's config.
func (k books) keep(addPrices func(string)) {
	must(chromedp.Call(k.ctx, emulation.SetTimezoneOverride,
		emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"}))
	k.settleOneOfTwoHolds()
	k.takeBackAnApprovalAndPriceItsCall()
	k.correctAPayment()
	k.correctTheEstimatesOfAScript(addPrices)
	k.recordOnce()
}

func (k books) settleOneOfTwoHolds() {
	k.agent.pay("first", "30", "")
	k.agent.pay("second", "30", "")
	id := find(k.operator.try("entries --state held"), `pay_\d+`)
	k.sees("#holds .item:last-child", "30.00 USD to shop.example", id, "call first", " P") // The zone is PST or PDT.
	k.sees("#holds .item:first-child", "call second")
	k.until(`/ P[SD]T$/.test($("#feed time").textContent)`)
	k.looks("holds")

	k.click(`#holds [value="entries/` + id + `/settle"]`)
	k.sees("dialog", id, "call first")
	k.submit("amount", "3000")
	k.sees("dialog .error", "3000.00 USD is 100 times the 30.00 USD")
	k.looks("large")
	k.operator.try("entries --state executed --merchant shop.example", "No entries")
	k.click("#insist")
	k.counts("#holds .item", 1)
	k.operator.try("entries", "executed  first", "3000.00 USD")
	k.act(`#holds [value$="/release"]`)
}

func (k books) takeBackAnApprovalAndPriceItsCall() {
	rent := func(event, id string) string {
		cmd := k.agent.command("vaduno-hook", "hook")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(
			`{"hook_event_name":%q,"session_id":"s","tool_use_id":%q,"tool_name":"rent","tool_input":{}}`, event, id))
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	id := find(rent("PreToolUse", "r1"), `apr_\d+`)
	k.act(`[value$="/approve"]`)
	k.sees("#approved", id, "not used yet")
	k.looks("approved")
	k.act(`#approved [value$="/withdraw"]`)
	wantText(k.t, rent("PreToolUse", "r2"), "APPROVAL_REQUIRED", id)
	k.act(`[value$="/approve"]`)
	wantText(k.t, rent("PreToolUse", "r3"), "{}")
	rent("PostToolUse", "r3")
	k.counts("#approved .item", 0)
	k.operator.try("! withdraw "+id, "is used")

	k.open("report")
	k.sees("#report-doubts", "1 unpriced call ran")
	k.sees("#report-rows", "racks.example", "No price")
	k.click(`#report-doubts [value="unpriced"]`)
	k.counts("#payments .item", 1)
	k.sees("#payments", "Unpriced", "Set price")
	k.looks("unpriced")
	k.act(`#payments [value$="/settle"]`, "amount", "12")
	k.sees("#report-total", "3012.00 USD spent")
	k.lacks("#report-doubts .item")
	k.click(`#filters [value="only"]`)
	k.lacks("#report-payments")
}

func (k books) correctAPayment() {
	k.operator.try("record --amount 9000 --currency EUR --merchant euro.example --note dinner --at " +
		time.Now().Add(-48*time.Hour).Format(time.RFC3339))
	k.set("#period", "range")
	k.set("#first-day", "2021-01-01")
	k.sees("#first-day-zone", "America/Los_Angeles")
	k.sees("#report-detail", "also 9000.00 EUR spent")
	k.sees("#report-total", "3012.00 USD spent")

	k.click("#report-rows .row")
	k.sees("#payments", "3000.00 USD to shop.example", "Released")
	k.until(`document.activeElement.id == "payments-title"`)
	k.do(chromedp.Reload())
	k.sees("#report-title", "2021", "Merchant: shop.example")
	k.until(`$("#period").value == "range" && $("#by").value == "agent"`)
	k.act(`#payments .item:last-child [value$="/settle"]`, "amount", "30")
	k.sees("#report-total", "30.00 USD spent")
	k.looks("payments")
	k.operator.try("report --merchant shop.example --json", `"spent":"30.00","held":"0.00","refunded":"0.00"`)

	folder := k.t.TempDir()
	must(chromedp.Call(k.ctx, chrome.SetDownloadBehavior,
		chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder}))
	k.click("#download")
	k.machine.Eventually("the file names its filter", func() bool {
		names, _ := filepath.Glob(filepath.Join(folder, "vaduno-2021-01-01-to-*-merchant-shop.example-by-agent.csv"))
		return len(names) == 1 && strings.Contains(string(must(os.ReadFile(names[0]))), "with merchant=shop.example")
	})

	k.until(`(location.hash += "&only=estimated")`)
	k.sees("#filters", "Listing: estimated")
	k.click("#download")
	k.sees("#toast", "not only of the estimated ones")

	k.until(`(history.go(-2), true)`)
	k.lacks("#report-payments")
	k.set("#report-currency", "EUR")
	k.sees("#report-total", "9000.00 EUR spent")
	k.click("#report-rows .row")
	k.sees("#payments", "Note: dinner", "recorded by hand")
	k.act(`#payments [value$="/settle"]`, "amount", "0")
	k.sees("#report-rows", "Nothing was spent in this period with Merchant: euro.example")
	k.sees("#payments", "0.00 EUR to euro.example")
}

func (k books) correctTheEstimatesOfAScript(addPrices func(string)) {
	script := func(model string) {
		job := k.machine.Start()
		wantText(k.t, job.Send("https://api.openai.com/v1/chat/completions", `{"model":"`+model+
			`","service_tier":"default","max_tokens":333,"messages":[{"role":"user","content":"hi"}]}`), "200 ")
		job.End()
	}
	script("gpt-4o-mini")
	exact := k.machine.Billed()
	k.until(`location.hash = "#report?period=all&merchant=api.openai.com&by=run"`)
	k.sees("#report-total", exact.String()+" USD spent") // It is far below a cent.
	k.lacks("#report-doubts .item")

	const unlisted, correct = "gpt-6.3-astra", `#report-doubts [value="estimates/settle"]`
	script(unlisted)
	k.sees("#report-doubts", "0.03 USD is estimated")
	k.sees("#report-total", "0.03 USD spent")
	k.sees("#payments", "Estimate")
	k.looks("estimates")

	// A total is shared only among the estimates that were on the page when its form was opened.
	k.click(correct)
	script(unlisted)
	k.submit("amount", "0.04")
	k.sees("dialog .error", "Nothing was corrected")
	k.click("#close")
	k.sees("#report-doubts", "0.05 USD is estimated")
	k.click(correct)
	k.submit("amount", "5")
	k.click("#insist")
	k.sees("dialog", "Corrected 2 of 2 estimates")
	k.click("#close")
	k.sees("#report-total", "5.00 USD spent")

	script(unlisted)
	k.click(correct)
	k.submit()
	k.sees("dialog", "Corrected 0 of 1 estimate", "a price is not known")
	k.click("#close")
	addPrices(`prices."` + unlisted + `" = { input = "8.00", output = "40.00" }` + "\n")
	k.click(correct)
	k.submit()
	k.sees("dialog", "Corrected 1 of 1 estimate", "and exact")
	k.click("#close")
	k.sees("#report-total", "5.01 USD spent")
	k.operator.try("settle --estimates", "There are no estimates")

	k.click("#report-rows .row")
	k.sees("#filters", "Run: run_")
	k.counts("#payments .item", 1)
}

func (k books) recordOnce() {
	k.until(`location.hash = "#report?period=2024-12&by=project"`)
	k.sees("#report-title", "December 2024")
	k.click("#record")
	k.sees("dialog", "In America/Los_Angeles")
	k.submit("amount", "25", "merchant", "invoice.example", "project", "shop")
	k.sees("dialog .error", "whole folder")
	k.submit("project", "/srv/shop/", "at", "2024-03-10T02:30")
	k.sees("dialog .error", "no such time in America/Los_Angeles")

	// The first answer is lost on its way back.
	k.until(`(real => window.fetch = async (path, how) => {
		const answer = await real(path, how);
		if (how.method == "GET") return answer;
		window.fetch = real;
		throw new TypeError("lost");
	})(window.fetch.bind(window))`)
	k.submit("at", "2024-12-01T08:00")
	k.sees("dialog .error", "booked only once")
	k.submit()
	k.lacks("dialog")
	k.sees("#report-rows", "/srv/shop", "25.00 spent", "1 payment")
	entries := k.operator.try("entries --month 2024-12 --json", `"at":"2024-12-01T16:00:00Z"`)
	if strings.Count(entries, "\n") != 1 {
		k.t.Errorf("the record was booked as:\n%s", entries)
	}

	// The same payment, made again on purpose, is another.
	k.act("#record", "amount", "25", "merchant", "invoice.example", "project", "/srv/shop", "at", "2024-12-01T08:00")
	k.sees("#report-total", "50.00 USD spent")
}
