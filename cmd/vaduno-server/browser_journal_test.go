//go:build unix

package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// noticeLinks receives a home's notices. Its config is the line that sends them.
type noticeLinks struct {
	*webhook
	t      *testing.T
	config string
}

func newNoticeLinks(t *testing.T) noticeLinks {
	hook := &webhook{}
	receiver := httptest.NewServer(hook)
	t.Cleanup(receiver.Close)
	return noticeLinks{
		hook, t,
		fmt.Sprintf("notify = { urls = [%q], dashboard = \"https://desk.example\" }\n", "generic+"+receiver.URL),
	}
}

// next waits for a notice whose link ends in a pattern, and gives that link's path.
func (n noticeLinks) next(pattern string) string {
	n.t.Helper()
	for range 1200 {
		notice := n.take("https://desk.example/" + pattern)
		if notice != "" {
			return "/" + find(notice, pattern)
		}
		time.Sleep(100 * time.Millisecond)
	}
	n.t.Fatalf("no notice links to %s", pattern)
	return ""
}

func TestRaisingFromADenialInChromium(t *testing.T) {
	phone := newNoticeLinks(t)
	b := newBrowser(t)
	h, s := localServer(t,
		phone.config+`policy = { currency = "USD", per_transaction = 50, limits = [{ amount = 60, per = "24h" }] }
agents.scout = {}
`)
	wantText(t, h.askFromShop("a", "72.5", "gpu.example", "scout"), "PER_TXN_LIMIT_EXCEEDED")

	// The notice's link outlasts signing in, and the home has no payment yet.
	b.visit(s.url + phone.next(`#journal\?event=\d+`))
	b.sees("#sign-in", "Sign in")
	b.visit(s.url + "/#token=" + s.token)
	b.sees("dialog", "72.50 USD to gpu.example", "agent scout", "claude", "/srv/shop")
	b.looks("denial")
	b.click("#close")
	b.open("overview")
	b.sees("#welcome", "Start here")
	b.sees("#feed", "denied", "72.50 USD to gpu.example")

	// The form has what the payment needs when it opens, and the result says if that is no longer enough.
	b.click("#feed .event")
	b.sees("dialog", "72.50 USD to gpu.example")
	spend := func(amount string) string {
		return find(h.run("vaduno-hook", "record", "--amount", amount, "--merchant", "job.example"), `pay_\d+`)
	}
	before := spend("3.201")
	b.click(`dialog [value="raise"]`)
	b.until(`[...new FormData($("dialog form")).values()].slice(0, 4) == "policy,15.71,72.50,1h"`)
	meanwhile := spend("2")
	b.submit("amount", "12.50")
	b.sees("dialog", "The payment would still be denied", "needs 72.50 USD")
	b.click("#close")
	h.run("vaduno-hook", "refund", before)
	h.run("vaduno-hook", "refund", meanwhile)
	b.sees("#raises", "12.50 USD more")
	wantText(t, h.askFromShop("b", "72.5", "gpu.example", "scout"), "0.00 USD left")
	b.sees("#limits", "0.00 left")
	b.sees("#notices", "0.00 is spent, and 72.50 is held")
	b.sees("#total", "0.00 USD spent")
	b.sees("#total-detail", "72.50 more is held")

	// No raise ends a freeze.
	b.act("#freeze")
	h.pay("c", "1", "FROZEN")
	b.sees("#feed .event", "FROZEN")
	b.click("#feed .event")
	b.sees("dialog", "frozen")
	b.lacks(`dialog [value="raise"]`)
	b.visit(s.url + "/#journal?event=9999")
	b.sees("dialog", "cannot be shown")
}

