package server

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

// view is the filter that every route reads through. An owner sees everything, an admin one workspace, and a member its own calls.
// The request's guard has the same [actor.Visibility], for the figures and sentences that it makes.
type view struct {
	visibility actor.Visibility
	// workspaceOf gives the workspace that an agent is in now, or "" if it is in none or the ledger cannot say.
	workspaceOf func(agent string) string
}

func visibilityOf(t actor.Token) actor.Visibility {
	return actor.Visibility{Confined: t.Role != actor.Owner, Workspace: t.Workspace, Member: t.Role == actor.Member, Agent: t.Agent}
}

func (s *Server) viewOf(ctx context.Context, t actor.Token) view {
	pools := sync.OnceValue(func() []budget.Grant {
		grants, _ := ledger.View(ctx, s.store, func(tx *ledger.Tx) ([]budget.Grant, error) { return tx.InForce(""), nil })
		return slices.DeleteFunc(grants, func(g budget.Grant) bool { return g.Name == budget.ConfigGrant })
	})
	return view{visibilityOf(t), func(agent string) string {
		set, _ := s.config.Policies() // While the config is invalid, this gives the last valid one.
		if p, declared := set.Agents[agent]; !declared || p.Workspace != "" {
			return p.Workspace
		}
		return budget.Status{Grants: pools()}.WorkspaceOf("agent:" + agent)
	}}
}

// present gives a member's token the workspace that its agent is in now, which may not be the one that it was issued in.
func (s *Server) present(ctx context.Context, t actor.Token) actor.Token {
	set, _ := s.config.Policies()
	if t.Agent != "" && (t.Workspace != "" || set.Agents[t.Agent].Workspace != "") { // Otherwise there is no old one, and the guard finds any other.
		t.Workspace = cmp.Or(s.viewOf(ctx, t).workspaceOf(t.Agent), t.Workspace)
	}
	return t
}

// sees reports whether a record that debits these accounts is in view, as a payment, a denial or an approval does.
// With no accounts, it reports whether everything is.
func (v view) sees(accounts ...string) bool { return v.visibility.Sees(accounts...) }

func accountsOfEntry(e budget.Entry) (accounts []string) {
	for _, d := range e.Accounts {
		accounts = append(accounts, d.Account)
	}
	return accounts
}

func (v view) seesEntry(e budget.Entry) bool { return v.sees(accountsOfEntry(e)...) }

// owns reports whether an account is the viewer's own: its workspace, or an agent that is in it now. An owner owns every account.
func (v view) owns(account string) bool {
	if agent, isAgent := strings.CutPrefix(account, "agent:"); isAgent && v.visibility.Confined {
		return v.sees("workspace:"+v.workspaceOf(agent), account)
	}
	return !v.visibility.Confined || account == "workspace:"+v.visibility.Workspace
}

// seesAccount reports whether the terms of an account are in view: those of the viewer's own, and those that bind everyone.
func (v view) seesAccount(account string) bool {
	return account == policy.Root || strings.HasPrefix(account, "subagent:") || v.owns(account)
}

// seesGrant leaves the past grants of an agent with the workspace that they name.
func (v view) seesGrant(g budget.Grant) bool {
	if workspace := g.Policy.Workspace; workspace != "" && g.State != ledger.Active && g.State != ledger.Revoked {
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
	}
	return e.Ledger != nil || v.sees()
}

// trim takes out of an event the changes to the config that are not in view.
func (v view) trim(e budget.Event) budget.Event {
	if e.Changes != nil {
		e.Changes = only(e.Changes, func(c ledger.Change) bool { return c.Account == "" || v.seesAccount(c.Account) })
	}
	return e
}

// only keeps the records that are in view.
func only[T any](records []T, visible func(T) bool) []T {
	return slices.DeleteFunc(records, func(record T) bool { return !visible(record) })
}
