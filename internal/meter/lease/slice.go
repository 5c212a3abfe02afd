package lease

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// mostLines ends a slice before its entry has more lines than a ledger takes.
const mostLines = 100

// line is one line of a settled entry.
type line struct {
	model string
	exact bool
}

type total struct {
	cost  price.Cost
	calls int64
}

// slice is one lease. Its account's mutex guards it.
type slice struct {
	guard.Slice
	// request is what took the lease. Checking it again tells whether the lease still stands.
	request guard.Request

	spent map[line]total
	// committed is the spent lines, each rounded up, plus reserved. started counts every request.
	committed, reserved policy.Amount
	started, inFlight   int64

	granted, confirmed, lastUsed time.Time
	// reported is when the ledger last heard of the slice, and counted is what it then counted.
	reported time.Time
	counted  policy.Amount
	// final is the last settlement, once it has been worked out.
	final *guard.Settlement
}

func (s *slice) hasRoom(need policy.Amount) bool {
	return need <= s.Each && s.committed.Plus(need) <= s.Amount && s.started < s.Calls
}

func (s *slice) expired(now time.Time) bool { return now.Sub(s.granted) >= time.Duration(s.For) }

func (s *slice) take(need policy.Amount, now time.Time) {
	s.committed, s.reserved = s.committed+need, s.reserved+need
	s.started, s.inFlight, s.lastUsed = s.started+1, s.inFlight+1, now
}

func (s *slice) spend(l line, cost price.Cost, reserved policy.Amount) {
	before := s.spent[l]
	after := total{before.cost.Plus(cost), before.calls + 1}
	s.spent[l] = after
	s.committed = (s.committed - reserved - before.cost.Amount()).Plus(after.cost.Amount())
	s.reserved, s.inFlight = s.reserved-reserved, s.inFlight-1
}

// settlement gives the slice's totals by model. The last one rounds each line up, less the credit that earlier slices
// left by rounding up, so that a whole job is rounded only once.
func (s *slice) settlement(credit map[line]price.Cost) guard.Settlement {
	if s.final != nil {
		return *s.final
	}
	settlement := guard.Settlement{Call: s.request.Call, Outcome: guard.Running, Lease: true}
	rest := s.request.Intents[0]
	for _, l := range slices.SortedFunc(maps.Keys(s.spent), func(a, b line) int { return cmp.Compare(a.model, b.model) }) {
		in, cost := rest, s.spent[l].cost
		if in.Amount = cost.Amount(); s.inFlight == 0 {
			in.Amount = max(cost-credit[l], 0).Amount()
			credit[l] += price.Of(in.Amount) - cost
		}
		if in.Model, in.Calls = l.model, s.spent[l].calls; !l.exact && in.Amount > 0 {
			in.Unknown, in.Estimate = true, in.Amount
		}
		settlement.Intents = append(settlement.Intents, in)
	}
	if s.inFlight == 0 {
		settlement.Outcome, s.final = guard.Executed, &settlement
		return settlement
	}
	rest.Model, rest.Amount, rest.Calls = "", s.reserved, s.inFlight
	settlement.Intents = append(settlement.Intents, rest)
	return settlement
}
