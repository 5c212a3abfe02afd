package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Status writes what denies spending, if anything does, and then every limit with a bar.
func Status(w io.Writer, s budget.Status) {
	if s.Frozen != "" {
		Line(w, "FROZEN: %s ('vaduno-hook unfreeze' ends it)", s.Frozen)
	}
	for _, stop := range s.Stops {
		Line(w, "%s.", capital(Stop(stop)))
		if stop.Grant != "" {
			Line(w, "  To end this, %s.", Remedy(stop))
		}
	}
	if s.LastValid && len(s.Grants) > 0 {
		Line(w, "These are the last valid limits, and all spending is denied until %s is fixed.", toFix(s))
	}
	for _, g := range s.Grants {
		own := g.Policy.PerTransaction
		g.Policy.PerTransaction = perPayment(s, g)
		Line(w, "%s", Grant(g))
		_, raised := s.PerTransaction[g.ID]
		if raised {
			Line(w, "  The cap on one payment is raised from %s.", own.In(g.Policy.Currency))
		}
		for _, l := range s.Limits {
			if l.Account == g.Account && l.Grant == g.Name {
				limit(w, s, l)
			}
		}
	}
	if len(s.Limits) == 0 && s.Blocked == "" && len(s.Stops) == 0 {
		Line(w, "No limits are set: add some under [policy] in vaduno.toml.")
	}
	if slices.ContainsFunc(s.Limits, hasEstimate) {
		Line(w, aboutEstimates)
	}
	raises(w, s)
	spendByModel(w, s.Models)
	pending(w, s.Approvals)
	if s.Holds > s.Leases {
		Line(w, "Open holds: %d, the oldest from %s. 'vaduno-hook entries --state held' lists them.", s.Holds-s.Leases,
			Clock(s.OldestHold))
	}
	if s.Leases > 0 {
		Line(w, "Running leases: %d. The meter gives back what it does not spend of them.", s.Leases)
	}
	for _, c := range s.Circuits {
		Line(w, "Circuit open: %s failed %d times in a row; next trial from %s.",
			join(" in workspace ", c.Service, c.Workspace), c.Failures,
			Clock(c.OpenUntil))
	}
	for _, warning := range s.Warnings {
		Line(w, "Warning: %s", Unsigned(warning))
	}
}

// toFix names what is wrong with an invalid config as closely as is known.
func toFix(s budget.Status) string {
	for _, stop := range s.Stops {
		if stop.Line > 0 {
			return fmt.Sprintf("line %d", stop.Line)
		}
	}
	return "the config"
}

func pending(w io.Writer, approvals []budget.Approval) {
	const most = 10
	if len(approvals) > 0 {
		Line(w, "Pending approvals: %d. 'vaduno-hook approvals' shows the calls, "+
			"and 'vaduno-hook approve ID' lets one through.", len(approvals))
	}
	for _, a := range approvals[:min(len(approvals), most)] {
		Line(w, "  %s  %s, until %s", a.ID, Intents(a.Intents), Clock(a.Expires))
	}
}

// Stop describes who cannot spend and why, as in "spending is denied for agent:ann: POLICY_REVOKED: grant trip: it was
// revoked".
func Stop(stop budget.Stop) string {
	who := "all spending is denied"
	if stop.Account != policy.Root {
		who = "spending is denied for " + stop.Account
	}
	return who + ": " + cause(stop)
}

// Fault gives the fault that denies all spending as an error, or nil if there is none.
// A freeze or a lapsed grant is no fault, because the owner chose it.
func Fault(s budget.Status) error {
	if s.Blocked == "" {
		return nil
	}
	if len(s.Stops) > 0 && s.Stops[0].Line > 0 { // Blocked then ends by saying that spending is denied.
		return errors.New("all spending is denied: " + cause(s.Stops[0]))
	}
	return errors.New("all spending is denied: " + Unsigned(s.Blocked))
}

