//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
)

func TestClosingTheMonthInChromium(t *testing.T) {
	const policies = `policy = { currency = "USD", timezone = "Pacific/Auckland", limits = [{ amount = 900, per = "month" }] }
agents.scout = {}
rates.EUR = "1.10"
`
	b, h, _ := localDashboard(t, policies+"agents.gone = {}\n")
	now := time.Now().In(must(time.LoadLocation("Pacific/Auckland")))
	first := time.Date(now.Year(), now.Month()-2, 1, 0, 0, 0, 0, now.Location())
	month, end := first.Format("2006-01"), first.AddDate(0, 1, 0)
	record := func(amount, merchant, agent string, at time.Time) {
		h.run("vaduno-hook", "record", "--amount", amount, "--merchant", merchant, "--agent", agent, "--at",
			at.Format(time.RFC3339))
	}
	record("1000", "before.example", "scout", first.Add(-time.Second))
	record("10.1", "gpu.example", "scout", first)
	record("20.2", "gpu.example", "gone", first.AddDate(0, 0, 9))
	record("5", "=cmd.example", "scout", end.Add(-time.Second))
	record("2000", "after.example", "scout", end)
	h.configure(policies)

	b.open("report")
	b.sees("#report-rows", "Nothing was spent")
	b.click("#record")
	b.submit("amount", "25")
	b.sees("dialog .error", "Fill in “Merchant”")
	b.looks("record")
	b.submit("merchant", "invoice.example", "account", "agent:scout", "note", "paid by wire", "at",
		first.AddDate(0, 0, 15).Format("2006-01-02T15:04"))
	b.lacks("dialog")
	wantText(t, h.run("vaduno-hook", "entries", "--json"), "paid by wire")

	// The month is the policy's, and an agent that was removed still appears.
	b.set("#period", month)
	b.sees("#report-total", "60.30 USD")
	b.counts("#report-chart .columns > *", end.AddDate(0, 0, -1).Day())
	b.counts("#report-chart [role=img]", 4)
	b.sees("#report-rows .row", "gpu.example", "30.30", "2 payments")
	b.looks("report")
	b.set("#by", "agent")
	b.sees("#report-rows", "gone", "20.20", "scout", "40.10")

	b.set("#then-by", "merchant")
	b.counts("#report-rows .row", 4)
	folder := t.TempDir()
	must(chromedp.Call(b.ctx, chrome.SetDownloadBehavior,
		chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder}))
	b.click("#download")
	want := h.run("vaduno-hook", "report", "--month", month, "--by", "agent,merchant", "--csv")
	for {
		if file, _ := os.ReadFile(filepath.Join(folder,
			"vaduno-"+month+"-by-agent-merchant.csv")); strings.TrimSpace(string(file)) == want {
			break
		} else if b.ctx.Err() != nil {
			t.Fatalf("downloaded:\n%s\nwant:\n%s", file, want)
		}
		time.Sleep(100 * time.Millisecond)
	}

	b.set("#then-by", "")
	b.counts("#report-rows .row", 2)
	b.click("#report-rows .row")
	b.sees("#filters", "Agent: scout")
	b.sees("#report-total", "40.10 USD")
	b.click("#filters button")

	// A range includes its last day.
	b.set("#period", "range")
	b.set("#first-day", month+"-02")
	b.set("#last-day", month+"-10")
	b.sees("#report-total", "20.20 USD")
	b.looks("range")
	b.set("#last-day", month+"-01")
	b.sees("#report-error", "The last day is before the first")
	b.lacks("#report-total")

	b.set("#period", "all")
	b.sees("#report-total", "3060.30 USD")
	h.pay("live", "4", "")
	b.sees("#report-detail", "4.00 held")

	// Currencies are never added together.
	h.run("vaduno-hook", "record", "--amount", "7", "--currency", "EUR", "--merchant", "euro.example")
	b.sees("#report-detail", "also 7.00 EUR")
	b.sees("#report-total", "3060.30 USD spent")
	b.set("#report-currency", "EUR")
	b.sees("#report-total", "7.00 EUR")
	b.counts("#report-rows .row", 1)
}
