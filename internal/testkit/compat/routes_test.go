//go:build unix

package compat_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

// newTeam gives the user of a team's server, with an empty database.
func newTeam(t *testing.T, bin string) (u user, postgres *pgtest.Server, database string) {
	postgres = pgtest.New(t)
	database = must(postgres.Database())
	return newUser(t, bin).configure("home.toml").with("VADUNO_POSTGRES", database), postgres, database
}

func (u user) issueToken(flags string) string {
	u.t.Helper()
	return strings.TrimSpace(u.run("vaduno-server token issue " + flags))
}

// An unknown field in a body is an error, so the bodies here pin the fields that each route takes.
func TestRoutes(t *testing.T) {
	pin(t, "routes.txt", func(t *testing.T, bin string, s surface) {
		u, _, _ := newTeam(t, bin)
		member, owner := u.issueToken("--agent scout"), u.issueToken("--role owner --name lead")
		s.report(u, "vaduno-server token revoke | "+find(t, `tok_\w+`, s.report(u, "vaduno-server token issue | --agent scout")))
		s.report(u, "vaduno-server token list")
		api := u.serve()
		call := func(token, route, id, body string) string {
			t.Helper()
			name, _, _ := strings.Cut(route, "?")
			return s.addFields(t, name, api.expect(200, token, strings.Replace(route, "ID", id, 1), body))
		}
		authorize := func(id, amount, idPattern string) string {
			t.Helper()
			return find(t, idPattern, call(member, "POST /v1/authorize", "", `{"tool_use_id":"`+id+`","session_id":"s","attempt":"`+id+`",
				"tool":"pay","digest":"d","via":"user","shell":true,"transcript":"/nonexistent/s.jsonl","unattended":true,
				"agent":"scout","project":"/src","workspace":"lab","subagent":"helper",
				"intents":[{"rule":"pay","amount":"`+amount+`","currency":"USD","merchant":"shop.example"}]}`))
		}

		call("", "GET /healthz", "", "")
		call(member, "GET /v1/whoami", "", "")
		call(member, "POST /v1/check", "", `{"tool_use_id":"a","intents":[{"amount":"61"}]}`)
		first, second, third := authorize("a", "5", `pay_\d+`), authorize("b", "4", `pay_\d+`), authorize("c", "3", `pay_\d+`)
		call(member, "GET /v1/holds", "", "")
		call(member, "GET /v1/status?session=s", "", "")
		call(owner, "GET /v1/entries?state=held&limit=5", "", "")
		call(member, "POST /v1/settle", "", `{"tool_use_id":"a","session_id":"s","outcome":"executed","intents":[{"amount":"5","charged":"6"}]}`)
		call(owner, "GET /v1/entries/ID", first, "")
		call(owner, "POST /v1/entries/ID/refund", first, `{"amount":"1"}`)
		call(owner, "POST /v1/entries/ID/settle", second, `{"amount":"4"}`)
		call(owner, "POST /v1/entries/ID/release", third, "")
		call(owner, "POST /v1/approvals/ID/approve", authorize("d", "21", `apr_\d+`), "")
		call(owner, "POST /v1/approvals/ID/reject", authorize("e", "22", `apr_\d+`), "")
		call(owner, "GET /v1/approvals?state=approved", "", "")
		call(owner, "GET /v1/spend?step=1h&steps=3", "", "")
		pool := find(t, `grant_\d+`, call(owner, "POST /v1/pools", "", `{"workspace":"lab","agent":"scout","amount":"50","per":"total","currency":"USD"}`))
		call(owner, "GET /v1/grants/ID", pool, "")
		call(owner, "POST /v1/grants/ID/revoke", pool, "")
		call(owner, "POST /v1/grants/ID/remove", pool, "")
		call(owner, "POST /v1/reset", "", `{"accounts":["policy"]}`)
		issued := call(owner, "POST /v1/tokens", "", `{"role":"member","name":"second","agent":"scout","workspace":"lab"}`)
		call(owner, "POST /v1/tokens/ID/revoke", find(t, `tok_\w+`, issued), "")
		call(owner, "GET /v1/tokens", "", "")
		call(owner, "POST /v1/session", "", "")
		call(owner, "POST /v1/freeze", "", `{"reason":"audit"}`)
		call(owner, "GET /v1/status", "", "")
		call(owner, "POST /v1/unfreeze", "", "")
		call(owner, "GET /v1/events?after=0&limit=500", "", "")
		call(owner, "GET /v1/events?q=shop&kind=entry&before=1000&limit=1", "", "")

		s.addFields(t, "400", api.expect(400, member, "POST /v1/authorize", `{"no_such_field":1}`))
		s.addFields(t, "401", api.expect(401, "vdn_unknown", "GET /v1/status", ""))
		s.addFields(t, "403", api.expect(403, member, "POST /v1/freeze", ""))
		s.addFields(t, "404", api.expect(404, owner, "GET /v1/entries/pay_999", ""))
		s.addFields(t, "409", api.expect(409, owner, "POST /v1/entries/"+third+"/refund", ""))
		s["GET /"] = strings.Contains(api.expect(200, "", "GET /", ""), "<html")
		for line := range strings.Lines(api.expect(200, owner, "GET /metrics", "")) {
			if strings.HasPrefix(line, "vaduno_") {
				name := find(t, `^\w+`, line)
				s["GET /metrics: "+name] = true
				for _, label := range metricLabel.FindAllStringSubmatch(line, -1) {
					s["GET /metrics: "+name+", label "+label[1]] = true
				}
			}
		}
	})
}

var metricLabel = regexp.MustCompile(`[{,](\w+)="`)
