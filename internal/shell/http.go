package shell

import (
	"cmp"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// MatchHTTP returns the requests of the invocation that may go to the endpoint. Each is a payment of its own.
func (inv Invocation) MatchHTTP(e request.Endpoint) []request.Request {
	for _, client := range inv.asClients() {
		if out := client.reaching(e); len(out) > 0 {
			return out
		}
	}
	if code := inv.Code; code != nil {
		text := strings.ToLower(code.Text)
		if strings.Contains(text, request.FixedPart(e.Host)) && strings.Contains(code.Text, request.FixedPart(e.Path)) &&
			namesClient(text) && startsPrograms(code) {
			r := request.Request{Method: Hole, URL: unknown(""), Host: Hole, Path: Hole}
			r.Suspect("it is named in " + code.Language + " code that cannot be analysed")
			r.Repeats = cmp.Or(inv.Repeats, r.Doubt)
			return []request.Request{r}
		}
	}
	return nil
}

// reaching returns the requests of a client that may go to the endpoint.
func (inv Invocation) reaching(e request.Endpoint) (out []request.Request) {
	for _, r := range inv.Requests() {
		if !word.MayBe(e.Method, r.Method) || !word.MayBe(e.Host, r.Host) || !word.MayBe(e.Path, r.Path) || !hostNamed(e, r, inv.line) {
			continue
		}
		if !word.Is(e.Method, r.Method) || !word.Is(e.Host, r.Host) || !word.Is(e.Path, r.Path) {
			r.Suspect("its address or method is computed")
		}
		out = append(out, r)
	}
	return out
}

// hostNamed reports whether anything in the line points to the endpoint's host.
// Without this test, `curl "$URL"` would match every rule.
func hostNamed(e request.Endpoint, r request.Request, line *source) bool {
	host := request.FixedPart(e.Host)
	if word.Is(e.Host, r.Host) || strings.Contains(r.Host, e.Label()) {
		return true
	}
	guess := strings.ToLower(r.URL.Hint)
	if u := request.SplitURL(r.URL.Hint); strings.Contains(guess, "://") && !strings.ContainsAny(guess, " \n") && !strings.Contains(u.Host, Hole) {
		return word.MayBe(e.Host, u.Host) && word.MayBe(e.Path, u.Path)
	}
	return strings.Contains(guess, host) || line.contains(host)
}
