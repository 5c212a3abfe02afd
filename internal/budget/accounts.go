package budget

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// account is one account that a call debits, with the grants that judge it.
type account struct {
	ledger.Account
	grants []Grant
}

func (a account) debit() ledger.Debit { return ledger.Debit{Account: a.Name, Epoch: a.Epoch} }

// currency gives the currency of the account's caps, or "" while nothing has named or pinned one.
func (a account) currency() string {
	for _, g := range a.grants {
		if g.Policy.Currency != "" {
			return g.Policy.Currency
		}
	}
	return a.Pinned
}

type accounts []account

// names gives the accounts' names without those of runs, so that an approval or a raise also serves another run that
// sends the same call.
func (all accounts) names() (names []string) {
	for _, a := range all {
		if !ledger.IsRun(a.Name) {
			names = append(names, a.Name)
		}
	}
	return names
}

func (all accounts) debits() (debits []ledger.Debit) {
	for _, a := range all {
		debits = append(debits, a.debit())
	}
	return debits
}

func (all accounts) grantIDs() (ids []string) {
	for _, a := range all {
		for _, g := range a.grants {
			if !ledger.IsRun(a.Name) {
				ids = append(ids, g.ID)
			}
		}
	}
	return ids
}

// currency gives the currency for an intent that names none. It is the first that an account has, from the root down.
func (all accounts) currency() string {
	for _, a := range all {
		c := a.currency()
		if c != "" {
			return c
		}
	}
	return defaultCurrency
}

func (w *work) account(name string) account {
	return account{w.Account(name), w.allInherited(w.InForce(name))}
}

// policyOf gives a grant's policy as it applies now, with its present state, today's exchange rates and its account's
// raises.
func (w *work) policyOf(g Grant) policy.Policy {
	p := g.Policy
	p.Revoked, p.Rates = g.State == ledger.Revoked, w.ratesOf(g)
	extra, perTransaction := w.lift(g, w.now)
	return raised(p, extra, perTransaction)
}

func (w *work) ratesOf(g Grant) policy.Rates {
	if g.Name == ConfigGrant {
		return g.Policy.Rates
	}
	return w.rates()
}

func (w *work) rates() policy.Rates {
	if len(w.set.Rates) == 0 {
		return policy.Rates{}
	}
	return policy.Rates{Base: w.set.Root.Currency, Of: w.set.Rates}
}

// accountsOf gives the accounts of a caller, from the root down. If the caller names an agent or workspace that is not
// declared, it gives an objection along with the other accounts, which a settlement still debits.
func (w *work) accountsOf(c Caller) (accounts, *objection) {
	names, unknown := []string{policy.Root}, (*objection)(nil)
	agent := c.Agent
	// In a team the member's token picks the accounts, and its folder is only recorded.
	if agent == "" && !w.inTeam {
		agent = agentOfProject(w.set.Agents, c.Project)
	}
	_, agentDeclared := w.set.Agents[agent]
	if agent != "" && !agentDeclared {
		unknown = object(policy.UnknownAgent, "no agent %q is declared: it needs an [agents.NAME] table", agent)
		agent = ""
	}
	for _, workspace := range slices.Compact([]string{w.workspaceOf(agent), c.Workspace}) {
		_, declared := w.set.Workspaces[workspace]
		if declared {
			names = append(names, "workspace:"+workspace)
		} else if workspace != "" {
			unknown = cmp.Or(unknown, object(policy.UnknownWorkspace,
				"no workspace %q is declared: it needs a [workspaces.NAME] table", workspace))
		}
	}
	if agent != "" {
		names = append(names, "agent:"+agent)
	}
	// A subagent is debited even if it is not declared, so that a limit added later counts what it spent.
	if c.Subagent != "" {
		names = append(names, "subagent:"+c.Subagent)
	}
	all := make(accounts, len(names))
	for i, name := range names {
		all[i] = w.account(name)
	}
	return all, unknown
}

// workspaceOf gives the workspace that an agent names, or else the one whose pool it was made a member of.
func (w *work) workspaceOf(agent string) string {
	p, declared := w.set.Agents[agent]
	if !declared || p.Workspace != "" {
		return p.Workspace
	}
	for _, g := range w.InForce("agent:" + agent) {
		if g.Policy.Workspace != "" {
			return g.Policy.Workspace
		}
	}
	return ""
}

func (w *work) accountsOfEntry(e Entry) accounts {
	all := make(accounts, len(e.Accounts))
	for i, d := range e.Accounts {
		all[i] = w.account(d.Account)
	}
	return all
}

// declared gives an error unless the policies have an account of this name.
func (w *work) declared(name string) error {
	if w.invalid != nil {
		return refuse(policy.ConfigInvalid, "%v", w.invalid)
	}
	if err := w.knownAgent(name); err != nil {
		return err
	}
	_, ok := w.set.Account(name)
	if ok {
		return nil
	}
	switch kind, own, _ := strings.Cut(name, ":"); kind {
	case "agent":
		return fault.Hint(refuse(policy.UnknownAgent, "no agent %q is declared", own), "add [agents.%s] to the config",
			own)
	case "workspace":
		return fault.Hint(refuse(policy.UnknownWorkspace, "no workspace %q is declared", own),
			"add [workspaces.%s] to the config", own)
	}
	return fault.Hint(fmt.Errorf("no account %q is declared", name),
		"accounts are named policy, workspace:NAME, agent:NAME and subagent:TYPE")
}

// lineage gives an account and those above it: the root, then an agent's workspace, and then the account itself.
func (w *work) lineage(name string) []string {
	names := []string{policy.Root}
	agent, isAgent := strings.CutPrefix(name, "agent:")
	if isAgent {
		workspace := w.workspaceOf(agent)
		if workspace != "" {
			names = append(names, "workspace:"+workspace)
		}
	}
	return slices.Compact(append(names, name))
}
