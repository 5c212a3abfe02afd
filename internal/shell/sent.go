package shell

import (
	"encoding/base64"
	"strings"
)

// Sent describes a request that is really being sent, in the same terms as one that curl may send.
// A body that is nil, or that is not a plain form or JSON, may hold any field.
func Sent(method, url string, header map[string][]string, body []byte) Request {
	u := splitURL(url)
	r := Request{Method: strings.ToUpper(method), URL: Word{Text: u.clean}, Host: u.host, Path: u.path}
	r.Query.form(u.query)
	r.Body.Open = body == nil || len(body) > MaxLine
	for name, values := range header {
		for _, value := range values {
			scheme, credentials, _ := strings.Cut(value, " ")
			if user, err := base64.StdEncoding.DecodeString(credentials); err == nil && strings.EqualFold(name+scheme, "AuthorizationBasic") {
				r.User.Text = string(user)
				continue
			}
			r.Headers = append(r.Headers, Word{Text: name + ": " + value})
			r.Body.Open = r.Body.Open || strings.EqualFold(name, "Content-Encoding") ||
				strings.EqualFold(name, "Content-Type") && strings.HasPrefix(strings.ToLower(value), "multipart/")
		}
	}
	if !r.Body.Open {
		r.Body.data(string(body))
	}
	return r
}

// Covers reports whether a request that is being sent goes to the endpoint.
func (e Endpoint) Covers(r Request) bool {
	return mayBe(e.method, r.Method) && mayBe(e.host, r.Host) && mayBe(e.path, r.Path)
}
