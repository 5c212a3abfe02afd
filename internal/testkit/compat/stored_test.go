//go:build unix

package compat_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

// copyFiles copies a folder. In JSON files it replaces texts, since they hold absolute paths and addresses.
func copyFiles(from, to string, oldAndNew ...string) {
	check(filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := readFile(path)
		if filepath.Ext(path) == ".json" {
			content = strings.NewReplacer(oldAndNew...).Replace(content)
		}
		writeFile(filepath.Join(to, must(filepath.Rel(from, path))), content)
		return nil
	}))
}

// store records a folder of the user's, in a form that another user can restore.
func (u user) store(folder, to string, oldAndNew ...string) {
	copyFiles(u.path(folder), to, append(oldAndNew, u.dir, "$HOME", u.bin, "$BIN")...)
}

func (u user) restore(from, folder string, oldAndNew ...string) {
	copyFiles(from, u.path(folder), append(oldAndNew, "$HOME", u.dir, "$BIN", u.bin)...)
}

// wantAll checks that each value in the JSON that the release printed is in the same place now.
// The time at which a status was taken is left out.
func wantAll(t *testing.T, what, released, now string) {
	t.Helper()
	old, current := values(t, released), values(t, now)
	if len(old) != len(current) {
		t.Fatalf("%s: want %d records, got %d:\n%s", what, len(old), len(current), now)
	}
	got := map[string]any{}
	leaves(what, current, func(path string, leaf any) { got[path] = leaf })
	leaves(what, old, func(path string, leaf any) {
		if got[path] != leaf && path != "status[0].at" {
			t.Errorf("%s: want %v, got %v", path, leaf, got[path])
		}
	})
}

// views are the commands that show what a home's ledger holds.
var views = []string{"verify", "status", "entries", "log", "approvals", "grant list", "envelope list", "claim list"}

const storedHome, storedTeam = recorded + "/home", recorded + "/team"

func viewFile(view string) string { return filepath.Join(storedHome, strings.Fields(view)[0]+".jsonl") }

func recordHome(t *testing.T) {
	check(os.RemoveAll(storedHome))
	u := newUser(t, firstRelease.programs(t))
	fillLedger(u, surface{})
	for _, view := range views {
		writeFile(viewFile(view), u.run("vaduno-hook "+view+" --json"))
	}
	writeFile(storedHome+"/export.jsonl", u.run("vaduno-hook export -"))

	// The ledger is away while a payment ends, so its settlement is kept.
	check(os.Rename(u.path(".vaduno/ledger.db"), u.path("away")))
	u.settle("late", "4", "9")
	check(os.Rename(u.path("away"), u.path(".vaduno/ledger.db")))
	u.wantKept(1)
	u.store(".vaduno", storedHome+"/vaduno")
	u.store(".claude", storedHome+"/claude")
}

