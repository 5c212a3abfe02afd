// Package policy says what may be spent. It holds the vocabulary (amounts, intents, limits, codes)
// and one pure function, [Evaluate]. It does no I/O and never reads the clock.
package policy

import (
	"slices"
	"strings"
	"time"
)

// Policy says what one account may do. The zero Policy permits buying without limit. A nil cap means no cap, and a cap
// of zero permits nothing.
type Policy struct {
	ValidFrom  time.Time `json:"valid_from,omitzero"`
	ValidUntil time.Time `json:"valid_until,omitzero"`
	// Revoked is set by a guard on a grant that was revoked.
	Revoked bool `json:"revoked,omitzero"`
	// Kind is "buyer", "seller" or "both". If it is empty, the policy permits buying and has no opinion on seller
	// actions.
	Kind string `json:"kind,omitzero"`

	// Currency is the currency of the money caps. If it is empty, it is that of the account above.
	// Where there is none, the account's first reservation fixes it.
	Currency string `json:"currency,omitzero"`
	// Rates are filled in by a guard from [Set.Rates].
	Rates          Rates   `json:"rates,omitzero"`
	PerTransaction *Amount `json:"per_transaction,omitzero"`
	AskAbove       *Amount `json:"ask_above,omitzero"`
	Limits         []Limit `json:"limits,omitzero"`
	// Timezone is the IANA name of the zone in which days, weeks and months begin.
	// The default is that of the account above, or else UTC.
	Timezone string `json:"timezone,omitzero"`

	Categories List `json:"categories,omitzero"`
	Merchants  List `json:"merchants,omitzero"`
	Rails      List `json:"rails,omitzero"`
	// RestrictedGoods is "forbid_all", "forbid_age_restricted" or "allow_with_confirmation" (the default).
	RestrictedGoods string `json:"restricted_goods,omitzero"`
	// AskOperations need a person. "write" covers "write:critical" too.
	AskOperations []string `json:"ask_operations,omitzero"`

	Seller        string   `json:"seller,omitzero"`
	SellerActions []string `json:"seller_actions,omitzero"`
	Products      List     `json:"products,omitzero"`

	// Workspace and Projects are only for agents. They name the workspace whose budget the agent shares, and the
	// folders that it works in.
	Workspace string   `json:"workspace,omitzero"`
	Projects  []string `json:"projects,omitzero"`
	// Admins may issue and revoke grants on this account and on those under it.
	Admins []string `json:"admins,omitzero"`
	// MaxGrantLifetime bounds the grants issued on this account and on those under it.
	MaxGrantLifetime Span `json:"max_grant_lifetime,omitzero"`
}

// List admits or refuses names, and Deny wins over Allow. A nil Allow admits every name, and an empty one admits none.
type List struct {
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitzero"`
}

// Set is every policy of one owner, with the settings that they share.
type Set struct {
	// Root applies to every call.
	Root       Policy            `json:"policy,omitzero"`
	Workspaces map[string]Policy `json:"workspaces,omitzero"`
	Agents     map[string]Policy `json:"agents,omitzero"`
	Subagents  map[string]Policy `json:"subagents,omitzero"`

	// Rates maps a currency to the worth of one unit of it in the root policy's currency.
	Rates map[string]string `json:"rates,omitzero"`
	// Costs overrides the credits that an operation costs. See [Set.Cost].
	Costs map[string]int64 `json:"costs,omitzero"`
	// Breaker, when set, stops calls to a service that keeps failing.
	Breaker *Breaker `json:"breaker,omitzero"`
	// Queue sends what needs a person to the approval queue instead of the host's prompt.
	Queue bool `json:"queue,omitzero"`
	// ApprovalLifetime is how long a queued approval lasts: an hour if zero.
	ApprovalLifetime Span `json:"approval_lifetime,omitzero"`

	// Revision, if set, must change whenever anything above does. It spares a guard from hashing the set for each
	// decision.
	Revision string `json:"revision,omitzero"`
}

// Breaker opens after Failures in a row (5 if zero) and stays open for Cooldown (30 s if zero).
type Breaker struct {
	Failures int  `json:"failures,omitzero"`
	Cooldown Span `json:"cooldown,omitzero"`
}

// Root is the name of the account that every call debits. The others are "workspace:NAME",
// "agent:NAME" and "subagent:TYPE".
const Root = "policy"

// Accounts maps the name of each account to its policy.
func (s Set) Accounts() map[string]Policy {
	all := map[string]Policy{Root: s.Root}
	for _, group := range s.groups() {
		for name, p := range group.policies {
			all[group.prefix+name] = p
		}
	}
	return all
}

// Account gives the policy of one account, and reports whether it is declared.
func (s Set) Account(name string) (Policy, bool) {
	for _, group := range s.groups() {
		own, found := strings.CutPrefix(name, group.prefix)
		if found {
			p, declared := group.policies[own]
			return p, declared
		}
	}
	if name == Root {
		return s.Root, true
	}
	return Policy{}, false
}

type group struct {
	key, prefix string
	policies    map[string]Policy
}

func (s Set) groups() []group {
	return []group{
		{"workspaces", "workspace:", s.Workspaces}, {"agents", "agent:", s.Agents},
		{"subagents", "subagent:", s.Subagents},
	}
}

// Cost gives the credits that an operation costs: read 1, write 5, delete 10, admin 50 and others 1,
// unless Costs lists it. "write:critical" costs as "write" unless it is listed itself.
func (s Set) Cost(operation string) int64 {
	for {
		cost, ok := s.Costs[operation]
		if ok {
			return cost
		}
		i := strings.LastIndexByte(operation, ':')
		if i < 0 {
			break
		}
		operation = operation[:i]
	}
	switch operation {
	case "write":
		return 5
	case "delete":
		return 10
	case "admin":
		return 50
	}
	return 1
}

// CapsMoney reports whether any check of the policy compares amounts, so that it needs a currency.
func (p Policy) CapsMoney() bool {
	onMoney := func(l Limit) bool { return l.Amount != nil }
	return p.PerTransaction != nil || p.AskAbove != nil || slices.ContainsFunc(p.Limits, onMoney)
}

// Sells reports whether the policy's kind grants seller actions.
func (p Policy) Sells() bool { return p.Kind == "seller" || p.Kind == "both" }

// SellerActions lists every action that a seller policy can grant.
func SellerActions() []string {
	return []string{
		"list_create", "list_update", "list_archive", "list_age_restricted", "stock_update", "ship", "attach_tracking",
		"cancel_order", "accept_return", "reject_return", "respond_review", "respond_dispute", "respond_quote",
	}
}
