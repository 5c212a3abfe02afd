//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestReportsInATeam(t *testing.T) {
	// Zed's folder holds every project, and must still not become the agent of a token that names none.
	config := strings.Replace(teamConfig, ` cy = {`, ` zed = { projects = ["/"] }, cy = {`, 1)
	tt := newTeam(t, config)
	s := tt.start()
	owner, admin := tt.token("--role", "owner", "--name", "olga"), tt.token("--role", "admin", "--workspace", "lab",
		"--name", "lena")
	ann, bo, cy := tt.member(s.url, "ann"), tt.member(s.url, "bo"), tt.member(s.url, "cy")
	ann.event("PreToolUse", "a", "3", "=lab.example")
	ann.event("PostToolUse", "a", "3", "=lab.example")
	bo.event("PreToolUse", "b", "2", "lab.example")
	bo.event("PostToolUseFailure", "b", "2", "lab.example")
	cy.event("PreToolUse", "c", "7", "secret.example")
	s.want(tt.token("--workspace", "ops", "--name", "ci"), "/v1/authorize",
		`{"tool_use_id":"d","project":"/ci","intents":[{"amount":"1"}]}`,
		`"accounts":["policy","workspace:ops"]`)

	as := func(token string, args ...string) string {
		t.Helper()
		cmd := ann.command("vaduno-hook", args...)
		cmd.Env = append(cmd.Env, "VADUNO_TOKEN="+token)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	same := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
	const header = "currency,spent,held,refunded,count,unpriced,estimated,input_tokens,cached_tokens,output_tokens\n"
	same(as(owner, "report", "--by", "workspace,host", "--csv"),
		"workspace,host,"+header+"ops,claude,USD,0.00,7.00,0.00,1,0,0.00,0,0,0\n"+
			"lab,claude,USD,5.00,0.00,0.00,2,0,0.00,0,0,0\nops,,USD,0.00,1.00,0.00,1,0,0.00,0,0,0\n")
	// A filter adds a column at the end, and leaves the others as they are.
	filtered := func(key, filter string, rows ...string) string {
		end := `,"since the ledger began (UTC), with ` + filter + "\"\n"
		return key + "," + strings.TrimSpace(header) + ",filters\n" + strings.Join(rows, end) + end
	}
	same(as(owner, "report", "--project", "/ci", "--by", "agent", "--csv"),
		filtered("agent", "project=/ci", ",USD,0.00,1.00,0.00,1,0,0.00,0,0,0"))
	ofLab := []string{
		"'=lab.example,USD,3.00,0.00,0.00,1,0,0.00,0,0,0", "lab.example,USD,2.00,0.00,0.00,1,0,0.00,0,0,0",
	}
	same(as(admin, "report", "--csv", "--session", "s"), filtered("merchant", "session=s", ofLab...))
	same(s.send(owner, "/v1/report?by=merchant&workspace=lab&format=csv", ""),
		"200 "+filtered("merchant", "workspace=lab", ofLab...))
	wantText(t, as(admin, "report", "--merchant", "secret.example"), "Nothing was spent",
		"with merchant=secret.example")
	wantText(t, as(admin, "report", "--workspace", "ops"), "403", `only workspace "lab"`)
	wantText(t, as(admin, "report", "--month", "2020-01"),
		"Nothing was spent from 2020-01-01 00:00 until 2020-02-01 00:00 (UTC)")
	if sheet := as(admin, "entries", "--csv"); strings.Count(sheet, "\npay_") != 2 ||
		strings.Contains(sheet, "secret") || strings.Index(sheet, ",executed,") > strings.Index(sheet, ",failed,") {
		t.Errorf("an admin's entries: %s", sheet)
	}

	s.want(admin, "/v1/entries?state=failed", "", `"tool_use_id":"b"`)
	next := find(s.want(owner, "/v1/entries?limit=3", "", `"tool_use_id":"d"`), `pay_\d+"}\n`)
	if last := s.want(owner, "/v1/entries?limit=3&after="+strings.TrimSuffix(next, "\"}\n"), "",
		`"tool_use_id":"a"`); strings.Contains(last, `"next"`) || strings.Count(last, `"id"`) != 1 {
		t.Errorf("the last page: %s", last)
	}
	for _, path := range []string{
		"report?by=vendor", "report?month=May", "report?format=pdf", "entries?after=x", "entries?order=up",
		"entries?limit=2001",
	} {
		s.want(owner, "/v1/"+path, "", "400 ")
	}

	// Bo is removed, and Cy moves to the lab. What they spent stays where it was.
	tt.configure(strings.NewReplacer(`bo = { workspace = "lab" }, `, "", `cy = { workspace = "ops" }`,
		`cy = { workspace = "lab" }`).Replace(config))
	s = tt.start()
	s.want(owner, "/v1/unfreeze", "{}", "200 ") // Any act makes the ledger adopt the config.
	const ofAnnAndBo = `{"name":"ann","money":{"USD":"3.00"},"calls":1},{"name":"bo","money":{"USD":"2.00"},"calls":1}]`
	s.want(owner, "/v1/spend", "",
		`"by_agent":[{"name":"cy","money":{"USD":"7.00"},"calls":1,"held":{"USD":"7.00"}},`+ofAnnAndBo)
	s.want(admin, "/v1/spend", "", `"by_agent":[`+ofAnnAndBo)
}
