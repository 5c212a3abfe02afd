//go:build unix

package server_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/server"
	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

// teamRig is a rig on a database of its own.
type teamRig struct {
	*rig
	postgres *pgtest.Server
	store    *postgres.Store
}

func newTeamRig(t *testing.T, settings string) *teamRig {
	t.Parallel()
	pg := pgtest.New(t)
	store := must(postgres.Open(t.Context(), must(pg.Database())))
	t.Cleanup(store.Close)
	return &teamRig{newRig(t, settings, server.Options{Team: store}), pg, store}
}

// issue gives the secret of a new token, which is named after its agent or else its role.
func (r *teamRig) issue(t actor.Token) string {
	t.Name = cmp.Or(t.Name, t.Agent, t.Role)
	return must(action.AddToken(r.t.Context(), r.store, must(must(config.Load(r.home)).Policies()), t, "test")).Secret
}

func (r *teamRig) member(agent string) string { return r.issue(actor.Token{Agent: agent}) }

func (r *teamRig) idOf(secret string) string { return must(r.store.TokenOf(r.t.Context(), secret)).ID }

func (r *teamRig) revoke(secret string) { must(r.store.RevokeToken(r.t.Context(), r.idOf(secret))) }

func (r *teamRig) configure(settings string) {
	must(0, os.WriteFile(filepath.Join(r.home, config.FileName), []byte("version = 1\n"+settings), 0o600))
}

const smallTeam = `release_refused = true
policy.currency = "USD"
workspaces = { north.limits = [{ amount = 100, per = "24h" }], south.limits = [{ amount = 200, per = "24h" }] }
agents.bo.workspace = "south"
agents.ann = { workspace = "south", limits = [{ amount = 90, per = "total" }, { amount = 80, per = "24h", each = "merchant" }] }
`

func TestAPaymentStaysInTheWorkspaceThatItWasMadeIn(t *testing.T) {
	r := newTeamRig(t, smallTeam)
	ann, north, south := r.member("ann"), r.issue(actor.Token{Role: actor.Admin, Workspace: "north"}),
		r.issue(actor.Token{Role: actor.Admin, Workspace: "south"})
	r.want(ann, `POST /v1/authorize {"tool_use_id":"a","intents":[{"amount":"31","merchant":"old.example"}]}`, 200,
		`["policy","workspace:south","agent:ann"]`)
	r.configure(strings.Replace(smallTeam, `{ workspace = "south"`, `{ workspace = "north"`, 1))
	r.want(ann, `POST /v1/authorize {"tool_use_id":"b","intents":[{"amount":"12","merchant":"new.example"}]}`, 200,
		`["policy","workspace:north","agent:ann"]`)
	r.want(ann, `POST /v1/settle {"tool_use_id":"a","outcome":"executed"}`, 200, `"workspace:south"`, "!north")

	for _, route := range []string{
		"/v1/status", "/v1/status?agent=ann", "/v1/spend", "/v1/entries", "/v1/events", "/v1/report?by=merchant",
		"/metrics",
	} {
		r.want(north, "GET "+route, 200, "new.example", "!old.example", `!"31.00"`, `!"43.00"`)
	}
	for _, route := range []string{"/v1/status", "/v1/spend", "/v1/entries", "/v1/events", "/v1/report?by=merchant"} {
		r.want(south, "GET "+route, 200, `"31.00"`, "!new.example", `!"12.00"`)
	}
	// The agent's own cap still counts both, and its token is now the north's to manage.
	r.want(ann, "GET /v1/status", 200, `"max":"90.00","spent":"31.00","held":"12.00","remaining":"47.00"`)
	r.want(ann, "GET /v1/whoami", 200, `"workspace":"north"`)
	r.want(south, "GET /v1/tokens", 200, "!ann")
	r.want(south, "POST /v1/tokens/"+r.idOf(ann)+"/revoke", 403)
	r.want(north, "POST /v1/tokens/"+r.idOf(ann)+"/revoke", 200)
}

