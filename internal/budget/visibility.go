package budget

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// In a team, some limits count the spending of several workspaces: those of the root, of a subagent, and of an agent
// that has moved from another workspace. An admin or a member sees how much is left of such a limit, because it applies
// to them too. Of what was spent, they see only their own part.

// visibilityOf fills in the workspace of a member's agent. In a team without workspaces, everything is visible.
func (w *work) visibilityOf(s actor.Visibility) actor.Visibility {
	if len(w.set.Workspaces) == 0 {
		return actor.Visibility{}
	}
	if s.Agent != "" && s.Workspace == "" {
		s.Workspace = w.workspaceOf(s.Agent)
	}
	return s
}

// sees reports whether an entry is visible.
func (w *work) sees(e Entry) bool { return w.visibility.Shares(e.AccountNames()...) }

// ownPart gives the visible part of a limit's usage. If shared is false, all of the usage is visible and own is not
// set.
func (w *work) ownPart(scope ledger.Scope, m policy.Meter) (own policy.Tally, shared bool) {
	switch kind, name, _ := strings.Cut(scope.Account, ":"); {
	case !w.visibility.Confined, kind == "workspace",
		kind == "agent" && w.visibility.Member && name == w.visibility.Agent:
		return own, false
	case kind == "agent":
		stays := w.staysOf(scope.Account)
		if slices.Equal(stays, []stay{{math.MinInt64, math.MaxInt64}}) {
			return own, false
		}
		for _, s := range stays {
			part := policy.Meter{
				Each: m.Each, Bucket: m.Bucket, From: max(m.From, s.from), Until: min(m.Until, s.until),
			}
			if part.From < part.Until {
				own = own.Plus(w.Usage(scope, part))
			}
		}
		return own, true
	case kind == policy.Root && w.visibility.Workspace != "":
		scope.Debit = w.account("workspace:" + w.visibility.Workspace).debit()
	case kind == policy.Root && w.visibility.Agent != "":
		scope.Debit = w.account("agent:" + w.visibility.Agent).debit()
	default:
		return own, true
	}
	return w.Usage(scope, m), true
}

// stay is a time that an agent spent in a workspace, in Unix nanoseconds. It does not include until.
type stay struct{ from, until int64 }

// staysOf gives the times for which an agent has been in the visible workspace. Its grants tell when it moved.
func (w *work) staysOf(account string) []stay {
	if w.stays != nil {
		return w.stays[account]
	}
	w.stays = map[string][]stay{}
	// named has the workspace that the latest grant of each account and name gave.
	named := map[[2]string]string{}
	for _, g := range w.Grants() {
		stays, seen := w.stays[g.Account]
		at := int64(math.MinInt64)
		if seen {
			at = g.IssuedAt.UnixNano()
		}
		named[[2]string{g.Account, g.Name}] = g.Policy.Workspace
		workspace := cmp.Or(named[[2]string{g.Account, ConfigGrant}], named[[2]string{g.Account, poolGrant}])
		wasHere := len(stays) > 0 && stays[len(stays)-1].until == math.MaxInt64
		switch isHere := workspace == w.visibility.Workspace; {
		case isHere && !wasHere:
			stays = append(stays, stay{at, math.MaxInt64})
		case wasHere && !isHere:
			stays[len(stays)-1].until = at
		}
		w.stays[g.Account] = stays
	}
	return w.stays[account]
}

// visibleUsage measures a limit's usage, and the part of it that is visible.
func (w *work) visibleUsage(
	p policy.Policy, l policy.Limit, scope ledger.Scope, m policy.Meter,
) (used, own int64, err error) {
	used, err = policy.Measure(l, w.Usage(scope, m), p.Currency, p.Rates)
	part, shared := w.ownPart(scope, m)
	if !shared {
		return used, used, err
	}
	own, ownErr := policy.Measure(l, part, p.Currency, p.Rates)
	// The error is dropped, because it would reveal a merchant that only others have paid.
	if m.Bucket != "" && own == 0 && ownErr == nil {
		return used, 0, nil
	}
	return used, min(own, used), cmp.Or(err, ownErr)
}

// reasonOf gives the reason for a finding. For a limit that counts others' spending, it leaves out what is used.
func (j *judgement) reasonOf(f finding) string {
	if f.Limit == nil || !j.visibility.Confined {
		return f.Reason
	}
	p, l := j.policyOf(f.grant), *f.Limit
	p.Currency = cmp.Or(p.Currency, j.lines[f.line].Currency)
	used, own := j.usageOf(f)
	if own == used {
		return f.Reason
	}
	quantity := func(n int64) string {
		if l.Amount != nil {
			return policy.Amount(n).In(p.Currency)
		}
		return strconv.FormatInt(n, 10)
	}
	need, _ := policy.Measure(l, f.need, p.Currency, p.Rates)
	return fmt.Sprintf("this needs %s, but its limit of %s, which others share, has %s left", quantity(need),
		l.Describe(p.Currency), quantity(max(l.Max()-used, 0)))
}

// overspentWithOthers reports whether a finding's limit is past its end, and counts spending that is not visible. Its
// shortfall then tells more than that nothing is left.
func (j *judgement) overspentWithOthers(f finding) bool {
	if f.Limit == nil || !j.visibility.Confined || ledger.IsRun(f.account.Name) {
		return false
	}
	used, own := j.usageOf(f)
	return own < used && used > f.Limit.Max()
}

// usageOf measures the limit of a finding, and the part of it that is visible.
func (j *judgement) usageOf(f finding) (used, own int64) {
	p := j.policyOf(f.grant)
	p.Currency = cmp.Or(p.Currency, j.lines[f.line].Currency)
	// Evaluate has already found every rate, so measuring cannot fail.
	used, own, _ = j.visibleUsage(p, *f.Limit, ledger.Scope{Debit: f.account.debit(), Session: j.Session}, f.Meter)
	return used, own
}

// confine removes from a status the warnings, models and circuits that the caller may not see. The limits' figures
// already count only what is visible. The server must still remove the accounts of other workspaces.
func (w *work) confine(s *Status, nearest string) {
	if !w.visibility.Confined {
		return
	}
	s.Warnings = nil // They are about the server's config, which only an owner can mend.
	_, shared := w.ownPart(ledger.Scope{Debit: ledger.Debit{Account: nearest}}, policy.Meter{})
	if shared {
		s.Models = nil
	}
	s.Circuits = slices.DeleteFunc(s.Circuits, func(c Circuit) bool { return c.Workspace != w.visibility.Workspace })
}

// knownAgent gives the admin of a workspace one and the same error for the account of an agent that is not declared,
// and for that of another workspace's agent. Any other account passes.
func (w *work) knownAgent(account string) error {
	agent, isAgent := strings.CutPrefix(account, "agent:")
	if !isAgent || agent == "" || !w.visibility.Confined {
		return nil
	}
	_, declared := w.set.Agents[agent]
	workspace := w.workspaceOf(agent)
	if declared && (workspace == "" || workspace == w.visibility.Workspace || w.admin(account) == nil) {
		return nil
	}
	return refuse(policy.AdminDenied, "workspace %q has no agent %q", w.visibility.Workspace, agent)
}
