package resolve

import "testing"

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
