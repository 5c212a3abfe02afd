package provider

import (
	"cmp"
	"hash/maphash"
	"sync/atomic"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// surcharges are the ways of serving a call that change its price. Each is empty if it was not stated.
type surcharges struct {
	// tier is OpenAI's service_tier.
	tier string
	// speed and region are Anthropic's speed and inference_geo.
	speed, region string
}

func (s surcharges) dearTier() bool { return s.tier == "priority" || s.tier == "fast" }

func (s surcharges) mode() price.Mode {
	return price.Mode{Tier: cmp.Or(price.TierOf(s.speed), price.TierOf(s.tier)), Region: price.RegionOf("", s.region)}
}

// A request that names no tier or region gets the one that its account has chosen, which may be the dearer one. So its
// worst case includes the surcharge, until a response has shown that this credential pays standard rates for this model.
// standardAccounts holds hashes of such pairs. One that is overwritten is only reserved for too highly again.
var (
	standardAccounts [1024]atomic.Uint64
	seed             = maphash.MakeSeed()
)

// mayPayMore reports whether the request's account may have chosen a surcharge.
func (r *request) mayPayMore() bool {
	if r.account == 0 {
		r.account = maphash.Comparable(seed, r.model)
		for _, name := range [...]string{"Authorization", "X-Api-Key", "Api-Key", "Openai-Project", "Openai-Organization", "Anthropic-Workspace-Id"} {
			for _, value := range r.header[name] {
				r.account = r.account*31 + maphash.String(seed, value)
			}
		}
	}
	return standardAccounts[r.account%uint64(len(standardAccounts))].Load() != r.account
}

func (q *Quote) remember(s surcharges) {
	switch slot := &standardAccounts[q.account%uint64(len(standardAccounts))]; {
	case q.account == 0:
	case s.dearTier() || s.region == "us":
		slot.Store(0)
	default:
		slot.Store(q.account)
	}
}

// dearest gives the highest surcharges that the request can meet on a model.
func (r *request) dearest(m *price.Model) (surcharges, error) {
	s := r.asked
	switch s.tier {
	case "", "auto":
		if m.HasMode(price.Mode{Tier: "priority"}) && r.mayPayMore() {
			s.tier = "priority"
		}
	case "default", "flex", "scale", "standard", "standard_only", "on_demand", "unspecified":
	default:
		if !m.HasMode(price.Mode{Tier: s.tier}) && !m.Own {
			return s, unpriced("the price of its service tier is not known")
		}
	}
	if s.speed == "fast" && !m.HasMode(price.Mode{Tier: "fast"}) {
		return s, unpriced("the price of fast mode is not known")
	}
	if r.regional && s.region == "" && !m.Own && r.mayPayMore() {
		s.region = "us"
	}
	return s, nil
}
