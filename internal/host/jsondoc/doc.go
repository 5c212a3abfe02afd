// Package jsondoc edits a JSON object by splicing its text, so that whatever an edit does not touch keeps its bytes:
// the order, the layout, the line ends, a byte order mark, and comments where they are allowed.
//
// tailscale/hujson cannot do this job: an edit there changes the layout or the line ends, it accepts trailing commas
// that the hosts refuse, and it has no limit on nesting.
package jsondoc

import (
	"bytes"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Doc is a JSON object and its text.
type Doc struct {
	Root *Node

	mark, text []byte // mark is a byte order mark, if the text has one
	bare       []byte // the text without its comments
	comments   bool
	// newline and indent are how the text is written, so that what is added looks like the rest.
	newline, indent string
}

// Open parses text that is to be edited. Blank text is an empty object. Errors start with the line number.
func Open(data []byte, comments bool) (*Doc, error) { return open(data, comments) }

// Read parses text as a host would, so a name may repeat. It is otherwise like [Open].
func Read(data []byte, comments bool) (*Doc, error) {
	return open(data, comments, jsontext.AllowDuplicateNames(true))
}

func open(data []byte, comments bool, options ...jsontext.Options) (*Doc, error) {
	mark, data := text.CutMark(data)
	d := &Doc{mark: mark, comments: comments, newline: "\n", indent: "  "}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}\n")
	}
	if err := d.set(data, options...); err != nil {
		return nil, err
	}
	if bytes.Contains(data, []byte("\r\n")) {
		d.newline = "\r\n"
	}
	if len(d.Root.Children) > 0 {
		first := d.Root.Children[0].lead
		if bytes.ContainsRune(data[d.Root.start:first], '\n') {
			d.indent = d.margin(first)
		}
	}
	return d, nil
}

func (d *Doc) set(text []byte, options ...jsontext.Options) error {
	bare := text
	if d.comments {
		bare = withoutComments(text)
	}
	root, err := parse(bare, options...)
	if err == nil {
		d.text, d.bare, d.Root = text, bare, root
	}
	return err
}

// Bytes gives the text as it now is.
func (d *Doc) Bytes() []byte { return slices.Concat(d.mark, d.text) }

// ErrorAt puts a node's line number before an error.
func (d *Doc) ErrorAt(n *Node, err error) error { return errorAt(d.text, n.start, err) }

// margin gives the indentation of the line that holds an offset.
func (d *Doc) margin(offset int) string {
	line := bytes.LastIndexByte(d.text[:offset], '\n') + 1
	return string(d.text[line:skip(d.text, line, " \t")])
}

func (d *Doc) format(value wire.Raw, margin string) string {
	value = value.Clone()
	_ = value.Indent(jsontext.WithIndentPrefix(margin), jsontext.WithIndent(d.indent)) // It is our own JSON.
	return strings.ReplaceAll(string(value), "\n", d.newline)
}

func splice(text []byte, from, to int, with string) []byte {
	return slices.Concat(text[:from], []byte(with), text[to:])
}

// before gives the offset at which the white space before another offset starts. A comment is not white space.
func (d *Doc) before(offset int) int { return len(bytes.TrimRight(d.text[:offset], space)) }

// inComment reports whether text that was put at an offset would be part of a comment.
func (d *Doc) inComment(offset int) bool {
	return d.comments && withoutComments(append(d.text[:offset:offset], 'x'))[offset] == ' '
}

// Add puts a value last in a list, or in an object under a name that needs no escaping. It follows any comments there.
func (d *Doc) Add(parent *Node, name string, value wire.Raw) error {
	outer := d.margin(parent.start)
	inner := outer + d.indent
	if name != "" {
		name = `"` + name + `": `
	}
	item, at := d.newline+inner+name+d.format(value, inner), d.before(parent.end-1)
	switch {
	case at == parent.start+1:
		return d.set(splice(d.text, at, parent.end-1, item+d.newline+outer))
	case len(parent.Children) == 0:
		return d.set(splice(d.text, at, at, item))
	}
	last := parent.Children[len(parent.Children)-1].end
	return d.set(splice(splice(d.text, at, at, item), last, last, ","))
}

// Replace puts a value in a node's place.
func (d *Doc) Replace(n *Node, value wire.Raw) error {
	return d.set(splice(d.text, n.start, n.end, d.format(value, d.margin(n.start))))
}

// Remove takes out the last node of a path from the root, and with it each container below the root that it leaves
// empty. The comments beside the node stay, and so does a container that holds one.
func (d *Doc) Remove(path ...*Node) error {
	parent, n := path[len(path)-2], path[len(path)-1]
	i, from := slices.Index(parent.Children, n), d.before(n.lead)
	alone := from == parent.start+1 && d.before(parent.end-1) == n.end
	next := skip(d.text, n.end, " \t\r")
	if d.inComment(from) && d.text[next] != '\n' {
		from = n.lead // What follows must not end up inside the comment before it.
	}
	switch {
	case alone && len(path) > 2:
		return d.Remove(path[:len(path)-1]...)
	case alone:
		return d.set(splice(d.text, parent.start+1, parent.end-1, ""))
	case i > 0:
		comma := skip(d.bare, parent.Children[i-1].end, space)
		return d.set(splice(splice(d.text, from, n.end, ""), comma, comma+1, ""))
	case len(parent.Children) > 1:
		comma := skip(d.bare, n.end, space)
		return d.set(splice(splice(d.text, comma, skip(d.text, comma+1, space), ""), n.lead, n.end, ""))
	}
	return d.set(splice(d.text, from, n.end, ""))
}
