package engine

import (
	"context"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/hooks"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/protect"
	"github.com/vaduno/vaduno-hook/resolve"
)

// journalWait is how long the refusal of a protected call waits for the ledger. It stands even if it is not journalled.
const journalWait = 500 * time.Millisecond

// protects reports whether the guard protects itself. Only a valid config can switch that off.
func (e *Engine) protects() bool { return e.Invalid != nil || e.Config.Protect }

func (e *Engine) protector(c hooks.Call) protect.Guard {
	return protect.Guard{Session: host.Session{Home: e.protected, Host: c.Host, Via: c.Via, Project: c.Project, Transcript: c.Transcript}}
}

// protecting puts the guard's protection of itself ahead of the rules.
func (e *Engine) protecting(h hooks.Hooks, c hooks.Call, metered bool) hooks.Hooks {
	rules, protector := h.Resolver, e.protector(c)
	protector.Metered = metered
	h.Guard = refuser{h.Guard}
	h.Resolver = hooks.ResolverFunc(func(call resolve.Call) ([]policy.Intent, error) {
		switch why, err := protector.Check(call); {
		case why != "":
			return []policy.Intent{{Rule: "protect", Deny: policy.Protected, DenyReason: why}}, nil
		case err != nil:
			return nil, err
		}
		return rules.Resolve(call)
	})
	return h
}

// refuser journals a protected call if it can, and refuses it as such whatever state the ledger is in.
type refuser struct{ hooks.Guard }

func (r refuser) Authorize(ctx context.Context, req guard.Request) guard.Decision {
	in := req.Intents[0]
	if in.Deny != policy.Protected {
		return r.Guard.Authorize(ctx, req)
	}
	ctx, cancel := context.WithTimeout(ctx, journalWait)
	defer cancel()
	d := r.Guard.Authorize(ctx, req)
	if d.Code != policy.Protected {
		d = guard.Denied(policy.Protected, in.DenyReason)
		d.Intents = req.Intents
	}
	return d
}

// probe denies with [host.ProbeReason] if a payment could have been judged. A freeze is the owner's wish, and no fault.
func (e *Engine) probe(ctx context.Context, c hooks.Call) guard.Decision {
	d := e.gate.Check(ctx, guard.Request{
		Call:    guard.Call{ID: c.ID, Session: c.Session, Tool: c.Tool, Caller: c.Caller},
		Intents: []policy.Intent{{Rule: "probe", Deny: policy.RuleDenied, DenyReason: host.ProbeReason}},
	})
	if d.Code == policy.Frozen {
		return guard.Denied(policy.Frozen, host.ProbeReason)
	}
	return d
}

// settingsChanged says why a session must keep the settings that it has, and is empty if it may take up the new ones.
func (e *Engine) settingsChanged(event host.Event) string {
	// With no rules at all the home is lost or was never made, and its owner must be free to remove the hook.
	if e.Config == nil || !e.protects() {
		return ""
	}
	return e.protector(event.Call).Change(event)
}
