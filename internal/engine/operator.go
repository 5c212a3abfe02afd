package engine

import (
	"context"
	"iter"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// Operator is what the operators' commands act on: a home's own [guard.Guard], or the server of its team.
type Operator interface {
	Status(context.Context, guard.StatusQuery) (guard.Status, error)
	JournalEdit(context.Context) error
	Events(ctx context.Context, after uint64) iter.Seq2[guard.Event, error]
	Subscribe(ctx context.Context, after uint64) iter.Seq2[guard.Event, error]

	Search(context.Context, guard.Query) iter.Seq2[guard.Entry, error]
	Report(context.Context, guard.Query) (guard.Report, error)

	Approvals(context.Context) ([]guard.Approval, error)
	Approval(ctx context.Context, id string) (guard.Approval, error)
	Approve(ctx context.Context, id string) (guard.Approval, error)
	Reject(ctx context.Context, id string) (guard.Approval, error)

	Release(ctx context.Context, id string) (guard.Entry, error)
	Confirm(ctx context.Context, id string, amount policy.Amount) (guard.Entry, error)
	Refund(ctx context.Context, id string, amount policy.Amount) (guard.Entry, error)
	Correct(context.Context, []guard.Correction) error

	Freeze(ctx context.Context, reason string) error
	Unfreeze(context.Context) error
	Reset(ctx context.Context, accounts ...string) ([]string, error)

	Grants(context.Context) ([]guard.Grant, error)
	FindGrants(ctx context.Context, ref string) ([]guard.Grant, error)
	IssueGrant(ctx context.Context, account, name string, p policy.Policy) (guard.Grant, error)
	RevokeGrant(ctx context.Context, ref string) (guard.Grant, error)
	RemoveGrant(ctx context.Context, ref string) (guard.Grant, error)
	SetPool(context.Context, guard.Pool) (guard.Grant, error)

	Raises(context.Context) ([]guard.RaiseStatus, error)
	AddRaise(context.Context, guard.RaiseRequest) (guard.RaiseStatus, error)
	EndRaise(ctx context.Context, id string) (guard.RaiseStatus, error)
	Record(context.Context, guard.Spending) (guard.Entry, error)

	Envelopes(context.Context) ([]guard.EnvelopeStatus, error)
	OpenEnvelope(context.Context, guard.Envelope) (guard.EnvelopeStatus, error)
	CloseEnvelope(ctx context.Context, id string) (guard.EnvelopeStatus, error)

	Claims(context.Context) ([]guard.Claim, error)
	TakeClaim(ctx context.Context, name, reason string, timeout time.Duration) (guard.Claim, error)
	DropClaim(ctx context.Context, name string) (guard.Claim, error)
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
