package shell

import (
	"strings"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

func (f *Fields) add(name string, value Word) {
	if strings.Contains(name, Hole) {
		f.Open = true
		return
	}
	v := f.Values[name]
	v.add(value)
	put(&f.Values, name, v)
}

func (f *Fields) addAll(other Fields) {
	f.Open = f.Open || other.Open
	for name, v := range other.Values {
		for _, w := range v.Words {
			f.add(name, w)
		}
	}
}

// form reads URL-encoded text. A computed part that is not encoded may hold "&amount=…", so it leaves the fields open.
func (f *Fields) form(text string) {
	f.Open = f.Open || strings.Contains(text, Hole)
	decode := func(s string) string { return percentDecode(strings.ReplaceAll(s, "+", " ")) }
	for pair := range strings.SplitSeq(text, "&") {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			f.add(decode(name), Word{Text: decode(value)})
		}
	}
}

// object reads a JSON object. A computed part may close its string and add members, so it leaves the fields open.
func (f *Fields) object(text string) {
	const bare = "-0.0e-0" // stands for a Hole while decoding, since it is valid JSON both inside and outside a string
	f.Open = f.Open || strings.Contains(text, Hole)
	var members map[string]wire.Raw
	if wire.Decode([]byte(strings.ReplaceAll(text, Hole, bare)), &members) != nil {
		f.Open = true
		return
	}
	for name, raw := range members {
		value := string(raw)
		if value == "null" || strings.HasPrefix(value, `"`) && wire.Decode(raw, &value) != nil {
			continue
		}
		f.add(strings.ReplaceAll(name, bare, Hole), Word{Text: strings.ReplaceAll(value, bare, Hole)})
	}
}

// data reads a request's body, as JSON if it starts like an object and otherwise as a form.
func (f *Fields) data(text string) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		f.object(text)
		// A server that expects a form finds its fields inside JSON strings too.
		var form Fields
		if _, rest, ok := strings.Cut(text, "&"); ok {
			form.form(rest)
		}
		for name, v := range form.Values {
			if _, clash := f.Values[name]; clash {
				f.add(name, v.Words[0])
			}
		}
		return
	}
	f.form(text)
}
