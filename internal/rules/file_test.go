package rules

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func compile(t *testing.T, source string) (*File, *Set) {
	t.Helper()
	file, set, err := ParseFile("f.toml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return file, set
}

func decode(t *testing.T, set *Set) (all []*Rule) {
	t.Helper()
	for entry := range set.All() {
		r, err := entry.Rule()
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

func TestARuleKeepsItsKeysWhenCompiled(t *testing.T) {
	_, set := compile(t, `
takes_value = { pay = "--memo", "pay send" = "--note", "pay s" = "--no", other = "--never" }
[[rule]]
name = "pay"
command = "pay   send"
flags = { amount = ["--amount", "-a"] }
switches = { dry = "--dry-run" }
fields = "-d"
help = ["-h", "help"]
when = "flags.dry\n  != true"
amount_minor = "${flags.amount}"
charged = "${response.cents}"
on_unknown = "ask"
estimate = 2.5
ask = "it\tpays"
`)
	want := &Rule{
		Name: "pay", Commands: []string{"pay send"}, Fields: []string{"-d"}, Help: []string{"-h", "help"},
		Flags: map[string][]string{"amount": {"--amount", "-a"}}, Switches: map[string][]string{"dry": {"--dry-run"}},
		Valued: map[string][]string{"pay": {"--memo"}, "pay send": {"--note"}},
		Values: map[string]string{"amount_minor": "${flags.amount}", "charged.amount_minor": "${response.cents}"},
		When:   "flags.dry\n  != true", OnUnknown: "ask", Estimate: "2.50", Ask: "it\tpays",
	}
	if got := decode(t, Open(set.Encoded())); len(got) != 1 || !reflect.DeepEqual(got[0], want) {
		t.Errorf("got  %+v\nwant %+v", got[0], want)
	}
}

func TestInvalidRules(t *testing.T) {
	for keys, want := range map[string]string{
		"":                                                       "matches nothing",
		"tol = 't'":                                              `did you mean "tool"`,
		"tool = 't'\nverbs = 'create'":                           "goes only with command",
		"command = 'c'\nexcept = 'iam'":                          "goes only with verbs",
		"command = 'c'\nverbs = 'create --now'":                  "write only subcommand words",
		"command = 'c'\nfree_with = 'dry'":                       "is not an option",
		"command = 'c'\nmeter = false":                           "goes only with http",
		"command = 'c'\nlike = 'other'":                          "no rule above this one",
		"command = 'c'\nunpriced = true":                         "needs a reason",
		"command = 'c'\nunpriced = 'x'\non_unknown = 'deny'":     "keep one of the two",
		"command = 'c'\nmachine = { cloud = 'aws' }":             "needs a cloud and a type",
		"command = 'c'\nmachine = { cloud = 'asw', type = 'a' }": `did you mean "aws"`,
		"command = 'c'\nmachine = { cloud = 'aws', type = '${response.a}' }":   "no variable",
		"command = 'c'\namount = '1'\nmachine = { cloud = 'aws', type = 'a' }": "comes from the built-in table",
		"tool = []":                                                  "is empty",
		"tool = 'a|b'":                                               "would match no tool",
		"kind = 'wirte'":                                             `did you mean "write"`,
		"tool = 't'\nkind = 'mcp'":                                   "f.toml:4: kind: a rule has tool or kind",
		"kind = 'shell'\ncommand = 'pay'":                            "only when shell names the field",
		"kind = 'shell'\nquote = '${input.id}'":                      "only with an MCP tool",
		"command = '/bin/pay'":                                       "without its folder",
		"command = 'pay --now'":                                      "options go under flags",
		"command = 'pay'\nhttp = 'a.example'":                        "not both",
		"http = 'POST a.example/pay?x=1'":                            "without a query",
		"http = 'a%0ab.example'":                                     "not a method and an address",
		"tool = 't'\nflags = { a = '-a' }":                           "goes only with command",
		"command = 'p'\nflags = { a = 'amount' }":                    "is not an option",
		"command = 'p'\nflags = { a = '-a', b = '-a' }":              "declared twice",
		"command = 'p'\nflags = { a = '-a' }\namount = '${flags.b}'": "not declared",
		"tool = 't'\namount = 'input.price'":                         "is plain text",
		"tool = 't'\namount = '0'":                                   "zero or negative",
		"tool = 't'\namount_minor = '1.5'":                           "whole number",
		"tool = 't'\ncurrency = 'USD'":                               "no effect without an amount",
		"tool = 't'\nfree = true\nask = true":                        "only exempts",
		"tool = 't'\ndeny = true":                                    "needs a reason",
		"tool = 't'\nwhen = 'body.a == 1'":                           "no variable",
		"tool = 't'\non_unknown = 'deny'\nestimate = 1":              "never used",
		"tool = 't'\n[[rule]]\nname = 'r'\ntool = 'u'":               "another rule is named",
		"tool = 't'\namount = '1'\n[estimates]\nr = 1":               "uses no estimate",
		"tool = 't'\n[takes_value]\npay = 'memo'":                    "is not an option",
		"tool = 't'\n[takes_value]\n'bin/pay' = '--memo'":            "without its folder",
		"tool = 't'\n[[example]]\nshell = 'ls'":                      "needs expect",
		"tool = 't'\n[[example]]\nkind = 'reed'\nexpect = 'none'":    `did you mean "read"`,
	} {
		if _, _, err := ParseFile("f.toml", []byte("[[rule]]\nname = 'r'\n"+keys)); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", keys, err, want)
		}
	}
}

func TestPacksFollowTheOwnersRules(t *testing.T) {
	_, set := compile(t, `packs = ["twilio", "stripe", "twilio"]
estimates = { twilio-message = "0.02" }
rule = [{ name = "stripe-cli", command = "stripe refunds create", free = true }]`)
	all := decode(t, set)
	var order []string
	for _, r := range all {
		order = append(order, r.Pack)
		if r.Name == "twilio-message" && r.Estimate != "0.02" {
			t.Errorf("the estimate is %s", r.Estimate)
		}
		if listed := slices.Contains(r.ValuedFor("stripe refunds create"), "--charge"); r.Name == "stripe-cli" &&
			listed != (r.Pack != "") {
			t.Errorf("pack %q: --charge is listed: %v", r.Pack, listed)
		}
	}
	if order = slices.Compact(order); !slices.Equal(order, []string{"", "twilio", "stripe"}) {
		t.Errorf("the order is %q", order)
	}
}

func TestTheMeterGetsNoEndpointOfAnUnmeteredRule(t *testing.T) {
	_, set := compile(t,
		`rule = [{ name = "a", http = "a.example/pay" }, { name = "b", http = "b.example/pay", meter = false }]`)
	if all := set.Endpoints(); len(all) != 1 || all[0].Host != "a.example" {
		t.Errorf("the endpoints are %v", all)
	}
}

func TestTheIndexOfASet(t *testing.T) {
	_, first := compile(t, `rule = [
		{ name = "a", tool = ["x", "y*"], words = ["placeOrder", "pay"], numbers = "total" },
		{ name = "b", kind = ["read", "mcp"] },
		{ name = "c", command = "pay send" },
		{ name = "d", http = ["POST api.shop.example/pay", "https://*.other.example:8443", "*"] },
	]`)
	_, second := compile(
		t,
		`rule = [{ name = "e", api = [{ name = "A", hosts = ["api.acme.example/v1", "b.example"], modules = "x.Acme" }] }]`,
	)
	set := first.Then(second)
	var got []string
	for entry := range set.All() {
		line := string(entry.Trigger)
		entry.Any(func(pattern string) bool { line += "|" + pattern; return false })
		if words, numbers := entry.Signs(); words+numbers != "" {
			line += " words=" + words + " numbers=" + numbers
		}
		got = append(got, line)
	}
	want := []string{
		"t|x|y* words=place order,pay numbers=total", "k|read|mcp", "p|pay send",
		"e|shop POST api.shop.example/pay|other https://*.other.example:8443| *", "c|acme|b.example",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if first.Has(ByCode) || !set.Has(ByCode) {
		t.Error("only the joined set has a rule for code")
	}
}

func TestAmount(t *testing.T) {
	for value, want := range map[string]string{"12.5": "12.50", "1e3": "1000.00", "0.0000001": "0.000001"} {
		if got, err := Amount(value, false); err != nil || got.String() != want {
			t.Errorf("%s: got %s (%v), want %s", value, got, err, want)
		}
	}
	for _, value := range []string{"-7", "1,000", "0x10", "1e99", "hunter2"} {
		if _, err := Amount(value, false); err == nil || strings.Contains(err.Error(), value) {
			t.Errorf("%s: got %v, want an error that does not quote it", value, err)
		}
	}
}
