package word

import "strings"

// Is reports whether text is certain to fit a pattern with * and ?, whatever its holes hold.
func Is(pattern, text string) bool { return fits(pattern, text, false) }

// MayBe reports whether text fits a pattern with * and ? for some content of its holes.
func MayBe(pattern, text string) bool { return fits(pattern, text, true) }

// fits tracks every position that the pattern may have reached, so it takes linear time in the text.
func fits(pattern, text string, fill bool) bool {
	if !strings.ContainsAny(pattern, "*?") && !strings.Contains(text, Hole) {
		return pattern == text
	}
	p := []rune(pattern)
	at, next := make([]bool, len(p)+1), make([]bool, len(p)+1)
	skipStars := func() {
		for i, c := range p {
			at[i+1] = at[i+1] || at[i] && c == '*'
		}
	}
	at[0] = true
	skipStars()
	for _, r := range text {
		hole := string(r) == Hole
		clear(next)
		for i := range at {
			switch {
			case hole && fill:
				next[i] = at[i] || i > 0 && next[i-1]
			case !at[i] || i == len(p):
			case p[i] == '*':
				next[i] = true
			case !hole && (p[i] == r || p[i] == '?'):
				next[i+1] = true
			}
		}
		at, next = next, at
		skipStars()
	}
	return at[len(p)]
}