func cause(stop budget.Stop) string {
	grant := ""
	if stop.Grant != "" {
		grant = "grant " + stop.Account + "/" + stop.Grant
	}
	return join(": ", string(stop.Code), grant, strings.TrimRight(stop.Reason, ". "))
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

func limit(w io.Writer, s budget.Status, l budget.LimitStatus) {
	if l.Raised != "" {
		l.Label += " (raised by " + l.Raised + ")"
	}
	Line(w, "  %s", join(": ", l.Label, l.Bucket, l.Session, l.Note))
	spent := l.Spent + " spent"
	if hasEstimate(l) {
		spent += " (" + l.Estimated + " of it estimated)"
	}
	if l.Stopped {
		Line(w, "    %s, %s held, nothing available", spent, l.Held)
		return
	}
	returns := ""
	if !l.Returns.IsZero() {
		returns = fmt.Sprintf("; some returns in %s (%s)", roughly(l.Returns.Sub(s.At)), Clock(l.Returns))
	}
	Line(w, "    %s  %s, %s held, %s remaining%s", bar(l, 24), spent, l.Held, l.Remaining, returns)
}

func hasEstimate(l budget.LimitStatus) bool { return strings.ContainsAny(l.Estimated, "123456789") }

// Grant names a grant, with its state and the caps that are not limits over time.
func Grant(g budget.Grant) string {
	name, p := grantName(g.Account, g.Name), g.Policy
	var notes []string
	if g.State != "active" {
		notes = append(notes, strings.ToUpper(g.State))
	}
	if p.PerTransaction != nil {
		notes = append(notes, "at most "+p.PerTransaction.In(p.Currency)+" a payment")
	}
	if p.AskAbove != nil {
		notes = append(notes, "asks above "+p.AskAbove.In(p.Currency))
	}
	if !p.ValidUntil.IsZero() {
		notes = append(notes, "valid until "+Clock(p.ValidUntil))
	}
	if len(notes) == 0 {
		return name
	}
	return name + " (" + strings.Join(notes, ", ") + ")"
}

// withUnits gives a copy of a status in which a cap that has no currency yet has the one that it is expected to get.
func withUnits(s budget.Status) budget.Status {
	s.Limits = slices.Clone(s.Limits)
	for i, l := range s.Limits {
		s.Limits[i].Unit = cmp.Or(l.Unit, l.ExpectedUnit)
	}
	return s
}

func grantName(account, name string) string {
	if name == budget.ConfigGrant {
		return account
	}
	return account + "/" + name
}

// Limits describes a policy's limits over time.
func Limits(p policy.Policy) string {
	return strings.Join(each(p.Limits, func(l policy.Limit) string { return l.Describe(p.Currency) }), "; ")
}

// bar draws spent, held and remaining. Any usage at all shows as at least one cell.
func bar(l budget.LimitStatus, width int) string {
	most, _ := policy.ParseAmount(l.Max)
	cells := func(figure string) int {
		n, err := policy.ParseAmount(figure)
		if err != nil || n >= most {
			return width
		}
		cell := cmp.Or(most/policy.Amount(width), 1)
		return int((n + cell - 1) / cell)
	}
	spent := min(cells(l.Spent), width)
	held := min(cells(l.Held), width-spent)
	return strings.Repeat("█", spent) + strings.Repeat("▒", held) + strings.Repeat("░", width-spent-held)
}

// PoolLimit is a limit of a workspace, or of one of its members.
type PoolLimit struct {
	Workspace string `json:"workspace"`
	budget.LimitStatus
}

// Pools gives the limits of one workspace and its members, or those of every workspace if only is empty.
func Pools(s budget.Status, only string) (rows []PoolLimit) {
	for _, l := range s.Limits {
		workspace := s.WorkspaceOf(l.Account)
		if workspace != "" && (only == "" || only == workspace) {
			rows = append(rows, PoolLimit{workspace, l})
		}
	}
	slices.SortStableFunc(rows, func(a, b PoolLimit) int { return cmp.Compare(a.Workspace, b.Workspace) })
	return rows
}
