package text

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns the content of a file into UTF-8 without a byte order mark. Content that is not marked as UTF-16 keeps
// its other bytes, valid or not.
func Decode(data []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // These decoders accept any input.
	return decoded
}

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// CutMark splits a UTF-8 byte order mark from the rest of a file, and decodes nothing. It is for a file that will be
// written back, or that belongs to a program which does not read UTF-16.
func CutMark(data []byte) (mark, rest []byte) {
	rest = bytes.TrimPrefix(data, []byte("\ufeff"))
	return data[:len(data)-len(rest)], rest
}
