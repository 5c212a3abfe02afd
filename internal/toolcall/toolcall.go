// Package toolcall puts a guard around the tool calls of any agent framework.
//
// Call [Hooks.Decide] before a tool runs, and run it only as the decision allows. Call [Hooks.Settled] after it has
// run.
package toolcall

import (
	"context"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/resolve"
)

// deadline is when a decision that has not finished becomes a denial. It leaves time to reply within five seconds.
// The guard's own deadline comes first, because its denial can name the cause.
const deadline = 4500 * time.Millisecond

// Resolver tells what a call would spend. No intent means that it is not a payment. [*resolve.Rules] is one.
type Resolver interface {
	Resolve(resolve.Call) ([]policy.Intent, error)
}

// ResolverFunc makes a function a [Resolver].
type ResolverFunc func(resolve.Call) ([]policy.Intent, error)

// Resolve calls f.
func (f ResolverFunc) Resolve(c resolve.Call) ([]policy.Intent, error) { return f(c) }

// Guard reserves and settles. [*budget.Guard] is one.
type Guard interface {
	Authorize(context.Context, budget.Request) budget.Decision
	Settle(context.Context, budget.Settlement) (budget.Receipt, error)
	Awaits(session, toolUseID string) bool
}

// Hooks joins a resolver to a guard. It is safe for concurrent use if they are.
type Hooks struct {
	Resolver Resolver
	Guard    Guard
}

// Call is a tool call and who made it.
type Call struct {
	resolve.Call
	budget.Caller
	// Via, Transcript and Host are as in [budget.Call].
	Via, Transcript, Host string
	// Unattended is as in [budget.Request].
	Unattended bool
}

func (c Call) forGuard() budget.Call {
	_, shell := c.Shell()
	return budget.Call{
		ID: c.ID, Session: c.Session, Tool: c.Tool, Host: c.Host, Digest: c.Digest(),
		Via: c.Via, Shell: shell, Transcript: c.Transcript, Caller: c.Caller,
		Metered: c.Meter != nil && c.Meter.SeesPayments,
	}
}

func (c Call) shown() budget.ApprovalCall {
	text, shell := c.Shell()
	if !shell {
		text = string(c.Input)
	}
	return budget.ApprovalCall{Tool: c.Tool, Project: c.Project, Text: text}
}

// Decide answers before a tool runs. A call that spends nothing never reaches the guard.
// An error, a panic and a missed deadline are all denials.
func (h Hooks) Decide(ctx context.Context, c Call) budget.Decision {
	d, err := fault.Within(ctx, deadline, func(ctx context.Context) (budget.Decision, error) {
		intents, err := h.resolve(c.Call)
		switch {
		case err != nil:
			return budget.Denied(policy.IntentResolveFailed, err.Error()), nil
		case len(intents) == 0:
			return budget.Decision{Verdict: budget.None}, nil
		}
		return h.Guard.Authorize(ctx, budget.Request{
			Call: c.forGuard(), Intents: intents, Unattended: c.Unattended, Shown: c.shown(),
		}), nil
	})
	if err != nil {
		d = budget.Denied(policy.InternalError, err.Error())
	}
	d.ToolUseID = c.ID
	return d
}

// Settled records that a tool ran, and failed if c.Failed. The call is found by its id, even if it no longer
// resolves to a payment. One that spends nothing and was never reserved does not reach the ledger.
// A call that names no tool may have spent, so it always does.
func (h Hooks) Settled(ctx context.Context, c Call) (budget.Receipt, error) {
	c.Done = true
	return fault.Within(context.WithoutCancel(ctx), deadline, func(ctx context.Context) (budget.Receipt, error) {
		intents, err := h.resolve(c.Call)
		if len(intents) == 0 && c.Tool != "" && !h.Guard.Awaits(c.Session, c.ID) {
			return budget.Receipt{}, err
		}
		s := budget.Settlement{Call: c.forGuard(), Outcome: budget.Executed, Intents: intents}
		if c.Failed {
			s.Outcome = budget.Failed
		}
		return h.Guard.Settle(ctx, s)
	})
}

// Refused releases the hold of a call that was never started, as when a person says no.
func (h Hooks) Refused(ctx context.Context, c Call) (budget.Receipt, error) {
	return fault.Within(context.WithoutCancel(ctx), deadline, func(ctx context.Context) (budget.Receipt, error) {
		if !h.Guard.Awaits(c.Session, c.ID) {
			return budget.Receipt{}, nil
		}
		return h.Guard.Settle(ctx, budget.Settlement{
			Call: budget.Call{ID: c.ID, Session: c.Session}, Outcome: budget.NeverRan,
		})
	})
}

func (h Hooks) resolve(c resolve.Call) ([]policy.Intent, error) {
	intents, err := fault.Recovering(func() ([]policy.Intent, error) { return h.Resolver.Resolve(c) })
	if err != nil {
		return nil, err
	}
	return intents, nil
}
