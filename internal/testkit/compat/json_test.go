//go:build unix

package compat_test

import (
	"os"
	"strings"
	"testing"
)

// report runs a command with --json and notes its fields. A "|" in the line parts the command from its arguments.
func (s surface) report(u user, line string, input ...string) string {
	u.t.Helper()
	command, arguments, _ := strings.Cut(line, " | ")
	return s.addFields(u.t, command, u.run(command+" --json "+arguments, input...))
}

// fillLedger takes a new home through every act of a hook and an operator, so that its ledger has every kind
// of record. It leaves 27.00 spent, 7.00 held by the calls "open" and "late", and an approval pending.
func fillLedger(u user, s surface) {
	t := u.t
	act := func(line string) string { t.Helper(); return s.report(u, "vaduno-hook "+line) }
	hook := func(payload string) {
		t.Helper()
		s.addFields(t, "vaduno-hook hook", u.run("vaduno-hook hook --agent scout --via user", payload))
	}
	u.configure("home.toml").run("vaduno-hook init --managed-settings managed.json")
	act("reset | policy")
	act("pool set | lab 500 --per total --currency USD")
	act("pool member | lab scout 400 --per total")
	act("grant issue | agent:scout trip --amount 300 --per-transaction 60 --ask-above 50 --merchant shop.example --for 36500d")
	act("grant issue | brief --amount 1")
	act("grant revoke | brief")
	act("grant remove | brief")
	act("envelope close | " + find(t, `env_\d+`, act("envelope open | --amount 5 --for 1h --category toys --rule pay")))
	act("claim take | staging --reason tests")
	act("claim drop | staging")
	act("claim take | production --reason release --for 36500d")
	act("freeze | --reason audit")
	s.addFields(t, "vaduno-hook hook", u.deny("frozen", "1", "FROZEN"))
	act("status")
	act("unfreeze")

	hook(event("PreToolUse", "raised", "pay", `{"amount":"5","order":"A-1"}`))
	hook(event("PostToolUse", "raised", "pay", `{"amount":"5","order":"A-1"}`, `"tool_response":{"charged":"6"}`))
	act("refund | raised --amount 2")
	hook(event("PreToolUse", "failed", "pay", payment("3")))
	hook(event("PostToolUseFailure", "failed", "pay", payment("3"), `"error":"declined"`))
	act("release | failed")
	u.deny("dear", "61", "PER_TXN_LIMIT_EXCEEDED")
	act("approve | " + u.queue("queued", "21"))
	u.hold("approved", "21")
	act("settle | approved --amount 22")
	act("reject | " + u.queue("rejected", "23"))
	u.queue("pending", "24")
	act("envelope open | --amount 10 --for 36500d --merchant shop.example")
	u.hold("small", "1")
	u.settle("small", "1", "1")
	u.hold("open", "3")
	u.hold("late", "4")
	u.run("vaduno-hook hook", event("PostToolUse", "quote", "quote", "{}", `"tool_response":{"id":"q1","total":"2.50"}`))
}

func TestJSONOfCommandsAndTheStream(t *testing.T) {
	pin(t, "json.txt", func(t *testing.T, bin string, s surface) {
		u := newUser(t, bin)
		fillLedger(u, s)
		purchase := event("PreToolUse", "new", "pay", payment("1"))
		u.run("vaduno-hook observe --out seen.jsonl", purchase)
		for _, payload := range []string{
			event("PreToolUse", "u1", "buy_credits", `{"amount":5}`),
			`{"hook_event_name":"PreToolUse","tool_use_id":"u2","tool_name":"Bash","tool_input":{"command":"shopctl buy --amount 5"}}`,
			`{"hook_event_name":"PreToolUse","tool_use_id":"u3","tool_name":"Bash","tool_input":{"command":"curl https://shop.example/payments -d amount=5"}}`,
		} {
			u.run("vaduno-hook observe --raw --out unruled.jsonl", payload)
		}
		s.addFields(t, "vaduno-hook observe", readFile(u.path("seen.jsonl")))
		for _, line := range []string{
			"demo", "packs", "packs | show aws", "replay | seen.jsonl", "suggest | unruled.jsonl", "doctor | --managed-settings managed.json",
			"status", "status | --stack .vaduno nowhere", "entries", "log", "approvals", "grant list | --all", "grant show | trip",
			"pool list", "envelope list", "claim list", "verify", "hydrate", "export | export.jsonl",
		} {
			s.report(u, "vaduno-hook "+line)
		}
		s.report(u, "vaduno-hook import | --home copy export.jsonl")
		s.report(u, "vaduno-hook check", purchase)
		s.report(u, "vaduno-hook check", event("PreToolUse", "new", "pay", payment("61")))
		for _, form := range []string{"stripe-issuing", "stripe-spt"} {
			s.report(u, "vaduno-hook grant show --as "+form+" | trip")
		}
		header, _, _ := strings.Cut(u.run("vaduno-hook entries --csv"), "\n")
		for column := range strings.SplitSeq(strings.TrimSpace(header), ",") {
			s["vaduno-hook entries --csv: "+column] = true
		}

		stream := func(op, request string, want string) {
			t.Helper()
			wantText(t, s.addFields(t, "vaduno-hook stream, "+op, u.run("vaduno-hook stream", request)), want)
		}
		const call = `"id":1,"session_id":"s","cwd":"/","agent_type":"helper","tool_name":"mcp__shop__pay",`
		stream("check", `{"op":"check",`+call+`"tool_input":{"amount":"1"}}`, `"authorized"`)
		stream("decide", `{"op":"decide",`+call+`"tool_use_id":"s1","tool_input":{"amount":"1"}}`, `"authorized"`)
		stream("decide", `{"op":"decide",`+call+`"tool_use_id":"s2","tool_input":{"amount":"25"},"unattended":true}`, "APPROVAL_REQUIRED")
		stream("decide", purchase, `"authorized"`)
		stream("decide", "not JSON", "PAYLOAD_INVALID")
		stream("settle", `{"op":"settle",`+call+`"tool_use_id":"s1","outcome":"executed","tool_input":{"amount":"1"},"tool_response":{"charged":"2"}}`, `"amount":"2.00"`)
		stream("settle", `{"op":"settle",`+call+`"tool_use_id":"new","outcome":"never_ran"}`, `"released"`)

		check(os.Remove(u.path(".vaduno/ledger.db")))
		stream("settle", `{"op":"settle",`+call+`"tool_use_id":"open","outcome":"failed"}`, `"kept":true`)
		s.addFields(t, "vaduno-hook verify", u.expect(1, "vaduno-hook verify --json"))
		u.write("edited.jsonl", strings.Replace(readFile(u.path("export.jsonl")), "500.00", "900.00", 1))
		s.addFields(t, "vaduno-hook import", u.expect(1, "vaduno-hook import --json --home edited edited.jsonl"))
	})
}
