//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheTeamPageOffersWhatTheViewerMayDoInChromium(t *testing.T) {
	broken := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(broken.Close)
	config := `policy = { currency = "USD", per_transaction = 60 }
notify = { urls = ["generic+` + broken.URL + `/hook"], on = [] }
workspaces = { lab = { admins = ["lead"] }, ops = {} }
agents.ann = { workspace = "lab", limits = [{ amount = 90, per = "30d" }] }
agents.solo.limits = [{ amount = 25, per = "30d" }]
`
	tt := newTeam(t, config)
	b, s := newBrowser(t), tt.start()
	owner, ann := tt.token("--role", "owner", "--name", "chief"), tt.token("--agent", "ann")
	b.visit(s.url)
	b.signIn(owner)

	// A raise for one payment shows, one downward is refused, and a notice that fails is told of.
	b.click("#raise")
	b.submit("account", "policy", "per_transaction", "90")
	b.sees("dialog", "The limit is raised", "agent:solo has 25.00 USD left")
	b.click("#close")
	b.sees("#limits", "90.00 USD a payment", "raised from 60.00")
	b.click("#raise")
	b.submit("account", "policy", "per_transaction", "10")
	b.sees("dialog .error", "already allows 90.00 USD")
	b.click("#close")
	s.want(owner, "/v1/notify/test", "{}", `"sent":false`)
	b.sees("#warnings", "Notices are not reaching URL 1")

	b.open("team")
	b.sees("#pools", "Agents with no workspace", "Agent solo", "25.00 USD per 30d")
	b.looks("team-unassigned")
	b.act(`[value="pools/agent:solo"]`, "workspace", "lab", "amount", "20")
	b.until(`!$("#pools").innerText.includes("no workspace")`)
	b.act(`[value="pools/workspace:lab"]`, "amount", "100")
	b.click(`#tokens [aria-label$="of chief"]`)
	b.sees("dialog", "last owner's token", "vaduno-server token issue --role owner")
	b.click("#close")
	tt.token("--role", "owner", "--name", strings.Repeat("é", 100))
	b.sees("#tokens", "éé")
	b.click(`#tokens [aria-label$="of chief"]`)
	b.until(`$("dialog").innerText.includes("signed out") && !$("dialog").innerText.includes("last owner")`)
	b.click("#close")
	b.click("#sign-out")

	// The agent moves away and back.
	for _, stay := range [][2]string{{"lab", "31"}, {"ops", "12"}, {"lab", "5"}} {
		tt.configure(strings.Replace(config, `workspace = "lab"`, `workspace = "`+stay[0]+`"`, 1))
		s.want(ann, "/v1/authorize", authorization(stay[1], stay[1]), `"authorized"`, "workspace:"+stay[0])
	}
	b.signIn(tt.token("--role", "admin", "--workspace", "lab", "--name", "lead"))
	b.open("team")
	b.sees("#pools .member", "Agent ann", "36.00 held", "42.00 left")

	// The admin can only lower what the owner has set, and is warned first.
	b.lacks(`#pools [value$="/remove"]`)
	b.sees(`[value="pools/agent:ann"]`, "Set cap")
	b.sees(`[value="pools/agent:solo"]`, "Lower cap")
	b.click(`[value="pools/workspace:lab"]`)
	b.sees("dialog", "Lower the pool", "You cannot undo this")
	b.looks("lower-pool")
	b.submit("amount", "80")
	b.sees("dialog", "has only 44.00 left")
	b.click("#close")
	b.sees("#pools", "80.00 USD per month")

	// A form that was opened before the owner's change is refused in a sentence.

	b.click(`[value="pools/workspace:lab"]`)
	s.want(owner, "/v1/pools", `{"workspace":"lab","amount":"50"}`, "200 ")
	b.submit("amount", "70")
	b.sees("dialog .error", "This could let", "Ask the team's owner.")
	b.until(`!/[A-Z]_[A-Z]/.test($("dialog").innerText)`)
}
