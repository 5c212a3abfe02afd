package price

import (
	"cmp"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// with gives the model under one of the owner's prices. A rate that the owner leaves out keeps its proportion to the
// nearest one that it is a part of: cache writes follow input, for example. Tiers and long prompts follow too.
func (m *Model) with(name string, own config.Price) *Model {
	given := [unitCount]*policy.Amount{
		Input: own.Input, Output: own.Output, CacheRead: own.CachedInput, CacheWrite: own.CacheWrite,
	}
	base := *m
	if given != [unitCount]*policy.Amount{} {
		base.periods = []period{{rates: m.tariff(Mode{}, time.Now()).rates}}
	}
	was := base.periods[0].rates
	changed := base.scaled(func(u Unit, r *rate) *rate {
		for by := u; by <= Output; by++ {
			if given[by] != nil && was[by] != nil && was[by].base > 0 && (by == u || units[u].partOf.has(by)) {
				return r.times(int64(Of(*given[by])), uint64(was[by].base))
			}
		}
		return r
	})
	for u, amount := range given {
		r := &changed.periods[0].rates[u]
		if amount != nil && (*r == nil || (*r).guessed || (*r).base == 0) {
			*r = &rate{base: Of(*amount)}
		}
	}
	changed.Ceiling = cmp.Or(own.MaxOutput, m.Ceiling)
	if own.Input != nil || own.Output != nil {
		changed.ID, changed.Own = name, true
	}
	if own.Input != nil && own.Output != nil {
		changed.Guessed, changed.Like = false, ""
		clear(changed.periods[0].rates[AudioSeconds:]) // The owner has said that it is charged by the token.
	}
	changed.configured = true
	return changed
}
