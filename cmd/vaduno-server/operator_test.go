//go:build unix

package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// desk is a joined home whose commands have a token in $VADUNO_TOKEN.
type desk struct {
	home
	token string
}

func (d desk) start(line string) *exec.Cmd {
	cmd := d.command("vaduno-hook", strings.Fields(line)...)
	cmd.Env = append(cmd.Env, "VADUNO_TOKEN="+d.token)
	return cmd
}

// try runs a command, which must fail if its line starts with "! ". A text that starts with "!" must be absent from its
// output.
func (d desk) try(line string, texts ...string) string {
	d.t.Helper()
	line, fails := strings.CutPrefix(line, "! ")
	out, err := d.start(line).CombinedOutput()
	if (err != nil) != fails {
		d.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	for _, text := range texts {
		if part, absent := strings.CutPrefix(text, "!"); strings.Contains(string(out), part) == absent {
			d.t.Errorf("%s: want %s in:\n%.3000s", line, text, out)
		}
	}
	return string(out)
}

func TestEveryOperatorsCommandActsOnTheServerOverTLS(t *testing.T) {
	tt := newTeam(t, `approvals = "queue"`+"\n"+strings.Replace(teamConfig, "ask_above = 50", "ask_above = 8", 1))
	cert, key := certificate(t)
	s := tt.start("--tls-cert", cert, "--tls-key", key)
	ann, cy := tt.member(s.url, "ann", "--ca-cert", cert), tt.member(s.url, "cy", "--ca-cert", cert)
	owner := desk{ann, tt.token("--role", "owner", "--name", "boss") + "\n"}
	admin := desk{ann, tt.token("--role", "admin", "--workspace", "lab", "--name", "lead")}
	nobody, member := desk{ann, ""}, desk{ann, tt.token("--agent", "ann")}

	for _, line := range []string{
		"log", "log --follow", "entries", "approvals", "approve apr_1", "reject apr_1", "withdraw apr_1", "release a",
		"settle a",
		"refund a", "freeze", "unfreeze", "reset",
		"grant list", "grant show x", "grant issue n --amount 1", "grant revoke x", "grant remove x", "pool set lab 1",
		"envelope list", "envelope open --amount 1", "envelope close x", "claim list", "claim take x", "claim drop x",
	} {
		nobody.try("! "+line, "belongs to a team", "$VADUNO_TOKEN")
		member.try("! "+line, "has the role member", "$VADUNO_TOKEN")
	}
	desk{ann, "vdn_mistyped"}.try("! approvals", "401", "$VADUNO_TOKEN")
	nobody.try("status", "agent:ann", "!agent:bo")
	member.try("status", "agent:ann", "!agent:bo")
	admin.try("status", "agent:bo", "!agent:cy")
	owner.try("status", "agent:bo", "agent:cy")
	owner.try("status --agent cy", "agent:cy", "!agent:ann")

	// Any text may be a tool_use_id, and so a part of a path.
	for _, id := range []string{"a/../b?c#d%", "..", "c"} {
		ann.pay(id, "5", "{}")
	}
	admin.try("release a/../b?c#d%", "is released")
	admin.try("settle .. --amount 4", "is executed", "4.00")
	admin.try("settle .. --free", "is executed: 0.00 USD")
	admin.try("settle .. --amount 4 --payment 1", "is executed: 4.00 USD")
	admin.try("refund .. --amount 1 --json", `"refunded":"1.00"`)
	admin.try("! release ..", "was executed", "vaduno-hook refund")
	admin.try("! release nothing", "not found")
	admin.try("release c")

	ask := func(id, amount string) string {
		return find(ann.event("PreToolUse", id, amount, "shop.example"), `apr_\d+`)
	}
	first, second := ask("d", "9"), ask("e", "10")
	admin.try("approvals", first, second)
	admin.try("approve "+first, "is approved")
	admin.try("reject "+second, "is rejected")
	ann.pay("f", "9", "{}")
	admin.try("settle f")
	ann.pay("g", "8.50", "BUDGET_EXCEEDED")
	owner.try("reset", "workspace:lab", "workspace:ops")

	admin.try("! envelope open --amount 10", "workspace:lab")
	envelope := find(admin.try("envelope open --workspace lab --amount 10"), `env_\d+`)
	ann.pay("h", "8.50", "{}")
	admin.try("envelope list", envelope, "1.50")
	admin.try("envelope close "+envelope, "8.50 USD used")

	admin.try("pool member lab ann 9", "9.00")
	admin.try("pool list", "agent:ann", "0.50")
	ann.pay("i", "1", "BUDGET_EXCEEDED: agent:ann")
	admin.try("grant remove agent:ann/pool", "is removed")
	admin.try("grant issue --agent ann small --per-transaction 2 --merchant shop.example --for 1h", "Issued")
	ann.pay("i", "3", "PER_TXN_LIMIT_EXCEEDED")
	admin.try("grant list", "small", "!agent:cy")
	admin.try("grant show small", "per_transaction", "shop.example")
	admin.try("grant show h", "workspace:lab")
	admin.try("grant revoke small", "is revoked")
	ann.pay("i", "1", "POLICY_REVOKED")
	admin.try("! grant issue wide --amount 1", "ADMIN_DENIED")

	admin.try("claim take deploy/prod --for 10m --reason release", "Claimed deploy/prod")
	owner.try("! claim take deploy/prod", "CLAIM_HELD")
	admin.try("claim list", "deploy/prod", "lead")
	admin.try("claim drop deploy/prod", "Dropped")

	admin.try("! freeze", "role owner")
	owner.try("freeze audit")
	cy.pay("j", "1", "FROZEN")
	owner.try("unfreeze")
	cy.pay("k", "1.23", "{}")
	owner.try("log", "ledger.created", "by lead", "by boss", "1.23")
	admin.try("log", "entry.refunded", "!1.23")
}

func TestLogReadsALongJournalOnceAndThenFollowsIt(t *testing.T) {
	const payments = 520 // It is more than a page.
	tt := newTeam(t, teamConfig)
	s := tt.start("--rate", "1e6")
	owner, cy := desk{tt.member(s.url, "ann"), tt.token("--role", "owner", "--name", "boss")}, tt.token("--agent", "cy")
	for i := range payments {
		s.want(cy, "/v1/authorize", authorization(fmt.Sprint(i), "1"), `"authorized"`)
	}
	rows := 0
	for line := range strings.Lines(owner.try("log --json")) {
		rows++
		if !strings.HasPrefix(line, fmt.Sprintf(`{"seq":%d,`, rows)) {
			t.Fatalf("row %d is %s", rows, line)
		}
	}
	if rows < payments {
		t.Fatalf("there are %d rows", rows)
	}

	follow := owner.start(fmt.Sprint("log --follow --json --after ", rows-1))
	lines := bufio.NewReader(must(follow.StdoutPipe()))
	must(0, follow.Start())
	wantText(t, must(lines.ReadString('\n')), fmt.Sprintf(`{"seq":%d,`, rows))
	s.want(cy, "/v1/authorize", authorization("live", "1"), `"authorized"`)
	wantText(t, must(lines.ReadString('\n')), `"tool_use_id":"live"`)
	must(0, follow.Process.Signal(syscall.SIGTERM))
	must(0, follow.Wait())
}
