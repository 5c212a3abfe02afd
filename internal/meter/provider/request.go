package provider

import (
	"bytes"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// maxBody is the most bytes of a body or of one event that are held for reading, after decompression.
const maxBody = 64 << 20

// request is what is known about a request while it is quoted. Its strings are slices of the body, so whatever goes into
// the Quote is copied.
type request struct {
	*Quote
	header http.Header
	path   string
	// json is the body, decompressed. It is empty for a multipart form.
	json       string
	compressed bool
	fields     []field
	// fault is the first problem with a field.
	fault error

	prompt
	// limit is the most tokens of one answer, or zero if the request sets none.
	limit int64
	// answers is the number of answers, and prompts the number of context windows that the input may fill.
	answers, prompts int64
	loop             loop
	// instead lists models that may answer in place of the requested one.
	instead []string
	// regional is set if Anthropic's surcharge for a region can apply.
	regional bool
}

// field is a top-level field of the body.
type field struct {
	name  string
	value gjson.Result
}

var requests = sync.Pool{New: func() any { return new(request) }}

func (r *request) release() {
	clear(r.fields)
	*r = request{fields: r.fields[:0]}
	requests.Put(r)
}

// view gives bytes as a string without a copy. The bytes must not change while the string is in use.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

const maxFields = 256

func (r *request) parse() error {
	body := r.Body
	if coding := codingOf(r.header); coding != "" {
		var err error
		if body, err = decompress(coding, body); err != nil {
			return invalid("cannot decompress the request's body: %v", err)
		}
		r.compressed = true
	}
	if r.endpoint.media && strings.HasPrefix(r.header.Get("Content-Type"), "multipart/") {
		return r.parseForm(body)
	}
	// A repeated name is refused, because the provider may read the other of the two values.
	if r.json = view(body); !jsontext.Value(body).IsValid(jsontext.AllowInvalidUTF8(true)) || jsontext.Value(body).Kind() != '{' {
		return invalid("the request's body must be one JSON object, with no name repeated in an object")
	}
	// Parse notes where the object starts, so each value's Index is its place in the body.
	gjson.Parse(r.json).ForEach(func(name, value gjson.Result) bool {
		r.checkName(name.Str)
		r.fields = append(r.fields, field{name.Str, value})
		return len(r.fields) <= maxFields
	})
	if len(r.fields) > maxFields {
		return invalid("the request has more than %d fields", maxFields)
	}
	r.text = int64(len(body))
	return r.fault
}

func decompress(coding string, body []byte) ([]byte, error) {
	plain, err := newDecoder(coding, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer func() { _ = plain.Close() }()
	return io.ReadAll(http.MaxBytesReader(nil, plain, maxBody))
}

func (r *request) fail(err error) {
	if r.fault == nil {
		r.fault = err
	}
}

// get gives a top-level field.
func (r *request) get(name string) gjson.Result {
	for i := range r.fields {
		if r.fields[i].name == name {
			return r.fields[i].value
		}
	}
	return gjson.Result{}
}

// has reports whether a top-level field is present and not null.
func (r *request) has(name string) bool { return r.get(name).Type != gjson.Null }

// maxCount is where counts stop, so that sums of them cannot overflow. Even the cheapest token costs thousands at this count.
const maxCount = 1 << 48

func times(a, b int64) int64 { return min(int64(price.Cost(a).Times(b)), maxCount) }

// count reads a number of tokens or answers. Zero and less give zero, which stands for no limit or the default.
func (r *request) count(value gjson.Result) int64 {
	n := value.Num
	if value.Type != gjson.Null && value.Type != gjson.Number {
		var err error
		if n, err = strconv.ParseFloat(value.Str, 64); err != nil || math.IsNaN(n) {
			r.fail(invalid("a limit or a count in the request is not a number"))
			return 0
		}
	}
	return int64(math.Ceil(min(max(n, 0), maxCount)))
}

// setLimit takes the highest of the spellings of an output limit. One that means no limit outweighs the others.
func (r *request) setLimit(spellings ...gjson.Result) {
	for _, value := range spellings {
		n := r.count(value)
		if n == 0 && value.Type != gjson.Null {
			r.limit = 0
			return
		}
		r.limit = max(r.limit, n)
	}
}

// each visits the elements of an array, and nothing else.
func each(list gjson.Result, visit func(gjson.Result)) {
	if list.IsArray() {
		list.ForEach(func(_, element gjson.Result) bool {
			visit(element)
			return true
		})
	}
}

func length(list gjson.Result) (n int64) {
	each(list, func(gjson.Result) { n++ })
	return n
}
