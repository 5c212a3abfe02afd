package budget

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// An admin may always tighten an account's limits. In a team, only an admin of a higher account may loosen a limit that
// someone else set. On a single machine there is no such rule, because whoever can write the ledger can edit the config
// too.

// adminByToken reports whether the operator has an admin's token for this account or for its workspace.
func (w *work) adminByToken(name string) bool {
	lineage := w.lineage(name)
	return slices.ContainsFunc(w.by.Workspaces, func(workspace string) bool {
		return slices.Contains(lineage, "workspace:"+workspace)
	})
}

// admin gives an error unless the operator may change the grants of an account. The account's own list of admins
// decides, or else that of the nearest account above it. A team's owner needs to be on no list.
func (w *work) admin(name string) error {
	if w.invalid != nil {
		return refuse(policy.ConfigInvalid, "%v", w.invalid)
	}
	if w.inTeam && w.by.Owner || w.adminByToken(name) {
		return nil
	}
	for _, above := range slices.Backward(w.lineage(name)) {
		p, _ := w.set.Account(above)
		admins := p.Admins
		if admins != nil {
			if slices.Contains(admins, w.by.Name) {
				return nil
			}
			return fault.Hint(refuse(policy.AdminDenied, "%q is not among the admins of %s", w.by.Name, above),
				"ask one of them: %s", strings.Join(admins, ", "))
		}
	}
	if w.inTeam && strings.HasPrefix(name, "workspace:") {
		return refuse(policy.AdminDenied, "only the team's owner or an admin of %s may do this, and %q is neither",
			name, w.by.Name)
	}
	if !w.by.Owner {
		return refuse(policy.AdminDenied, "%s names no admins, so only the owner may do this, and %q is not the owner",
			name, w.by.Name)
	}
	return nil
}

// above gives an error unless the operator is an admin of the root or, for an agent, of its workspace. Only the
// workspace that the config names counts, because an admin can add any agent that has none to a pool of their own.
func (w *work) above(name string) error {
	agent, isAgent := strings.CutPrefix(name, "agent:")
	workspace := w.set.Agents[agent].Workspace
	if isAgent && workspace != "" && w.admin("workspace:"+workspace) == nil {
		return nil
	}
	err := w.admin(policy.Root)
	if err == nil || name == policy.Root || w.invalid != nil {
		return err
	}
	who := "the team's owner"
	admins := w.set.Root.Admins
	if len(admins) > 0 {
		who += ", or one of: " + strings.Join(admins, ", ")
	}
	return fault.Hint(refuse(policy.AdminDenied, "this could let %s spend more, which needs authority above it, "+
		"and %q has none", name, w.by.Name), "ask %s", who)
}

func (w *work) mayRaise(name string) error {
	if w.inTeam {
		return w.above(name)
	}
	return w.admin(name)
}

// mayUndo gives an error unless the admin may replace, revoke or remove a grant in force. If someone else set or
// revoked it, that takes an admin of a higher account.
func (w *work) mayUndo(g Grant) error {
	revokedByOther := g.State == ledger.Revoked && g.RevokedBy != w.by.Name
	if !w.inTeam || w.by.Owner || !revokedByOther && (g.Name == ConfigGrant || w.setAlone(g)) {
		return nil
	}
	return w.above(g.Account)
}

// setAlone reports whether the operator issued a grant and every grant that it replaced. Otherwise an admin could take
// over someone else's cap by lowering it, and then raise it.
func (w *work) setAlone(g Grant) bool {
	for _, old := range slices.Backward(w.Grants()) {
		switch {
		case old.Account != g.Account || old.Name != g.Name:
		case old.State == ledger.Removed:
			return true
		case old.IssuedBy != w.by.Name:
			return false
		}
	}
	return true
}

// mayReset gives an error unless the admin may zero the usage of an account's "total" limits. If someone else set one
// of them, that takes an admin of a higher account.
func (w *work) mayReset(name string) error {
	isTotal := func(l policy.Limit) bool { return l.Per == "total" && l.From.IsZero() && l.Until.IsZero() }
	for _, g := range w.InForce(name) {
		if w.inTeam && slices.ContainsFunc(g.Policy.Limits, isTotal) && (g.Name == ConfigGrant || !w.setAlone(g)) {
			return w.above(name)
		}
	}
	return nil
}

// onlyLowers reports whether a policy differs from an active grant's only in that its one money limit is the same or
// lower.
func onlyLowers(old Grant, p policy.Policy) bool {
	was := old.Policy
	if old.State != ledger.Active || len(was.Limits) != 1 || len(p.Limits) != 1 {
		return false
	}
	if was.Limits[0].Amount == nil || p.Limits[0].Max() > was.Limits[0].Max() {
		return false
	}
	was.Limits, was.Rates = slices.Clone(was.Limits), p.Rates
	was.Limits[0].Amount = p.Limits[0].Amount
	before, _ := fingerprint(&was)
	after, _ := fingerprint(&p)
	return before == after && p.Limits[0].Amount != nil
}

// allowedActs lists what the operator may do to the limits of an account, for [Status.May].
func (w *work) allowedActs(name string) (acts []string) {
	admin, raises := w.admin(name) == nil, w.mayRaise(name) == nil
	pool, pooled := w.inForce(name, poolGrant)
	loosens := admin && (!pooled || w.mayUndo(pool) == nil)
	lowers := loosens || admin && pool.State == ledger.Active
	for act, allowed := range map[string]bool{
		"raise": raises, "end_raise": raises || admin, "cap": lowers, "loosen": loosens,
	} {
		if allowed {
			acts = append(acts, act)
		}
	}
	slices.Sort(acts)
	return acts
}
