package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// model is a naive implementation to compare the guard with. It keeps every call and adds them all up again for each
// question. It uses the product's types, but none of its logic.
type model struct {
	now    time.Time
	zones  map[string]*time.Location
	set    policy.Set
	grants map[string]*grant
	frozen bool
	calls  []*call
	raises []*raise
}

type raise struct {
	budget.RaiseRequest
	id      string
	expires time.Time
	ended   bool
}

// grant is an extra grant that an operator has added. The model allows one for each account.
type grant struct {
	id      string
	policy  policy.Policy
	revoked bool
}

type call struct {
	budget.Call
	entry, state string
	at           time.Time
	accounts     []string
	lines        []line
	reported     bool
	creditsBack  bool
	// reset lists the accounts that have been reset since the call settled.
	reset []string
}

type line struct {
	policy.Intent
	refunded policy.Amount
}

func (l line) cost() int64 {
	var sum int64
	for _, operation := range l.Operations {
		sum += map[string]int64{"read": 1, "write": 5}[operation]
	}
	return sum
}

// dollars is what the line still counts for. A euro is worth two.
func (l line) dollars() policy.Amount {
	if l.Currency == "EUR" {
		return 2 * (l.Amount - l.refunded)
	}
	return l.Amount - l.refunded
}

func (l line) bucket(each string) string {
	operation := ""
	if len(l.Operations) > 0 {
		operation = l.Operations[0]
	}
	return map[string]string{
		"merchant": l.Merchant, "category": l.Category, "rule": l.Rule, "operation": operation,
	}[each]
}

func (m *model) accountsOf(c budget.Caller) []string {
	accounts := []string{"policy"}
	workspace := m.set.Agents[c.Agent].Workspace
	if workspace != "" {
		accounts = append(accounts, "workspace:"+workspace)
	}
	if c.Agent != "" {
		accounts = append(accounts, "agent:"+c.Agent)
	}
	if c.Subagent != "" {
		accounts = append(accounts, "subagent:"+c.Subagent)
	}
	return accounts
}

// policies gives those of an account by the name of their grant.
func (m *model) policies(account string) map[string]policy.Policy {
	own := m.set.Accounts()[account]
	all := map[string]policy.Policy{budget.ConfigGrant: own}
	g := m.grants[account]
	if g != nil {
		all[extraGrant] = g.policy
	}
	for name, p := range all {
		for _, r := range m.raises {
			if r.Account == account && !r.ended && m.now.Before(r.expires) {
				p = r.lift(p)
			}
		}
		p.Timezone = cmp.Or(p.Timezone, own.Timezone, m.set.Workspaces[own.Workspace].Timezone, m.set.Root.Timezone)
		all[name] = p
	}
	return all
}

// capOnOne gives an account's lowest cap on one payment, or zero if it has none.
func (m *model) capOnOne(account string) (lowest policy.Amount) {
	for _, p := range m.policies(account) {
		if p.PerTransaction != nil && (lowest == 0 || *p.PerTransaction < lowest) {
			lowest = *p.PerTransaction
		}
	}
	return lowest
}

func (r *raise) lift(p policy.Policy) policy.Policy {
	if p.PerTransaction != nil {
		p.PerTransaction = new(max(*p.PerTransaction, r.PerTransaction))
	}
	p.Limits = slices.Clone(p.Limits)
	for i, l := range p.Limits {
		if l.Amount != nil {
			p.Limits[i].Amount = new(*l.Amount + r.Amount)
		}
	}
	return p
}

func (m *model) find(c budget.Call) *call {
	i := slices.IndexFunc(m.calls, func(old *call) bool {
		return old.ID == c.ID && old.Session == c.Session
	})
	if i >= 0 {
		return m.calls[i]
	}
	return nil
}

// allowance is one limit of one account, for one bucket and session.
type allowance struct {
	policy.Limit
	account, timezone, bucket, session string
}

func (a allowance) dated(t time.Time) bool { return !t.Before(a.From) && t.Before(a.Until) }

func (m *model) inWindow(a allowance, c *call) bool {
	then, now := c.at.In(m.zones[a.timezone]), m.now.In(m.zones[a.timezone])
	week := func(t time.Time) int { year, week := t.ISOWeek(); return 100*year + week }
	switch a.Per {
	case "session":
		return c.Session == a.session
	case "total":
		return a.dated(c.at) || a.From.IsZero() && !slices.Contains(c.reset, a.account)
	case "day":
		return then.Format(time.DateOnly) >= now.Format(time.DateOnly)
	case "week":
		return week(then) >= week(now)
	case "month":
		return then.Format("2006-01") >= now.Format("2006-01")
	}
	span, err := time.ParseDuration(a.Per)
	if err != nil {
		panic(err)
	}
	return m.now.Sub(c.at) < span
}