func TestAWorkspacesDenialsAndTokensInChromium(t *testing.T) {
	phone := newNoticeLinks(t)
	tt := newTeam(t, phone.config+`policy = { currency = "USD", limits = [{ amount = 100, per = "24h" }] }
workspaces = { lab = {}, ops = {} }
agents = { ann = { workspace = "lab", limits = [{ amount = 10, per = "24h" }] }, cy = { workspace = "ops" } }
`)
	b, s := newBrowser(t), tt.start()
	ann, owner := tt.token("--agent", "ann", "--name", "laptop"), tt.token("--role", "owner", "--name", "chief")
	tt.token("--agent", "cy", "--name", "payroll")
	s.want(ann, "/v1/authorize", authorization("a", "13"), "BUDGET_EXCEEDED")
	b.visit(s.url + phone.next(`#journal\?event=\d+`))
	admin := tt.token("--role", "admin", "--workspace", "lab", "--name", "lena")
	b.signIn(admin)
	b.click(`dialog [value="raise"]`)
	b.until(`$("dialog [name=account]").value == "agent:ann" && $("dialog [name=amount]").value == "3.00"`)
	b.submit("amount", "500")
	b.sees("dialog", "A tighter limit still binds")
	b.click("#close")
	s.want(ann, "/v1/authorize", authorization("b", "13"), `"authorized"`)

	// An admin cannot raise the root's limit.
	s.want(ann, "/v1/authorize", authorization("c", "90"), "raise add 3.00")
	b.sees("#events .event", "90.00 USD")
	b.click("#events .event")
	b.sees("dialog", "raise add 3.00")
	b.lacks(`dialog [value="raise"]`)
	b.click("#close")

	// Once another workspace has overspent that limit, the least raise would tell by how much.
	s.want(owner, "/v1/records", `{"amount":"347.80","merchant":"payroll.example","agent":"cy"}`, "200 ")
	denial := s.want(ann, "/v1/authorize", authorization("d", "1"), "The team's owner can let it through")
	if seen := denial + s.want(admin, "/v1/events", "", "200 "); strings.Contains(seen, "261.8") {
		t.Errorf("another workspace's sum shows in %s", seen)
	}

	b.set("#kind", "token.")
	b.counts("#events .event", 2)
	b.sees("#events", "member laptop", "admin lena")
	b.click("#sign-out")
	b.forgot("laptop")
	b.signIn(owner)
	b.click("#feed .event")
	b.click(`dialog [value="raise"]`)
	b.until(`$("dialog [name=account]").value == "policy" && $("dialog [name=amount]").value == "261.80"`)
}

func TestSearchingTheJournalInChromium(t *testing.T) {
	b, h, s := localDashboard(t,
		strings.Replace(dashboardConfig, "{ currency", `{ timezone = "Asia/Tokyo", currency`, 1))
	h.askFromShop("held", "12.5", "gpu.example", "scout")
	h.askFromShop("asks", "49", "domains.example", "deploy")
	h.askFromShop("over", "250", "gpu.example", "analyst")
	record := func(merchant, at string) string {
		return h.run("vaduno-hook", "record", "--amount", "30", "--merchant", merchant, "--at", at)
	}
	id := find(record("before.example", "2020-03-01T14:59:00Z"), `pay_\d+`)
	record("first.example", "2020-03-01T15:00:00Z")
	record("last.example", "2020-03-03T14:59:00Z")
	record("after.example", "2020-03-03T15:00:00Z")
	h.run("vaduno-hook", "refund", id, "--amount", "4")
	h.run("vaduno-hook", "refund", id, "--amount", "1.25")
	b.open("journal")
	b.sees("#events .event", "1.25 USD back of 30.00 USD to before.example")

	// Each row is found by all the words that it shows.
	rows := b.text(`[...document.querySelectorAll("#events .event")].map(row =>
		row.value + "\t" + [...row.querySelectorAll("span")].map(part => part.textContent).join(" ")).join("\n")`)
	for row := range strings.SplitSeq(rows, "\n") {
		seq, words, _ := strings.Cut(row, "\t")
		b.visit(s.url + "/#journal?q=no-row-has-this")
		b.counts("#events .event", 0)
		b.set("#search", strings.ReplaceAll(words, "·", ""))
		b.until(fmt.Sprintf(`$("#events .event[value='%s']")`, seq))
	}

	// The days are the policy's, and a record has the date of its spending.
	b.set("#search", "")
	b.set("#journal-first", "2020-03-02")
	b.set("#journal-last", "2020-03-03")
	b.until(`location.hash == "#journal?first=2020-03-02&last=2020-03-03"`)
	b.do(chromedp.Reload())
	b.counts("#events .event", 2)
	b.sees("#events", "first.example", "Mar 2, 2020, 12:00", "GMT+9", "last.example")
	b.sees("#journal-zone", "Asia/Tokyo")
	b.looks("days")
	b.set("#journal-last", "2020-02-01")
	b.sees("#events", "must be later")
	b.sees("#live", "Live")
}
