package script

import (
	"slices"
	"strings"
)

type kind byte

const (
	name kind = iota + 1
	quoted
	mark // one byte of punctuation
)

type token struct {
	kind kind
	line int
	text string // for a string, its content without the quotes
}

// tokens is code without its comments. Past either end it reads as the zero token.
type tokens []token

func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

// is reports whether the token is code, not a string, and is one of the words.
func (t token) is(words ...string) bool { return t.kind != quoted && slices.Contains(words, t.text) }

func inName(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// lex knows only enough of each language to tell code from comments and strings.
// A string that is not closed ends with its line, so a misread quote hides little.
func lex(language, code string) (ts tokens) {
	slashes := language == "javascript" || language == "go" || language == "php"
	hashes := !slashes || language == "php"
	line := 1
	for rest := code; rest != ""; {
		size, c := 1, rest[0]
		switch {
		case c <= ' ':
		case c == '#' && hashes, slashes && strings.HasPrefix(rest, "//"):
			size = through(rest, 1, "\n")
		case slashes && strings.HasPrefix(rest, "/*"):
			size = through(rest, 2, "*/")
		case language == "ruby" && strings.HasPrefix(rest, "=begin"):
			size = through(rest, 1, "\n=end")
		case language == "python" && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''")):
			size = through(rest, 3, rest[:3])
			ts = append(ts, token{quoted, line, strings.TrimSuffix(rest[3:size], rest[:3])})
		case c == '"' || c == '\'' || c == '`':
			size = closing(rest)
			ts = append(ts, token{quoted, line, strings.TrimSuffix(rest[1:size], rest[:1])})
		case c == '/' && language == "javascript" &&
			ts.at(len(ts)-1).is("(", ",", "=", ":", "[", "!", "&", "|", "?", "return"):
			size = closing(rest) // a regular expression
		case inName(c):
			for size < len(rest) && inName(rest[size]) {
				size++
			}
			prefix := language == "python" && size <= 2 && size < len(rest) &&
				strings.Trim(rest[:size], "fFrRbBuU") == "" &&
				(rest[size] == '"' || rest[size] == '\'')
			if !prefix {
				ts = append(ts, token{name, line, rest[:size]})
			}
		case c == '\\':
		default:
			ts = append(ts, token{mark, line, rest[:1]})
		}
		line += strings.Count(rest[:size], "\n")
		rest = rest[size:]
	}
	return ts
}

// through returns the offset just past the first occurrence of end in s[from:], or len(s) if there is none.
func through(s string, from int, end string) int {
	i := strings.Index(s[from:], end)
	if i >= 0 {
		return from + i + len(end)
	}
	return len(s)
}

// closing gives the length of the string that starts s.
func closing(s string) int {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[i] == s[0]:
			return i + 1
		case s[i] == '\n' && s[0] != '`':
			return i
		}
	}
	return len(s)
}
