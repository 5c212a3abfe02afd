package shell

import (
	"cmp"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// readRequests works out what the invocation sends. It does so once, because every rule's endpoints are tried on that.
func (inv *Invocation) readRequests() {
	computed := inv.Program == "" && inv.Path.Text != ""
	if !computed && programs.Named(inv.Program).Kind != programs.Client {
		return
	}
	client, names := *inv, []string{inv.Program}
	if computed {
		client.Doubt, names = "the program's name is computed", inv.line.clients()
	}
	for _, name := range names {
		client.Program = name
		var requests []request.Request
		for _, t := range client.transfers() {
			requests = t.requests(requests, client)
		}
		if requests != nil {
			inv.sends = append(inv.sends, requests)
		}
	}
}

// Requests returns what the invocation sends if it is an HTTP client, and otherwise nothing.
func (inv Invocation) Requests() []request.Request {
	if inv.Program == "" || inv.sends == nil {
		return nil
	}
	return inv.sends[0]
}

// MaySend reports whether the invocation may run an HTTP client. If not, [Invocation.MatchHTTP] finds nothing.
func (inv Invocation) MaySend() bool {
	return inv.sends != nil || inv.Code != nil && programs.ClientsIn(inv.Code.Text) != nil
}

// MatchHTTP returns the requests of the invocation that may go to the endpoint. Each is a payment of its own.
func (inv Invocation) MatchHTTP(e request.Endpoint) []request.Request {
	for _, requests := range inv.sends {
		found := reaching(e, requests, inv.line)
		if found != nil {
			return found
		}
	}
	code := inv.Code
	if code == nil || !strings.Contains(code.Text, request.FixedPart(e.Path)) ||
		!strings.Contains(strings.ToLower(code.Text), request.FixedPart(e.Host)) ||
		!inv.MaySend() || !programs.MayStart(code.Language, code.Text) {
		return nil
	}
	r := request.Request{Method: Hole, URL: unknown(""), Host: Hole, Path: Hole}
	r.Suspect("it is named in " + code.Language + " code that cannot be analysed")
	r.Repeats = cmp.Or(inv.Repeats, r.Doubt)
	return []request.Request{r}
}

// reaching returns the requests that may go to the endpoint.
func reaching(e request.Endpoint, requests []request.Request, line *source) (out []request.Request) {
	for _, r := range requests {
		if !word.MayBe(e.Method, r.Method) || !word.MayBe(e.Host, r.Host) || !word.MayBe(e.Path, r.Path) ||
			!hostNamed(e, r, line) {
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
	u := request.SplitURL(r.URL.Hint)
	if strings.Contains(guess, "://") && !strings.ContainsAny(guess, " \n") && !strings.Contains(u.Host, Hole) {
		return word.MayBe(e.Host, u.Host) && word.MayBe(e.Path, u.Path)
	}
	return strings.Contains(guess, host) || line.contains(host)
}
