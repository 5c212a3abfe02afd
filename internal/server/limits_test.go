//go:build unix

package server_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/actor"
)

func TestMoneyWithNoRateStopsNoOtherWorkspaceAndShowsNoSum(t *testing.T) {
	const settings = `policy.limits = [{ amount = 1000, per = "month" }]
workspaces = { north = {}, south = {} }
agents = { ann.workspace = "north", bo.workspace = "south" }
`
	r := newTeamRig(t, settings)
	ann, bo, owner := r.member("ann"), r.member("bo"), r.issue(actor.Token{Role: actor.Owner})
	north := r.issue(actor.Token{Role: actor.Admin, Workspace: "north"})
	south := r.issue(actor.Token{Role: actor.Admin, Workspace: "south"})
	const (
		euros  = `"intents":[{"amount":"347.80","currency":"EUR"}]}`
		record = `POST /v1/records {"amount":"347.80","currency":"EUR","merchant":"m"}`
		check  = `POST /v1/check {"tool_use_id":"c","intents":[{"amount":"1","currency":"USD"}]}`
	)
	// Not even the very first entry chooses the currency of a cap that the workspaces share.
	r.want(north, record, 409, "CURRENCY_MISMATCH", "[rates]: EUR")
	r.want(ann, `POST /v1/authorize {"tool_use_id":"a",`+euros, 200, "CURRENCY_MISMATCH")
	r.want(ann, `POST /v1/authorize {"tool_use_id":"held","intents":[{"amount":"1"}]}`, 200, `"authorized"`)
	for _, call := range []string{`"held"`, `"never held"`, `"own use","lease":true`} {
		r.want(ann, `POST /v1/settle {"outcome":"executed","tool_use_id":`+call+","+euros, 409, "[rates]: EUR")
	}
	r.want(bo, check, 200, `"authorized"`)

	// A ledger may hold such an entry all the same: from an earlier release, or because its rate was removed.
	r.configure("rates.EUR = 1\n" + settings)
	entry := regexp.MustCompile(`pay_\d+`).FindString(r.want(north, record, 200))
	r.configure(settings)
	r.want(bo, check, 200, "CURRENCY_MISMATCH", "[rates]: EUR", "refund", "!347")
	r.want(bo, "GET /v1/status", 200, `"stops":[{"code":"CURRENCY_MISMATCH"`, `"stopped":true`, "!347.8")
	r.want(south, "GET /v1/status", 200, "refund", "!347.8")
	r.want(south, "GET /metrics", 200, "!347.8")
	r.want(south, `POST /v1/pools {"workspace":"south","amount":"5"}`, 200, "refund", "!347.8")
	r.want(owner, "POST /v1/entries/"+entry+"/refund", 200)
	r.want(bo, check, 200, `"authorized"`)
}

func TestTheOwnerCanAlwaysChangeAPool(t *testing.T) {
	r := newTeamRig(t, `policy = { currency = "USD", admins = ["finance"] }
workspaces.lab.admins = ["sam"]
agents.ann = { workspace = "lab", admins = [] }`)
	owner := r.issue(actor.Token{Role: actor.Owner})
	sam := r.issue(actor.Token{Role: actor.Admin, Name: "sam", Workspace: "lab"})
	r.want(owner, `POST /v1/pools {"workspace":"lab","amount":"100"}`, 200)
	r.want(sam, `POST /v1/pools {"workspace":"lab","amount":"50"}`, 200)
	r.want(sam, `POST /v1/pools {"workspace":"lab","amount":"200"}`, 403, "ask the team's owner")
	r.want(sam, "GET /v1/status", 200, `"workspace:lab":["cap","end_raise"]`, `"policy":[]`)
	pool := regexp.MustCompile(`grant_\d+`).FindString(r.want(owner,
		`POST /v1/pools {"workspace":"lab","amount":"200"}`, 200))
	r.want(owner, `POST /v1/pools {"workspace":"lab","agent":"ann","amount":"20"}`, 200)
	r.want(owner, `POST /v1/reset {"accounts":["workspace:lab"]}`, 200)
	r.want(owner, "POST /v1/grants/"+pool+"/revoke", 200)
	r.want(owner, "POST /v1/grants/"+pool+"/remove", 200)
}

func TestAnAgentThatComesBackKeepsItsHistory(t *testing.T) {
	r := newTeamRig(t, smallTeam)
	ann, south := r.member("ann"), r.issue(actor.Token{Role: actor.Admin, Workspace: "south"})
	for _, stay := range [][2]string{{"south", "31"}, {"north", "12"}, {"south", "5"}} {
		r.configure(strings.Replace(smallTeam, `{ workspace = "south"`, `{ workspace = "`+stay[0]+`"`, 1))
		r.want(ann, `POST /v1/authorize {"tool_use_id":"`+stay[1]+`","intents":[{"amount":"`+stay[1]+`"}]}`, 200)
		r.want(ann, `POST /v1/settle {"tool_use_id":"`+stay[1]+`","outcome":"executed"}`, 200, `"executed"`)
	}
	r.want(south, "GET /v1/status", 200, `"max":"90.00","spent":"36.00","held":"0.00","remaining":"42.00"`)
}

func TestARunMovesWithItsAgent(t *testing.T) {
	r := newTeamRig(t, smallTeam)
	ann := r.member("ann")
	const run = `"run":{"id":"k","name":"job"}`
	spend := func(amount string) (id string) {
		call := `{"tool_use_id":"` + amount + `",` + run
		id = regexp.MustCompile(`run_\d+`).FindString(r.want(ann, `POST /v1/pulse {`+run+`}`, 200))
		r.want(ann, "POST /v1/authorize "+call+`,"intents":[{"amount":"`+amount+`"}]}`, 200, `"authorized"`)
		r.want(ann, "POST /v1/settle "+call+`,"outcome":"executed"}`, 200)
		return id
	}
	north := r.issue(actor.Token{Role: actor.Admin, Workspace: "north"})
	south := r.issue(actor.Token{Role: actor.Admin, Workspace: "south"})
	spend("31")
	r.configure(strings.Replace(smallTeam, `{ workspace = "south"`, `{ workspace = "north"`, 1))
	id := spend("12")
	r.want(south, "GET /v1/runs", 200, "!43.00")
	r.want(south, "POST /v1/runs/"+id+"/stop", 404)
	r.want(north, "GET /v1/runs", 200, `"spent":"12.00"`)
	r.want(north, "POST /v1/runs/"+id+"/stop", 200, `"spent":"12.00"`, `"stopped"`)
	r.want(ann, "GET /v1/runs/"+id, 200, `"spent":"43.00"`)
}

func TestATokensNameIsCountedInCharacters(t *testing.T) {
	r := newTeamRig(t, smallTeam)
	owner := r.issue(actor.Token{Role: actor.Owner})
	r.want(owner, `POST /v1/tokens {"name":"`+strings.Repeat("研", 100)+`"}`, 200)
	r.want(owner, `POST /v1/tokens {"name":"`+strings.Repeat("研", 101)+`"}`, 400, "100 printable characters")
}
