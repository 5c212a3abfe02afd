package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
)

type node = tomldoc.Node

func setFields(set *policy.Set, file *node) tomldoc.Fields {
	root := file.Get("policy")
	accounts := func(to *map[string]policy.Policy) func(*node) {
		return func(n *node) {
			*to = map[string]policy.Policy{}
			for _, account := range n.Entries() {
				(*to)[account.Key()] = readPolicy(account, zoneOf(account, workspaceOf(account, file), root))
			}
		}
	}
	return tomldoc.Fields{
		"policy":             func(n *node) { set.Root = readPolicy(n, zoneOf(n)) },
		"workspaces":         accounts(&set.Workspaces),
		"agents":             accounts(&set.Agents),
		"subagents":          accounts(&set.Subagents),
		"approvals":          func(n *node) { set.Queue = n.OneOf("host", "queue") == "queue" },
		"approval_lifetime":  func(n *node) { set.ApprovalLifetime = span(n) },
		"max_grant_lifetime": func(n *node) { span(n) },
		"rates":              func(n *node) { set.Rates = readRates(n) },
		"breaker":            func(n *node) { set.Breaker = readBreaker(n) },
		"costs": func(n *node) {
			set.Costs = map[string]int64{}
			for _, cost := range n.Entries() {
				set.Costs[cost.Key()] = cost.Int()
			}
		},
	}
}

func readRates(n *node) map[string]string {
	rates := map[string]string{}
	for _, rate := range n.Entries() {
		code, err := policy.ParseCurrency(rate.Key())
		rate.Check(err)
		_, repeated := rates[code]
		if repeated {
			rate.Fail("%s has a rate already: keep one of the two", code)
		}
		rates[code] = strings.TrimSpace(rate.Text())
	}
	return rates
}

func readBreaker(n *node) *policy.Breaker {
	var b policy.Breaker
	n.Read(tomldoc.Fields{
		"cooldown": func(n *node) { b.Cooldown = span(n) },
		"failures": func(n *node) {
			failures := n.Int()
			if failures < 1 || failures > 1e6 {
				n.Fail("must be from 1 to 1000000; remove [breaker] to switch it off")
			}
			b.Failures = int(failures)
		},
	})
	return &b
}

// workspaceOf gives the table of the workspace that an account names, or nil.
func workspaceOf(account, file *node) *node {
	name, all := account.Get("workspace"), file.Get("workspaces")
	if name == nil || all == nil {
		return nil
	}
	return all.Get(name.Text())
}

// zoneOf gives the time zone of the first of some policies that names one. Any of them may be nil.
func zoneOf(policies ...*node) *time.Location {
	for _, n := range policies {
		if n != nil && n.Get("timezone") != nil {
			// An unknown zone is reported later, when the policy is validated.
			zone, _ := time.LoadLocation(n.Get("timezone").Text())
			return cmp.Or(zone, time.UTC)
		}
	}
	return time.UTC
}

// readPolicy reads a policy whose dates are in a zone.
func readPolicy(n *node, zone *time.Location) policy.Policy {
	var p policy.Policy
	list := func(to *policy.List) func(*node) {
		return func(n *node) { n.Read(tomldoc.Fields{"allow": &to.Allow, "deny": &to.Deny}) }
	}
	n.Read(tomldoc.Fields{
		"valid_from":         func(n *node) { p.ValidFrom = n.Time(zone) },
		"valid_until":        func(n *node) { p.ValidUntil = n.Time(zone) },
		"kind":               &p.Kind,
		"per_transaction":    func(n *node) { p.PerTransaction = amount(n) },
		"ask_above":          func(n *node) { p.AskAbove = amount(n) },
		"timezone":           &p.Timezone,
		"categories":         list(&p.Categories),
		"merchants":          list(&p.Merchants),
		"rails":              list(&p.Rails),
		"products":           list(&p.Products),
		"restricted_goods":   &p.RestrictedGoods,
		"ask_operations":     &p.AskOperations,
		"seller":             &p.Seller,
		"seller_actions":     &p.SellerActions,
		"workspace":          &p.Workspace,
		"projects":           func(n *node) { p.Projects = folders(n) },
		"admins":             &p.Admins,
		"max_grant_lifetime": func(n *node) { p.MaxGrantLifetime = span(n) },
		"currency": func(n *node) {
			var err error
			p.Currency, err = policy.ParseCurrency(n.Text())
			n.Check(err)
		},
		"limits": func(n *node) {
			for _, limit := range n.Tables() {
				p.Limits = append(p.Limits, readLimit(limit, zone))
			}
		},
	}.Misplaced(rules.TopKeys, tomldoc.AtTop).Misplaced("per_hour per_day per_week per_month daily monthly budget",
		`a cap over time is a limit: write limits = [{ amount = "200.00", per = "24h" }]`))
	return p
}

func readLimit(n *node, zone *time.Location) policy.Limit {
	var l policy.Limit
	n.Read(tomldoc.Fields{
		"amount":  func(n *node) { l.Amount = amount(n) },
		"credits": func(n *node) { l.Credits = new(n.Int()) },
		"calls":   func(n *node) { l.Calls = new(n.Int()) },
		"per":     &l.Per,
		"each":    &l.Each,
		"from":    func(n *node) { l.From = n.Time(zone) },
		"until":   func(n *node) { l.Until = n.Time(zone) },
	})
	return l
}

func amount(n *node) *policy.Amount {
	a, err := policy.ParseAmount(strings.TrimSpace(n.Text()))
	n.Check(err)
	return &a
}

func span(n *node) policy.Span {
	s, err := policy.ParseSpan(n.Text())
	n.Check(err)
	return s
}

// folders reads a list of paths, and expands a leading "~".
func folders(n *node) []string {
	paths := n.Texts()
	for i, path := range paths {
		rest, ok := strings.CutPrefix(path, "~")
		if ok && (rest == "" || os.IsPathSeparator(rest[0])) {
			dir, err := os.UserHomeDir()
			n.Check(err)
			paths[i] = filepath.Join(dir, rest)
		}
	}
	return paths
}
