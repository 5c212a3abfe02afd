package framing

import "bytes"

const (
	// keptDepth is the deepest level whose contents a digest keeps.
	keptDepth = 5
	// keptString is the most bytes that a digest keeps of one string.
	keptString = 512
	// maxDigest is the size at which a digest gives up.
	maxDigest = 4 << 20
)

// digest collects JSON that arrives in pieces, and leaves out its bulk: the ends of long strings, arrays of numbers,
// and deep levels. What remains of an answer with images or embeddings is small, and is still JSON.
type digest struct {
	text  []byte
	depth int
	// muted is the level whose contents are being left out, or zero.
	muted int
	// last is the latest byte outside strings that was not white space.
	last              byte
	inString, escaped bool
	// room is the number of bytes that the current string may still add.
	room int
	// lost is set if the text grew too long.
	lost bool
}

// add takes bytes until a bracket closes a level that is no deeper than top. It gives the number that it took.
func (d *digest) add(p []byte, top int) (n int, closed bool) {
	for n < len(p) {
		if d.inString {
			n += d.addString(p[n:])
			continue
		}
		b := p[n]
		n++
		switch {
		case b == '"':
			d.inString, d.room = d.depth > 0, keptString
		case b == '{' || b == '[':
			d.depth++
		case (b == '}' || b == ']') && d.depth > 0:
			if d.muted == d.depth {
				d.muted = 0
			}
			closed = d.depth <= top
			d.depth--
		case d.muted > 0 || b == ' ' && d.depth > 0:
			continue
		case d.last == '[' && (b == '-' || '0' <= b && b <= '9'):
			d.muted = d.depth
		}
		d.keep(p[n-1 : n])
		if b > ' ' {
			d.last = b
		}
		if d.muted == 0 && d.depth > keptDepth {
			d.muted = d.depth
		}
		if closed {
			break
		}
	}
	return n, closed
}

// addString takes bytes up to the end of the current string, and gives their number.
func (d *digest) addString(p []byte) int {
	if d.escaped {
		d.escaped = false
		d.keepOfString(p[:1])
		return 1
	}
	end := stringEnd(View(p))
	if end < 0 {
		d.escaped = endsInEscape(View(p))
		d.keepOfString(p)
		return len(p)
	}
	d.keepOfString(p[:end])
	if d.room == 0 {
		d.text = bytes.TrimRight(d.text, `\`) // Half an escape would hide the closing quote.
	}
	d.inString = false
	d.keep(p[end : end+1])
	return end + 1
}

func (d *digest) keepOfString(p []byte) {
	p = p[:min(len(p), d.room)]
	d.room -= len(p)
	d.keep(p)
}

func (d *digest) keep(p []byte) {
	d.lost = d.lost || len(d.text) > maxDigest
	if d.muted == 0 && !d.lost {
		d.text = append(d.text, p...)
	}
}

// take gives the text, or "" if it was lost, and starts a new one. The result is valid until the next add.
func (d *digest) take() string {
	text := View(d.text)
	if d.lost {
		text = ""
	}
	d.text, d.lost = d.text[:0], false
	return text
}
