package policy_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

var now = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

// A case is: the policy's TOML, parted by ";" | the intent's JSON members | what every limit has used | the findings,
// in order. An intent is 5 USD unless it says otherwise. "ask" is APPROVAL_REQUIRED.
const cases = `
valid_from = 2026-03-10T12:00:00Z                  | | | 
valid_from = 2026-03-10T12:00:00.000000001Z        | | | POLICY_NOT_YET_VALID
valid_until = 2026-03-10T12:00:00.000000001Z       | | | 
valid_until = 2026-03-10T12:00:00Z                 | | | POLICY_EXPIRED
valid_until = 2026-03-10T12:00:00Z                 | "amount":"0" | | POLICY_EXPIRED
valid_until = 2026-03-10T13:00:00; timezone = "Europe/Berlin" | | | POLICY_EXPIRED

kind = "buyer"                 | | | 
kind = "both"; seller = "s"    | | | 
kind = "seller"; seller = "s"  | | | ACTION_NOT_IN_SCOPE
kind = "seller"; seller = "s"  | "amount":"0" | | ACTION_NOT_IN_SCOPE
kind = "seller"; seller = "s"  | "amount":"0","operations":["read"] | | 
kind = "buyer"                 | "amount":"0","seller_action":"ship" | | ACTION_NOT_IN_SCOPE
currency = "USD"               | "amount":"0","seller_action":"ship" | | 

currency = "EUR"; per_transaction = 9  | | | CURRENCY_MISMATCH
currency = "EUR"; ask_above = 9        | | | CURRENCY_MISMATCH
currency = "EUR"                       | | | 
currency = "EUR"; limits = [{ calls = 1, per = "1h" }] | | | 
currency = "EUR"; per_transaction = 0  | "amount":"0" | | 
currency = "USD"; per_transaction = 9  | "currency":"usd" | | 
per_transaction = 9                    | | pinned EUR | CURRENCY_MISMATCH
per_transaction = 9                    | "currency":"JPY" | | 
currency = "USD"; limits = [{ amount = 99, per = "1h" }] | | 1 EUR | CURRENCY_MISMATCH
currency = "USD"; per_transaction = 10 | "currency":"GBP" | | 
currency = "USD"; per_transaction = 10 | "currency":"GBP","amount":"5.000001" | | PER_TXN_LIMIT_EXCEEDED
currency = "GBP"; per_transaction = "2.5"      | | | 
currency = "GBP"; per_transaction = "2.5"      | "amount":"5.000001" | | PER_TXN_LIMIT_EXCEEDED
currency = "USD"; limits = [{ amount = 10, per = "1h" }] | | 2.5 GBP | 
currency = "USD"; limits = [{ amount = 10, per = "1h" }] | | 2.500001 GBP | BUDGET_EXCEEDED

per_transaction = 5            | | | 
per_transaction = "4.999999"   | | | PER_TXN_LIMIT_EXCEEDED
per_transaction = 0            | "amount":"0.000001" | | PER_TXN_LIMIT_EXCEEDED
per_transaction = 5            | "amount":"500","minor":true | | 
per_transaction = 5            | "amount":"6","minor":true,"currency":"JPY" | | PER_TXN_LIMIT_EXCEEDED
per_transaction = 5            | "amount":"5000","minor":true,"currency":"KWD" | | 
per_transaction = 5            | "amount":"0","unknown":true | | INVALID_AMOUNT

limits = [{ amount = 20, per = "24h" }]    | | 15 USD | 
limits = [{ amount = 20, per = "24h" }]    | | 15.000001 USD | BUDGET_EXCEEDED
limits = [{ amount = 0, per = "total" }]   | | | BUDGET_EXCEEDED
limits = [{ amount = 20, per = "24h" }]    | "amount":"0" | 50 USD | 
limits = [{ calls = 3, per = "1m" }]       | "amount":"0" | 2 calls | 
limits = [{ calls = 3, per = "1m" }]       | "amount":"0" | 3 calls | QUOTA_EXCEEDED
limits = [{ calls = 0, per = "session" }]  | | | QUOTA_EXCEEDED
limits = [{ credits = 10, per = "day" }]   | "credits":5 | 5 credits | 
limits = [{ credits = 10, per = "day" }]   | "credits":5 | 6 credits | BUDGET_EXCEEDED
limits = [{ credits = 10, per = "day" }]   | | 11 credits | 
limits = [{ calls = 0, per = "1h", each = "operation" }] | "operations":["a","b"] | | QUOTA_EXCEEDED QUOTA_EXCEEDED
limits = [{ amount = 0, per = "total", from = 2026-03-10T12:00:00Z }]  | | | BUDGET_EXCEEDED
limits = [{ amount = 0, per = "total", from = 2026-03-10T12:00:01Z }]  | | | 
limits = [{ amount = 0, per = "total", until = 2026-03-10T12:00:01Z }] | | | BUDGET_EXCEEDED
limits = [{ amount = 0, per = "total", until = 2026-03-10T12:00:00Z }] | | | 
limits = [{ amount = 0, per = "total", until = 9999-01-01T00:00:00Z }] | | | BUDGET_EXCEEDED
limits = [{ amount = 0, per = "month" }, { calls = 0, per = "7d" }]    | | | QUOTA_EXCEEDED BUDGET_EXCEEDED
limits = [{ calls = 0, per = "total" }, { amount = 0, per = "90s" }]   | | | BUDGET_EXCEEDED QUOTA_EXCEEDED

categories = { deny = ["toys"] }                    | "category":"books" | | 
categories = { deny = ["toys"] }                    | "category":"Toys" | | CATEGORY_BLOCKED
categories = { deny = ["toys"] }                    | | | CATEGORY_BLOCKED
categories = { deny = ["toys"] }                    | "amount":"0","category":"toys" | | 
categories = { deny = [] }                          | | | 
categories = { allow = ["toys"], deny = ["toys"] }  | "category":"toys" | | CATEGORY_BLOCKED
categories = { allow = ["toys"] }                   | "category":"books" | | CATEGORY_NOT_ALLOWED
categories = { allow = ["toys"] }                   | | | CATEGORY_NOT_ALLOWED
categories = { allow = [] }                         | "category":"toys" | | CATEGORY_NOT_ALLOWED
categories = { allow = ["design"] }                 | "category":"service:design" | | CATEGORY_NOT_ALLOWED
categories = { allow = ["service:design"] }         | "category":"service:design" | | 
categories = { allow = ["service:design"] }         | "service":"design" | | 

merchants = { allow = ["openai.com"] }  | "merchant":"openai.com" | | 
merchants = { allow = ["OpenAI.com."] } | "merchant":"API.openai.com." | | 
merchants = { allow = ["openai.com"] }  | "merchant":"https://user@api.openai.com:443/v1?x=1" | | 
merchants = { allow = ["openai.com"] }  | "merchant":"evil-openai.com" | | MERCHANT_NOT_ALLOWED
merchants = { allow = ["openai.com"] }  | "merchant":"openai.com.evil.example" | | MERCHANT_NOT_ALLOWED
merchants = { allow = ["openai.com"] }  | "merchant":"https://openai.com@evil.example" | | MERCHANT_NOT_ALLOWED
merchants = { allow = ["openai.com"] }  | "merchant":"evil.example/x.openai.com" | | MERCHANT_NOT_ALLOWED
merchants = { allow = ["openai.com"] }  | "merchant":"https://evil.example\\.openai.com" | | MERCHANT_NOT_ALLOWED
merchants = { allow = ["openai.com"] }  | | | MERCHANT_NOT_ALLOWED
merchants = { allow = ["acme"] }        | "merchant":"ACME" | | 
merchants = { allow = ["acme"] }        | "merchant":"shop.acme" | | MERCHANT_NOT_ALLOWED
merchants = { deny = ["evil.example"] } | "merchant":"pay@evil.example" | | MERCHANT_BLOCKED
merchants = { deny = ["evil.example"] } | | | MERCHANT_BLOCKED
merchants = { allow = ["example.com"], deny = ["evil.example.com"] } | "merchant":"a.evil.example.com" | | MERCHANT_BLOCKED
rails = { allow = ["card"] }            | "rail":"card" | | 
rails = { allow = ["card"] }            | "rail":"x402" | | RAIL_NOT_ALLOWED
rails = { deny = ["x402"] }             | "rail":"x402" | | RAIL_BLOCKED
rails = { deny = ["x402"] }             | | | RAIL_BLOCKED

currency = "USD"                            | "restricted":"age" | | ask
restricted_goods = "forbid_all"             | "restricted":"other" | | RESTRICTED_GOODS
restricted_goods = "forbid_all"             | "amount":"0","restricted":"age" | | RESTRICTED_GOODS
restricted_goods = "forbid_all"             | | | 
restricted_goods = "forbid_age_restricted"  | "restricted":"age" | | RESTRICTED_GOODS
restricted_goods = "forbid_age_restricted"  | "restricted":"other" | | ask

ask_above = 5               | | | 
ask_above = "4.999999"      | | | ask
ask_above = 0               | "amount":"0" | | 
ask_operations = ["write"]  | "operations":["write:critical"] | | ask
ask_operations = ["write"]  | "operations":["writer"] | | 

SELLER                                      | SHIP | | 
SELLER                                      | "amount":"0","seller_action":"ship","seller":"other" | | SELLER_NOT_OWNED
SELLER                                      | "amount":"0","seller_action":"ship" | | SELLER_NOT_OWNED
SELLER                                      | "amount":"0","seller_action":"cancel_order","seller":"s" | | SELLER_ACTION_NOT_ALLOWED
kind = "both"; seller = "s"                 | SHIP | | SELLER_ACTION_NOT_ALLOWED
SELLER; products = { deny = ["p"] }         | SHIP,"product":"p" | | PRODUCT_DENIED
SELLER; products = { allow = ["q"] }        | SHIP,"product":"p" | | PRODUCT_NOT_ALLOWED
SELLER; products = { allow = ["p"] }        | SHIP,"product":"p" | | 
SELLER; restricted_goods = "forbid_all"     | SHIP,"restricted":"age" | | 
SELLER; restricted_goods = "forbid_all"     | "amount":"0","seller_action":"list_create","seller":"s","restricted":"age" | | RESTRICTED_GOODS
SELLER                                      | "amount":"0","seller_action":"list_create","seller":"s","restricted":"age" | | SELLER_ACTION_REQUIRES_CONFIRMATION
SELLER; per_transaction = 1                 | "seller_action":"ship","seller":"s" | | PER_TXN_LIMIT_EXCEEDED
SELLER; limits = [{ calls = 0, per = "1h" }] | SHIP | | 
SELLER; ask_above = 1; merchants = { allow = [] } | "seller_action":"ship","seller":"s" | | 
SELLER; per_transaction = 1; products = { allow = [] } | "seller_action":"cancel_order","seller":"t" | | SELLER_NOT_OWNED SELLER_ACTION_NOT_ALLOWED PRODUCT_NOT_ALLOWED PER_TXN_LIMIT_EXCEEDED

STRICT; currency = "USD" | "restricted":"age" | | POLICY_EXPIRED ACTION_NOT_IN_SCOPE PER_TXN_LIMIT_EXCEEDED BUDGET_EXCEEDED QUOTA_EXCEEDED CATEGORY_NOT_ALLOWED MERCHANT_NOT_ALLOWED RAIL_NOT_ALLOWED RESTRICTED_GOODS ask
STRICT; currency = "EUR" | "restricted":"age" | | POLICY_EXPIRED ACTION_NOT_IN_SCOPE CURRENCY_MISMATCH QUOTA_EXCEEDED CATEGORY_NOT_ALLOWED MERCHANT_NOT_ALLOWED RAIL_NOT_ALLOWED RESTRICTED_GOODS
`

