//go:build unix

package compat_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

// views are the commands that show what a home's ledger holds.
var views = []string{"verify", "status", "entries", "log", "approvals", "grant list", "envelope list", "claim list"}

func viewFile(stored, view string) string {
	return filepath.Join(stored, strings.Fields(view)[0]+".jsonl")
}

// restoredUser gives a user who has a stored home and the host's settings that went with it, and today's programs.
func restoredUser(t *testing.T, stored string) user {
	u := newUser(t, programs)
	u.restore(stored+"/vaduno", ".vaduno")
	u.restore(stored+"/claude", ".claude")
	return u
}

// importingUser gives a user who has imported the export of a stored home into a new one.
func importingUser(t *testing.T, stored string) user {
	u := newUser(t, programs)
	u.write(".vaduno/vaduno.toml", readFile(stored, "vaduno/vaduno.toml"))
	u.run("vaduno-hook import -", readFile(stored, "export.jsonl"))
	if _, err := os.Stat(stored + "/vaduno/calls"); !os.IsNotExist(err) { // The text of a queued call is in no export.
		u.restore(stored+"/vaduno/calls", ".vaduno/calls")
	}
	return u
}

func TestAReleasedHomeAndItsExportOpenWhole(t *testing.T) { eachRecording(t, "home", openHome) }

func openHome(t *testing.T, stored string) {
	// whole compares every view with the release's, and then spends exactly what is left of the 100.00.
	whole := func(u user) {
		for _, view := range views {
			wantAll(u.t, view, readFile(viewFile(stored, view)), u.run("vaduno-hook "+view+" --json"))
		}
		wantText(u.t, u.expect(2, "vaduno-hook hook",
			event("PreToolUse", "again", "pay", `{"amount":"5","order":"A-1"}`)), `"deny"`, "A-1")
		pending := find(u.t, `"apr_\d+","state":"pending"`, readFile(viewFile(stored, "approvals")))
		u.run("vaduno-hook approve " + find(u.t, `apr_\d+`, pending))
		u.hold("new-1", "24")
		u.hold("new-2", "20")
		u.hold("new-3", "20")
		u.deny("new-4", "2.01", "BUDGET_EXCEEDED")
		u.hold("new-5", "2")
		u.run("vaduno-hook verify")
	}

	t.Run("the ledger", func(t *testing.T) {
		u := restoredUser(t, stored)
		check(os.RemoveAll(u.path(".vaduno/kept"))) // The views were recorded before the settlement was kept.
		whole(u)
	})
	t.Run("the export", func(t *testing.T) {
		u := importingUser(t, stored)
		wantAll(t, "export", readFile(stored, "export.jsonl"), u.run("vaduno-hook export -"))
		whole(u)
	})
	t.Run("the export, in PostgreSQL", func(t *testing.T) {
		u, _, _ := newTeam(t, programs)
		u.write("export.jsonl", readFile(stored, "export.jsonl"))
		u.run("vaduno-server import export.jsonl")
		u.run("vaduno-server verify")
		u.run("vaduno-server export again.jsonl")
		wantAll(t, "export", readFile(stored, "export.jsonl"), readFile(u.path("again.jsonl")))
	})
	t.Run("the kept settlement and the quote", func(t *testing.T) {
		u := restoredUser(t, stored)
		u.run("vaduno-hook hook", event("PreToolUse", "quoted", "confirm", `{"quote":"q1"}`))
		u.wantKept(0)
		wantText(t, u.run("vaduno-hook status --json"), `"spent":"36.00","held":"5.50"`)
		u.run("vaduno-hook verify")
	})
	t.Run("the marker of an awaited call", func(t *testing.T) {
		u := restoredUser(t, stored)
		// No rule matches this tool, so only the marker makes the hook look for a hold.
		u.run("vaduno-hook hook", event("PostToolUse", "open", "renamed", "{}"))
		wantText(t, u.run("vaduno-hook status --json"), `"spent":"39.00","held":"0.00"`)
	})
	t.Run("the registration", func(t *testing.T) {
		u := restoredUser(t, stored)
		wantText(t, u.run("vaduno-hook doctor --json --managed-settings managed.json"), `"ok":true`,
			`"level":"ok","check":"probe"`)

		// Only the note in registrations.json makes the hook block its own removal.
		settings := readFile(u.path(".claude/settings.json"))
		change := `{"hook_event_name":"ConfigChange","session_id":"s","source":"user_settings","cwd":"` + u.dir +
			`","file_path":"` + u.path(".claude/settings.json") + `"}`
		u.write(".claude/settings.json", "{}")
		wantText(t, u.expect(2, "vaduno-hook hook --via user --home "+u.path(".vaduno"), change), `"block"`)

		u.write(".claude/settings.json", settings)
		u.run("vaduno-hook uninstall --managed-settings managed.json")
		if left, _ := os.ReadFile(u.path(".claude/settings.json")); strings.Contains(string(left), "vaduno-hook") {
			t.Errorf("uninstall left the hook in: %s", left)
		}
	})
}

// teamViews are the routes that show what a team's database holds.
var teamViews = map[string]string{
	"status": "GET /v1/status", "events": "GET /v1/events",
	"entries": "GET /v1/entries?state=held", "tokens": "GET /v1/tokens",
}

func TestAReleasedDatabaseAndItsMemberOpenWhole(t *testing.T) { eachRecording(t, "team", openTeam) }

func openTeam(t *testing.T, stored string) {
	u, _, database := newTeam(t, programs)
	check(pgtest.Exec(database, readFile(stored, "dump.sql")))
	u.run("vaduno-server verify")
	api := u.serve()
	for name, route := range teamViews {
		wantAll(t, name, readFile(stored, name+".json"), api.expect(200, readFile(stored, "owner.token"), route, ""))
	}
	api.expect(401, readFile(stored, "revoked.token"), "GET /v1/whoami", "")

	member := newUser(t, u.bin)
	member.restore(stored+"/member", ".vaduno", "$SERVER", api.url)
	member.deny("new-1", "13.01", "BUDGET_EXCEEDED") // The kept settlement has raised 4.00 to 9.00.
	member.wantKept(0)
	member.hold("new-2", "13")
	member.settle("open", "3", "3")
	wantText(t, member.run("vaduno-hook status --json"), `"spent":"17.00","held":"13.00","remaining":"0.00"`)
	u.run("vaduno-server verify")
}

// An unknown key makes a config invalid, so a build that accepts every-key.toml knows all of its keys.
func TestAConfigWithEveryReleasedKeyIsValid(t *testing.T) {
	t.Parallel()
	u := newUser(t, programs).configure("every-key.toml")
	u.run("vaduno-hook init --no-register --managed-settings managed.json")
	wantText(t, u.run("vaduno-hook check --json", event("PreToolUse", "a", "pay", payment("1"))), `"authorized"`)
	u.write(".vaduno/vaduno.toml", "unknown_key = 1\n"+readFile("testdata/every-key.toml"))
	u.deny("a", "1", "CONFIG_INVALID")
}