func TestAReleasedHomeAndItsExportOpenWhole(t *testing.T) {
	t.Parallel()
	if *record {
		recordHome(t)
	}
	restored := func(t *testing.T) user {
		u := newUser(t, currentPrograms())
		u.restore(storedHome+"/vaduno", ".vaduno")
		u.restore(storedHome+"/claude", ".claude")
		return u
	}
	// whole compares every view with the release's, and then spends exactly what is left of the 100.00.
	whole := func(u user) {
		for _, view := range views {
			wantAll(u.t, view, readFile(viewFile(view)), u.run("vaduno-hook "+view+" --json"))
		}
		wantText(u.t, u.expect(2, "vaduno-hook hook", event("PreToolUse", "again", "pay", `{"amount":"5","order":"A-1"}`)), `"deny"`, "A-1")
		u.run("vaduno-hook approve " + find(u.t, `apr_\d+`, find(u.t, `"apr_\d+","state":"pending"`, readFile(viewFile("approvals")))))
		u.hold("new-1", "24")
		u.hold("new-2", "20")
		u.hold("new-3", "20")
		u.deny("new-4", "2.01", "BUDGET_EXCEEDED")
		u.hold("new-5", "2")
		u.run("vaduno-hook verify")
	}

	t.Run("the ledger", func(t *testing.T) {
		u := restored(t)
		check(os.RemoveAll(u.path(".vaduno/kept"))) // The views were recorded before the settlement was kept.
		whole(u)
	})
	t.Run("the export", func(t *testing.T) {
		u := newUser(t, currentPrograms())
		u.write(".vaduno/vaduno.toml", readFile(storedHome, "vaduno/vaduno.toml"))
		u.run("vaduno-hook import -", readFile(storedHome, "export.jsonl"))
		wantAll(t, "export", readFile(storedHome, "export.jsonl"), u.run("vaduno-hook export -"))
		whole(u)
	})
	t.Run("the export, in PostgreSQL", func(t *testing.T) {
		u, _, _ := newTeam(t, currentPrograms())
		u.write("export.jsonl", readFile(storedHome, "export.jsonl"))
		u.run("vaduno-server import export.jsonl")
		u.run("vaduno-server verify")
		u.run("vaduno-server export again.jsonl")
		wantAll(t, "export", readFile(storedHome, "export.jsonl"), readFile(u.path("again.jsonl")))
	})
	t.Run("the kept settlement and the quote", func(t *testing.T) {
		u := restored(t)
		u.run("vaduno-hook hook", event("PreToolUse", "quoted", "confirm", `{"quote":"q1"}`))
		u.wantKept(0)
		wantText(t, u.run("vaduno-hook status --json"), `"spent":"36.00","held":"5.50"`)
		u.run("vaduno-hook verify")
	})
	t.Run("the marker of an awaited call", func(t *testing.T) {
		u := restored(t)
		// No rule matches this tool, so only the marker makes the hook look for a hold.
		u.run("vaduno-hook hook", event("PostToolUse", "open", "renamed", "{}"))
		wantText(t, u.run("vaduno-hook status --json"), `"spent":"39.00","held":"0.00"`)
	})
	t.Run("the registration", func(t *testing.T) {
		u := restored(t)
		wantText(t, u.run("vaduno-hook doctor --json --managed-settings managed.json"), `"ok":true`, `"level":"ok","check":"probe"`)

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
var teamViews = map[string]string{"status": "GET /v1/status", "events": "GET /v1/events", "entries": "GET /v1/entries?state=held", "tokens": "GET /v1/tokens"}

func recordTeam(t *testing.T) {
	check(os.RemoveAll(storedTeam))
	u, postgres, database := newTeam(t, firstRelease.programs(t))
	owner, revoked := u.issueToken("--role owner --name lead"), u.run("vaduno-server token issue --json --agent scout --name revoked")
	u.run("vaduno-server token revoke " + find(t, `tok_\w+`, revoked))
	writeFile(storedTeam+"/owner.token", owner)
	writeFile(storedTeam+"/revoked.token", find(t, `vdn_\w+`, revoked))
	api := u.serve()
	api.expect(200, owner, "POST /v1/pools", `{"workspace":"lab","amount":"30","per":"total"}`)

	network := newNetwork(t, api)
	member := join(newUser(t, u.bin), network.URL, u.issueToken("--agent scout"))
	member.hold("done", "5")
	member.settle("done", "5", "5")
	member.hold("open", "3")
	member.hold("late", "4")
	member.deny("dear", "19", "BUDGET_EXCEEDED")
	network.down.Store(true)
	member.settle("late", "4", "9")
	member.wantKept(1)
	member.store(".vaduno", storedTeam+"/member", network.URL, "$SERVER")

	for name, route := range teamViews {
		writeFile(filepath.Join(storedTeam, name+".json"), api.expect(200, owner, route, ""))
	}
	writeFile(storedTeam+"/dump.sql", dump(postgres, database))
}

// dump gives a database as plain SQL that any client can run, without comments and psql's own commands.
func dump(postgres *pgtest.Server, database string) string {
	program := filepath.Join(postgres.Bin, "pg_dump")
	sql := must(exec.Command(program, "--inserts", "--no-owner", "--no-privileges", database).Output())
	return regexp.MustCompile(`(?m)^(--.*|\\.*|)\n`).ReplaceAllString(string(sql), "")
}

func TestAReleasedDatabaseAndItsMemberOpenWhole(t *testing.T) {
	t.Parallel()
	if *record {
		recordTeam(t)
	}
	u, _, database := newTeam(t, currentPrograms())
	check(pgtest.Exec(database, readFile(storedTeam, "dump.sql")))
	u.run("vaduno-server verify")
	api := u.serve()
	for name, route := range teamViews {
		wantAll(t, name, readFile(storedTeam, name+".json"), api.expect(200, readFile(storedTeam, "owner.token"), route, ""))
	}
	api.expect(401, readFile(storedTeam, "revoked.token"), "GET /v1/whoami", "")

	member := newUser(t, u.bin)
	member.restore(storedTeam+"/member", ".vaduno", "$SERVER", api.url)
	member.deny("new-1", "13.01", "BUDGET_EXCEEDED") // The kept settlement has raised 4.00 to 9.00.
	member.wantKept(0)
	member.hold("new-2", "13")
	member.settle("open", "3", "3")
	wantText(t, member.run("vaduno-hook status --json"), `"spent":"17.00","held":"13.00","remaining":"0.00"`)
	u.run("vaduno-server verify")
}
