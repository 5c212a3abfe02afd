package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// Members calls visit for each member of the one JSON object in data, and stops at the first syntax error. Its errors
// read as the end of a sentence about the data, such as "is empty". The values share memory with data.
//
// It is the parser of every host's events. Names may repeat at any depth, because a tool may print anything.
func Members(data []byte, visit func(name string, value Raw)) error {
	data = bytes.TrimRight(data, " \t\r\n")
	if len(data) == 0 {
		return errors.New("is empty")
	}
	// The decoder reads a bytes.Buffer in place.
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true))
	if open, err := dec.ReadToken(); err != nil {
		return syntaxError(err)
	} else if open.Kind() != '{' {
		return errors.New("is not a JSON object")
	}
	for dec.PeekKind() != '}' {
		token, err := dec.ReadToken()
		if err != nil {
			return syntaxError(err)
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return syntaxError(err)
		}
		visit(name, value)
	}
	if len(bytes.TrimSpace(data[dec.InputOffset():])) > 1 {
		return errors.New("has text after its JSON object")
	}
	return nil
}

func syntaxError(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("is cut off: its JSON does not end")
	case !ok:
		return fmt.Errorf("is not valid JSON: %w", err)
	case strings.Contains(syntax.Err.Error(), "max depth"):
		return errors.New("is nested more than 10,000 deep")
	}
	return fmt.Errorf("is not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
}

// Text gives the text of a JSON string, and "" for any other value.
func Text(value Raw) string {
	if value.Kind() != '"' {
		return ""
	}
	s, _ := jsontext.AppendUnquote(nil, value) // It can only object to invalid UTF-8, which it replaces.
	return string(s)
}

// Prepend puts a member first in an encoded object. The name must need no escaping.
func Prepend(object []byte, name string, value Raw) []byte {
	member := escapeControls(fmt.Appendf(nil, `{"%s":%s`, name, []byte(value)), 0)
	if len(object) > len("{}") {
		member = append(member, ',')
	}
	return slices.Concat(member, object[1:])
}

// MaxEvent is the size in bytes past which a host's event is refused.
const MaxEvent = 64 << 20

// ReadEvent reads r as text to its end, or to one byte past [MaxEvent].
func ReadEvent(r io.Reader) ([]byte, error) {
	r = text.NewReader(bufio.NewReaderSize(r, 16<<10)) // The decoder alone would make a system call for each 4 KiB.
	buf := make([]byte, 32<<10)
	n, err := io.ReadFull(r, buf)
	if err == nil {
		// Pages that are never touched cost nothing, so one buffer of the full size is faster than one that grows.
		buf = append(make([]byte, 0, MaxEvent+1), buf...)[:MaxEvent+1]
		var more int
		more, err = io.ReadFull(r, buf[n:])
		n += more
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return buf[:n], fmt.Errorf("the payload cannot be read: %w", err)
	}
	return buf[:n], nil
}
