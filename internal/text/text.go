// Package text escapes and shortens untrusted text, so that a terminal, a spreadsheet or a TOML file treats it only as
// text. It also has helpers for reading words.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Safe escapes every character that could steer a terminal: controls, newlines and direction marks.
func Safe(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Cell gives s as a CSV cell that a spreadsheet shows and never evaluates. In much of Europe a semicolon separates
// cells, so the text after each semicolon is guarded too.
func Cell(s string) string {
	parts := strings.Split(Safe(s), ";")
	for i, part := range parts {
		start := strings.TrimLeftFunc(part, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// Clip shortens s to at most n characters, and marks the cut.
func Clip(s string, n int) string {
	count, cut := 0, 0
	for i := range s {
		if count == n-1 {
			cut = i
		}
		count++
		if count > n {
			return s[:cut] + "…"
		}
	}
	return s
}

// TOML quotes s as a TOML string, and escapes every character that is not graphic.
func TOML(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\U%08X`, r)
		}
	}
	return `"` + out.String() + `"`
}
