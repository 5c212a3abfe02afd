package config

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Starter gives the config that a new home starts with. The currency must be one that policy.ParseCurrency accepts.
func Starter(currency string) []byte {
	currency = strings.ToUpper(strings.TrimSpace(currency))
	scale := magnitude(currency)
	rate := `USD = "…"`
	if currency == "USD" {
		rate = `USDC = "1.00"`
	}
	return fmt.Appendf(nil, `# What your agents may spend. An edit applies to the very next call.
version = 1
release_refused = true   # a call that you refuse at the prompt gives its budget back
approval_lifetime = "24h"   # how long a queued payment waits for you

`+starterPacks+`[policy]
currency = %[1]q
per_transaction = "%[2]d"
ask_above = "%[3]d"   # a larger payment waits for your yes
limits = [
  { amount = "%[4]d", per = "24h" },
  { amount = "%[5]d", per = "month" },
]
# merchants = { allow = ["example.com"] }

# A payment in another currency is refused until you say what one unit of it is worth in %[1]s.
# [rates]
# %[6]s

# Hear of queued payments, denials and limits that are nearly used up. Try it with: vaduno-hook notify test
# [notify]
# urls = ["ntfy://ntfy.sh/a-topic-that-only-you-know"]

`+starterRules, currency, 50*scale, 20*scale, 100*scale, 500*scale, rate)
}

// MemberStarter gives the config that a team's member starts with. It has no caps, because the team's server keeps
// them.
func MemberStarter() []byte {
	return []byte(
		`# Which calls spend. This home belongs to a team, whose server sets the caps: 'vaduno-hook status' shows them.
version = 1
release_refused = true   # a call that you refuse at the prompt gives its budget back, if the server allows that too

` + starterPacks + starterRules)
}

// WithMeter gives a starter that meters sessions. It puts [meter] before [policy], so that [policy] stays the last
// table.
func WithMeter(starter []byte) []byte {
	const table = `[meter]
sessions = true   # count what the shell commands of new sessions spend on paid APIs

`
	at := bytes.Index(starter, []byte("[policy]\n"))
	if at < 0 {
		at = bytes.Index(starter, []byte(starterRules))
	}
	return slices.Concat(starter[:at], []byte(table), starter[at:])
}

const starterPacks = `# Built-in rules. See what they cover with: vaduno-hook packs
packs = ["default"]   # follows each new version. To leave one out: ["default", "-aws"]

`

const starterRules = `# A tool with no rule has no limit. A rule says which calls spend, and where the amount is.
# Try one with: vaduno-hook check 'paycli send --amount 5 --to example.com'
#
# [[rule]]
# name = "paycli"
# command = "paycli send"
# flags = { amount = ["--amount", "-a"], to = ["--to"] }
# amount = "${flags.amount}"
# merchant = "${flags.to}"
#
# [[rule]]
# name = "credits"
# tool = "mcp__*__buy_credits"
# amount_minor = "${input.cents}"
# merchant = "example.com"
`

// magnitude scales the starter's caps: it is a round number of units that is worth about a dollar or less.
// It is never used to convert money.
func magnitude(currency string) int {
	switch currency {
	case "IDR", "VND":
		return 10_000
	case "COP", "KRW", "PYG", "UGX", "TZS":
		return 1000
	case "ARS", "CLP", "HUF", "ISK", "JPY", "KES", "KZT", "NGN", "PKR", "XAF", "XOF":
		return 100
	case "INR", "PHP", "RUB":
		return 50
	case "CZK", "EGP", "MXN", "NOK", "SEK", "THB", "TRY", "TWD", "UAH", "ZAR":
		return 10
	case "BRL", "CNY", "DKK", "HKD":
		return 5
	}
	return 1
}
