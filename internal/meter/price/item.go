package price

import (
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Item is one priced answer.
type Item struct {
	// Provider and Model are as [Book.Price] takes them.
	Provider, Model string
	Mode            Mode
	Usage           Usage
	// Prompt is the longest input that the model read at once. Zero means all of the usage's input.
	Prompt int64
	// Guessed says that the provider did not report Usage.
	Guessed bool
	Cost    Cost
	// Exact says that both the usage and its price are known.
	Exact bool
}

// Tokens gives the item's counts for the ledger. Those of an estimate also say how to price it again.
func (i *Item) Tokens() *policy.Tokens {
	t := &policy.Tokens{Input: i.Usage[Input], Cached: i.Usage[CacheRead], Output: i.Usage[Output], Guessed: i.Guessed}
	if i.Exact {
		return t
	}
	t.Provider, t.Tier, t.Region, t.Prompt = i.Provider, i.Mode.Tier, i.Mode.Region, i.Prompt
	if t.Prompt == 0 {
		t.Prompt = t.Input
	}
	for u := range requests {
		if i.Usage[u] > 0 && u != Input && u != CacheRead && u != Output {
			if t.Other == nil {
				t.Other = map[string]int64{}
			}
			t.Other[units[u].name] = i.Usage[u]
		}
	}
	return t
}

// Reprice prices an estimated line of the ledger again from its tokens, at the rates that held at a time. If its
// counts and its price are now both known, the result has an Amount and is no longer Unknown. Otherwise it has a new
// Estimate. Any other intent comes back as it is. Call [Book.Err] first.
func (b *Book) Reprice(in policy.Intent, at time.Time) policy.Intent {
	t := in.Tokens
	if !in.Unknown || t == nil || in.Model == "" {
		return in
	}
	usage := Usage{Input: t.Input, CacheRead: t.Cached, Output: t.Output, requests: max(in.Calls, 1)}
	for u := range requests {
		usage[u] += t.Other[units[u].name]
	}
	m, mode := b.Price(t.Provider, in.Model), Mode{t.Tier, t.Region}
	cost, exact := m.CostOfSum(&usage, t.Prompt, mode, at)
	if in.Calls > 1 {
		// Only the longest prompt is known, so the others may have paid the lower rate of a short one.
		short, _ := m.CostOfSum(&usage, 0, mode, at)
		exact = exact && short == cost
	}
	if cost > 0 && (!exact || t.Guessed) {
		in.Amount, in.Estimate = min(in.Amount, cost.Amount()), cost.Amount()
		return in
	}
	in.Amount, in.Unknown, in.Estimate = cost.Amount(), false, 0
	in.Tokens = &policy.Tokens{Input: t.Input, Cached: t.Cached, Output: t.Output, Guessed: t.Guessed}
	return in
}
