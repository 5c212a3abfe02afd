package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// clause is one thing that a policy says, in words. The disclosure and the vendors' forms start from
// the same clauses, so a form can list each clause that it cannot express.
type clause struct {
	// key is the config key. limit is set only if that key is "limits".
	key   string
	limit policy.Limit
	words string
}

func clauses(p policy.Policy) (all []clause) {
	add := func(holds bool, key, format string, args ...any) {
		if holds {
			all = append(all, clause{key: key, words: text.Safe(fmt.Sprintf(format, args...))})
		}
	}
	add(!p.ValidFrom.IsZero(), "valid_from", "Nothing may be spent before %s.", stamp(p.ValidFrom))
	add(!p.ValidUntil.IsZero(), "valid_until", "Nothing may be spent from %s on.", stamp(p.ValidUntil))
	add(p.Kind == "buyer", "kind", "It may buy, and may not act as a seller.")
	add(p.Kind == "seller", "kind", "It may not buy.")
	add(p.Sells(), "seller", "As the seller %s it may: %s.", p.Seller,
		cmp.Or(strings.Join(p.SellerActions, ", "), "nothing"))
	if p.PerTransaction != nil {
		add(true, "per_transaction", "One payment may be at most %s.", p.PerTransaction.In(p.Currency))
	}
	for _, l := range p.Limits {
		window := ""
		_, err := policy.ParseSpan(l.Per)
		if isCalendar(l) {
			window = fmt.Sprintf(" (calendar, %s)", cmp.Or(p.Timezone, "UTC"))
		} else if err == nil {
			window = " (rolling)"
		}
		add(true, "limits", "It may use at most %s%s.", l.Describe(p.Currency), window)
		all[len(all)-1].limit = l
	}
	add(p.CapsMoney() && p.Currency == "", "currency",
		"These amounts are in the currency of the account's first payment.")
	add(rateClause(p) != "", "rates", "%s", rateClause(p))
	for _, named := range []struct {
		key string
		policy.List
	}{{"categories", p.Categories}, {"merchants", p.Merchants}, {"rails", p.Rails}, {"products", p.Products}} {
		add(named.Allow != nil, named.key, "Only these %s are allowed: %s.", named.key,
			cmp.Or(strings.Join(named.Allow, ", "), "none"))
		add(len(named.Deny) > 0, named.key, "These %s are refused: %s.", named.key, strings.Join(named.Deny, ", "))
	}
	add(true, "restricted_goods", "%s", cmp.Or(map[string]string{
		"forbid_all": "Restricted goods are refused.",
		"forbid_age_restricted": "Age-restricted goods are refused, " +
			"and other restricted goods need a person's approval.",
	}[p.RestrictedGoods], "Restricted goods need a person's approval."))
	if p.AskAbove != nil {
		add(true, "ask_above", "A payment above %s needs a person's approval.", p.AskAbove.In(p.Currency))
	}
	add(len(p.AskOperations) > 0, "ask_operations", "These operations need a person's approval: %s.",
		strings.Join(p.AskOperations, ", "))
	add(p.Workspace != "", "workspace", "What it spends also counts against the workspace %s.", p.Workspace)
	add(len(p.Projects) > 0, "projects", "It applies to work in: %s.", strings.Join(p.Projects, ", "))
	add(p.Admins != nil, "admins", "Its grants may be changed by: %s.", cmp.Or(strings.Join(p.Admins, ", "), "nobody"))
	add(p.MaxGrantLifetime != 0, "max_grant_lifetime", "A grant issued under it lasts at most %s.", p.MaxGrantLifetime)
	return all
}

func isCalendar(l policy.Limit) bool { return l.Per == "day" || l.Per == "week" || l.Per == "month" }

func rateClause(p policy.Policy) string {
	var rates []string
	for _, currency := range slices.Sorted(maps.Keys(p.Rates.Of)) {
		rates = append(rates, strings.TrimSpace(fmt.Sprintf("1 %s = %s %s", currency, p.Rates.Of[currency],
			cmp.Or(p.Rates.Base, p.Currency))))
	}
	if len(rates) == 0 {
		return ""
	}
	return "Other currencies count at fixed rates: " + strings.Join(rates, ", ") + "."
}

// Disclosure gives the grant in plain words that a person can sign off.
func Disclosure(g budget.Grant, now time.Time) string {
	lines := []string{
		text.Safe(fmt.Sprintf("Spending authority of %s (grant %s, named %q, issued %s, now %s)", g.Account, g.ID,
			g.Name, stamp(g.IssuedAt), StandingInWords(g, now))), "",
	}
	if !slices.ContainsFunc(g.Policy.Limits, func(l policy.Limit) bool { return l.Amount != nil && l.Each == "" }) {
		lines = append(lines, "- This grant sets NO limit on the total spent.")
	}
	for _, c := range clauses(g.Policy) {
		lines = append(lines, "- "+c.words)
	}
	return strings.Join(append(lines, "",
		"Not covered by this grant:",
		"- Other grants on this account, and on those above it, apply as well and can only narrow it.",
		"- A tool that no rule describes is not limited, and neither are a script's own API calls unless the "+
			"meter sees them.",
		"- Spending is counted as the agent's host reports it, and a payment that has started cannot be stopped.",
		"", "Approved by: ______________________    Date: ______________", ""), "\n")
}
