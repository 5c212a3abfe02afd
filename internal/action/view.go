package action

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// view is the filter that every action reads through. An owner sees everything, an admin one workspace, and a member
// its own calls. The request's guard has the same [actor.Visibility], for the figures and sentences that it makes.
type view struct {
	visibility actor.Visibility
	// workspaceOf gives the workspace that an agent is in now, or "" if it is in none or the ledger cannot say.
	workspaceOf func(agent string) string
	// tokens gives a team's tokens, each with the workspace that it is in now.
	tokens func() []actor.Token
}

func (e *Env) viewOf(ctx context.Context, t actor.Token) view {
	visibility := actor.Visibility{
		Confined: t.Role != actor.Owner, Workspace: t.Workspace, Member: t.Role == actor.Member, Agent: t.Agent,
	}
	pools := sync.OnceValue(func() []budget.Grant {
		grants, _ := ledger.View(ctx, e.Store, func(tx *ledger.Tx) ([]budget.Grant, error) {
			return tx.InForce(""), nil
		})
		return slices.DeleteFunc(grants, func(g budget.Grant) bool { return g.Name == budget.ConfigGrant })
	})
	tokens := sync.OnceValue(func() []actor.Token {
		all, _ := e.currentTokens(ctx) // If they cannot be read, none is in view.
		return all
	})
	return view{visibility: visibility, tokens: tokens, workspaceOf: func(agent string) string {
		p, declared := e.lastValidPolicies().Agents[agent]
		if !declared || p.Workspace != "" {
			return p.Workspace
		}
		return budget.Status{Grants: pools()}.WorkspaceOf("agent:" + agent)
	}}
}

// WithWorkspace gives a member's token the workspace that its agent is in now. The agent may have moved.
// If neither the token nor the config names a workspace, the token keeps none, and the guard finds the agent's pool.
func (e *Env) WithWorkspace(ctx context.Context, t actor.Token) actor.Token {
	if t.Agent != "" && (t.Workspace != "" || e.lastValidPolicies().Agents[t.Agent].Workspace != "") {
		t.Workspace = cmp.Or(e.viewOf(ctx, t).workspaceOf(t.Agent), t.Workspace)
	}
	return t
}

// currentTokens gives a team's tokens, each with the workspace that it is in now.
func (e *Env) currentTokens(ctx context.Context) ([]actor.Token, error) {
	all, err := e.Tokens.Tokens(ctx)
	for i, t := range all {
		all[i] = e.WithWorkspace(ctx, t)
	}
	return all, err
}

// seesAll reports whether the view is an owner's.
func (v view) seesAll() bool { return !v.visibility.Confined }

// sees reports whether a record that debits these accounts is in view, as a payment, a denial or an approval does.
func (v view) sees(accounts ...string) bool { return v.visibility.Sees(accounts...) }

func (v view) seesEntry(e budget.Entry) bool { return v.sees(e.AccountNames()...) }

func (v view) seesApproval(a budget.Approval) bool { return v.sees(a.Accounts...) }

func (v view) seesRaise(r budget.RaiseStatus) bool { return v.seesAccount(r.Account) }

// owns reports whether an account is the viewer's own: its workspace, or an agent that is in it now.
// An owner owns every account.
func (v view) owns(account string) bool {
	agent, isAgent := strings.CutPrefix(account, "agent:")
	if isAgent && v.visibility.Confined {
		return v.sees("workspace:"+v.workspaceOf(agent), account)
	}
	return !v.visibility.Confined || account == "workspace:"+v.visibility.Workspace
}

// seesAccount reports whether an account's policies are in view: the viewer's own, and those that bind everyone.
func (v view) seesAccount(account string) bool {
	return account == policy.Root || strings.HasPrefix(account, "subagent:") || v.owns(account)
}

// seesGrant reports whether a grant is in view. If an agent has moved, its old workspace sees its past grants.
func (v view) seesGrant(g budget.Grant) bool {
	workspace := g.Policy.Workspace
	if workspace != "" && g.State != ledger.Active && g.State != ledger.Revoked {
		return v.sees("workspace:"+workspace, g.Account)
	}
	return v.seesAccount(g.Account)
}

func (v view) seesEvent(e budget.Event) bool {
	switch {
	case e.Entry != nil:
		return v.seesEntry(*e.Entry)
	case e.Denial != nil:
		return v.sees(e.Denial.Accounts...)
	case e.Run != nil:
		return v.sees(e.Run.Accounts...)
	case e.Approval != nil:
		return v.sees(e.Approval.Accounts...)
	case e.Grant != nil && e.Grant.Policy.Workspace != "":
		return v.sees("workspace:"+e.Grant.Policy.Workspace, e.Grant.Account)
	case e.Grant != nil:
		return v.seesGrant(*e.Grant)
	case e.Account != nil:
		return v.seesAccount(e.Account.Name)
	case e.Raise != nil:
		return v.seesAccount(e.Raise.Account)
	case e.Envelope != nil:
		return v.owns(e.Envelope.Account)
	case strings.HasPrefix(e.Kind, "token.") && !v.seesAll():
		id, _, _ := strings.Cut(e.Note, ":") // See [journalToken].
		return slices.ContainsFunc(v.tokens(), func(t actor.Token) bool {
			return t.ID == id && t.Workspace == v.visibility.Workspace
		})
	}
	return e.Ledger != nil || v.seesAll()
}

// trim takes out of an event the changes to the config that are not in view, and the raises that only an owner may see.
func (v view) trim(e budget.Event) budget.Event {
	if e.Denial != nil && !v.seesAll() &&
		slices.ContainsFunc(e.Denial.Needs, func(n ledger.Need) bool { return n.Private }) {
		denial := *e.Denial
		denial.Needs, e.Denial = nil, &denial
	}
	if e.Changes != nil {
		visible := func(c ledger.Change) bool { return c.Account == "" || v.seesAccount(c.Account) }
		e.Changes = only(e.Changes, visible)
	}
	return e
}

// only keeps the records that are in view.
func only[T any](records []T, visible func(T) bool) []T {
	return slices.DeleteFunc(records, func(record T) bool { return !visible(record) })
}
