package dialect

import (
	"math"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/meter/framing"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// value is a piece of a request's JSON, and its place in the body. The zero value is a field that is absent.
type value struct {
	raw string
	at  int
}

// field is a member of an object.
type field struct {
	name string
	value
}

func (v value) given() bool    { return v.raw != "" && v.raw != "null" }
func (v value) isTrue() bool   { return v.raw == "true" }
func (v value) isList() bool   { return strings.HasPrefix(v.raw, "[") }
func (v value) isObject() bool { return strings.HasPrefix(v.raw, "{") }

// text gives what a string says, or "" for any other value.
func (v value) text() string { return framing.Unquote(v.raw) }

// maxFields is the most members or elements that are read of one value.
const maxFields = 256

// elements gives the first elements of a list.
func (v value) elements() (list []value) {
	c := framing.NewCursor(v.raw)
	for range c.Elements() {
		if len(list) == maxFields {
			break
		}
		at := v.at + c.Offset()
		list = append(list, value{c.Skip(), at})
	}
	return list
}

// get gives a top-level field, under any one of its spellings.
func (r *request) get(spellings ...string) (found value) {
	for _, f := range r.fields {
		r.match(&found, f, spellings)
	}
	return found
}

// member gives a field of an object, under any one of its spellings.
func (r *request) member(object value, spellings ...string) (found value) {
	if !object.isObject() {
		return found
	}
	c := framing.NewCursor(object.raw)
	for name := range c.Members() {
		at := object.at + c.Offset()
		r.match(&found, field{name, value{c.Skip(), at}}, spellings)
	}
	if err := c.End(); err != nil {
		r.fail(invalid("cannot read the request's body: %v", err))
	}
	return found
}

// match takes a field if it has one of the spellings. It refuses a field that is repeated or in another case, because
// servers differ in which value they then use.
func (r *request) match(found *value, f field, spellings []string) {
	for _, spelling := range spellings {
		switch {
		case f.name == spelling && found.raw == "":
			*found = f.value
		case f.name == spelling:
			r.fail(repeated(spelling))
		case strings.EqualFold(f.name, spelling):
			r.fail(invalid("the request must spell its field %s in exactly this way", spelling))
		}
	}
}

func repeated(name string) error {
	return invalid("the request must give its field %.40q only once", name)
}

// maxCount is where counts stop, so that sums of them cannot overflow.
const maxCount = 1 << 48

func times(a, b int64) int64 { return min(int64(price.Cost(a).Times(b)), maxCount) }

// count reads a number of tokens or answers, which may be in quotes. An absent or negative one is zero.
func (r *request) count(v value) int64 {
	if !v.given() {
		return 0
	}
	number := v.raw
	if number[0] == '"' {
		number = v.text()
	}
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(n) {
		r.fail(invalid("a limit or a count in the request is not a number"))
		return 0
	}
	return int64(math.Ceil(min(max(n, 0), maxCount)))
}
