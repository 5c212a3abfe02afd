package budget

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// In a team, the root's limits and a subagent's count what every workspace spent, and a moved agent's count what it spent in
// its old one. An admin or a member is told what is left of such a limit, since that binds it, and only its own part of the rest.

// visibilityOf completes an actor's visibility. A team without workspaces has nothing to keep apart.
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

// ownPart gives the usage of a meter that is visible, and reports whether that may be less than all of it.
func (w *work) ownPart(scope ledger.Scope, m policy.Meter) (own policy.Tally, shared bool) {
	switch kind, name, _ := strings.Cut(scope.Account, ":"); {
	case !w.visibility.Confined, kind == "workspace", kind == "agent" && w.visibility.Member && name == w.visibility.Agent:
		return own, false
	case kind == "agent":
		moved := w.movedAt(scope.Account)
		if moved.IsZero() {
			return own, false
		}
		if m.Session || m.SinceReset {
			m = policy.Meter{Each: m.Each, Bucket: m.Bucket, Until: math.MaxInt64}
		}
		m.From = max(m.From, moved.UnixNano())
	case kind == policy.Root && w.visibility.Workspace != "":
		scope.Debit = w.account("workspace:" + w.visibility.Workspace).debit()
	case kind == policy.Root && w.visibility.Agent != "":
		scope.Debit = w.account("agent:" + w.visibility.Agent).debit()
	default:
		return own, true
	}
	return w.Usage(scope, m), true
}

// movedAt gives the time at which an agent last came from another workspace, or the zero time if it never did.
func (w *work) movedAt(account string) time.Time {
	if w.moves == nil {
		w.moves = map[string]time.Time{}
		last := map[string]string{}
		for _, g := range w.Grants() {
			if now := g.Policy.Workspace; now != "" {
				if before := last[g.Account]; before != "" && before != now {
					w.moves[g.Account] = g.IssuedAt
				}
				last[g.Account] = now
			}
		}
	}
	return w.moves[account]
}

// visibleUsage measures a limit's usage, and the part of it that is visible.
func (w *work) visibleUsage(p policy.Policy, l policy.Limit, scope ledger.Scope, m policy.Meter) (used, own int64, err error) {
	used, err = policy.Measure(l, w.Usage(scope, m), p.Currency, p.Rates)
	part, shared := w.ownPart(scope, m)
	if !shared {
		return used, used, err
	}
	own, ownErr := policy.Measure(l, part, p.Currency, p.Rates)
	if m.Bucket != "" && own == 0 && ownErr == nil { // Not even an error may name a merchant that only others have paid.
		return used, 0, nil
	}
	return used, min(own, used), cmp.Or(err, ownErr)
}

// reasonOf words a finding. For a limit that counts others' spending, it leaves out what is used.
func (t *trial) reasonOf(f finding) string {
	if f.Limit == nil || !t.visibility.Confined {
		return f.Reason
	}
	p, l := t.policyOf(f.grant), *f.Limit
	p.Currency = cmp.Or(p.Currency, f.account.Pinned, t.lines[f.line].Currency)
	used, own, _ := t.visibleUsage(p, l, ledger.Scope{Debit: f.account.debit(), Session: t.Session}, f.Meter) // The evaluator has found every rate.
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
	return fmt.Sprintf("this needs %s, but its limit of %s, which others share, has %s left", quantity(need), l.Describe(p.Currency), quantity(max(l.Max()-used, 0)))
}

// confine takes out of a status what is not visible, other than the limits' figures, which were measured visible.
// Whoever knows the token must still take out the accounts of other workspaces.
func (w *work) confine(s *Status, nearest string) {
	if !w.visibility.Confined {
		return
	}
	s.Warnings = nil // They are about the server's config, which only an owner can mend.
	if _, shared := w.ownPart(ledger.Scope{Debit: ledger.Debit{Account: nearest}}, policy.Meter{SinceReset: true}); shared {
		s.Models = nil
	}
	own := "workspace:" + w.visibility.Workspace
	if w.visibility.Workspace == "" {
		own = "agent:" + w.visibility.Agent
	}
	s.Circuits = slices.DeleteFunc(s.Circuits, func(c Circuit) bool {
		ever := policy.Meter{Each: "merchant", Bucket: c.Service, Until: math.MaxInt64}
		paid := func(account string) bool {
			return w.Usage(ledger.Scope{Debit: ledger.Debit{Account: account}}, ever).Calls > 0
		}
		return paid(policy.Root) && !paid(own) // It names a merchant that only others have paid.
	})
}
