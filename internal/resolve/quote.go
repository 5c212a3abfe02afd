package resolve

import (
	"math/big"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
)

const defaultQuoteLife = 15 * time.Minute

// sum is money that a response names. An empty currency is that of the payment.
type sum struct {
	Amount   policy.Amount `json:"amount"`
	Minor    bool          `json:"minor,omitzero"`
	Currency string        `json:"currency,omitzero"`
}

type quote struct {
	Price   sum       `json:"price"`
	Expires time.Time `json:"expires"`
}

// sum reads the table "quote" or "charged", and reports whether the response has a valid one.
func (d *draft) sum(table string) (s sum, ok bool) {
	key := table + ".amount"
	s.Minor = !d.Has(key)
	if s.Minor {
		key += "_minor"
	}
	var err error
	s.Amount, err = rules.Amount(d.value(key), s.Minor)
	code, unknown := d.text(table + ".currency")
	if code != "" && err == nil {
		s.Currency, err = policy.ParseCurrency(code)
	}
	return s, err == nil && !unknown
}

// quoteKey names a quote within the MCP server of the call, so that no server can price another's payments.
func (d *draft) quoteKey(c Call) (rules.Key, bool) {
	id, _ := d.text("quote.id")
	if id == "" || !c.isMCP() {
		return nil, false
	}
	return rules.Key{"quotes", c.Tool[:strings.LastIndex(c.Tool, "__")], id}, true
}

// keepQuotes notes the quotes in a successful response.
// A new quote removes an older one with the same id, even if the new price cannot be read.
func (res *resolution) keepQuotes() {
	for _, m := range res.whole.matches {
		if !m.KeepsQuote() || !m.sure() || res.response().failed {
			continue
		}
		for _, document := range res.response().documents {
			d := m.seeing(document)
			key, named := d.quoteKey(res.call)
			price, priced := d.sum("quote")
			expires := d.expiry(res.call.now())
			if named && priced && !expires.IsZero() {
				res.rules.Memory().Put(key, quote{price, expires.UTC()})
			} else if named {
				res.rules.Memory().Forget(key)
			}
		}
	}
}

// expiry reads a span, an RFC 3339 time, seconds from now, or Unix seconds or milliseconds. It is zero for anything
// else.
func (d *draft) expiry(now time.Time) time.Time {
	if !d.Has("quote.expires") {
		return now.Add(defaultQuoteLife)
	}
	text, _ := d.text("quote.expires")
	span, err := policy.ParseSpan(text)
	if err == nil {
		return now.Add(time.Duration(span))
	}
	number, ok := exact.Number(text)
	if ok {
		switch whole := new(big.Int).Quo(number.Num(), number.Denom()); {
		case !whole.IsInt64() || whole.Sign() < 0:
			return time.Time{}
		case whole.Int64() < 1e9:
			return now.Add(time.Duration(whole.Int64()) * time.Second)
		case whole.Int64() < 1e11:
			return time.Unix(whole.Int64(), 0)
		default:
			return time.UnixMilli(whole.Int64())
		}
	}
	at, _ := time.Parse(time.RFC3339, text)
	return at
}

// quoted gives the price of the quote that a call pays, or nil.
// Expiry is ignored for a call that has already run, because it was paid at that price.
func (res *resolution) quoted(m match) *sum {
	if !m.PaysQuote() {
		return nil
	}
	var q quote
	key, named := (&draft{match: m}).quoteKey(res.call)
	if !named || !res.rules.Memory().Get(key, &q) || q.Price.Amount <= 0 ||
		!res.call.Done && !res.call.now().Before(q.Expires) {
		return nil
	}
	return &q.Price
}
