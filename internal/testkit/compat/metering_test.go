//go:build unix

package compat_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

// meterRelease is the first release that has the meter, raises, summaries of the journal and PostgreSQL schema 4.
var meterRelease = editionOf("ca314c0")

const storedMetering = "testdata/ca314c0"

// recordMetering stores one history as a team's database, as an export, and as the ledger of a home.
func recordMetering(t *testing.T) {
	check(os.RemoveAll(storedMetering))
	u, postgres, database := newTeam(t, meterRelease.programs(t))
	owner, member := u.issueToken("--role owner --name lead"), u.issueToken("--agent scout")
	api := u.serve()
	lease := func(id, outcome, lines string) {
		call := fmt.Sprintf(`{"tool_use_id":%q,"tool":"meter",`, id)
		wantText(t, api.expect(200, member, "POST /v1/authorize",
			call+`"intents":[{"amount":"0.01","merchant":"ai.example"}],"slice":{"amount":"9","calls":9}}`), `"slice"`)
		api.expect(200, member, "POST /v1/settle",
			call+fmt.Sprintf(`"lease":true,"outcome":%q,"intents":[%s]}`, outcome, lines))
	}
	const exact = `{"merchant":"ai.example","model":"chat","amount":"1.5","calls":3}`
	const guess = `{"merchant":"ai.example","model":"chat","amount":"4","unknown":true,"estimate":"4"}`
	lease("mixed", "executed", exact+","+guess)
	lease("confirmed", "executed", guess)
	api.expect(200, owner, "POST /v1/raises", `{"account":"policy","amount":"10","for":"30d","reason":"launch"}`)
	for range 64 { // These rows complete the first block of the journal, so that it has a summary.
		api.expect(200, owner, "POST /v1/freeze", "{}")
		api.expect(200, owner, "POST /v1/unfreeze", "{}")
	}
	confirmed := find(t, `pay_\d+`, api.expect(200, owner, "GET /v1/entries?limit=1", ""))
	api.expect(200, owner, "POST /v1/entries/"+confirmed+"/settle", `{"amount":"0.5"}`)
	lease("late", "executed", guess)
	api.expect(200, owner, "POST /v1/records", `{"amount":"2","merchant":"shop.example"}`)
	api.expect(200, member, "POST /v1/authorize",
		`{"tool_use_id":"queued","intents":[{"amount":"21"}],"shown":{"tool":"pay","text":"pay 21"}}`)

	writeFile(storedMetering+"/owner.token", owner)
	writeFile(storedMetering+"/dump.sql", dump(postgres, database))
	u.run("vaduno-server export export.jsonl")
	writeFile(storedMetering+"/export.jsonl", readFile(u.path("export.jsonl")))
	home := newUser(t, u.bin).configure("home.toml")
	home.run("vaduno-hook import " + u.path("export.jsonl"))
	for _, name := range []string{"ledger.db", "head"} {
		writeFile(storedMetering+"/vaduno/"+name, readFile(home.path(".vaduno/"+name)))
	}
}

func TestTheLeasesAndRaisesOfAReleaseOpenWhole(t *testing.T) {
	t.Parallel()
	if *record {
		recordMetering(t)
	}
	export := readFile(storedMetering, "export.jsonl")
	// whole checks the figures of the history above, and corrects its estimates.
	whole := func(u user, verify string) {
		u.run(verify)
		for range 2 { // The first reading makes the summaries that are missing, and the second finds them.
			wantText(u.t, u.run("vaduno-hook status --json"), `"spent":"12.00","held":"0.00"`, `"estimated":"8.00"`)
			wantText(u.t, u.run("vaduno-hook report --model chat --json"),
				`"spent":"10.00","held":"0.00","refunded":"0.00","count":6,"unpriced":0,"estimated":"8.00"`)
			u.run(verify)
		}
		wantText(u.t, u.run("vaduno-hook raise list --json"), `"amount":"10.00"`, `"reason":"launch"`)
		wantText(u.t, u.run("vaduno-hook settle --estimates"), "corrected: 0 of 2", "it has no tokens to price")
		u.run("vaduno-hook settle --estimates --amount 0.30")
		wantText(u.t, u.run("vaduno-hook status --json"), `"spent":"4.30","held":"0.00"`, `"estimated":"0.00"`)
		u.run(verify)
	}
	t.Run("the ledger", func(t *testing.T) {
		u := newUser(t, currentPrograms()).configure("home.toml")
		u.restore(storedMetering+"/vaduno", ".vaduno")
		wantAll(t, "export", export, u.run("vaduno-hook export -"))
		whole(u, "vaduno-hook verify")
	})
	t.Run("the export", func(t *testing.T) {
		u := newUser(t, currentPrograms()).configure("home.toml")
		u.run("vaduno-hook import -", export)
		whole(u, "vaduno-hook verify")
	})
	t.Run("the database", func(t *testing.T) {
		u, _, database := newTeam(t, currentPrograms())
		check(pgtest.Exec(database, readFile(storedMetering, "dump.sql")))
		u.run("vaduno-server export again.jsonl")
		wantAll(t, "export", export, readFile(u.path("again.jsonl")))
		owner := strings.TrimSpace(readFile(storedMetering, "owner.token"))
		whole(u.with("VADUNO_SERVER", u.serve().url).with("VADUNO_TOKEN", owner), "vaduno-server verify")
	})
}
