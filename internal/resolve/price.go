package resolve

import (
	"cmp"
	"fmt"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
)

const (
	runDirectly = "Run the command directly, written out once for each payment, outside any loop, " +
		"script or other program"
	askTheUser = `Ask the user to make it, or to give the rule on_unknown = "ask"`
)

// price sets the money of a rule that says money moves.
func (d *draft) price() {
	key := "amount"
	d.Minor = d.Has("amount_minor")
	if d.Minor {
		key = "amount_minor"
	}
	value := d.value(key)
	unknown, computed := value.(exact.Unknown)
	if computed {
		d.Amount, _ = rules.Amount(d.templates[key].Floor(d.env), d.Minor) // An invalid amount sets no floor.
	} else if value != nil {
		var err error
		d.Amount, err = rules.Amount(value, d.Minor)
		if err != nil {
			d.deny(policy.InvalidAmount, "%v", err)
		}
	}
	currencyKnown := d.currency()
	q := d.quote
	if q != nil {
		value, d.Amount, d.Minor, d.Currency = q, q.Amount, q.Minor, cmp.Or(q.Currency, d.Currency)
	}

	var why, next string
	mustAsk := true
	switch {
	case d.doubt != "":
		why, next = fmt.Sprintf("this may be a payment, and the line does not fix it (%s)", d.doubt), runDirectly
	case d.repeats != "":
		why, next = fmt.Sprintf("the number of payments is not fixed by the line (%s)", d.repeats), runDirectly
	case !currencyKnown && computed:
		why, next = "the amount and the currency are computed or given twice",
			"Write each once, as a literal"+d.quoting()
	case !currencyKnown:
		why, next = "the currency is computed or given twice",
			"Write it once, as a literal code such as USD"+d.quoting()
	case unknown.Unbounded:
		why, next, mustAsk = "this call may cost more than it states", askTheUser, false
	case computed:
		why, next, mustAsk = "the amount is computed, incomplete or given twice",
			"Write it once, as a literal number"+d.quoting(), false
	case value == nil && d.PaysQuote():
		why, next, mustAsk = "no quote with this id is known, or it has expired",
			"Get a new quote from the same server, and pay that one", false
	case value == nil && d.Has(key):
		why, next, mustAsk = "the call states no amount", "State the amount as a literal number", false
	case value == nil:
		why, next, mustAsk = "this call carries no price", askTheUser, false
	default:
		d.Unknown = d.Deny != "" && d.Amount == 0
		return
	}
	if d.match.Unpriced != "" && !d.Has(key) {
		why = d.match.Unpriced + parenthesis(cmp.Or(d.doubt, d.repeats))
	}
	d.unknown(why, next, mustAsk)
}

// unknown handles an amount that the call does not fix. d.Amount is the least that it may be.
func (d *draft) unknown(why, next string, mustAsk bool) {
	onlyFloor := d.match.Unpriced != "" && d.match.Estimate == ""
	if onlyFloor && d.Amount == 0 {
		d.unpriced(why)
		return
	}
	d.Unknown = true
	if !d.Reserves() {
		d.deny(policy.IntentResolveFailed, "%s. %s", why, next)
		return
	}
	if d.match.Estimate != "" {
		d.Estimate, _ = policy.ParseAmount(d.match.Estimate) // It was validated.
	}
	// An estimate is in the policy's currency unless the rule names a literal one. The call's own currency is kept only
	// if the call also states a least amount. The estimate may then be in the wrong currency, so a person must decide.
	_, literal := d.templates["currency"].Literal()
	if !literal && d.Estimate != 0 && d.Currency != "" {
		mustAsk = mustAsk || d.Amount != 0
		if d.Amount == 0 {
			d.Currency = ""
		}
	}
	if onlyFloor {
		d.Estimate = d.Priced("").Amount // With no estimate, a guard would reserve its cap for one payment.
	}
	if mustAsk || d.OnUnknown == "ask" {
		d.ask("%s", why)
	}
}

// unpriced records a bill of unknown size. It reserves nothing, since an invented sum would use up the caps.
// A machine always asks: whoever silenced its rule counted on a price.
func (d *draft) unpriced(why string) {
	d.Unpriced, d.Currency, d.Minor = true, "", false
	if d.OnUnknown == "ask" || d.Cloud != "" {
		d.ask("%s. The price is unknown, so no cap counts it", why)
	}
}

func parenthesis(remark string) string {
	if remark == "" {
		return ""
	}
	return " (" + remark + ")"
}

// quoting is the advice on variables in a shell line. The two forms differ because curl does not take --name=value.
func (m match) quoting() string {
	const risk = ". Any other variable may hide an option: write it out, or "
	switch {
	case m.Commands != nil:
		return risk + `join it to its option in double quotes, as in --name="$VALUE"`
	case m.HTTP != nil:
		return risk + "put it in double quotes if it is an option's value"
	}
	return ""
}

// currency sets the currency if the call has one, and reports false if it is unknown.
func (d *draft) currency() bool {
	code, unknown := d.text("currency")
	if code == "" {
		return !unknown
	}
	var err error
	d.Currency, err = policy.ParseCurrency(code)
	if err != nil {
		d.deny(policy.IntentResolveFailed, "the currency is not a code. Write one such as USD")
	}
	return true
}

// dearer merges a with the price that m gives, when either may be the true one. The larger amount counts,
// and names on which the two differ become unknown.
func dearer(a policy.Intent, m match) policy.Intent {
	b := m.intent()
	add(&a, b)
	for _, name := range [][2]*string{{&a.Merchant, &b.Merchant}, {&a.Category, &b.Category}, {&a.Rail, &b.Rail}} {
		if *name[0] != *name[1] {
			*name[0] = ""
		}
	}
	a.Key, a.Unknown = cmp.Or(a.Key, b.Key), a.Unknown || b.Unknown
	switch {
	case a.Unpriced != b.Unpriced: // The one price is the least that the call may cost.
		if a.Unpriced {
			a.Amount, a.Estimate, a.Currency, a.Minor = b.Amount, b.Estimate, b.Currency, b.Minor
			a.Ask = cmp.Or(b.Ask, a.Ask)
		}
		a.Unpriced, a.Unknown, a.Estimate = false, true, cmp.Or(a.Estimate, a.Priced("").Amount)
	case a.Currency == b.Currency && a.Minor == b.Minor:
		a.Amount, a.Estimate = max(a.Amount, b.Amount), max(a.Estimate, b.Estimate)
	default:
		a.Unknown = true
		if a.Deny == "" {
			a.Deny = policy.IntentResolveFailed
			a.DenyReason = fmt.Sprintf("rules %q and %q price this call in different units, "+
				"and the call does not show which applies. Write its values out%s", a.Rule, b.Rule, m.quoting())
		}
	}
	return a
}
