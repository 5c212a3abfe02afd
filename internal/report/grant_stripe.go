package report

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// The field names are those of https://docs.stripe.com/issuing/controls/spending-controls
// and of the usage_limits of a shared payment token.

// carriedOver is part of each vendor's form. NotCarriedOver lists what the grant says and the vendor's controls do not
// enforce.
type carriedOver struct {
	Grant          string   `json:"grant"`
	NotCarriedOver []string `json:"not_carried_over"`
}

func (c *carriedOver) drop(cl clause, why string) {
	c.NotCarriedOver = append(c.NotCarriedOver, strings.TrimSpace(cl.key+": "+cl.words+" "+why))
}

// usable refuses a grant that permits nothing now, since a card made from it would permit something.
func usable(g budget.Grant, now time.Time) error {
	switch p := g.Policy; {
	case g.State == "revoked" || !p.ValidUntil.IsZero() && !now.Before(p.ValidUntil):
		return errors.New("it is revoked or expired, and so permits nothing")
	case p.CapsMoney() && p.Currency == "":
		return fault.Hint(errors.New("it names no currency, and Stripe needs one"), "give the policy a currency")
	}
	return nil
}

// smallestUnit rounds down, so that a cap never grows. Stripe counts ISK and UGX in hundredths, which ISO 4217 does
// not.
func smallestUnit(a policy.Amount, currency string) int64 {
	if currency == "ISK" || currency == "UGX" {
		return a.Minor(currency) * 100
	}
	return a.Minor(currency)
}

// StripeIssuing gives the spending controls of a Stripe Issuing cardholder.
func StripeIssuing(g budget.Grant, now time.Time) (any, error) {
	type limit struct {
		Amount   int64  `json:"amount"`
		Interval string `json:"interval"`
	}
	var out struct {
		Controls struct {
			Limits   []limit `json:"spending_limits"`
			Currency string  `json:"spending_limits_currency,omitzero"`
		} `json:"spending_controls"`
		carriedOver
	}
	p := g.Policy
	out.Grant, out.Controls.Currency = g.ID, strings.ToLower(p.Currency)
	intervals := map[string]string{
		"day": "daily", "24h": "daily", "1d": "daily", "week": "weekly", "7d": "weekly", "month": "monthly",
		"30d": "monthly", "total": "all_time",
	}
	for _, c := range clauses(p) {
		switch l := c.limit; {
		case c.key == "per_transaction":
			out.Controls.Limits = append(out.Controls.Limits,
				limit{smallestUnit(*p.PerTransaction, p.Currency), "per_authorization"})
		case l.Amount != nil && l.Each == "" && intervals[l.Per] != "":
			out.Controls.Limits = append(out.Controls.Limits,
				limit{smallestUnit(*l.Amount, p.Currency), intervals[l.Per]})
			exact := l.Per == "total" && l.From.IsZero() && l.Until.IsZero() ||
				isCalendar(l) && l.Per != "week" && (p.Timezone == "" || p.Timezone == "UTC")
			if !exact {
				out.drop(c,
					fmt.Sprintf("Its amount is carried over but not its window: "+
						"Stripe's %q goes by its own calendar, in UTC.", intervals[l.Per]))
			}
		case c.key == "categories":
			out.drop(c, "Stripe takes only its own merchant categories.")
		default:
			out.drop(c, "")
		}
	}
	return out, usable(g, now)
}

// StripeSPT gives the usage limits of a shared payment token: one amount, the tightest that the grant has, and an
// expiry.
func StripeSPT(g budget.Grant, now time.Time) (any, error) {
	var out struct {
		Limits struct {
			Currency  string `json:"currency"`
			MaxAmount int64  `json:"max_amount"`
			ExpiresAt int64  `json:"expires_at,omitzero"`
		} `json:"usage_limits"`
		carriedOver
	}
	p, most := g.Policy, policy.Amount(-1)
	tighten := func(a policy.Amount) {
		if most < 0 || a < most {
			most = a
		}
	}
	for _, c := range clauses(p) {
		switch {
		case c.key == "valid_until":
			out.Limits.ExpiresAt = p.ValidUntil.Unix()
		case c.key == "per_transaction":
			tighten(*p.PerTransaction)
		case c.limit.Amount != nil:
			tighten(*c.limit.Amount)
			out.drop(c, "It bounds max_amount, but a token knows nothing of earlier spending or of other tokens.")
		default:
			out.drop(c, "")
		}
	}
	if most < 0 {
		return nil, errors.New("it caps no amount, and a token needs one")
	}
	out.Grant, out.Limits.Currency, out.Limits.MaxAmount = g.ID, strings.ToLower(p.Currency), smallestUnit(most,
		p.Currency)
	return out, usable(g, now)
}
