// Package hooks puts a guard around the tool calls of any agent framework.
//
// Call [Hooks.Decide] before a tool runs, and run the tool only as the decision allows. Call [Hooks.Settled] after it
// has run.
package hooks

import (
	"context"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/budget"
	inner "github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/toolcall"
	"github.com/vaduno/vaduno-hook/resolve"
)

// Hooks joins a resolver to a guard. It is safe for concurrent use if the resolver is.
type Hooks struct {
	Resolver Resolver
	Guard    *guard.Guard
}

// Resolver tells what a call would spend. No intent means that it is not a payment. [*resolve.Rules] is one.
type Resolver interface {
	Resolve(resolve.Call) ([]policy.Intent, error)
}

// ResolverFunc makes a function a [Resolver].
type ResolverFunc func(resolve.Call) ([]policy.Intent, error)

// Resolve calls f.
func (f ResolverFunc) Resolve(c resolve.Call) ([]policy.Intent, error) { return f(c) }

// Call is a tool call and who made it.
type Call struct {
	resolve.Call
	guard.Caller
	// Unattended says that no person can be asked now. A payment that needs one is then denied and queued for approval.
	Unattended bool
}

// Decide answers before a tool runs. A call that spends nothing never reaches the guard.
// An error, a panic and a check that takes five seconds are all denials.
func (h Hooks) Decide(ctx context.Context, c Call) guard.Decision {
	return h.inner(c).Decide(ctx, c.inner())
}

// Settled records that a tool ran, and that it failed if c.Failed is set. The call is found by its id, even if it no
// longer resolves to a payment.
func (h Hooks) Settled(ctx context.Context, c Call) (guard.Receipt, error) {
	c.Done = true
	return h.inner(c).Settled(ctx, c.inner())
}

// Refused releases what was reserved for a call that never started, as when a person says no to [guard.Ask].
func (h Hooks) Refused(ctx context.Context, c Call) (guard.Receipt, error) {
	return h.inner(c).Refused(ctx, c.inner())
}

// inner gives the hooks for one call. The resolver is handed that call as its caller wrote it.
func (h Hooks) inner(c Call) toolcall.Hooks {
	resolver := func(inner.Call) ([]policy.Intent, error) { return h.Resolver.Resolve(c.Call) }
	return toolcall.Hooks{Resolver: toolcall.ResolverFunc(resolver), Guard: (*budget.Guard)(h.Guard)}
}

func (c Call) inner() toolcall.Call {
	call := inner.Call{
		Session: c.Session, ID: c.ID, Tool: c.Tool, Kind: inner.Kind(c.Kind), Input: c.Input, Line: c.Line,
		Failed: c.Failed,
	}
	return toolcall.Call{Call: call, Caller: budget.Caller(c.Caller), Unattended: c.Unattended}
}
