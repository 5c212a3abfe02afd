package resolve

import (
	"strings"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

// Request is an HTTP request that a program sends.
type Request struct {
	Method, URL string
	Header      map[string][]string
	// Body is nil if it could not be read, and may then hold any amount.
	Body []byte
	// Response is the body of the answer, once there is one.
	Response []byte
}

// sentRequest is a [Request] as the rules read it.
type sentRequest struct {
	request.Request
	body []byte
}

// ResolveRequest is [Rules.Resolve] for a request. Only the http rules apply.
func (r *Rules) ResolveRequest(req Request) ([]policy.Intent, error) {
	sent := request.Sent(req.Method, req.URL, req.Header, req.Body)
	res := resolution{
		call: Call{Kind: KindOther, Done: req.Response != nil, Response: req.Response}, whole: &subject{},
		subjects: map[place]*subject{},
	}
	res.sent = &sentRequest{sent, req.Body}
	covers := func(pattern string) bool {
		_, pattern, _ = strings.Cut(pattern, " ")
		endpoint, _ := request.ParseEndpoint(pattern) // It was validated.
		return endpoint.Covers(sent)
	}
	if err := r.set().Err(); err != nil {
		return nil, err
	}
	for entry := range r.set().All() {
		if entry.Trigger != rules.ByEndpoint || !entry.Any(covers) {
			continue
		}
		definition, err := entry.Rule()
		if err != nil {
			return nil, err
		}
		if definition.Unmetered {
			continue
		}
		res.order++
		rule, err := compile(definition, res.order)
		if err != nil {
			return nil, err
		}
		res.record(place{}, match{compiled: rule, env: res.requestVariables(&shell.Invocation{}, sent)})
	}
	return res.intents()
}
