package engine

import (
	"context"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/protect"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/toolcall"
)

// journalWait is how long the refusal of a protected call waits for the ledger. It stands even if it is not journalled.
const journalWait = 500 * time.Millisecond

// protects reports whether the guard protects itself. Only a valid config can switch that off.
func (e *Engine) protects() bool { return e.Invalid != nil || e.Config.Protect }

func (e *Engine) protector(c toolcall.Call) protect.Guard {
	return protect.Guard{
		Session: host.Session{
			Home: e.protected, Host: c.Host, Via: c.Via, Project: c.Project, Transcript: c.Transcript,
		},
	}
}

// protecting puts the guard's protection of itself ahead of the rules.
func (e *Engine) protecting(h toolcall.Hooks, c toolcall.Call, metered bool) toolcall.Hooks {
	rules, protector := h.Resolver, e.protector(c)
	protector.Metered = metered
	h.Guard = refuser{h.Guard}
	h.Resolver = toolcall.ResolverFunc(func(call resolve.Call) ([]policy.Intent, error) {
		verdict, err := protector.Check(call)
		switch {
		case verdict.Refusal != "":
			return []policy.Intent{{Rule: "protect", Deny: policy.Protected, DenyReason: verdict.Refusal}}, nil
		case err != nil:
			return nil, err
		}
		intents, err := rules.Resolve(call)
		if verdict.Question != "" {
			intents = append(intents, policy.Intent{Rule: "protect", Ask: verdict.Question})
		}
		return intents, err
	})
	return h
}

// refuser journals a protected call if it can, and refuses it as such whatever state the ledger is in.
type refuser struct{ toolcall.Guard }

func (r refuser) Authorize(ctx context.Context, req budget.Request) budget.Decision {
	in := req.Intents[0]
	if in.Deny != policy.Protected {
		return r.Guard.Authorize(ctx, req)
	}
	ctx, cancel := context.WithTimeout(ctx, journalWait)
	defer cancel()
	d := r.Guard.Authorize(ctx, req)
	if d.Code != policy.Protected {
		d = budget.Denied(policy.Protected, in.DenyReason)
		d.Intents = req.Intents
	}
	return d
}

// probe answers doctor's test call. It denies with [host.ProbeReason] if a payment could have been judged.
// It does so during a freeze too, because a freeze is not a fault.
func (e *Engine) probe(ctx context.Context, c toolcall.Call) budget.Decision {
	d := e.gate.Check(ctx, budget.Request{
		Call:    budget.Call{ID: c.ID, Session: c.Session, Tool: c.Tool, Caller: c.Caller},
		Intents: []policy.Intent{{Rule: "probe", Deny: policy.RuleDenied, DenyReason: host.ProbeReason}},
	})
	if d.Code == policy.Frozen {
		return budget.Denied(policy.Frozen, host.ProbeReason)
	}
	return d
}

// settingsChanged says why a session must keep the settings that it has, and is empty if it may take up the new ones.
func (e *Engine) settingsChanged(event host.Event) string {
	// Without any config, the home was deleted or never set up. Its owner must then be able to remove the hook.
	if e.Config == nil || !e.protects() {
		return ""
	}
	return e.protector(event.Call).Change(event)
}
