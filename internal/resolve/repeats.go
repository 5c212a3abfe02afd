package resolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

// fingerprint gives a hash that is the same when a subject's payment is sent again, whatever else is on the line and
// whether the hook or the meter sees it. It is empty unless one of the rules asks about repeats.
func (res *resolution) fingerprint(s *subject, matches []match, key string) string {
	i := slices.IndexFunc(matches, func(m match) bool { return m.AskRepeats })
	if i < 0 {
		return ""
	}
	var parts []string
	switch l := res.lines[s.source]; {
	case s == res.whole:
		parts = []string{res.call.Digest()}
	case res.sent != nil:
		// The key is left out, because an SDK makes up a new one each time that a script runs.
		parts, key = requestParts(res.sent.Request), ""
		if res.sent.Body.Open {
			parts = append(parts, string(res.sent.body))
		}
	case matches[i].HTTP != nil:
		for _, request := range l.invocations[s.invocation].Requests() {
			if request.Index == s.request {
				parts = requestParts(request)
			}
		}
	default:
		parts = commandParts(&l.invocations[s.invocation])
	}
	if l := res.lines[s.source]; l != nil &&
		slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(part, shell.Hole) }) {
		parts = append(parts, l.text) // The rest of the line may say what is computed.
	}
	slices.Sort(parts)
	return digest(fmt.Sprintf("%q %q", key, parts))[:32]
}

// commandParts lists a command's words. An option and its value are one part, however they are joined.
func commandParts(inv *shell.Invocation) []string {
	parts := []string{inv.Program}
	for _, w := range inv.Args {
		last := &parts[len(parts)-1]
		if strings.HasPrefix(*last, "-") && !strings.Contains(*last, "=") && !strings.HasPrefix(w.Text, "-") {
			*last += "=" + w.Text
		} else {
			parts = append(parts, w.Text)
		}
	}
	return parts
}

// requestParts lists what a request says. Of its headers, only those that choose an account make it another payment.
func requestParts(r request.Request) []string {
	parts := []string{r.Method + " " + r.Host + r.Path}
	for _, fields := range []request.Fields{r.Query, r.Body} {
		for name, v := range fields.Values {
			for _, w := range v.Words {
				parts = append(parts, name+"="+w.Text)
			}
		}
	}
	for _, header := range r.Headers {
		name, value, _ := strings.Cut(header.Text, ":")
		name = strings.ToLower(name)
		if strings.HasSuffix(name, "-account") || strings.HasSuffix(name, "-context") {
			parts = append(parts, name+":"+strings.TrimSpace(value))
		}
	}
	return parts
}
