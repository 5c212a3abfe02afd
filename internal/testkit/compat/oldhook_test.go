//go:build unix

package compat_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// network stands between a member and its server, and drops every request while it is down.
type network struct {
	*httptest.Server
	down atomic.Bool
}

func newNetwork(t *testing.T, to server) *network {
	n, forward := &network{}, httputil.NewSingleHostReverseProxy(must(url.Parse(to.url)))
	n.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n.down.Load() {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(n.Close)
	return n
}

func join(u user, url, token string) user {
	u.t.Helper()
	u.configure("home.toml").with("VADUNO_TOKEN", token).run("vaduno-hook init --no-register --managed-settings managed.json --server " + url)
	return u
}

// A member's machine is upgraded later than the server. Its hook sends each request through its own, old, vaduno-server.
func TestAReleasedHookWorksWithTheCurrentServer(t *testing.T) {
	t.Parallel()
	old := firstRelease.programs(t)
	u, _, _ := newTeam(t, currentPrograms())
	owner, api := u.issueToken("--role owner --name lead"), u.serve()
	network := newNetwork(t, api)
	member := join(newUser(t, old), network.URL, u.issueToken("--agent scout"))
	wantText(t, readFile(member.path(".vaduno/team.json")), filepath.Join(old, "vaduno-server"))
	wantUsage := func(want string) { t.Helper(); wantText(t, member.run("vaduno-hook status"), want) }

	wantText(t, member.run("vaduno-hook check --json", event("PreToolUse", "a", "pay", payment("5"))), `"decision":"authorized"`)
	member.hold("a", "5")
	wantUsage("0.00 spent, 5.00 held")
	member.settle("a", "5", "5")
	wantUsage("5.00 spent, 0.00 held")
	member.deny("b", "61", "PER_TXN_LIMIT_EXCEEDED")

	api.expect(200, owner, "POST /v1/approvals/"+member.queue("c", "21")+"/approve", "")
	member.hold("d", "21")
	network.down.Store(true)
	wantText(t, member.settle("d", "21", "22"), "the settlement is kept")
	member.deny("e", "1", "LEDGER_UNAVAILABLE")
	network.down.Store(false)
	member.hold("f", "1")
	member.wantKept(0)
	wantUsage("27.00 spent, 1.00 held")

	// The transcript proves that a call never ran, so the next payment releases its hold.
	member.run("vaduno-hook hook", strings.Replace(event("PreToolUse", "g", "pay", payment("7")), "/nonexistent", member.dir, 1))
	wantUsage("27.00 spent, 8.00 held")
	member.write("s.jsonl", `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"g"}]},"permissionDecision":{"decision":"reject"}}`+"\n")
	member.hold("h", "2")
	wantUsage("27.00 spent, 3.00 held")
	u.run("vaduno-server verify")
}
