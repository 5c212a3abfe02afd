package dialect

import (
	"iter"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// reading is what an answer has said so far.
type reading struct {
	quote *Quote

	// These are as the answer spells them, or empty.
	id, model, tier, geo string
	// usage holds the tokens, and fees the other units.
	usage, fees price.Usage
	// rounds are calls that are each priced by themselves. If itemized is set, they include all of usage.
	rounds   []round
	itemized bool
	// charge is the seller's own figure, if charged is set.
	charge  price.Cost
	charged bool
	// seen is a rough count of the tokens that have passed.
	seen int64

	// counted is set if the counts are valid, and whole if no later ones are expected.
	counted, whole bool
	// garbled is set by a count that is not a number.
	garbled bool
	// wrote is set by the first output, failed by an error, and ended by the event that closes a stream.
	wrote, failed, ended bool
	// limited is set if the answer stopped at its output limit.
	limited bool
	// onlyUsage is set if the last event held usage and nothing else.
	onlyUsage bool
	// refused is set if a model declined, and refusalBilled if that is billed even before any output.
	refused, refusalBilled bool
	// running is set while a response is not finished, and foreground if it says that it is not a background one.
	running, foreground bool
	// polled is set if the answer is about an earlier request. created is when that was made, in Unix time.
	polled  bool
	created int64

	// Each of these is kept between events by one dialect.
	totals   totals
	queries  []string
	sequence int64
}

func (q *Quote) newReading() reading { return reading{quote: q, running: q.Background} }

// round is one call to a model within a request.
type round struct {
	// model is empty for the request's own.
	model   string
	usage   price.Usage
	guessed bool
}

// take stores a count, and reports whether there was one.
func (r *reading) take(n *int64, value gjson.Result) bool {
	if value.Type == gjson.Number && value.Num >= 0 {
		*n = int64(math.Ceil(min(value.Num, maxCount)))
		return true
	}
	r.garbled = r.garbled || value.Type != gjson.Null
	return false
}

// maxID is the most bytes of an id or a name that are kept.
const maxID = 500

// keep copies a short string out of a buffer that will be used again.
func keep(s *string, value gjson.Result) {
	if value.Str != "" && value.Str != *s && len(value.Str) <= maxID {
		*s = strings.Clone(value.Str)
	}
}

// each gives the elements of an array, and nothing for any other value.
func each(list gjson.Result) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		if list.IsArray() {
			list.ForEach(func(_, element gjson.Result) bool { return yield(element) })
		}
	}
}

// hasValue reports whether a text has the end of a field's name, followed by anything but null.
func hasValue(text, nameEnd string) bool {
	for {
		_, rest, found := strings.Cut(text, nameEnd)
		if !found {
			return false
		}
		text = strings.TrimPrefix(strings.TrimPrefix(rest, ":"), " ")
		if !strings.HasPrefix(text, "null") {
			return true
		}
	}
}

// add adds one usage to another.
func add(sum, more *price.Usage) {
	for u, n := range more {
		sum[u] = min(sum[u]+n, maxCount)
	}
}
