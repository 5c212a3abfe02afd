package budget

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// ConfigGrant is the name of the grant that [Options.Policies] gives each account.
const ConfigGrant = "config"

// poolGrant is the name of the grant that caps a workspace's pool, or one member's share of it.
const poolGrant = "pool"

// fingerprint hashes a value by its JSON.
func fingerprint(v any) (string, error) {
	data, err := wire.EncodeRecord(v)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16]), err
}

// adoptPolicies issues and removes config grants until the ledger's match the present policies.
func (w *work) adoptPolicies() error {
	state, revision := w.State(), w.set.Revision
	var err error
	if revision == "" {
		revision, err = fingerprint(&w.set)
	}
	if err != nil || revision == state.Revision {
		return err
	}
	if err := w.set.Validate(); err != nil {
		return err
	}
	wanted, had := w.set.Accounts(), map[string]keys{}
	var changes edit
	for _, g := range w.InForce("") {
		p, declared := wanted[g.Account]
		switch {
		case g.Name != ConfigGrant:
		case declared && w.stillSays(g, p):
			delete(wanted, g.Account)
		case declared:
			had[g.Account] = keysOfPolicy(g.Policy)
		case g.State == ledger.Active: // A revoked grant stays, because removing it would let more be spent.
			changes = append(changes, ledger.Change{Account: g.Account, Key: "account", To: "removed"})
			w.retire(g, ledger.Removed)
			w.warnings = append(w.warnings, w.warnOfLostUsage(g.Account)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		p := wanted[name]
		p.Rates = w.rates()
		w.issue(name, ConfigGrant, p)
		if had[name] == nil && name != policy.Root {
			changes = append(changes, ledger.Change{Account: name, Key: "account", To: "added"})
		}
		changes.compare(name, had[name], keysOfPolicy(p))
	}
	settings := keysOfSettings(w.set)
	changes.compare("", state.Settings, settings)
	w.edited = state.Revision != ""
	state.Revision, state.Settings = revision, settings
	w.record("config.adopted", changes.event(&state))
	return nil
}

// stillSays reports whether a config grant matches a policy. A revoked grant is compared without its rates,
// so that a change of rates does not lift the revocation.
func (w *work) stillSays(g Grant, p policy.Policy) bool {
	p.Rates = w.rates()
	if g.State == ledger.Revoked {
		p.Rates = g.Policy.Rates
	}
	before, _ := fingerprint(&g.Policy)
	after, _ := fingerprint(&p)
	return before == after
}

// warnOfLostUsage warns about an account that is no longer declared, if it was in use in the last month.
func (w *work) warnOfLostUsage(name string) []string {
	lately := policy.Meter{From: w.now.AddDate(0, -1, 0).UnixNano(), Until: math.MaxInt64}
	if w.Usage(ledger.Scope{Debit: ledger.Debit{Account: name}}, lately).Calls == 0 {
		return nil
	}
	return []string{
		fmt.Sprintf("vaduno: %s has recent usage and is no longer in the config. If it was renamed, "+
			"the new name starts from zero.", name),
	}
}

// issue supersedes the grant of that account and name, if any, with a new one.
func (w *work) issue(account, name string, p policy.Policy) Grant {
	old, found := w.inForce(account, name)
	if found {
		w.retire(old, ledger.Superseded)
	}
	g := Grant{
		ID: w.NextID("grant"), Account: account, Name: name, State: ledger.Active, IssuedAt: w.now, IssuedBy: w.by.Name,
		Policy: p,
	}
	w.record("grant.issued", Event{Grant: &g})
	return g
}

func (w *work) inForce(account, name string) (Grant, bool) {
	grants := w.InForce(account)
	i := slices.IndexFunc(grants, func(g Grant) bool { return g.Name == name })
	if i >= 0 {
		return grants[i], true
	}
	return Grant{}, false
}

func (w *work) retire(g Grant, state string) Grant {
	g.State = state
	if state == ledger.Revoked {
		g.RevokedBy = w.by.Name
	}
	w.record("grant."+state, Event{Grant: &g})
	return g
}

// IssueGrant adds a named policy to an account, beside its others, or replaces the one of that name. It is an admin's
// act. Where a MaxGrantLifetime applies, a grant without an end gets that one, and a longer grant is refused.
func (g *Guard) IssueGrant(ctx context.Context, account, name string, p policy.Policy) (Grant, error) {
	return act(ctx, g, func(w *work) (Grant, error) {
		if p.Workspace != "" || p.Projects != nil || p.Admins != nil || p.MaxGrantLifetime != 0 || p.Revoked {
			return Grant{}, fault.Hint(errors.New(
				"a grant cannot set workspace, projects, admins or max_grant_lifetime"), "those belong in the config")
		}
		return w.issueAsAdmin(account, account, name, p)
	})
}

// issueAsAdmin issues a grant if the operator is an admin of the account named by authority.
func (w *work) issueAsAdmin(authority, name, grant string, p policy.Policy) (Grant, error) {
	if err := cmp.Or(w.declared(authority), w.declared(name), w.admin(authority)); err != nil {
		return Grant{}, err
	}
	if strings.TrimSpace(grant) == "" || grant == ConfigGrant {
		return Grant{}, fmt.Errorf("a grant needs a name other than %q, which is the config's own", ConfigGrant)
	}
	policies := w.set.Accounts()
	open := p.ValidUntil.IsZero()
	// inUse is the currency of the nearest caps, other than those that are being replaced.
	inUse := ""
	for _, above := range slices.Backward(slices.Concat(w.lineage(authority), w.lineage(name))) {
		a := w.account(above)
		if p.CapsMoney() {
			p.Currency = cmp.Or(p.Currency, a.currency())
		}
		a.grants = slices.DeleteFunc(a.grants, func(g Grant) bool { return g.Account == name && g.Name == grant })
		inUse = cmp.Or(inUse, a.currency())
		most := policies[above].MaxGrantLifetime
		latest := w.now.Add(time.Duration(most))
		if most != 0 && (p.ValidUntil.IsZero() || p.ValidUntil.After(latest)) {
			if !open {
				return Grant{}, fault.Hint(fmt.Errorf("the max_grant_lifetime of %s is %s", above, most),
					"end the grant by %s", latest.Format(time.RFC3339))
			}
			p.ValidUntil = latest
		}
	}
	if err := p.Validate(); err != nil {
		return Grant{}, err
	}
	if !p.ValidUntil.IsZero() && !p.ValidUntil.After(w.now) {
		return Grant{}, fault.Hint(errors.New("the grant has already expired, so it would deny its account"),
			"give it a later end")
	}
	p.Rates = w.rates()
	_, ok := p.Rates.Convert(policy.Unit, inUse, p.Currency)
	if !ok && inUse != "" && p.CapsMoney() {
		return Grant{}, fault.Hint(refuse(policy.CurrencyMismatch,
			"%s spends %s, so a cap in %s would deny all its payments", name, inUse, p.Currency),
			"give the cap in %s, or add a rate under [rates] in the config", inUse)
	}
	old, found := w.inForce(name, grant)
	if found && !onlyLowers(old, p) {
		if err := w.mayUndo(old); err != nil {
			return Grant{}, err
		}
	}
	return w.inherited(w.issue(name, grant, p)), nil
}

// Pool is the cap on a workspace, or on one of its members.
type Pool struct {
	Workspace string `json:"workspace"`
	// Agent is the member, or empty for the pool itself. An agent that names no workspace joins this one.
	Agent  string        `json:"agent,omitzero"`
	Amount policy.Amount `json:"amount"`
	// Currency and Per default to those of the cap that is being changed. For a new cap they default to the
	// workspace's currency, or else the root's, and to "total".
	Currency string `json:"currency,omitzero"`
	Per      string `json:"per,omitzero"`
}

// SetPool issues the grant named "pool" that holds a cap. It is the act of an admin of the workspace.
// In a team, only an admin of a higher account may raise a cap that someone else set.
func (g *Guard) SetPool(ctx context.Context, pool Pool) (Grant, error) {
	return act(ctx, g, func(w *work) (Grant, error) {
		workspace := "workspace:" + pool.Workspace
		if pool.Agent == "" {
			return w.issueAsAdmin(workspace, workspace, poolGrant, w.poolPolicy(workspace, pool))
		}
		own := w.workspaceOf(pool.Agent)
		if own != "" && own != pool.Workspace && cmp.Or(w.declared(workspace), w.declared("agent:"+pool.Agent)) == nil {
			return Grant{}, fault.Hint(fmt.Errorf("agent %q belongs to workspace %q", pool.Agent, own),
				"move it in the config first")
		}
		p := w.poolPolicy("agent:"+pool.Agent, pool)
		p.Workspace = pool.Workspace
		return w.issueAsAdmin(workspace, "agent:"+pool.Agent, poolGrant, p)
	})
}

// poolPolicy gives the policy of a pool. What the request leaves out stays as it is in the account's present pool.
func (w *work) poolPolicy(account string, pool Pool) policy.Policy {
	old, _ := w.inForce(account, poolGrant)
	if len(old.Policy.Limits) > 0 {
		pool.Per = cmp.Or(pool.Per, old.Policy.Limits[0].Per)
	}
	return policy.Policy{
		Currency: cmp.Or(pool.Currency, old.Policy.Currency),
		Limits:   []policy.Limit{{Amount: &pool.Amount, Per: cmp.Or(pool.Per, "total")}},
	}
}

// RevokeGrant makes a grant deny its account until it is replaced or removed. It is an admin's act.
// The grant is named by its id, by "ACCOUNT/NAME", or by a name that only one grant in force has.
func (g *Guard) RevokeGrant(ctx context.Context, ref string) (Grant, error) {
	return g.endGrant(ctx, ref, ledger.Revoked)
}

// RemoveGrant takes a grant out of force, which may let its account spend more. It is an admin's act.
// A config grant is issued again from the config.
func (g *Guard) RemoveGrant(ctx context.Context, ref string) (Grant, error) {
	return g.endGrant(ctx, ref, ledger.Removed)
}

func (g *Guard) endGrant(ctx context.Context, ref, state string) (Grant, error) {
	return act(ctx, g, func(w *work) (Grant, error) {
		grant, err := w.grant(ref)
		if err != nil {
			return Grant{}, err
		}
		if err := w.admin(grant.Account); err != nil {
			return Grant{}, err
		}
		if grant.State != ledger.Active && grant.State != ledger.Revoked {
			return Grant{}, fault.Hint(fmt.Errorf("%s is already %s", grant.ID, grant.State),
				"'vaduno-hook grant list' shows those in force")
		}
		if err := w.mayUndo(grant); err != nil {
			return Grant{}, err
		}
		grant = w.retire(grant, state)
		p, declared := w.set.Accounts()[grant.Account]
		if declared && state == ledger.Removed && grant.Name == ConfigGrant {
			p.Rates = w.rates()
			w.issue(grant.Account, ConfigGrant, p)
		}
		return grant, nil
	})
}

func (w *work) grant(ref string) (Grant, error) {
	byID, found := w.Grant(ref)
	if found {
		return byID, nil
	}
	matches := slices.DeleteFunc(w.InForce(""), func(g Grant) bool {
		named := g.Name == ref || g.Account+"/"+g.Name == ref || g.Account == ref && g.Name == ConfigGrant
		// A name means only the grants that are in view, so that another workspace's cannot make it ambiguous.
		shared := g.Account == policy.Root || strings.HasPrefix(g.Account, "subagent:")
		return !named || !shared && !w.visibility.Sees(w.lineage(g.Account)...)
	})
	switch len(matches) {
	case 0:
		return Grant{}, fault.Hint(fmt.Errorf("grant %q: %w", ref, ErrNotFound), "'vaduno-hook grant list' shows them")
	case 1:
		return matches[0], nil
	}
	return Grant{}, fault.Hint(fmt.Errorf("%d grants are named %q", len(matches), ref),
		"give an id, or ACCOUNT/NAME as in %s/%s", matches[0].Account, matches[0].Name)
}

// Grants gives every grant ever made, oldest first. It commits a change of policies first, so the ids will last.
func (g *Guard) Grants(ctx context.Context) ([]Grant, error) {
	return transact(ctx, g, true, func(w *work) ([]Grant, error) { return w.allInherited(w.Grants()), nil })
}

// FindGrants gives the grant that ref names, as for [Guard.RevokeGrant], or the grants that judged the entry that it
// names.
func (g *Guard) FindGrants(ctx context.Context, ref string) ([]Grant, error) {
	return transact(ctx, g, true, func(w *work) (grants []Grant, err error) {
		grant, err := w.grant(ref)
		if !errors.Is(err, ErrNotFound) {
			return []Grant{w.inherited(grant)}, err
		}
		e, entryErr := w.entry(ref)
		if errors.Is(entryErr, ErrNotFound) {
			return nil, err
		}
		for _, id := range e.Grants {
			grant, found := w.Grant(id)
			if found {
				grants = append(grants, w.inherited(grant))
			}
		}
		return grants, entryErr
	})
}
