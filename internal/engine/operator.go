package engine

import (
	"context"
	"iter"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// Operator is what the operators' commands act on: a home's own [budget.Guard], or the server of its team.
type Operator interface {
	Status(context.Context, budget.StatusQuery) (budget.Status, error)
	JournalEdit(context.Context) error
	Events(ctx context.Context, after uint64) iter.Seq2[budget.Event, error]
	Subscribe(ctx context.Context, after uint64) iter.Seq2[budget.Event, error]

	Search(context.Context, budget.Query) iter.Seq2[budget.Entry, error]
	Report(context.Context, budget.Query) (budget.Report, error)

	Approvals(context.Context) ([]budget.Approval, error)
	Approval(ctx context.Context, id string) (budget.Approval, error)
	Approve(ctx context.Context, id string) (budget.Approval, error)
	Reject(ctx context.Context, id string) (budget.Approval, error)

	Release(ctx context.Context, id string) (budget.Entry, error)
	Confirm(ctx context.Context, id string, amount policy.Amount) (budget.Entry, error)
	Refund(ctx context.Context, id string, amount policy.Amount) (budget.Entry, error)
	Correct(context.Context, []budget.Correction) error

	Freeze(ctx context.Context, reason string) error
	Unfreeze(context.Context) error
	Reset(ctx context.Context, accounts ...string) ([]string, error)

	Grants(context.Context) ([]budget.Grant, error)
	FindGrants(ctx context.Context, ref string) ([]budget.Grant, error)
	IssueGrant(ctx context.Context, account, name string, p policy.Policy) (budget.Grant, error)
	RevokeGrant(ctx context.Context, ref string) (budget.Grant, error)
	RemoveGrant(ctx context.Context, ref string) (budget.Grant, error)
	SetPool(context.Context, budget.Pool) (budget.Grant, error)

	Raises(context.Context) ([]budget.RaiseStatus, error)
	AddRaise(context.Context, budget.RaiseRequest) (budget.RaiseStatus, error)
	EndRaise(ctx context.Context, id string) (budget.RaiseStatus, error)
	Record(context.Context, budget.Spending) (budget.Entry, error)

	Envelopes(context.Context) ([]budget.EnvelopeStatus, error)
	OpenEnvelope(context.Context, budget.Envelope) (budget.EnvelopeStatus, error)
	CloseEnvelope(ctx context.Context, id string) (budget.EnvelopeStatus, error)

	Claims(context.Context) ([]budget.Claim, error)
	TakeClaim(ctx context.Context, name, reason string, timeout time.Duration) (budget.Claim, error)
	DropClaim(ctx context.Context, name string) (budget.Claim, error)
}

// Operator gives the home's guard, or the server that the home has joined or that the access names.
func (e *Engine) Operator(a team.Access) Operator {
	if e.InTeam(a) {
		return team.Operator{Home: e.Home, Access: a}
	}
	return owner{e.Guard, e}
}

// InTeam reports whether an operator with this access acts on a team's server.
func (e *Engine) InTeam(a team.Access) bool { return a.URL != "" || team.Joined(e.Home) }
