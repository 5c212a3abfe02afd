package request

import (
	"strings"

	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// Fields are the contents of a query, a form or a JSON object.
type Fields struct {
	// Values holds form fields under their decoded names, such as "metadata[order]", and the top-level members
	// of a JSON object. A string is held as its content and any other member as JSON text. A null is left out.
	// Read a value with Get, which takes Open into account.
	Values map[string]word.Value
	// Open means that there may be fields beyond Values: some of the text is computed or comes from a file.
	Open bool
}

// Get returns a field. If the fields are Open, every one is Unknown, because the hidden text may give it again.
func (f Fields) Get(name string) word.Value {
	v := f.Values[name]
	if f.Open {
		v.Widen()
	}
	return v
}

// Add records a value of a field.
func (f *Fields) Add(name string, value word.Word) {
	if strings.Contains(name, word.Hole) {
		f.Open = true
		return
	}
	v := f.Values[name]
	v.Add(value)
	if f.Values == nil {
		f.Values = map[string]word.Value{}
	}
	f.Values[name] = v
}

// AddAll adds the values of other.
func (f *Fields) AddAll(other Fields) {
	f.Open = f.Open || other.Open
	for name, v := range other.Values {
		for _, w := range v.Words {
			f.Add(name, w)
		}
	}
}

// AddForm reads URL-encoded text. A computed part may hold "&amount=…", so it leaves the fields open.
func (f *Fields) AddForm(text string) {
	f.Open = f.Open || strings.Contains(text, word.Hole)
	decode := func(s string) string { return PercentDecode(strings.ReplaceAll(s, "+", " ")) }
	for pair := range strings.SplitSeq(text, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if name != "" {
			f.Add(decode(name), word.Word{Text: decode(value)})
		}
	}
}

// object reads a JSON object. A computed part may close its string and add members, so it leaves the fields open.
func (f *Fields) object(text string) {
	const bare = "-0.0e-0" // stands for a Hole while decoding, since it is valid JSON both inside and outside a string
	f.Open = f.Open || strings.Contains(text, word.Hole)
	var members map[string]wire.Raw
	if wire.Decode([]byte(strings.ReplaceAll(text, word.Hole, bare)), &members) != nil {
		f.Open = true
		return
	}
	for name, raw := range members {
		value := string(raw)
		if value == "null" || strings.HasPrefix(value, `"`) && wire.Decode(raw, &value) != nil {
			continue
		}
		f.Add(strings.ReplaceAll(name, bare, word.Hole), word.Word{Text: strings.ReplaceAll(value, bare, word.Hole)})
	}
}

// AddBody reads a request's body, as JSON if it starts like an object and otherwise as a form.
func (f *Fields) AddBody(text string) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		f.object(text)
		// A server that expects a form finds its fields inside JSON strings too.
		var form Fields
		_, rest, ok := strings.Cut(text, "&")
		if ok {
			form.AddForm(rest)
		}
		for name, v := range form.Values {
			_, clash := f.Values[name]
			if clash {
				f.Add(name, v.Words[0])
			}
		}
		return
	}
	f.AddForm(text)
}
