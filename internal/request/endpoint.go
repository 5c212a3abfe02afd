package request

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// An Endpoint is a pattern for HTTP requests.
type Endpoint struct {
	Method, Host, Path string
}

// ParseEndpoint reads a pattern such as "POST api.stripe.com/v1/charges/*/refunds". The method may be left out or
// be "*". A * in the host or path stands for any text, and a pattern with no path covers the whole host.
func ParseEndpoint(pattern string) (Endpoint, error) {
	e := Endpoint{Method: "*"}
	f := strings.Fields(pattern)
	if len(f) == 2 {
		e.Method, f = strings.ToUpper(f[0]), f[1:]
	}
	if len(f) == 1 && !strings.ContainsAny(f[0], "?#") && !text.Among(f[0], "GET POST PUT PATCH DELETE") {
		u := SplitURL(f[0])
		e.Host, e.Path = u.Host, u.Path
	}
	if e.Host == "" || strings.ContainsFunc(e.Host, unicode.IsSpace) {
		return Endpoint{}, fmt.Errorf(
			"%q is not a method and an address without a query, such as \"POST api.example.com/v1/charges\"", pattern)
	}
	if e.Path == "/" {
		e.Path = "*"
	}
	return e, nil
}

// Covers reports whether a request that is being sent goes to the endpoint.
func (e Endpoint) Covers(r Request) bool {
	return word.MayBe(e.Method, r.Method) && word.MayBe(e.Host, r.Host) && word.MayBe(e.Path, r.Path)
}

// FixedPart is the longest run of a pattern that has no wildcard.
func FixedPart(pattern string) (longest string) {
	for part := range strings.SplitSeq(pattern, "*") {
		if len(part) > len(longest) {
			longest = part
		}
	}
	return longest
}

// Label returns the part of the endpoint's host that names its owner, such as "stripe". It may be empty.
func (e Endpoint) Label() string {
	labels := strings.Split(FixedPart(e.Host), ".")
	return labels[max(len(labels)-2, 0)]
}
