package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// node is a JSON value and its place in the text. Edits splice the text, so what they do not touch keeps its bytes.
// An edit makes every node stale, so the text is parsed again after each.
type node struct {
	name       string // as a member of an object
	lead       int    // where the member starts, name included
	start, end int
	raw        wire.Raw
	children   []*node
}

// parse reads one JSON object. Its errors start with the line number.
func parse(text []byte, options ...jsontext.Options) (*node, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), append(options, jsontext.AllowInvalidUTF8(true))...)
	root, err := parseValue(dec, text)
	at := int(dec.InputOffset())
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at, err = int(syntax.ByteOffset), syntax.Err
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the JSON is cut off")
	case err != nil:
		err = fmt.Errorf("not valid JSON (%w)", err)
	case root.raw.Kind() != '{':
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

func parseValue(dec *jsontext.Decoder, text []byte) (*node, error) {
	next := func() int { return skip(text, int(dec.InputOffset()), space+",:") }
	n := &node{start: next()}
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if kind := token.Kind(); kind == '{' || kind == '[' {
		for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
			lead, name := next(), ""
			if kind == '{' {
				if token, err = dec.ReadToken(); err != nil {
					return nil, err
				}
				name = token.String()
			}
			child, err := parseValue(dec, text)
			if err != nil {
				return nil, err
			}
			child.name, child.lead = name, lead
			n.children = append(n.children, child)
		}
		if _, err := dec.ReadToken(); err != nil {
			return nil, err
		}
	}
	n.end = int(dec.InputOffset())
	n.raw = text[n.start:n.end]
	return n, nil
}

// member gives the named member of an object, and nil if there is none or n is nil. Like the host, it takes the last of a repeated name.
func (n *node) member(name string) *node {
	for _, child := range slices.Backward(n.of('{')) {
		if child.name == name {
			return child
		}
	}
	return nil
}

// of gives the node's children if the node is of that kind.
func (n *node) of(kind jsontext.Kind) []*node {
	if n == nil || n.raw.Kind() != kind {
		return nil
	}
	return n.children
}

// is reports whether the node exists and is of one of the kinds.
func (n *node) is(kinds string) bool {
	return n != nil && strings.IndexByte(kinds, byte(n.raw.Kind())) >= 0
}

// text gives the value of a string, and nothing for any other node.
func (n *node) text() string {
	if n == nil {
		return ""
	}
	return wire.Text(n.raw)
}

// layout is how a file is written, so that what is added looks like the rest.
type layout struct{ newline, indent string }

func layoutOf(text []byte, root *node) layout {
	l := layout{"\n", "  "}
	if bytes.Contains(text, []byte("\r\n")) {
		l.newline = "\r\n"
	}
	if len(root.children) > 0 {
		if first := root.children[0].lead; bytes.ContainsRune(text[root.start:first], '\n') {
			l.indent = margin(text, first)
		}
	}
	return l
}

// margin gives the indentation of the line that holds an offset.
func margin(text []byte, offset int) string {
	line := bytes.LastIndexByte(text[:offset], '\n') + 1
	return string(text[line:skip(text, line, " \t")])
}

func (l layout) format(value wire.Raw, margin string) string {
	value = value.Clone()
	_ = value.Indent(jsontext.WithIndentPrefix(margin), jsontext.WithIndent(l.indent)) // It is our own JSON.
	return strings.ReplaceAll(string(value), "\n", l.newline)
}

func splice(text []byte, from, to int, with string) []byte {
	return slices.Concat(text[:from], []byte(with), text[to:])
}

// add puts a value last in a list, or in an object under a name that needs no escaping.
func (l layout) add(text []byte, parent *node, name string, value wire.Raw) []byte {
	outer := margin(text, parent.start)
	inner := outer + l.indent
	if name != "" {
		name = `"` + name + `": `
	}
	item := l.newline + inner + name + l.format(value, inner)
	if len(parent.children) == 0 {
		return splice(text, parent.start+1, parent.end-1, item+l.newline+outer)
	}
	end := parent.children[len(parent.children)-1].end
	return splice(text, end, end, ","+item)
}

func (l layout) replace(text []byte, n *node, value wire.Raw) []byte {
	return splice(text, n.start, n.end, l.format(value, margin(text, n.start)))
}

// remove takes out the last node of a path from the root, and with it each container below the root that it leaves empty.
func remove(text []byte, path ...*node) []byte {
	parent, n := path[len(path)-2], path[len(path)-1]
	switch i := slices.Index(parent.children, n); {
	case i > 0:
		return splice(text, parent.children[i-1].end, n.end, "")
	case len(parent.children) > 1:
		return splice(text, n.lead, parent.children[1].lead, "")
	case len(path) > 2:
		return remove(text, path[:len(path)-1]...)
	}
	return splice(text, parent.start+1, parent.end-1, "")
}
