package resolve

import (
	"strings"
	"testing"
)

func TestTheStrictestReadingIsChosen(t *testing.T) {
	r, err := Parse("rules", []byte(`
packs = ["tripwire", "stripe"]
[[rule]]
name = "mine"
tool = "mcp__my-shop__buy"
amount = "${input.amount}"
[[rule]]
name = "any get"
tool = "mcp__*__get-*"
free = true
[[rule]]
name = "sandbox"
tool = "mcp__toy-shop__*"
free = true
`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ other, want string }{
		{"mcp__my__shop-buy", "mcp__my-shop__buy"},
		{"mcp__my__stripe_create_refund", "mcp__my_stripe__create_refund"},
		{"mcp__we__get-paid-pay_invoice", "mcp__we-get-paid__pay_invoice"},
		{"mcp__toy__shop-pay_invoice", "mcp__toy-shop__pay_invoice"},
	} {
		for _, names := range [][]string{{c.other, c.want}, {c.want, c.other}} {
			if got := r.Strictest(Call{Input: []byte(`{"amount":5}`)}, names); got != c.want {
				t.Errorf("of %v it chose %s", names, got)
			}
		}
	}
}

func TestAFoldedNameIsSpelledAsTheRulesSpellIt(t *testing.T) {
	rules, err := Parse("rules", []byte(`
[[rule]]
name = "server"
tool = "mcp__my-big_shop__*"
deny = "no"
[[rule]]
name = "tool"
tool = ["mcp__*__buy.now", "mcp__other-shop__buy_now"]
deny = "no"`))
	if err != nil {
		t.Fatal(err)
	}
	for tool, want := range map[string]string{
		"mcp__my_big_shop__buy_now": "mcp__my-big_shop__buy.now mcp__my_big_shop__buy.now mcp__my-big_shop__buy_now " +
			"mcp__my_big_shop__buy_now",
		"mcp__my_big_shop__list": "mcp__my-big_shop__list mcp__my_big_shop__list",
		"mcp__other_shop__list":  "mcp__other_shop__list",
	} {
		if got := strings.Join(rules.Spellings(tool), " "); got != want {
			t.Errorf("%s: %s", tool, got)
		}
	}
}
