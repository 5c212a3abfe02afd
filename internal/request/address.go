package request

import (
	"path"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/word"
)

// An Address is a URL in parts. Clean is the URL without its userinfo and fragment.
type Address struct{ User, Host, Path, Query, Clean string }

// SplitURL reads an address as curl does. net/url cannot be used, because the address may hold a Hole.
func SplitURL(text string) (u Address) {
	text, _, _ = strings.Cut(text, "#")
	scheme := ""
	before, after, ok := strings.Cut(text, ":/")
	if ok && !strings.ContainsAny(before, "/?.@") {
		scheme, text = before+"://", strings.TrimLeft(after, "/")
	}
	end := strings.IndexAny(text, "/?")
	if end < 0 {
		end = len(text)
	}
	at := strings.LastIndexByte(text[:end], '@')
	if at >= 0 {
		u.User, text, end = text[:at], text[at+1:], end-at-1
	}
	u.Clean, u.Host = scheme+text, text[:end]
	u.Path, u.Query, _ = strings.Cut(text[end:], "?")
	u.Path = path.Clean("/" + PercentDecode(u.Path))
	if strings.HasSuffix(u.Host, word.Hole) {
		// The computed part may run on into the path.
		u.Path = word.Hole + strings.TrimSuffix(u.Path, "/")
	}
	colon := strings.LastIndexByte(u.Host, ':')
	if colon > strings.LastIndexByte(u.Host, ']') {
		u.Host = u.Host[:colon]
	}
	u.Host = strings.TrimSuffix(strings.ToLower(PercentDecode(u.Host)), ".")
	return u
}

// PercentDecode leaves a malformed escape as it is, as servers do.
func PercentDecode(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			n, err := strconv.ParseUint(text[i+1:i+3], 16, 8)
			if err == nil {
				c, i = byte(n), i+2
			}
		}
		b.WriteByte(c)
	}
	return b.String()
}
