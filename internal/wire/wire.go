// Package wire reads and writes JSON with the options that the whole product shares.
//
// Names match exactly and may not repeat, so {"cents":900,"Cents":1} is 900. Invalid UTF-8 is allowed,
// because tools print it and a call that spends nothing must not fail on it.
package wire

import (
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"
)

// Raw is JSON left undecoded.
type Raw = jsontext.Value

// Decode reads one JSON value into v. Its errors are worded for people.
func Decode(data []byte, v any) error {
	return explain(json.Unmarshal(data, v, jsontext.AllowInvalidUTF8(true)))
}

// DecodeStrict is [Decode] for input in which an unknown name is a mistake.
func DecodeStrict(data []byte, v any) error {
	return explain(json.Unmarshal(data, v, jsontext.AllowInvalidUTF8(true), json.RejectUnknownMembers(true)))
}

// Encode gives v as compact JSON that cannot steer a terminal. Equal values give equal bytes.
func Encode(v any) ([]byte, error) {
	data, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	return escapeControls(data, 0), err
}

// AppendString appends s as a JSON string that cannot steer a terminal.
func AppendString(out []byte, s string) []byte {
	quoted, _ := jsontext.AppendQuote(out, s) // It can only object to invalid UTF-8, which it replaces.
	return escapeControls(quoted, len(out))
}

// escapeControls escapes the characters that JSON allows in a string but that a terminal would obey or hide: DEL, C1
// controls, line separators, and format characters such as direction marks. It starts at the offset from.
func escapeControls(data []byte, from int) []byte {
	plain := slices.IndexFunc(data[from:], func(b byte) bool { return b >= 0x7f })
	if plain < 0 {
		return data
	}
	data, rest := data[:from+plain], string(data[from+plain:])
	for _, r := range rest {
		if r < 0x7f || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			data = utf8.AppendRune(data, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			data = fmt.Appendf(data, `\u%04x`, unit)
		}
	}
	return data
}

// WriteLine writes v and a newline in one write.
func WriteLine(w io.Writer, v any) error {
	data, err := Encode(v)
	if err != nil {
		return err
	}
	_, err = w.Write(append(data, '\n'))
	return err
}
