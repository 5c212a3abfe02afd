package resolve

import (
	"fmt"
	"strings"
	"testing"
)

func TestARuleOnAKindMatchesWhateverTheToolIsCalled(t *testing.T) {
	calls := map[Kind][]Call{
		KindShell:  {bash("ls"), {Tool: "run_shell_command", Kind: KindShell, Line: "ls"}},
		KindWrite:  {{Tool: "Write"}, {Tool: "write_file", Kind: KindWrite}},
		KindRead:   {{Tool: "Grep"}, {Tool: "Write", Kind: KindRead}},
		KindMCP:    {{Tool: "mcp__shop__list"}},
		KindCustom: {{Tool: "lookup", Kind: KindCustom}},
		KindOther:  {{Tool: "Task"}},
	}
	for ruleKind := range calls {
		rules := parse(t, fmt.Sprintf("[[rule]]\nname = 'r'\nkind = %q\nask = true", ruleKind))
		for kind, some := range calls {
			for _, call := range some {
				if got := resolved(t, rules, call); (got == "ask") != (kind == ruleKind) {
					t.Errorf("kind = %q on %s: got %s", ruleKind, call.Tool, got)
				}
			}
		}
	}
}

func TestKindsBesideOtherKeys(t *testing.T) {
	rules := parse(t, `rule = [
		{ name = "by-name", tool = "Write", claim = "files" },
		{ name = "pays", kind = ["mcp", "custom"], words = "pay", amount = "${input.n}" },
		{ name = "runs", kind = "custom", shell = "input.line", command = "paycli send", amount = "${args[0]}" },
	]`)
	for want, call := range map[string]Call{
		"claim files": {Tool: "Write"},
		"none":        {Tool: "Edit"},
		"2.00 USD":    {Tool: "pay_bill", Kind: KindCustom, Input: []byte(`{"n":2}`)},
		"3.00 USD":    {Tool: "mcp__x__pay", Input: []byte(`{"n":3}`)},
		"4.00 USD":    {Tool: "run", Kind: KindCustom, Input: []byte(`{"line":"paycli send 4"}`)},
	} {
		if got := resolved(t, rules, call); got != want {
			t.Errorf("%s: got %s, want %s", call.Tool, got, want)
		}
	}
}

func TestAVariableAfterAnUndeclaredOption(t *testing.T) {
	const line = `paycli send -a 1 --verbose "$X"`
	intents, err := parse(t, paycli).Resolve(bash(line))
	if err != nil || answer(intents) != "deny INTENT_RESOLVE_FAILED" ||
		!strings.Contains(intents[0].DenyReason, `--name="$VALUE"`) {
		t.Errorf("got %+v (%v)", intents, err)
	}
	for _, c := range []struct{ rules, line, want string }{
		{paycli, `paycli send -a 1 --verbose="$X"`, "1.00 USD"}, // what the denial advises
		{strings.Replace(paycli, `"--order"`, `"--verbose"`, 1), line, "1.00 USD"},
		{paycli + "[takes_value]\npaycli = '--verbose'", line, "1.00 USD"},
		{paycli + "[takes_value]\n'paycli status' = '--verbose'", line, "deny INTENT_RESOLVE_FAILED"},
		{paycli + "[takes_value]\npaycli = '--dry-run'", `paycli send -a 1 --dry-run "$X"`,
			"deny INTENT_RESOLVE_FAILED"},
		{"packs = ['stripe']\n[takes_value]\nstripe = '--new'",
			`stripe refunds create --amount 100 --new "$X" --charge "$C"`, "1.00 USD to stripe.com"},
	} {
		if got := resolved(t, parse(t, c.rules), bash(c.line)); got != c.want {
			t.Errorf("%s under %s: got %s, want %s", c.line, c.rules, got, c.want)
		}
	}
}

func TestAPackReadsTheLineWhereverTheHostKeepsIt(t *testing.T) {
	call := Call{
		Kind: KindShell, Input: []byte(`{"cmd":"x"}`),
		Line: `export STRIPE_API_KEY="$LIVE"; stripe refunds create --amount 100 --api-key sk_test_1`,
	}
	if got := resolved(t, parse(t, "packs = ['stripe']"), call); got != "1.00 USD to stripe.com" {
		t.Errorf("got %s", got)
	}
}
