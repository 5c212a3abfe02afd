package config

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

func policies(t testing.TB, source string) policy.Set {
	t.Helper()
	c, err := Parse(FileName, []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	set, err := c.Policies()
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestEveryKey(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	got := policies(t, `version = 1
approvals = "queue"
approval_lifetime = "2h"
max_grant_lifetime = "7d"
rates = { usdc = 1.00 }
costs = { "write:critical" = 25 }
breaker = { failures = 3, cooldown = "1m" }
[policy]
currency = "usd"
per_transaction = 123_456_789_012.345678
ask_above = 0
merchants = { allow = [], deny = "evil.example" }
[workspaces.team]
admins = ["ada"]
[[workspaces.team.limits]]
calls = 10
per = "1m"
each = "merchant"
[agents.bot]
workspace = "team"
projects = ["~/work"]
kind = "both"
seller = "shop"
seller_actions = ["ship"]
products.deny = ["knife"]
[subagents.Explore]
restricted_goods = "forbid_all"
ask_operations = ["admin"]
categories.allow = ["api"]
rails.deny = ["wire"]
limits = [{ credits = 5, per = "session" }]
`)
	want := policy.Set{
		Queue: true, ApprovalLifetime: policy.Span(2 * time.Hour), Rates: map[string]string{"USDC": "1.00"},
		Costs:   map[string]int64{"write:critical": 25},
		Breaker: &policy.Breaker{Failures: 3, Cooldown: policy.Span(time.Minute)},
		Root: policy.Policy{
			Currency: "USD", PerTransaction: new(policy.Amount(123456789012345678)), AskAbove: new(policy.Amount(0)),
			Merchants:        policy.List{Allow: []string{}, Deny: []string{"evil.example"}},
			MaxGrantLifetime: policy.Span(7 * 24 * time.Hour),
		},
		Workspaces: map[string]policy.Policy{
			"team": {
				Admins: []string{"ada"}, Limits: []policy.Limit{{Calls: new(int64(10)), Per: "1m", Each: "merchant"}},
			},
		},
		Agents: map[string]policy.Policy{"bot": {
			Workspace: "team", Projects: []string{filepath.Join(dir, "work")}, Kind: "both", Seller: "shop",
			SellerActions: []string{"ship"}, Products: policy.List{Deny: []string{"knife"}},
		}},
		Subagents: map[string]policy.Policy{"Explore": {
			RestrictedGoods: "forbid_all", AskOperations: []string{"admin"},
			Categories: policy.List{Allow: []string{"api"}},
			Rails:      policy.List{Deny: []string{"wire"}},
			Limits:     []policy.Limit{{Credits: new(int64(5)), Per: "session"}},
		}},
	}
	want.Revision = got.Revision
	if got.Revision == "" || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	set := policies(t, "version = 1\n[breaker]\n[agents.bare]")
	if set.Breaker == nil || len(set.Agents) != 1 {
		t.Errorf("an empty table was lost: %+v", set)
	}
}

func TestTimes(t *testing.T) {
	for written, want := range map[string]string{
		"2030-07-01": "2030-06-30T22:00:00Z", "2030-01-01T09:00:00": "2030-01-01T08:00:00Z",
		"2030-01-01 09:00":          "2030-01-01T08:00:00Z",
		"2030-01-01 09:00:00-05:00": "2030-01-01T14:00:00Z", `"2030-01-01T09:00:00Z"`: "2030-01-01T09:00:00Z",
	} {
		set := policies(t, "version = 1\n[policy]\nvalid_until = "+written+"\ntimezone = 'Europe/Berlin'")
		got := set.Root.ValidUntil.UTC().Format(time.RFC3339)
		if got != want {
			t.Errorf("%s = %s, want %s", written, got, want)
		}
	}
}

func TestStarter(t *testing.T) {
	clean := string(Starter("usd"))
	saved := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
	if !reflect.DeepEqual(policies(t, saved), policies(t, clean)) {
		t.Error("a BOM and CRLF changed the policy")
	}
	root := policies(t, string(Starter("JPY"))).Root
	if root.PerTransaction.In(root.Currency) != "5000 JPY" {
		t.Errorf("yen starter: %+v", root)
	}
	head, example, _ := strings.Cut(clean, "# [[rule]]")
	c, err := Parse(FileName, []byte(head+"[[rule]]"+strings.ReplaceAll(example, "\n#", "\n")))
	if err != nil || !c.ReleaseRefused || !c.Protect || !c.RequireHydration || price(t, c) != "5.00" {
		t.Errorf("the commented rules, switched on: %+v, %v", c, err)
	}
}

func TestFaultsArePlaced(t *testing.T) {
	const v, r = "version = 1\n", "version = 1\n[[rule]]\nname = 'a'\n"
	for _, c := range [][3]string{
		{"", ":1:", "version = 1"},
		{"version = 2", ":1:", "upgrade"},
		{v + "# " + strings.Repeat("x", 1<<20), ": ", "1 MiB"},
		{v + "[policy]\ncurrency = USD", ":3:", `"value"`},
		{v + "[policy]\ncurrency = “USD”", ":3:", "curly"},
		{v + "[policy]\n[policy]", ":3:", "keep one"},
		{v + "[policy]\nper_transacton = 5", ":3:", `did you mean "per_transaction"?`},
		{v + "[policy]\nper_day = 5", ":3:", `per = "24h"`},
		{v + "[policy]\nper_dya = 5", ":3:", "limits"},
		{v + "[policy]\nrelease_refused = true", ":3:", "top of the file"},
		{v + "per_transaction = 5", ":2:", "[policy]"},
		{v + "[policy]\nper_transaction = '$5'", ":3:", "not a number"},
		{v + "[policy]\nper_transaction = inf", ":3:", "not a number"},
		{v + "[policy]\nper_transaction = -1", ":3:", "negative"},
		{v + "[policy]\nlimits = [\n{ amount = 1, per = '1h' },\n{ amount = 1, per = '0s' },\n]", ":5:", "per"},
		{v + "[policy]\nlimits = [\n\n{ per = '1h' },\n]", ":5:", "exactly one"},
		{v + "[policy]\nlimits = [{ calls = 1.5, per = '1h' }]", ":3:", "whole number"},
		{v + "[policy]\n\ntimezone = 'Mars'", ":4:", "time zone"},
		{v + "[policy]\nvalid_from = 09:00:00", ":3:", "date"},
		{v + "[agents.a]\nworkspace = 'w'", ":3:", "[workspaces.w]"},
		{v + "[rates]\nEUR = 1\nusdc = 0", ":4:", "above zero"},
		{v + "protect = 'no'", ":2:", "true or false"},
		{v + "packs = ['operation']", ":2:", `did you mean "operations"?`},
		{v + "[estimates]\nx = 1", ":3:", "no rule"},
		{v + "[rule]\nname = 'a'", ":2:", "[[rule]]"},
		{r, ":2:", "matches nothing"},
		{r + "tool = 'x'\n[[rule]]\nname = 'a'\ntool = 'y'", ":6:", "another rule"},
		{r + "tool = 'mcp__.*__pay'", ":4:", "wildcards"},
		{r + "tool = 'x'\ncommand = 'y'", ":4:", "shell"},
		{r + "command = 'pay --live'", ":4:", "switches"},
		{r + "command = 'pay'\nflags = { a = 'amount' }", ":5:", "dashes"},
		{r + "command = 'pay'\nflags = { amount = '-a' }\namount = '${flags.amuont}'", ":6:", `did you mean "amount"?`},
		{r + "tool = 'x'\namount = '${body.a}'", ":5:", "no variable"},
		{r + "tool = 'x'\namount = 'input.a'", ":5:", "${input.a}"},
		{r + "tool = 'x'\nmerchant = 'input.to'", ":5:", "${input.to}"},
		{r + "tool = 'x'\namount = 0", ":5:", "above zero"},
		{r + "tool = 'x'\namount = 1\namount_minor = 1", ":6:", "not both"},
		{r + "tool = 'x'\namount = 1\nfree = true", ":6:", "only exempts"},
		{r + "tool = 'x'\ndeny = true", ":5:", `deny = "why"`},
		{r + "tool = 'x'\nwhen = 'input.a >'", ":5:", "ends too early"},
		{r + "tool = 'x'\nrestricted = 'adult'", ":5:", "age"},
	} {
		_, err := Parse(FileName, []byte(c[0]))
		if err == nil || !strings.HasPrefix(err.Error(), FileName+c[1]) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.120q\n got %v\nwant %s … %s", c[0], err, c[1], c[2])
		}
	}
}

func TestParsePolicy(t *testing.T) {
	for _, source := range []string{"per_transaction = 5", "version = 1\n[policy]\nper_transaction = 5"} {
		p, err := ParsePolicy("grant.toml", []byte(source))
		if err != nil || *p.PerTransaction != 5*policy.Unit {
			t.Errorf("%q: %+v, %v", source, p, err)
		}
	}
	for _, source := range []string{"", "kind = 'seller'", "ask_above = 1\n[policy]\nper_transaction = 5"} {
		_, err := ParsePolicy("grant.toml", []byte(source))
		if err == nil || !strings.HasPrefix(err.Error(), "grant.toml:1:") {
			t.Errorf("%q: %v", source, err)
		}
	}
}

// FuzzParse holds that a file is either refused by name or fully usable.
func FuzzParse(f *testing.F) {
	f.Add(string(Starter("USD")))
	f.Add(priced("5"))
	f.Add("version = 1\n[[policy.limits]]\nper = 'total'\ncalls = 0x1\nfrom = 2030-01-01\n[agents.'a.b']\n" +
		"rails.allow = [[]]")
	f.Fuzz(func(t *testing.T, source string) {
		c, err := Parse(FileName, []byte(source))
		if err != nil {
			if !strings.HasPrefix(err.Error(), FileName+":") {
				t.Errorf("unplaced: %v", err)
			}
			return
		}
		set, err := c.Policies()
		if err != nil || set.Validate() != nil {
			t.Errorf("accepted, then unusable: %v, %v", err, set.Validate())
		}
		price(t, c)
	})
}
