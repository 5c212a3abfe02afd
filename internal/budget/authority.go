package budget

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// An admin may always narrow an account. In a team, to widen what someone else set needs authority above that account.
// On a single machine there is no such rule, because whoever can write the ledger can edit the config too.

// adminByToken reports whether the operator's token is that of the workspace which an account is, or draws on.
func (w *work) adminByToken(name string) bool {
	lineage := w.lineage(name)
	return slices.ContainsFunc(w.by.Workspaces, func(workspace string) bool { return slices.Contains(lineage, "workspace:"+workspace) })
}

// admin refuses an operator who may not change the grants of an account. The nearest list of admins decides.
func (w *work) admin(name string) error {
	if w.invalid != nil {
		return refuse(policy.ConfigInvalid, "%v", w.invalid)
	}
	if w.adminByToken(name) {
		return nil
	}
	policies := w.set.Accounts()
	for _, above := range slices.Backward(w.lineage(name)) {
		if admins := policies[above].Admins; admins != nil {
			if slices.Contains(admins, w.by.Name) {
				return nil
			}
			return fault.Hint(refuse(policy.AdminDenied, "%q is not among the admins of %s", w.by.Name, above), "ask one of them: %s", strings.Join(admins, ", "))
		}
	}
	if !w.by.Owner {
		return refuse(policy.AdminDenied, "%s names no admins, so only the owner may do this, and %q is not the owner", name, w.by.Name)
	}
	return nil
}

// above refuses an operator who is not an admin of the root or, for an agent, of its workspace. Only the workspace in the config
// counts, since an admin can make any other agent a member of a pool.
func (w *work) above(name string) error {
	agent, isAgent := strings.CutPrefix(name, "agent:")
	if workspace := w.set.Agents[agent].Workspace; isAgent && workspace != "" && w.admin("workspace:"+workspace) == nil {
		return nil
	}
	if err := w.admin(policy.Root); err == nil || name == policy.Root || w.invalid != nil {
		return err
	}
	who := "the team's owner"
	if admins := w.set.Root.Admins; len(admins) > 0 {
		who = "one of: " + strings.Join(admins, ", ")
	}
	return fault.Hint(refuse(policy.AdminDenied, "this could let %s spend more, which needs authority above it, and %q has none", name, w.by.Name), "ask %s", who)
}

func (w *work) mayRaise(name string) error {
	if w.inTeam {
		return w.above(name)
	}
	return w.admin(name)
}

// mayUndo refuses an admin who may not replace, revoke or remove a grant in force, because someone else set or revoked it.
func (w *work) mayUndo(g Grant) error {
	if !w.inTeam || (g.State != ledger.Revoked || g.RevokedBy == w.by.Name) && (g.Name == ConfigGrant || w.setAlone(g)) {
		return nil
	}
	return w.above(g.Account)
}

// setAlone reports whether the operator issued a grant and all that it replaced. So to lower another's cap does not make it one's own.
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

// mayReset refuses an admin who may not zero the "total" limits of an account, because someone else set one of them.
func (w *work) mayReset(name string) error {
	isTotal := func(l policy.Limit) bool { return l.Per == "total" && l.From.IsZero() && l.Until.IsZero() }
	for _, g := range w.InForce(name) {
		if w.inTeam && slices.ContainsFunc(g.Policy.Limits, isTotal) && (g.Name == ConfigGrant || !w.setAlone(g)) {
			return w.above(name)
		}
	}
	return nil
}

// onlyLowers reports whether a policy is an active grant's own, but for one money limit that is no higher.
func onlyLowers(old Grant, p policy.Policy) bool {
	was := old.Policy
	if old.State != ledger.Active || len(was.Limits) != 1 || len(p.Limits) != 1 || was.Limits[0].Amount == nil || p.Limits[0].Max() > was.Limits[0].Max() {
		return false
	}
	was.Limits, was.Rates = slices.Clone(was.Limits), p.Rates
	was.Limits[0].Amount = p.Limits[0].Amount
	before, _ := fingerprint(&was)
	after, _ := fingerprint(&p)
	return before == after && p.Limits[0].Amount != nil
}
