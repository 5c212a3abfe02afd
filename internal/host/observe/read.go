package observe

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Record is one payload of a recording.
type Record struct {
	At      time.Time // zero for a bare payload
	Host    string    // empty for the default host, and for a bare payload
	Payload []byte
	Line    int // where it starts
	// UnknownField names a field beside the payload that the observer does not write.
	UnknownField string
}

// Read yields the records in r: observed lines or bare payloads, each on one line or spread over several.
// It ends at the first error, which names the file and the line.
func Read(name string, r io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		in := &source{r: text.NewReader(r)}
		dec := jsontext.NewDecoder(in, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		for {
			in.room = 2 * wire.MaxEvent
			dec.PeekKind()
			line := in.newlines + 1 - newlines(bytes.TrimLeft(dec.UnreadBuffer(), " \t\r\n"))
			value, err := dec.ReadValue()
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a value cut short
				return
			}
			var record Record
			if err == nil {
				record, err = unwrap(value.Clone())
			}
			record.Line = line
			if err != nil {
				yield(record, fault.Hint(fmt.Errorf("%s:%d: %w", name, line, cause(err)),
					"a recording holds one JSON object after another, as 'vaduno-hook observe' writes them"))
				return
			}
			if !yield(record, nil) {
				return
			}
		}
	}
}

func unwrap(value wire.Raw) (Record, error) {
	if value.Kind() != '{' {
		return Record{}, errors.New("not a JSON object")
	}
	fields := map[string]wire.Raw{}
	// The decoder has checked the syntax.
	_ = wire.Members(value, func(name string, value wire.Raw) { fields[name] = value })
	if fields["payload"] == nil || fields["hook_event_name"] != nil {
		return Record{Payload: value}, nil // This is a bare payload, which the host's adapter will judge.
	}
	record := Record{Host: wire.Text(fields["host"]), Payload: fields["payload"]}
	for name := range fields {
		if !text.Among(name, "observed_at payload host clipped") {
			record.UnknownField = max(record.UnknownField, name)
		}
	}
	at := fields["observed_at"]
	// RFC 3339 allows a space for the T.
	if at != nil && wire.Decode(bytes.Replace(at, []byte(" "), []byte("T"), 1), &record.At) != nil {
		return Record{}, errors.New("observed_at is not an RFC 3339 time, such as 2026-01-31T12:00:00Z")
	}
	return record, nil
}

func cause(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON is cut off")
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if ok {
		return fmt.Errorf("not valid JSON: %w", syntax.Err)
	}
	return err
}

// source counts the lines that the decoder has taken, and bounds what it takes for one record.
type source struct {
	r              io.Reader
	newlines, room int
}

func (s *source) Read(p []byte) (int, error) {
	if s.room <= 0 {
		return 0, fmt.Errorf("the payload is larger than %d MiB", wire.MaxEvent>>20)
	}
	n, err := s.r.Read(p)
	s.room -= n
	s.newlines += newlines(p[:n])
	return n, err
}

func newlines(data []byte) int { return bytes.Count(data, []byte{'\n'}) }
