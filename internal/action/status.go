package action

import (
	"context"
	"maps"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

// WhoAmI describes the token that asks.
type WhoAmI struct{}

// Identity is a token, and what kind of server has accepted it.
type Identity struct {
	actor.Token
	Team bool   `json:"team"`
	Home string `json:"home,omitzero"`
}

func (WhoAmI) run(_ context.Context, r *request) (Identity, error) {
	return Identity{Token: r.token, Team: r.env.Tokens != nil, Home: r.env.Home}, nil
}

// Status reads the limits that the token may see, or those that bind one agent or workspace.
type Status struct {
	Session   string `json:"session"`
	Agent     string `json:"agent"`
	Workspace string `json:"workspace"`
}

// Overview is a status, and whether the hook is known to be off on the machine of a server that has no team.
type Overview struct {
	budget.Status
	Off bool `json:"off,omitzero"`
}

func (in Status) run(ctx context.Context, r *request) (Overview, error) {
	status, err := in.read(ctx, r)
	if r.env.FailedNotices != nil && r.seesAll() {
		status.Warnings = append(status.Warnings, r.env.FailedNotices()...)
	}
	return Overview{Status: status, Off: r.env.HookOff != nil && r.env.HookOff()}, err
}

// read gives a member the status of its own accounts, whatever it names.
// The guard leaves out what others spent, and read leaves out their accounts.
func (in Status) read(ctx context.Context, r *request) (budget.Status, error) {
	q := budget.StatusQuery{Session: in.Session, May: true}
	switch {
	case r.token.Role == actor.Member:
		call := r.own(budget.Call{Session: in.Session})
		q = budget.StatusQuery{Caller: &call.Caller, Session: call.Session}
	case in.Agent != "" && !r.owns("agent:"+in.Agent), in.Workspace != "" && !r.owns("workspace:"+in.Workspace):
		return budget.Status{}, r.outside("account")
	case in.Agent != "" || in.Workspace != "":
		q.Caller = &budget.Caller{Agent: in.Agent, Workspace: in.Workspace}
	}
	s, err := r.guard.Status(ctx, q)
	s.Approvals = only(s.Approvals, r.seesApproval)
	if r.token.Role == actor.Admin {
		s.Grants = only(s.Grants, r.seesGrant)
		s.Raises = only(s.Raises, r.seesRaise)
		maps.DeleteFunc(s.May, func(account string, _ []string) bool { return !r.seesAccount(account) })
		maps.DeleteFunc(s.PerTransaction, func(id string, _ policy.Amount) bool {
			return !slices.ContainsFunc(s.Grants, func(g budget.Grant) bool { return g.ID == id })
		})
		s.Stops = only(s.Stops, func(stop budget.Stop) bool { return r.seesAccount(stop.Account) })
		s.Limits = only(s.Limits, func(l budget.LimitStatus) bool {
			return l.Account == policy.Root || r.owns(l.Account)
		})
	}
	return s, err
}

// Warned is the record that an action made, with sentences on what still stands in the way of spending.
type Warned[T any] struct {
	Record   T        `json:",embed"`
	Warnings []string `json:"warnings,omitzero"`
}

// warned adds to an action's result what still stands in the way, among all that the token may see.
func warned[T report.Act](ctx context.Context, r *request, record T, err error) (Warned[T], error) {
	if err != nil {
		return Warned[T]{}, err
	}
	status, err := Status{}.read(ctx, r)
	return Warned[T]{Record: record, Warnings: report.Caveats(record, status, err)}, nil
}
