//go:build unix

package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/server"
	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

func TestATeamsMetrics(t *testing.T) {
	store := must(postgres.Open(t.Context(), must(pgtest.New(t).Database())))
	t.Cleanup(store.Close)
	r := newRig(t, `policy.currency = "USD"
		workspaces.north.limits = [{ amount = 10, per = "24h" }, { amount = 10, per = "24h" }]
		workspaces.south.limits = [{ amount = 20, per = "24h" }]`, server.Options{Team: store})
	issue := func(role, workspace string) string {
		set := must(must(config.Load(r.home)).Policies())
		return must(action.AddToken(t.Context(), store, set, actor.Token{Name: role, Role: role, Workspace: workspace},
			"test")).Secret
	}
	owner, admin, member := issue(actor.Owner, ""), issue(actor.Admin, "north"), issue(actor.Member, "south")
	r.want(member, `POST /v1/authorize {"tool_use_id":"a","intents":[{"amount":"2.5"}]}`, 200, `"authorized"`)

	// The owner goes first, so that the admin would see anything that one scrape left for the next.
	r.want(owner, "GET /metrics", 200, `"workspace:north"`, `vaduno_decisions_total{code="",decision="authorized"} 1`,
		`account="workspace:south",bucket="",figure="held",grant="config",limit="20.00 USD per 24h",unit="USD"} 2.5`+
			"\n")
	r.want(admin, "GET /metrics", 200, `"workspace:north"`, "!south")
	r.want(member, "GET /metrics", 403)

	// A member chooses these codes. Neither their number nor their bytes may break the scrape.
	for i := range 110 {
		r.want(member, fmt.Sprintf(`POST /v1/authorize {"tool_use_id":"%d","intents":[{"deny":"%s%[1]d"}]}`, i,
			"\xff\\n"), 200, `"deny"`)
	}
	scraped := r.want(owner, "GET /metrics", 200, `vaduno_decisions_total{code="other",decision="deny"} 11`)
	if series := strings.Count(scraped, "\nvaduno_decisions_total{"); series != 101 {
		t.Errorf("there are %d series of decisions", series)
	}
}

func TestEachTokenSeesOnlyItsOwnModels(t *testing.T) {
	store := must(postgres.Open(t.Context(), must(pgtest.New(t).Database())))
	t.Cleanup(store.Close)
	r := newRig(t, `policy.currency = "USD"
		workspaces = { north = {}, south = {} }
		agents = { ann.workspace = "north", bo.workspace = "north", cy.workspace = "south" }`,
		server.Options{Team: store})
	issue := func(token actor.Token) string {
		token.Name = token.Role + token.Agent
		return must(action.AddToken(t.Context(), store, must(must(config.Load(r.home)).Policies()), token,
			"test")).Secret
	}
	owner, admin := issue(actor.Token{Role: actor.Owner}), issue(actor.Token{Role: actor.Admin, Workspace: "north"})
	var member string
	for _, agent := range []string{"cy", "bo", "ann"} {
		member = issue(actor.Token{Role: actor.Member, Agent: agent})
		r.want(
			member,
			`POST /v1/authorize {"tool_use_id":"a","tool":"meter","intents":[{"amount":"0.01"}],"slice":{"amount":"1","calls":50}}`,
			200,
			`"slice":{"amount":"1.00"`,
		)
		r.want(
			member,
			`POST /v1/settle {"tool_use_id":"a","outcome":"executed","lease":true,"intents":[{"amount":"0.00002","calls":3,"model":"of-`+agent+`"}]}`,
			200,
		)
	}
	r.want(member, "GET /v1/status", 200, `"models":[{"model":"of-ann","money":{"USD":"0.00002"},"calls":3}]`)
	for _, route := range []string{"GET /v1/status", "GET /v1/spend"} {
		r.want(admin, route, 200, "of-ann", "of-bo", "!of-cy")
		r.want(owner, route, 200, "of-ann", "of-bo", "of-cy")
	}
	r.want(admin, "GET /v1/spend", 200, `"by_model":[{"name":"of-ann","money":{"USD":"0.00002"},"calls":3},`)
	r.want(owner, "GET /v1/spend?until=2020-01-01T00:00:00Z", 200, `"by_model":[]`)
}
