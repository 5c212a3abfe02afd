//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestRunningATeamInChromium(t *testing.T) {
	tt := newTeam(t, `approvals = "queue"
policy = { currency = "USD", ask_above = 50, limits = [{ amount = 1000, per = "30d" }] }
workspaces = { lab = { limits = [{ amount = 200, per = "30d" }] }, finance = {} }
agents = { ann = { workspace = "lab" }, bo = { workspace = "lab" }, cyrus = { workspace = "finance" } }
`)
	b, s := newBrowser(t), tt.start()
	b.visit(s.url)
	b.set("#token", tt.token("--agent", "bo"))
	b.click("#sign-in button")
	b.sees("#sign-in-error", "admin or owner")
	owner := tt.token("--role", "owner", "--name", "chief")
	b.signIn(owner)
	b.sees("#welcome", "init --server "+s.url)

	b.open("team")
	b.click(`[value="pools/workspace:lab"]`)
	b.submit("amount", "750")
	b.sees("dialog", "The pool is set", "A tighter limit still binds")
	b.click("#close")
	b.sees("#pools", "750.00 USD per month")
	b.act(`[value="pools/workspace:lab"]`, "amount", "100")
	b.sees("#pools", "100.00 USD per month", "set by chief")

	issue := func(fields ...string) string {
		b.click("#issue")
		b.submit(fields...)
		b.sees("#secret", "vdn_")
		secret := b.text(`$("#secret").textContent`)
		b.click("#close")
		b.until(`!document.body.textContent.includes("vdn_")`)
		return secret
	}
	admin, cyrus := issue("name", "lead", "role", "admin", "workspace", "lab"), issue("name", "desk", "account",
		"agent:cyrus")
	s.want(cyrus, "/v1/authorize", `{"tool_use_id":"a","intents":[{"amount":"33.33","merchant":"payroll.example"}]}`,
		"agent:cyrus")
	b.sees("#tokens", "chief (you)", "lead", "desk")
	b.looks("team")
	b.open("overview")
	b.sees("#holds", "payroll.example", "agent cyrus, workspace finance")
	b.click("#sign-out")
	b.forgot("payroll.example", "cyrus", "chief")

	// An admin sees and does what its workspace allows.
	b.signIn(admin)
	b.sees("#who", "lead, admin of lab")
	b.lacks("#freeze")
	b.open("team")
	ann := issue("name", "laptop", "account", "agent:ann")
	b.click(`[value="pools/workspace:lab"]`)
	b.submit("amount", "150")
	b.sees("dialog .error", "at most 100.00")
	b.click("#close")
	b.act(`[value="pools/agent:ann"]`, "amount", "5", "per", "week")
	s.want(ann, "/v1/authorize", authorization("b", "8"), "BUDGET_EXCEEDED")
	b.open("overview")
	b.click("#raise")
	b.until(`[...$("dialog [name=account]").options].map(o => o.value) == "agent:ann"`)
	b.submit("amount", "70")
	b.sees("#raises", "Agent ann: 70.00 USD more")
	s.want(ann, "/v1/authorize", authorization("c", "8"), "pay_")
	id := find(s.want(ann, "/v1/authorize", authorization("d", "60"), "APPROVAL_REQUIRED"), `apr_\d+`)
	b.visit(s.url + "/#approval=" + id)
	b.sees("dialog", "agent ann, workspace lab")
	b.click(`dialog [value$="/approve"]`)
	b.sees("#approvals", "Nothing is waiting")
	s.want(ann, "/v1/authorize", authorization("e", "60"), "pay_")
	b.sees("#limits", "898.67 left", "others share it")
	b.looks("admin")
	b.open("report")
	b.set("#period", "all")
	b.act("#record", "amount", "2", "merchant", "invoice.example")
	b.sees("#report-page", "2.00 USD spent", "68.00 held")
	b.open("journal")
	b.sees("#events", "invoice.example")
	b.until(`!/payroll|cyrus|finance|33\.33/.test(document.body.textContent)`)

	// PostgreSQL goes away, and the page is reloaded meanwhile.
	tt.postgres.Crash()
	b.sees("#live", "Stale")
	b.do(chromedp.Reload())
	b.sees("#notices", "The server is away", "cannot reach its database")
	b.lacks("#sign-in")
	b.looks("away")
	must(0, tt.postgres.Resume())
	b.sees("#events", "invoice.example")

	must(0, s.Process.Kill())
	_ = s.Wait() // Its port is free only once it has ended.
	b.sees("#live", "Stale")
	s = tt.start("--listen", strings.TrimPrefix(s.url, "http://"))
	b.sees("#live", "Live")

	b.open("team")
	b.act(`#pools .member [value$="/remove"]`)
	b.lacks(`#pools [value$="/remove"]`)
	b.act(`#tokens [aria-label$="of laptop"]`)
	b.sees("#tokens", "Revoked")
	s.want(ann, "/v1/status", "", "401 ")

	// When the viewer's own token is revoked, the page empties itself.
	s.want(owner, "/v1/tokens/"+find(s.want(admin, "/v1/whoami", ""), `tok_\w+`)+"/revoke", "{}", "200 ")
	b.sees("#sign-in-error", "revoked")
	b.forgot("invoice.example", "laptop")
}