func (a allowance) draw(c *call, l line) int64 {
	switch {
	case l.bucket(a.Each) != a.bucket:
		return 0
	case a.Amount != nil:
		return int64(l.dollars())
	case a.Calls != nil:
		return 1
	case c.creditsBack || c.state == "failed" && !c.Shell:
		return 0
	}
	return l.cost()
}

func (m *model) used(a allowance) (spent, held int64) {
	for _, c := range m.calls {
		if c.state == "released" || !slices.Contains(c.accounts, a.account) || !m.inWindow(a, c) {
			continue
		}
		for _, l := range c.lines {
			if c.state == "held" {
				held += a.draw(c, l)
			} else {
				spent += a.draw(c, l)
			}
		}
	}
	return spent, held
}

func repeatCode(first *call) policy.Code {
	switch first.state {
	case "held":
		return policy.IntentUnresolved
	case "executed":
		return policy.AlreadyExecuted
	}
	return policy.AlreadyAttempted
}

// judge gives every reason to deny a new call, and whether a person must be asked if there is none.
func (m *model) judge(c *call) (codes []policy.Code, ask bool) {
	first := m.find(c.Call)
	if first != nil {
		codes = append(codes, repeatCode(first))
	}
	if m.frozen {
		codes = append(codes, policy.Frozen)
	}
	for i, l := range c.lines {
		sameKey := func(other line) bool { return l.Key != "" && other.Key == l.Key && other.Merchant == l.Merchant }
		if slices.ContainsFunc(c.lines[:i], sameKey) {
			codes = append(codes, policy.IntentUnresolved)
		}
		for _, old := range m.calls {
			if old.state != "released" && slices.ContainsFunc(old.lines, sameKey) {
				codes = append(codes, repeatCode(old))
			}
		}
		for _, account := range c.accounts {
			g := m.grants[account]
			if g != nil && g.revoked {
				codes = append(codes, policy.PolicyRevoked)
			}
			for _, p := range m.policies(account) {
				codes = append(codes, m.exceeds(account, p, c, l)...)
				ask = ask || p.AskAbove != nil && l.dollars() > *p.AskAbove
			}
		}
	}
	return codes, ask
}

func (m *model) exceeds(account string, p policy.Policy, c *call, l line) (codes []policy.Code) {
	if p.PerTransaction != nil && l.dollars() > *p.PerTransaction {
		codes = append(codes, policy.PerTxnLimitExceeded)
	}
	for _, limit := range p.Limits {
		a := allowance{limit, account, p.Timezone, l.bucket(limit.Each), c.Session}
		if a.draw(c, l) == 0 || !a.From.IsZero() && !a.dated(m.now) {
			continue
		}
		total, held := m.used(a)
		for _, l := range c.lines {
			total += a.draw(c, l)
		}
		switch {
		case total+held <= limit.Max():
		case limit.Calls != nil:
			codes = append(codes, policy.QuotaExceeded)
		default:
			codes = append(codes, policy.BudgetExceeded)
		}
	}
	return codes
}

func (c *call) move(state string) {
	if c.state == "released" {
		c.reset = nil
	}
	c.state = state
}

func (c *call) settle(outcome budget.Outcome) {
	switch {
	case outcome == budget.NeverRan:
		if c.state == "held" {
			c.move("released")
		}
	case outcome == budget.Executed, c.state == "held", c.state == "released" && !c.reported:
		c.move(string(outcome))
		c.reported = true
	}
}

// refund gives back an amount, or everything for zero, and reports whether that was possible.
func (c *call) refund(amount policy.Amount) bool {
	var left policy.Amount
	credits := false
	for _, l := range c.lines {
		left, credits = left+l.Amount-l.refunded, credits || l.cost() > 0 && !c.creditsBack
	}
	if c.state != "executed" || amount > left || left == 0 && !credits {
		return false
	}
	if amount == 0 {
		amount, c.creditsBack = left, true
	}
	for i := range c.lines {
		share := min(amount, c.lines[i].Amount-c.lines[i].refunded)
		c.lines[i].refunded += share
		amount -= share
	}
	return true
}