func TestANewTokenSettlesTheCallsOfTheOneThatItReplaces(t *testing.T) {
	r := newTeamRig(t, smallTeam)
	old, successor, bo := r.member("ann"), r.member("ann"), r.member("bo")
	call := func(route, id, rest string) string {
		return "POST /v1/" + route + ` {"session_id":"s","tool_use_id":"` + id + `",` + rest + "}"
	}
	const lease = `"tool":"meter","intents":[{"amount":"0.01"}],"slice":{"amount":"5","calls":5}`
	r.want(old, call("authorize", "paid", `"intents":[{"amount":"40"}]`), 200, `"authorized"`)
	r.want(old, call("authorize", "refused", `"intents":[{"amount":"7"}]`), 200, `"authorized"`)
	leased := regexp.MustCompile(`"entry":"\w+"`).FindString(r.want(old, call("authorize", "lease", lease), 200,
		`"slice"`))

	// While the old token lives, it may be another machine's, so its holds are not the new one's to release.
	r.want(successor, call("settle", "refused", `"outcome":"never_ran"`), 200, "!entry")
	r.want(successor, "GET /v1/holds", 200, "!refused")
	r.want(successor, call("settle", "paid", `"outcome":"executed","intents":[{"amount":"40"}]`), 200, "!never_held")
	r.revoke(old)
	r.want(bo, call("settle", "refused", `"outcome":"never_ran"`), 200, "!entry")
	r.want(successor, "GET /v1/holds", 200, `"session_id":"s"`, "refused")
	r.want(successor, call("settle", "refused", `"outcome":"never_ran"`), 200, `"released"`)
	r.want(successor, call("authorize", "lease", lease), 200, leased)
	r.want(successor, call("settle", "lease",
		`"outcome":"executed","lease":true,"intents":[{"amount":"2","calls":1,"model":"m"}]`), 200, "!never_held")
	r.want(successor, "GET /v1/status", 200, `"max":"200.00","spent":"42.00","held":"0.00"`)
}

func TestARevokedTokenIsToldWhomToAsk(t *testing.T) {
	r := newTeamRig(t, smallTeam)
	ann := r.member("ann")
	r.revoke(ann)
	r.want(ann, "GET /v1/status", 401, `"code":"UNAUTHORIZED"`, "was revoked", "ask whoever runs the team's server")
	r.issue(actor.Token{Role: actor.Owner, Name: "lead"})
	r.issue(actor.Token{Role: actor.Admin, Name: "sue", Workspace: "south"})
	r.issue(actor.Token{Role: actor.Admin, Name: "ned", Workspace: "north"})
	r.want(ann, "POST /v1/authorize {}", 401, "ask lead or sue for a new one")
	r.want("vdn_guess", "GET /v1/status", 401, "!revoked", "!lead")
}

func TestATeamsSessionHoldsOnEveryServerAndThroughAnOutage(t *testing.T) {
	r := newTeamRig(t, smallTeam)
	owner := r.issue(actor.Token{Role: actor.Owner})
	laptop, phone := r.signIn(owner), r.signIn(owner)
	other := newRig(t, smallTeam, server.Options{Team: r.store})
	laptop.want(other, "GET /v1/whoami", 200)

	r.postgres.Crash()
	laptop.want(other, "GET /v1/whoami", 503)
	for pattern := range routeRoles() {
		r.want(owner, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(pattern, "x"), 503, "cannot reach its database",
			"!host=")
	}
	must(0, r.postgres.Resume())
	for range 20 { // The pool may still hold connections that the crash has ended.
		r.send(owner, "GET /v1/whoami")
	}
	laptop.want(r.rig, "GET /v1/whoami", 200)

	laptop.want(other, "POST /v1/session/end", 200)
	laptop.want(r.rig, "GET /v1/whoami", 401)
	phone.want(r.rig, "GET /v1/whoami", 200)
	r.revoke(owner)
	phone.want(other, "GET /v1/whoami", 401)
}
