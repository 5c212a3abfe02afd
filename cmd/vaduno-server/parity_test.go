//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const parityConfig = `packs = ["stripe", "tripwire"]
policy = { currency = "USD", per_transaction = "40", ask_above = "8", limits = [{ amount = "150", per = "24h" }] }
[[rule]]
name = "credits"
tool = "mcp__*__buy_credits"
amount_minor = "${input.cents}"
key = "${input.order}"
[[rule]]
name = "paycli"
command = "paycli send"
flags = { amount = ["--amount", "-a"], to = ["--to"] }
amount = "${flags.amount}"
merchant = "${flags.to}"
`

// parityCorpus gives every recorded payload, the demo's session, the labelled shell lines and some faults, a line each.
func parityCorpus() (corpus []string) {
	recorded := func(patterns ...string) {
		for _, pattern := range patterns {
			for _, path := range must(filepath.Glob(pattern)) {
				for record, err := range observe.Read(path, bytes.NewReader(must(os.ReadFile(path)))) {
					corpus = append(corpus, string(must(record, err).Payload))
				}
			}
		}
	}
	const fixtures = "../../fixtures/payloads/*/"
	recorded("../vaduno-hook/demo/session.jsonl", fixtures+"Pre*")
	lines := []string{"vaduno-hook unfreeze", "stripe refunds create --charge ch_1 --amount 90000 --live"}
	for line := range bytes.Lines(must(os.ReadFile("../../internal/shell/testdata/lines.jsonl"))) {
		var labelled struct {
			Command string `json:"command"`
		}
		must(0, wire.Decode(line, &labelled))
		lines = append(lines, labelled.Command)
	}
	const payload = `{"hook_event_name":"%s","session_id":"s","tool_use_id":"%d","cwd":"/","tool_name":"Bash","tool_input":%s}`
	for i, line := range lines {
		corpus = append(corpus,
			fmt.Sprintf(payload, "PreToolUse", i, must(wire.Encode(map[string]string{"command": line}))))
	}
	recorded(fixtures + "*") // Now the calls settle, and then come again.
	return append(corpus,
		fmt.Sprintf(payload, "PreToolUse", -1, `{"command":"ls"},"tool_input":{"command":"paycli send -a 1"}`),
		fmt.Sprintf(payload, "PreToolUse", -2, `{"command":"ls","command":"paycli send -a 1"}`),
		fmt.Sprintf(payload, "PreToolUse", -3, `{"command":7}`),
		fmt.Sprintf(payload, "PreSkillShellCommand", -4, `{"command":"paycli send -a 50"}`),
	)
}

// gist gives the verdict and the code of a decision, or of a hook's reply. A hook says nothing about a call that it
// lets through.
func gist(answer string) string {
	verdict := regexp.MustCompile(`"(?:permissionD|d)ecision":"(ask|deny)".*?vaduno: ([A-Z_]+)`).FindStringSubmatch(
		answer)
	if verdict == nil {
		return "pass"
	}
	return verdict[1] + " " + verdict[2]
}

// whole gives all of a decision that does not depend on the time or on the ledger's numbering.
func whole(answer string) string {
	var d budget.Decision
	must(0, wire.Decode([]byte(answer), &d))
	return fmt.Sprintf("%s %s %s %+v %v", d.Verdict, d.Code, d.ToolUseID, d.Intents, d.Accounts)
}

func (h home) feed(input string, args ...string) string {
	cmd := h.command("vaduno-hook", args...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.Output()
	return strings.TrimSpace(string(out))
}

// wantParity sends the corpus through every door. Hook and stream each get a home of their own, and check looks at the
// hook's.
func wantParity(t *testing.T, newHome func() home) {
	corpus, viaHook, viaStream := parityCorpus(), newHome(), newHome()
	streamed := strings.Split(viaStream.feed(strings.Join(corpus, "\n"), "stream"), "\n")
	replayed := strings.Split(viaHook.feed(strings.Join(corpus, "\n"), "replay", "--json", "-"), "\n")
	if len(streamed) != len(corpus) {
		t.Fatalf("stream gave %d answers to %d requests", len(streamed), len(corpus))
	}
	seen := map[string]bool{}
	for i, payload := range corpus {
		checked, hooked := viaHook.feed(payload, "check", "--json"), viaHook.feed(payload, "hook")
		if !strings.Contains(payload, `"PreToolUse"`) && !strings.Contains(payload, `"PreSkillShellCommand"`) {
			if gist(checked) != "pass" || gist(hooked) != "pass" || gist(streamed[i]) != "pass" {
				t.Errorf("%.300s\nis no call to come, but:\n%s\n%s\n%s", payload, checked, hooked, streamed[i])
			}
			continue
		}
		if gist(hooked) != gist(checked) || whole(streamed[i]) != whole(checked) ||
			whole(replayed[0]) != whole(checked) {
			t.Errorf("%.600s\nhook:   %s\ncheck:  %s\nstream: %s\nreplay: %s", payload, hooked, checked, streamed[i],
				replayed[0])
		}
		seen[find(checked, `"decision":"\w+"`)], seen[gist(checked)], replayed = true, true, replayed[1:]
	}
	for _, want := range []string{
		`"decision":"none"`, `"decision":"authorized"`, "ask APPROVAL_REQUIRED", "deny PER_TXN_LIMIT_EXCEEDED",
		"deny BUDGET_EXCEEDED",
		"deny ALREADY_EXECUTED", "deny PROTECTED", "deny PAYLOAD_INVALID", "deny INTENT_RESOLVE_FAILED",
	} {
		if !seen[want] {
			t.Errorf("no call in the corpus gives %s", want)
		}
	}
	figures := func(h home) string { return find(h.run("vaduno-hook", "status"), `\S+ spent, \S+ held`) }
	if figures(viaHook) != figures(viaStream) {
		t.Errorf("the hook's ledger has %s, and the stream's has %s", figures(viaHook), figures(viaStream))
	}
}

func TestEveryDoorGivesTheSameDecisions(t *testing.T) {
	t.Parallel()
	wantParity(t, func() home {
		h := newHome(t, parityConfig)
		h.run("vaduno-hook", "init", "--no-register")
		return h
	})
}

// The replay stays local, so this also compares a team's decisions with a single machine's.
func TestEveryDoorGivesTheSameDecisionsInATeam(t *testing.T) {
	tt := newTeam(t, parityConfig)
	wantParity(t, func() home {
		tt.database = must(tt.postgres.Database())
		h := newHome(t, parityConfig)
		h.run("vaduno-hook", "init", "--no-register", "--server", tt.start("--rate", "10000").url, "--token",
			tt.token("--name", "member"))
		return h
	})
}

func TestASettlementKeptInATeamKeepsItsTimeAfterLeaving(t *testing.T) {
	h := newHome(t, `policy = { currency = "USD", limits = [{ amount = 10, per = "24h" }] }`)
	h.run("vaduno-hook", "init", "--no-register")
	membership := filepath.Join(h.dir, "team.json")
	must(0, os.WriteFile(membership, []byte(`{"url":"http://127.0.0.1:1","token":"x","helper":"/missing"}`), 0o600))
	wantText(t, h.event("PostToolUse", "a", "8", "shop.example"), "the settlement is kept")
	must(0, os.Remove(membership))
	h.pay("b", "3", "BUDGET_EXCEEDED")
	if entries := h.run("vaduno-hook", "entries", "--json"); strings.Contains(entries, "0001-") {
		t.Fatal(entries)
	}
}
