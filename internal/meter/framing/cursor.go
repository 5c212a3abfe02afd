package framing

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// MaxDepth is the most levels of arrays and objects that a request may have.
const MaxDepth = 1000

var (
	// ErrTooDeep is the error of JSON with more than [MaxDepth] levels.
	ErrTooDeep = fmt.Errorf("it is nested more than %d levels deep", MaxDepth)
	errSyntax  = errors.New("it is not valid JSON")
)

// TooDeep reports whether a body starts as JSON and reaches more than [MaxDepth] levels. A [Cursor] makes the same
// check as it goes, so a body that one reads does not need this extra pass.
func TooDeep(body []byte) bool {
	c := NewCursor(View(body))
	c.Skip()
	return errors.Is(c.err, ErrTooDeep)
}

// View gives bytes as a string without a copy. The bytes must not change while the string is in use.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Cursor is a place in a JSON text. It is strict about structure, so that a lenient parser cannot see other fields in
// the same text. It owes its speed to jumping over the insides of strings, numbers and words, which it does not check.
// After an error it stands at the end of the text.
type Cursor struct {
	text  string
	at    int
	depth int
	// objects has a bit for each open level, which is set if the level is an object.
	objects [MaxDepth/64 + 1]uint64
	err     error
}

// NewCursor gives a cursor at the start of a text.
func NewCursor(text string) Cursor { return Cursor{text: text} }

// Offset gives the number of bytes before the cursor.
func (c *Cursor) Offset() int { return c.at }

// End gives the first error, and checks that no text is left.
func (c *Cursor) End() error {
	c.Peek()
	if c.at < len(c.text) {
		c.fail(errSyntax)
	}
	return c.err
}

// Peek moves past white space, and gives the next byte, or zero at the end.
func (c *Cursor) Peek() byte {
	for ; c.at < len(c.text); c.at++ {
		b := c.text[c.at]
		if b > ' ' || b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

// Members gives the names in the object at the cursor, with the cursor at each one's value. A value that the loop does
// not read is skipped. If there is no object, the cursor stays. The loop must run to its end.
func (c *Cursor) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := c.Peek() == '{' && c.enter(); more; more = c.next() {
			name := c.name()
			c.Peek()
			start := c.at
			if !yield(name) {
				return
			}
			if c.at == start {
				c.Skip()
			}
		}
	}
}

// Elements is like [Cursor.Members] for an array.
func (c *Cursor) Elements() func(func() bool) {
	return func(yield func() bool) {
		for more := c.Peek() == '[' && c.enter(); more; more = c.next() {
			c.Peek()
			start := c.at
			if !yield() {
				return
			}
			if c.at == start {
				c.Skip()
			}
		}
	}
}

// Skip moves past the value at the cursor, and gives its text.
func (c *Cursor) Skip() string {
	first := c.Peek()
	start, outside := c.at, c.depth
	if first == '"' {
		c.skipString()
		return c.text[start:c.at]
	}
	for {
		entered := false
		switch c.Peek() {
		case '"':
			c.skipString()
		case '{', '[':
			entered = c.enter()
		default:
			c.skipWord()
		}
		for !entered && c.depth > outside {
			entered = c.next()
		}
		if !entered {
			return c.text[start:c.at]
		}
		if c.closer() == '}' {
			c.name()
		}
	}
}

// Unquote gives what a JSON string says, or "" for any other value. It copies only a string that has escapes.
func Unquote(value string) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	if strings.IndexByte(value, '\\') >= 0 {
		return gjson.Parse(value).Str
	}
	return value[1 : len(value)-1]
}

func (c *Cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.at, c.depth = len(c.text), 0
}

// closer gives the bracket that closes the innermost level.
func (c *Cursor) closer() byte {
	if c.objects[uint(c.depth)/64]>>(uint(c.depth)%64)&1 == 1 {
		return '}'
	}
	return ']'
}

// enter opens the array or object at the cursor. It moves past an empty one, and reports false.
func (c *Cursor) enter() bool {
	if c.depth == MaxDepth {
		c.fail(ErrTooDeep)
		return false
	}
	c.depth++
	word, bit := &c.objects[uint(c.depth)/64], uint64(1)<<(uint(c.depth)%64)
	*word &^= bit
	if c.text[c.at] == '{' {
		*word |= bit
	}
	c.at++
	return c.Peek() != c.closer() || c.next()
}

// next moves past what follows a value. It reports true for a comma, and false for the end of the level.
func (c *Cursor) next() bool {
	switch c.Peek() {
	case ',':
		c.at++
		return true
	case c.closer():
		c.at++
		c.depth--
	default:
		c.fail(errSyntax)
	}
	return false
}

// name moves past a member's name and colon, and gives the name.
func (c *Cursor) name() string {
	if c.Peek() == '"' {
		start := c.at
		plain := c.skipString()
		quoted := c.text[start:c.at]
		if c.Peek() == ':' {
			c.at++
			if plain {
				return quoted[1 : len(quoted)-1]
			}
			return Unquote(quoted)
		}
	}
	c.fail(errSyntax)
	return ""
}

// skipString moves past a string, and reports whether it is short and has no escapes. For such a string, as most names
// are, a loop is faster than a search.
func (c *Cursor) skipString() (plain bool) {
	const short = 16
	rest, n := c.text[c.at+1:], 0
	for head := rest[:min(len(rest), short)]; n < len(head) && head[n] != '\\'; n++ {
		if head[n] == '"' {
			c.at += n + 2
			return true
		}
	}
	end := stringEnd(rest[n:])
	if end < 0 {
		c.fail(errSyntax)
		return false
	}
	c.at += n + end + 2
	return false
}

// stringEnd gives the place of the first quote that is not escaped, or -1.
func stringEnd(s string) int {
	for at := 0; ; at++ {
		i := strings.IndexByte(s[at:], '"')
		if i < 0 {
			return -1
		}
		at += i
		if !endsInEscape(s[:at]) {
			return at
		}
	}
}

// endsInEscape reports whether a text ends in an odd number of backslashes.
func endsInEscape(s string) (odd bool) {
	for i := len(s) - 1; i >= 0 && s[i] == '\\'; i-- {
		odd = !odd
	}
	return odd
}

// skipWord moves past a number, true, false or null.
func (c *Cursor) skipWord() {
	end := c.at
	for end < len(c.text) && inWord(c.text[end]) {
		end++
	}
	if end == c.at {
		c.fail(errSyntax)
		return
	}
	c.at = end
}

func inWord(b byte) bool {
	return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '-' || b == '+' || b == '.' || b == 'E'
}
