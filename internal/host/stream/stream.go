// Package stream is the adapter for any other agent framework. Its protocol is one JSON request a line in, and one
// answer a line out. A request has the field names of a Claude Code payload, so that such a payload is a request too.
package stream

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	claudehost "github.com/vaduno/vaduno-hook/internal/host/claude"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Host gives the adapter.
func Host() host.Host { return host.Host{Name: "stream", Events: events{}} }

type events struct{}

// request holds the fields that the protocol adds to a payload.
type request struct {
	id         wire.Raw
	op         string
	kind       resolve.Kind
	outcome    budget.Outcome
	unattended bool
	seen       map[string]bool
	err        error
}

func (r *request) set(name string, value []byte) {
	field, ours := map[string]any{
		"id": &r.id, "op": &r.op, "kind": &r.kind, "outcome": &r.outcome, "unattended": &r.unattended,
	}[name]
	switch {
	case !ours:
	case r.seen[name]:
		r.err = fmt.Errorf("the request has %s twice", name)
	case wire.Decode(value, field) != nil:
		r.err = fmt.Errorf("the request's %s has the wrong type", name)
	default:
		r.seen[name] = true
	}
}

func (events) Decode(line []byte) (host.Event, error) {
	r := request{seen: map[string]bool{}}
	p, err := protocol.ScanPayload(line, r.set)
	e := claudehost.EventOf(p)
	e.Ref, e.Unattended = string(r.id), e.Unattended || r.unattended
	if e.Outcome != budget.Failed {
		e.Outcome = cmp.Or(r.outcome, budget.Executed)
	}
	switch {
	case r.op == "decide" || r.op == "check":
		e.Phase, e.DryRun, e.Unrecognized = host.Before, r.op == "check", nil
	case r.op == "settle":
		e.Phase, e.Unrecognized = host.After, nil
	case r.op != "" || p.Event == "":
		err = cmp.Or(err, r.err,
			errors.New(`the payload has no hook_event_name, or its "op" is not "decide", "check" or "settle"`))
		e.Unrecognized = err
	case e.Phase != host.Before && e.Phase != host.After:
		e.Phase = host.Ignored
	}
	switch {
	case err != nil || r.err != nil:
		return e, cmp.Or(err, r.err)
	case e.Phase == host.Before && e.Tool == "":
		return e, errors.New("the request has no tool_name")
	case r.outcome != "" && !r.outcome.Valid():
		return e, errors.New(`"outcome" must be "executed", "failed" or "never_ran"`)
	case r.kind != "" && !text.Among(string(r.kind), "shell write read mcp custom other"):
		return e, errors.New(`"kind" must be "shell", "write", "read", "mcp", "custom" or "other"`)
	case r.kind == resolve.KindMCP && !e.Is(resolve.KindMCP):
		return e, errors.New(`a tool of the kind "mcp" must be named mcp__SERVER__TOOL`)
	}
	unknown := resolve.KindCustom
	if p.Event != "" { // In a host's payload, an unknown tool is one of the host's own.
		unknown = resolve.KindOther
	}
	err = host.Classify(&e.Call.Call, r.kind, unknown)
	if err != nil && e.Phase == host.Before {
		return e, err // After a call, this error does not matter: the call is settled by its id.
	}
	return e, nil
}

func (events) Encode(e host.Event, a host.Answer, stdout, _ io.Writer) int {
	var answer any = cmp.Or(a.Decision, &budget.Decision{Verdict: budget.None})
	if a.Receipt != nil {
		receipt := struct {
			budget.Receipt
			Error string `json:"error,omitzero"`
		}{Receipt: *a.Receipt}
		if a.Err != nil {
			receipt.Error = fault.Line(a.Err)
		}
		answer = receipt
	}
	line, err := wire.Encode(answer)
	if err == nil && e.Ref != "" {
		line = wire.Prepend(line, "id", wire.Raw(e.Ref))
	}
	if err == nil {
		_, err = stdout.Write(append(line, '\n'))
	}
	if err != nil {
		return 1
	}
	return 0
}

// NeverRan finds no proof, because a framework reports a refusal itself, with the outcome "never_ran".
func (events) NeverRan(string, []string) []string { return nil }