var shorthand = strings.NewReplacer(
	"SELLER;",
	`kind = "seller"; seller = "s"; seller_actions = ["ship", "list_create"];`,
	"SHIP",
	`"amount":"0","seller_action":"ship","seller":"s"`,
	"STRICT",
	`valid_until = 2026-01-01; kind = "seller"; seller = "s"; per_transaction = 1; ask_above = 1; restricted_goods = "forbid_all";`+
		`limits = [{ calls = 0, per = "week" }, { amount = 0, per = "day" }]; categories.allow = []; merchants.allow = []; rails.allow = []`,
)

func TestEvaluate(t *testing.T) {
	for line := range strings.Lines(cases) {
		parts := strings.Split(line, "|")
		if len(parts) == 1 {
			continue
		}
		p, err := config.ParsePolicy("case",
			[]byte(strings.ReplaceAll(shorthand.Replace(strings.TrimSpace(parts[0])+";"), ";", "\n")))
		in := policy.Intent{Amount: 5 * policy.Unit, Currency: "USD"}
		if err = cmp.Or(err, wire.Decode([]byte("{"+shorthand.Replace(parts[1])+"}"), &in)); err != nil {
			t.Fatalf("%s%v", line, err)
		}
		p.Rates = policy.Rates{Base: "USD", Of: map[string]string{"GBP": "2"}}
		var got []string
		for _, f := range policy.Evaluate(p, in, usageOf(p, in, strings.Fields(parts[2])), now) {
			if f.Ask != (f.Code == policy.ApprovalRequired) {
				t.Errorf("%s%+v", line, f)
			}
			got = append(got, strings.Replace(string(f.Code), "APPROVAL_REQUIRED", "ask", 1))
		}
		if strings.Join(got, " ") != strings.TrimSpace(parts[3]) {
			t.Errorf("%sgot %v", line, got)
		}
	}
}

