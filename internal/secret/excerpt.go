package secret

import (
	"bytes"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	excerptLength = 1000
	// valueLength is how much of one value is shown, so that a long note does not hide the fields after it.
	valueLength = 200
	// maxRead is how much text is searched for secrets. The rest is left out.
	maxRead = 16 << 10
)

// Excerpt gives a shell line or a JSON object as a person may be shown it: without its secrets, and cut short.
// A long one loses its middle, because two calls may differ only at their ends.
func Excerpt(call string) string {
	m := NewMasker()
	shown, isObject := m.object(call)
	if !isObject {
		shown = m.start(call)
	}
	all := []rune(shown)
	if len(all) > excerptLength {
		const tail = excerptLength / 3
		return string(all[:excerptLength-tail-1]) + "…" + string(all[len(all)-tail:])
	}
	return shown
}

// start masks as much of a text as may be read.
func (m *Masker) start(s string) string {
	if len(s) > maxRead {
		return m.Text(strings.ToValidUTF8(s[:maxRead], "")) + "…"
	}
	return m.Text(s)
}

// object masks a JSON object field by field. It reports false for any other text.
func (m *Masker) object(call string) (string, bool) {
	var out bytes.Buffer
	lenient := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	dec, enc := jsontext.NewDecoder(strings.NewReader(call), lenient...), jsontext.NewEncoder(&out, lenient...)
	if dec.PeekKind() != '{' {
		return "", false
	}
	for name := ""; ; {
		container, count := dec.StackIndex(dec.StackDepth())
		token, err := dec.ReadToken()
		if err != nil {
			return "", false
		}
		switch kind := token.Kind(); {
		case kind == '"' && container == '{' && count%2 == 0:
			name = text.Clip(token.String(), valueLength)
			token = jsontext.String(name)
		case kind == '"' || kind == '0':
			value := token.String()
			shown := text.Clip(m.Field(name, text.Clip(value, maxRead), kind == '0'), valueLength)
			if shown != value {
				token = jsontext.String(shown)
			}
		case kind == '}':
			name = ""
		}
		if enc.WriteToken(token) != nil {
			return "", false
		}
		if dec.StackDepth() == 0 {
			return strings.TrimSpace(out.String()), strings.TrimSpace(call[dec.InputOffset():]) == ""
		}
		if enc.OutputOffset() > maxRead && out.Len() > 0 { // The encoder has written all but its last few tokens.
			return out.String() + "…", true
		}
	}
}
