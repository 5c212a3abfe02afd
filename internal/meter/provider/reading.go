package provider

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// reading is what a response has said about its cost so far.
type reading struct {
	*Quote
	streamed bool

	// named is the model that the response names.
	named string
	surcharges
	usage price.Usage
	// rounds are calls that are priced each by itself, beside usage.
	rounds []round
	// charge is the provider's own figure, if charged is set.
	charge  price.Cost
	charged bool

	// counted is set if usage holds valid counts, and whole if no later counts are expected.
	counted, whole bool
	// bad is set by a count that is not one.
	bad bool
	// ended is set by the event that closes a stream.
	ended bool
	// onlyUsage is set if the last event held usage and no choices.
	onlyUsage bool

	totals totals
	// itemized is set if rounds holds everything that totals does.
	itemized bool
}

type round struct {
	model string
	usage price.Usage
}

// take stores a count, and reports whether there was one.
func (r *reading) take(n *int64, value gjson.Result) bool {
	if value.Type == gjson.Number && value.Num >= 0 {
		*n = int64(math.Ceil(min(value.Num, maxCount)))
		return true
	}
	r.bad = r.bad || value.Type != gjson.Null
	return false
}

// keep copies a short string out of a buffer that will be used again.
func keep(s *string, value gjson.Result) {
	if value.Str != "" && value.Str != *s && len(value.Str) <= price.MaxName {
		*s = strings.Clone(value.Str)
	}
}
