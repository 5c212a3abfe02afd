package simulation

import (
	"fmt"
	"time"

	"pgregory.net/rapid"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// start is a minute before a day and a month end in UTC, and hours before New York's clocks change.
var start = time.Date(2026, 10, 31, 23, 59, 0, 0, time.UTC)

const (
	extraGrant = "extra"
	newYork    = "America/New_York"
)

var (
	accountNames = []string{"policy", "workspace:north", "workspace:south", "agent:ann", "agent:bob", "subagent:scout"}
	sessions     = []string{"s1", "s2"}
)

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// Amounts are few and round, so that caps are often met exactly, or missed by a millionth.
func anAmount(t *rapid.T) policy.Amount {
	return pick(t, "amount", policy.Unit, 2*policy.Unit, 5*policy.Unit, policy.Unit/2, 1, 10*policy.Unit)
}

func aLimit(t *rapid.T) policy.Limit {
	l := policy.Limit{
		Per:  pick(t, "per", "24h", "total", "90s", "day", "session", "month", "1h", "week", "dated"),
		Each: pick(t, "each", "", "", "merchant", "category", "rule", "operation"),
	}
	if l.Per == "dated" {
		l.Per, l.From, l.Until = "total", start.Add(time.Second), start.Add(48*time.Hour)
	}
	switch size := pick[int64](t, "size", 40, 20, 10, 100, 5); pick(t, "unit", "amount", "amount", "calls", "credits") {
	case "amount":
		l.Amount = new(policy.Amount(size) * policy.Unit)
	case "calls":
		l.Calls = new(size / 2)
	default:
		l.Credits = &size
	}
	return l
}

func aPolicy(t *rapid.T) policy.Policy {
	return policy.Policy{
		Currency:       "USD",
		Timezone:       pick(t, "timezone", "", newYork),
		PerTransaction: pick(t, "per_transaction", nil, nil, new(10*policy.Unit)),
		AskAbove:       pick(t, "ask_above", nil, nil, new(5*policy.Unit)),
		Limits:         rapid.SliceOfN(rapid.Custom(aLimit), 1, 3).Draw(t, "limits"),
	}
}

func aConfig(t *rapid.T) policy.Set {
	agent := func() policy.Policy {
		p := aPolicy(t)
		p.Workspace = pick(t, "workspace", "north", "south", "")
		return p
	}
	return policy.Set{
		Root:       aPolicy(t),
		Workspaces: map[string]policy.Policy{"north": aPolicy(t), "south": aPolicy(t)},
		Agents:     map[string]policy.Policy{"ann": agent(), "bob": agent()},
		Subagents:  map[string]policy.Policy{"scout": aPolicy(t)},
		Rates:      map[string]string{"EUR": "2"},
	}
}

// aRequest has the id of the nth call, or now and then that of an earlier one.
func aRequest(t *rapid.T, n int) budget.Request {
	req := budget.Request{Call: budget.Call{
		ID:      fmt.Sprint("call", n-pick(t, "repeat", 0, 0, 0, 0, 0, 0, 1, 3)),
		Session: pick(t, "session", sessions...), Tool: "pay", Shell: rapid.Bool().Draw(t, "shell"),
		Caller: budget.Caller{Agent: pick(t, "agent", "ann", "bob", ""), Subagent: pick(t, "subagent", "", "scout")},
	}}
	currency := pick(t, "currency", "USD", "USD", "EUR")
	for range pick(t, "intents", 1, 1, 2, 3) {
		in := policy.Intent{
			Rule: pick(t, "rule", "buy", "rent"), Merchant: pick(t, "merchant", "a.example", "b.example", ""),
			Category: pick(t, "category", "food", ""), Key: pick(t, "key", "", "", "", "", "order1", "order2"),
			Operations: pick(t, "operations", nil, []string{"write"}, []string{"read"}),
		}
		if pick(t, "money", true, true, true, false) {
			in.Amount, in.Currency = anAmount(t), currency
		}
		req.Intents = append(req.Intents, in)
	}
	return req
}

// aJump is often exactly a limit's span, or a nanosecond from it.
func aJump(t *rapid.T) time.Duration {
	const day = 24 * time.Hour
	size := pick(t, "jump", time.Second, 90*time.Second, time.Minute, time.Hour, day, 1, 7*day, 31*day, 400*day)
	return pick[time.Duration](t, "direction", 1, 1, -1) * (size + pick[time.Duration](t, "off by", 0, 0, -1, 1))
}
