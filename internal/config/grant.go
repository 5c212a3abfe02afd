package config

import (
	"cmp"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
)

// ReadPolicy reads a file with [ParsePolicy].
func ReadPolicy(path string) (policy.Policy, error) { return parseFile(path, ParsePolicy) }

// ParsePolicy reads a file that holds one policy, such as a grant: its keys stand at the top, or under [policy].
func ParsePolicy(name string, data []byte) (policy.Policy, error) {
	n, err := tomldoc.Parse(name, data)
	if err != nil {
		return policy.Policy{}, err
	}
	table := n.Get("policy")
	if table != nil {
		n.Read(tomldoc.Fields{"policy": func(*tomldoc.Node) {}, "version": rules.CheckVersion})
		n = table
	}
	if len(n.Entries()) == 0 {
		n.Fail(`the policy is empty: add a cap, such as per_transaction = "50.00"`)
	}
	p := readPolicy(n, zoneOf(n))
	place(n, p.Validate())
	return p, n.Err()
}

// Terms are the parts of a grant that can be given without a file. A zero field changes nothing.
type Terms struct {
	// Amount and Per add one limit. Per defaults to "total".
	Amount                   *policy.Amount
	Per                      string
	PerTransaction, AskAbove *policy.Amount
	Currency                 string
	Merchants                []string
	For                      policy.Span
}

// Over gives p with the terms applied. The limit is added to those of p, and each other term replaces its own.
func (t Terms) Over(p policy.Policy, now time.Time) policy.Policy {
	p.PerTransaction, p.AskAbove = cmp.Or(t.PerTransaction, p.PerTransaction), cmp.Or(t.AskAbove, p.AskAbove)
	p.Currency = cmp.Or(t.Currency, p.Currency)
	if t.Amount != nil {
		p.Limits = append(p.Limits, policy.Limit{Amount: t.Amount, Per: cmp.Or(t.Per, "total")})
	}
	if len(t.Merchants) > 0 {
		p.Merchants.Allow = t.Merchants
	}
	if t.For != 0 {
		p.ValidUntil = now.UTC().Add(time.Duration(t.For)).Truncate(time.Second)
	}
	return p
}
