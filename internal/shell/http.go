package shell

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// An Endpoint is a pattern for HTTP requests.
type Endpoint struct {
	method, host, path string
}

// ParseEndpoint reads a pattern such as "POST api.stripe.com/v1/charges/*/refunds". The method may be left out or
// be "*". A * in the host or path stands for any text, and a pattern with no path covers the whole host.
func ParseEndpoint(pattern string) (Endpoint, error) {
	e := Endpoint{method: "*"}
	f := strings.Fields(pattern)
	if len(f) == 2 {
		e.method, f = strings.ToUpper(f[0]), f[1:]
	}
	if len(f) == 1 && !strings.ContainsAny(f[0], "?#") && !text.Among(f[0], "GET POST PUT PATCH DELETE") {
		u := splitURL(f[0])
		e.host, e.path = u.host, u.path
	}
	if e.host == "" || strings.ContainsFunc(e.host, unicode.IsSpace) {
		return Endpoint{}, fmt.Errorf("%q is not a method and an address without a query, such as \"POST api.example.com/v1/charges\"", pattern)
	}
	if e.path == "/" {
		e.path = "*"
	}
	return e, nil
}

// Host gives the pattern of the endpoint's host.
func (e Endpoint) Host() string { return e.host }

// A Request is one HTTP request that a client on the line may send.
type Request struct {
	Index   int    // its place among the requests of the invocation
	Method  string // upper case; may hold Hole
	URL     Word   // as written, without userinfo
	Host    string // lower case, without port or trailing dot; may hold Hole
	Path    string // decoded and cleaned; may hold Hole
	Query   Fields
	Body    Fields
	Headers []Word // each "Name: value"
	User    Word   // from -u or the URL
	// Repeats and Doubt are as in Match. With Doubt, every field is Unknown.
	Repeats, Doubt string
}

// GuessedHost returns the host in the guess for the request's URL.
func (r Request) GuessedHost() string { return splitURL(r.URL.Guess()).host }

// Fields are the contents of a query, a form or a JSON object.
type Fields struct {
	// Values holds form fields under their decoded names, such as "metadata[order]", and the top-level members
	// of a JSON object. A string is held as its content and any other member as JSON text. A null is left out.
	// Read a value with Get, which takes Open into account.
	Values map[string]Value
	// Open means that there may be fields beyond Values: some of the text is computed or comes from a file.
	Open bool
}

// Get returns a field. If the fields are Open, every one is Unknown, because the hidden text may give it again.
func (f Fields) Get(name string) Value {
	v := f.Values[name]
	if f.Open {
		v.open()
	}
	return v
}

// MatchHTTP returns the requests of the invocation that may go to the endpoint. Each is a payment of its own.
func (inv Invocation) MatchHTTP(e Endpoint) []Request {
	for _, client := range inv.asClients() {
		if out := e.reached(client); len(out) > 0 {
			return out
		}
	}
	if code := inv.Code; code != nil {
		text := strings.ToLower(code.Text)
		if strings.Contains(text, fixedPart(e.host)) && strings.Contains(code.Text, fixedPart(e.path)) &&
			namesClient(text) && startsPrograms(code) {
			r := Request{Method: Hole, URL: unknown(""), Host: Hole, Path: Hole}
			r.doubt("it is named in " + code.Language + " code that cannot be analysed")
			r.Repeats = cmp.Or(inv.Repeats, r.Doubt)
			return []Request{r}
		}
	}
	return nil
}

// reached returns the requests of a client that may go to the endpoint.
func (e Endpoint) reached(client Invocation) (out []Request) {
	for _, r := range client.Requests() {
		if !mayBe(e.method, r.Method) || !mayBe(e.host, r.Host) || !mayBe(e.path, r.Path) || !e.hostNamed(r, client.line) {
			continue
		}
		if !is(e.method, r.Method) || !is(e.host, r.Host) || !is(e.path, r.Path) {
			r.doubt("its address or method is computed")
		}
		out = append(out, r)
	}
	return out
}

// fixedPart is the longest run of a pattern that has no wildcard.
func fixedPart(pattern string) (longest string) {
	for part := range strings.SplitSeq(pattern, "*") {
		if len(part) > len(longest) {
			longest = part
		}
	}
	return longest
}

// Label returns the part of the endpoint's host that names its owner, such as "stripe". It may be empty.
func (e Endpoint) Label() string {
	labels := strings.Split(fixedPart(e.host), ".")
	return labels[max(len(labels)-2, 0)]
}

// hostNamed reports whether anything in the line points to the endpoint's host.
// Without this test, `curl "$URL"` would match every rule.
func (e Endpoint) hostNamed(r Request, line *source) bool {
	host := fixedPart(e.host)
	if is(e.host, r.Host) || strings.Contains(r.Host, e.Label()) {
		return true
	}
	guess := strings.ToLower(r.URL.guess)
	if u := splitURL(r.URL.guess); strings.Contains(guess, "://") && !strings.ContainsAny(guess, " \n") && !strings.Contains(u.host, Hole) {
		return mayBe(e.host, u.host) && mayBe(e.path, u.path)
	}
	return strings.Contains(guess, host) || line.contains(host)
}

func (r *Request) doubt(why string) {
	r.Doubt = cmp.Or(r.Doubt, why)
	r.Query.Open, r.Body.Open = true, true
}

type address struct{ user, host, path, query, clean string }

// splitURL reads an address as curl does. net/url cannot be used, because the address may hold a Hole.
func splitURL(text string) (u address) {
	text, _, _ = strings.Cut(text, "#")
	scheme := ""
	if before, after, ok := strings.Cut(text, ":/"); ok && !strings.ContainsAny(before, "/?.@") {
		scheme, text = before+"://", strings.TrimLeft(after, "/")
	}
	end := strings.IndexAny(text, "/?")
	if end < 0 {
		end = len(text)
	}
	if at := strings.LastIndexByte(text[:end], '@'); at >= 0 {
		u.user, text, end = text[:at], text[at+1:], end-at-1
	}
	u.clean, u.host = scheme+text, text[:end]
	u.path, u.query, _ = strings.Cut(text[end:], "?")
	u.path = path.Clean("/" + percentDecode(u.path))
	if strings.HasSuffix(u.host, Hole) {
		// The computed part may run on into the path.
		u.path = Hole + strings.TrimSuffix(u.path, "/")
	}
	if colon := strings.LastIndexByte(u.host, ':'); colon > strings.LastIndexByte(u.host, ']') {
		u.host = u.host[:colon]
	}
	u.host = strings.TrimSuffix(strings.ToLower(percentDecode(u.host)), ".")
	return u
}

// percentDecode leaves a malformed escape as it is, as servers do.
func percentDecode(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		b.WriteByte(c)
	}
	return b.String()
}
