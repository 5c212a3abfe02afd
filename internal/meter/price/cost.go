package price

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Cost is money in units of 10^-12 USD, which is fine enough for the price of one token. It is never negative.
type Cost int64

// Most is the largest Cost, about nine million USD. A sum or product that would be larger becomes Most.
const Most Cost = math.MaxInt64

const (
	millionth Cost = 1_000_000
	dollar         = millionth * 1_000_000
)

// Of converts an amount of USD.
func Of(a policy.Amount) Cost { return millionth.Times(int64(a)) }

// Dollars converts a number of USD to the nearest Cost.
func Dollars(usd float64) Cost {
	if usd <= 0 {
		return 0
	}
	cost := math.Round(usd * float64(dollar))
	if cost < float64(Most) {
		return Cost(cost)
	}
	return Most
}

// Amount rounds the cost up to a millionth of a dollar.
func (c Cost) Amount() policy.Amount {
	return policy.Amount(c/millionth + min(c%millionth, 1))
}

// Plus adds two costs.
func (c Cost) Plus(d Cost) Cost {
	if c > Most-d {
		return Most
	}
	return c + d
}

// Times multiplies the cost. A count below zero is taken as zero.
func (c Cost) Times(n int64) Cost {
	high, low := bits.Mul64(uint64(c), uint64(max(n, 0)))
	if high != 0 || low > uint64(Most) {
		return Most
	}
	return Cost(low)
}

// String gives the exact number of USD.
func (c Cost) String() string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%012d", c/dollar, c%dollar), "0"), ".")
}

// Share gives n/per of the cost, rounded up. A count below zero is taken as zero.
func (c Cost) Share(n int64, per uint64) Cost {
	high, low := bits.Mul64(uint64(c), uint64(max(n, 0)))
	if high >= per {
		return Most
	}
	whole, rest := bits.Div64(high, low, per)
	return Cost(min(whole, uint64(Most))).Plus(Cost(min(rest, 1)))
}