func usageOf(p policy.Policy, in policy.Intent, words []string) policy.Usage {
	usage := policy.Usage{Used: map[policy.Meter]policy.Tally{}}
	if len(words) == 0 {
		return usage
	}
	n, _ := policy.ParseAmount(words[0])
	used := map[string]policy.Tally{
		"calls": {Calls: int64(n / policy.Unit)}, "credits": {Credits: int64(n / policy.Unit)},
	}[words[1]]
	if words[0] == "pinned" {
		usage.Pinned = words[1]
	} else if len(words[1]) == 3 {
		used.Money = map[string]policy.Amount{words[1]: n}
	}
	for _, m := range p.Meters(in, now) {
		usage.Used[m] = used
	}
	return usage
}

func TestARevokedPolicyDeniesEverything(t *testing.T) {
	if f := policy.Evaluate(policy.Policy{Revoked: true}, policy.Intent{}, policy.Usage{}, now); len(f) != 1 ||
		f[0].Code != policy.PolicyRevoked {
		t.Fatalf("got %+v", f)
	}
}

func TestCalendarWindows(t *testing.T) {
	for _, c := range []struct{ per, zone, at, start, end string }{
		{"day", "", "2026-03-10T00:00:00Z", "2026-03-10T00:00:00Z", "2026-03-11T00:00:00Z"},
		{"day", "Asia/Kolkata", "2026-03-10T18:29:59Z", "2026-03-09T18:30:00Z", "2026-03-10T18:30:00Z"},
		{"day", "America/New_York", "2026-03-08T20:00:00Z", "2026-03-08T05:00:00Z", "2026-03-09T04:00:00Z"}, // 23 hours
		{"day", "America/New_York", "2026-11-02T04:30:00Z", "2026-11-01T04:00:00Z", "2026-11-02T05:00:00Z"}, // 25 hours
		// no midnight
		{"day", "America/Havana", "2026-03-08T12:00:00Z", "2026-03-08T05:00:00Z", "2026-03-09T04:00:00Z"},
		// likewise, east of UTC
		{"day", "Asia/Beirut", "2026-03-29T12:00:00Z", "2026-03-28T22:00:00Z", "2026-03-29T21:00:00Z"},
		// two midnights
		{"day", "America/Havana", "2026-11-01T12:00:00Z", "2026-11-01T04:00:00Z", "2026-11-02T05:00:00Z"},
		// likewise, east of UTC
		{"day", "Asia/Amman", "2020-10-30T12:00:00Z", "2020-10-29T21:00:00Z", "2020-10-30T22:00:00Z"},
		{"week", "", "2026-03-15T23:59:59Z", "2026-03-09T00:00:00Z", "2026-03-16T00:00:00Z"},
		{"week", "Europe/Berlin", "2026-03-29T12:00:00Z", "2026-03-22T23:00:00Z", "2026-03-29T22:00:00Z"},
		{"month", "", "2028-02-29T12:00:00Z", "2028-02-01T00:00:00Z", "2028-03-01T00:00:00Z"},
		{"month", "Pacific/Auckland", "2026-12-31T11:00:00Z", "2026-12-31T11:00:00Z", "2027-01-31T11:00:00Z"},
	} {
		at, _ := time.Parse(time.RFC3339, c.at)
		l := policy.Limit{Per: c.per}
		m, _, err := policy.Window(l, c.zone, at)
		start, end := time.Unix(0, m.From).UTC().Format(time.RFC3339), policy.Frees(l, c.zone,
			at).UTC().Format(time.RFC3339)
		if err != nil || start != c.start || end != c.end {
			t.Errorf("%+v: got %s to %s, %v", c, start, end, err)
		}
	}
}
