// Package request describes an HTTP request as rules see it, whether it came from a curl line or off the wire.
package request

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/word"
)

// maxBody is the size in bytes of the longest body whose fields are read.
const maxBody = 1 << 20

// A Request is one HTTP request that is being sent, or that a client on a shell line may send.
type Request struct {
	Index   int       // its place among the requests of the invocation
	Method  string    // upper case; may hold Hole
	URL     word.Word // as written, without userinfo
	Host    string    // lower case, without port or trailing dot; may hold Hole
	Path    string    // decoded and cleaned; may hold Hole
	Query   Fields
	Body    Fields
	Headers []word.Word // each "Name: value"
	User    word.Word   // from -u or the URL
	// Repeats says why it is not known how often it is sent, and Doubt why it is not certain that this is the request.
	// With Doubt, every field is Unknown.
	Repeats, Doubt string
}

// GuessedHost returns the host in the guess for the request's URL.
func (r Request) GuessedHost() string { return SplitURL(r.URL.Guess()).Host }

// Suspect records a doubt about the request, which leaves its fields open.
func (r *Request) Suspect(why string) {
	r.Doubt = cmp.Or(r.Doubt, why)
	r.Query.Open, r.Body.Open = true, true
}

// Sent describes a request that is really being sent, in the same terms as one that curl may send.
// A body that is nil, or that is not a plain form or JSON, may hold any field.
func Sent(method, url string, header map[string][]string, body []byte) Request {
	u := SplitURL(url)
	r := Request{Method: strings.ToUpper(method), URL: word.Word{Text: u.Clean}, Host: u.Host, Path: u.Path}
	r.Query.AddForm(u.Query)
	r.Body.Open = body == nil || len(body) > maxBody
	for name, values := range header {
		for _, value := range values {
			scheme, credentials, _ := strings.Cut(value, " ")
			user, err := base64.StdEncoding.DecodeString(credentials)
			if err == nil &&
				strings.EqualFold(name+scheme, "AuthorizationBasic") {
				r.User.Text = string(user)
				continue
			}
			r.Headers = append(r.Headers, word.Word{Text: name + ": " + value})
			r.Body.Open = r.Body.Open || strings.EqualFold(name, "Content-Encoding") ||
				strings.EqualFold(name, "Content-Type") && strings.HasPrefix(strings.ToLower(value), "multipart/")
		}
	}
	if !r.Body.Open {
		r.Body.AddBody(string(body))
	}
	return r
}
