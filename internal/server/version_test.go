//go:build unix

package server_test

import (
	"testing"

	"github.com/vaduno/vaduno-hook/internal/actor"
)

func TestOnlyAHookOfTheServersVersionIsAnswered(t *testing.T) {
	r := newTeamRig(t, smallTeam)
	r.server.Version = "0.10.0"
	ann, owner := r.member("ann"), r.issue(actor.Token{Role: actor.Owner})
	const payment = ` {"tool_use_id":"a","intents":[{"amount":"5"}]}`
	before := r.want(owner, "GET /v1/events", 200)
	for version, advice := range map[string]string{
		"0.9.0":   "upgrade vaduno-hook and vaduno-server on this machine to 0.10.0",
		"v0.10.1": "upgrade vaduno-server on the team's server to v0.10.1",
		"(devel)": "install the same release on this machine and on the team's server",
	} {
		query := "?hook_version=" + version
		r.want(ann, "POST /v1/authorize"+query+payment, 409, `"code":"VERSION_MISMATCH"`, advice)
		r.want(ann, "POST /v1/authorize"+query+` {"a_newer_field":1}`, 409, advice)
		r.want(ann, "POST /v1/a-newer-route"+query, 409, advice)
		r.want(owner, "POST /v1/unfreeze"+query, 409, advice)
		r.want("", "GET /v1/status"+query, 401, "!0.10.0")
	}
	// A hook that names no version gives itself away by the field "shown".
	r.want(ann, `POST /v1/authorize {"tool_use_id":"a","intents":[{"amount":"5"}],"shown":{"tool":"Bash"}}`, 409,
		"VERSION_MISMATCH", "upgrade vaduno-hook and vaduno-server on this machine to 0.10.0")
	r.want(owner, "GET /v1/events", 200, before)

	for _, same := range []string{"", "?hook_version=0.10.0", "?hook_version=v0.10.0"} {
		r.want(ann, "POST /v1/check"+same+payment, 200, `"authorized"`)
	}
	r.want(ann, "POST /v1/authorize"+payment, 200, `"authorized"`)

	// Whatever only stops spending is served in any version, but not to any role.
	r.want(ann, "POST /v1/freeze?hook_version=0.9.0", 403)
	r.want(owner, "POST /v1/freeze?hook_version=0.9.0", 200, `"frozen":true`)
	r.want(owner, "POST /v1/tokens/"+r.idOf(ann)+"/revoke?hook_version=0.9.0", 200, `"revoked":true`)
}
