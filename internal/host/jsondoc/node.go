package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Node is a JSON value and its place in the text. An edit of its [Doc] makes it stale.
type Node struct {
	// Name is its name as a member of an object. Raw is its text, with spaces in place of any comments.
	Name     string
	Raw      wire.Raw
	Children []*Node

	lead       int // where the member starts, name included
	start, end int
}

// parse reads one JSON object. Its errors start with the line number.
func parse(text []byte, options ...jsontext.Options) (*Node, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), append(options, jsontext.AllowInvalidUTF8(true))...)
	root, err := parseValue(dec, text)
	at := int(dec.InputOffset())
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if ok {
		at, err = int(syntax.ByteOffset), syntax.Err
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the JSON is cut off")
	case err != nil:
		err = fmt.Errorf("not valid JSON (%w)", err)
	case root.Raw.Kind() != '{':
		at, err = root.start, errors.New("not a JSON object")
	case skip(text, at, space) < len(text):
		at, err = skip(text, at, space), errors.New("text after the JSON object")
	default:
		return root, nil
	}
	return nil, errorAt(text, at, err)
}

func errorAt(text []byte, offset int, err error) error {
	return fmt.Errorf("%d: %w", 1+bytes.Count(text[:min(offset, len(text))], []byte("\n")), err)
}

const space = " \t\r\n"

func skip(text []byte, from int, set string) int {
	return len(text) - len(bytes.TrimLeft(text[from:], set))
}

func parseValue(dec *jsontext.Decoder, text []byte) (*Node, error) {
	next := func() int { return skip(text, int(dec.InputOffset()), space+",:") }
	n := &Node{start: next()}
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	kind := token.Kind()
	if kind == '{' || kind == '[' {
		for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
			lead, name := next(), ""
			if kind == '{' {
				token, err = dec.ReadToken()
				if err != nil {
					return nil, err
				}
				name = token.String()
			}
			child, err := parseValue(dec, text)
			if err != nil {
				return nil, err
			}
			child.Name, child.lead = name, lead
			n.Children = append(n.Children, child)
		}
		if _, err := dec.ReadToken(); err != nil {
			return nil, err
		}
	}
	n.end = int(dec.InputOffset())
	n.Raw = text[n.start:n.end]
	return n, nil
}

// Member gives the named member of an object, and nil if there is none or n is nil. Like the hosts, it takes the last
// of a repeated name.
func (n *Node) Member(name string) *Node {
	for _, child := range slices.Backward(n.Of('{')) {
		if child.Name == name {
			return child
		}
	}
	return nil
}

// Of gives the node's children if the node is of that kind.
func (n *Node) Of(kind jsontext.Kind) []*Node {
	if n == nil || n.Raw.Kind() != kind {
		return nil
	}
	return n.Children
}

// Is reports whether the node exists and is of one of the kinds, each of which is given by its first character.
func (n *Node) Is(kinds string) bool {
	return n != nil && strings.IndexByte(kinds, byte(n.Raw.Kind())) >= 0
}

// Text gives the value of a string, and nothing for any other node.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return wire.Text(n.Raw)
}

// Number gives the value of a number, and zero for any other node.
func (n *Node) Number() float64 {
	if n == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(string(n.Raw), 64)
	return value
}

// Equals reports whether the node holds the same value as some JSON, however that is laid out.
func (n *Node) Equals(value wire.Raw) bool {
	var have, want any
	return n != nil && wire.Decode(n.Raw, &have) == nil && wire.Decode(value, &want) == nil &&
		reflect.DeepEqual(have, want)
}

// withoutComments gives text of the same length and the same lines, with spaces in place of // and /* */ comments.
func withoutComments(text []byte) []byte {
	bare := bytes.Clone(text)
	for i, quoted := 0, false; i < len(bare); i++ {
		end := i
		switch rest := bare[i:]; {
		case quoted && rest[0] == '\\':
			i++
		case rest[0] == '"':
			quoted = !quoted
		case quoted:
		case bytes.HasPrefix(rest, []byte("//")):
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			end += len(line)
		case bytes.HasPrefix(rest, []byte("/*")):
			inside, _, closed := bytes.Cut(rest[2:], []byte("*/"))
			if !closed {
				return bare
			}
			end += len("/**/") + len(inside)
		}
		for j := i; j < end; j++ {
			if bare[j] != '\n' && bare[j] != '\r' {
				bare[j] = ' '
			}
		}
	}
	return bare
}
