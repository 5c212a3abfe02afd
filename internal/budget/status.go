package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Status is where every limit stands.
type Status struct {
	At     time.Time     `json:"at"`
	Limits []LimitStatus `json:"limits"`
	// Grants are the policies in force, from the root down.
	Grants []Grant `json:"grants"`
	// Raises are those that are active. The figures of Limits include them, and the policies of Grants do not.
	Raises []RaiseStatus `json:"raises,omitzero"`
	// PerTransaction gives the cap on one payment of each grant whose own cap a raise has lifted, by the grant's id.
	PerTransaction map[string]policy.Amount `json:"per_transaction,omitzero"`
	// May lists what the operator may do to each account, if [StatusQuery.May] asks for it. The acts are to "raise"
	// its limits, to "end_raise", to "cap" it with a new or a lower pool, and to "loosen" or remove its pool.
	May map[string][]string `json:"may,omitzero"`
	// Approvals are those that wait for a person, oldest first.
	Approvals []Approval `json:"approvals,omitzero"`
	// Frozen is why all spending is frozen, if it is.
	Frozen string `json:"frozen,omitzero"`
	// Holds counts the calls that are reserved and not settled, up to 10,000. OldestHold is when the oldest was
	// reserved.
	Holds      int       `json:"holds"`
	OldestHold time.Time `json:"oldest_hold,omitzero"`
	// Leases counts those of the holds that a running meter is spending, and will settle by itself.
	Leases int `json:"leases,omitzero"`
	// Models is the metered spend of the last 24 hours, the costliest model first. It is that of the caller's nearest
	// account, or of the workspace whose admin is asking, or else of all accounts.
	Models []ModelSpend `json:"models,omitzero"`
	// Circuits are the breakers that are open.
	Circuits []Circuit `json:"circuits,omitzero"`
	// Blocked says why all spending is denied, if a fault is the cause. Code is that fault's code.
	Blocked string      `json:"blocked,omitzero"`
	Code    policy.Code `json:"code,omitzero"`
	// Stops are the reasons, other than a freeze, for which an account can spend nothing now.
	// Faults come first, then the grants that are expired, revoked or not yet valid, and then money that has no rate.
	Stops []Stop `json:"stops,omitzero"`
	// LastValid says that the config is invalid, so that Grants and Limits are the last valid ones.
	LastValid bool     `json:"last_valid,omitzero"`
	Warnings  []string `json:"warnings,omitzero"`
}

// Stop is a reason for which every payment that debits an account is denied.
type Stop struct {
	Code policy.Code `json:"code"`
	// Account is [policy.Root] if all spending is denied.
	Account string `json:"account"`
	// Grant is the name of the grant that denies the account. It is empty for any other cause.
	Grant string `json:"grant,omitzero"`
	// Reason is the cause in words, without the code, the account or the grant.
	Reason string `json:"reason"`
	// Line is the line of the config that must be fixed, if one is the cause.
	Line int `json:"line,omitzero"`
}

// Block records a fault that denies all spending. It goes first among the status's stops.
func (s *Status) Block(code policy.Code, reason string) {
	s.Code, s.Blocked = code, word(code, reason)
	s.Stops = slices.Insert(s.Stops, 0, Stop{Code: code, Account: policy.Root, Reason: reason})
	s.LastValid = s.LastValid || code == policy.ConfigInvalid
}

// BlockBy is [Status.Block] for a fault that is an error. If the error is about a line of the config, the status names
// the line.
func (s *Status) BlockBy(code policy.Code, err error) {
	s.Block(code, err.Error())
	var placed interface{ LineNumber() int }
	if errors.As(err, &placed) && placed.LineNumber() > 0 {
		s.Stops[0].Line = placed.LineNumber()
		s.Blocked += fmt.Sprintf(" So all spending is denied until line %d is fixed.", placed.LineNumber())
	}
}

// LimitStatus is one allowance. Its figures are decimal strings in Unit.
type LimitStatus struct {
	Account string `json:"account"`
	Grant   string `json:"grant"`
	// Unit is a currency, "credits" or "calls". It is empty for money until the account's currency is pinned.
	Unit string `json:"unit"`
	// ExpectedUnit is set only while Unit is empty. It is the currency that the account's first payment gets if it
	// names none.
	ExpectedUnit string `json:"expected_unit,omitzero"`
	Per          string `json:"per"`
	// Each and Bucket name one allowance of an "each" limit. With nothing used, the limit has one row with no bucket.
	Each   string `json:"each,omitzero"`
	Bucket string `json:"bucket,omitzero"`
	// Session is the session that a "session" limit is shown for.
	Session string `json:"session_id,omitzero"`
	// Label is the limit in words.
	Label string `json:"label"`
	Max   string `json:"max"`
	// Raised is the part of Max that comes from raises, and will lapse with them.
	Raised string `json:"raised,omitzero"`
	// Spent includes failed payments and what running leases have been billed, and is net of refunds.
	Spent     string `json:"spent"`
	Held      string `json:"held"`
	Remaining string `json:"remaining"`
	// Returns is when the oldest usage stops counting.
	Returns time.Time `json:"returns,omitzero"`
	// Dormant says that the present moment is outside the limit's own dates.
	Dormant bool `json:"dormant,omitzero"`
	// Stopped says that a grant or a missing rate among [Status.Stops] denies the account.
	// Remaining is then zero.
	Stopped bool `json:"stopped,omitzero"`
	// Note says in words why the limit does not apply now, cannot be measured, or has less left than Spent and Held
	// explain.
	Note string `json:"note,omitzero"`
	// Estimated is the part of Spent that is a guess. It is empty if the estimates were not read.
	Estimated string `json:"estimated,omitzero"`
}

// StatusQuery narrows a [Status]. The zero value is every account.
type StatusQuery struct {
	// Caller keeps only the accounts that it would debit, and counts only its own holds.
	Caller *Caller
	// Session is the session to show "session" limits for. It defaults to that of the newest entry.
	Session string
	// May asks for [Status.May].
	May bool
	// SkipEstimates leaves out [LimitStatus.Estimated], which takes longer to read as the journal grows.
	SkipEstimates bool
}

// shownHolds bounds the holds that a status reads, so that it does not delay payments. Older holds are reported as
// spent.
const shownHolds = 10_000

// Status reports every limit, and changes nothing.
func (g *Guard) Status(ctx context.Context, q StatusQuery) (Status, error) {
	live := g.progress(ctx)
	r, err := transact(ctx, g, false, func(w *work) (reading, error) { return w.status(q, g.actor, live) })
	if err == nil && !q.SkipEstimates {
		r.addEstimates(ctx, g.store)
	}
	return r.Status, err
}

// reading is a status without its estimates. It holds what is needed to add them after the transaction has ended.
type reading struct {
	Status
	moment     ledger.Moment
	visibility actor.Visibility
	// modelsOf is the account whose models the status shows.
	modelsOf string
	// estimators has a function for each of the limits, which gives its [LimitStatus.Estimated].
	estimators []func(ledger.Postings) string
}

func (r *reading) addEstimates(ctx context.Context, store ledger.Store) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	estimates, err := ledger.ReadEstimates(ctx, store, r.moment, r.visibility.Shares)
	recent := policy.Meter{From: modelsSince(r.At).UnixNano(), Until: math.MaxInt64}
	if err == nil && estimates.Usage(ledger.Scope{Debit: ledger.Debit{Account: r.modelsOf}}, recent).Calls > 0 {
		err = r.addEstimatesOfModels(ctx, store)
	}
	switch {
	case err == nil:
		for i, estimator := range r.estimators {
			r.Limits[i].Estimated = estimator(estimates)
		}
	case ctx.Err() != nil:
		// A journal that an earlier release wrote has no summaries of estimates until something has read it all.
		r.Warnings = append(r.Warnings, "vaduno: estimates are not shown, because the journal has not all been "+
			"read yet. Run 'vaduno-hook report' once to finish that.")
	default:
		r.Warnings = append(r.Warnings, "vaduno: estimates are not shown, because "+fault.Line(err))
	}
}

func (w *work) status(q StatusQuery, asker func() actor.Actor, live liveRuns) (reading, error) {
	if w.invalid != nil && !reflect.ValueOf(w.set).IsZero() {
		// The ledger has the policies of the last payment, and the last valid ones may be newer.
		// If they are not valid after all, nothing is adopted and the ledger's own are shown.
		_ = w.adoptPolicies()
	}
	state, held := w.State(), slices.DeleteFunc(w.HeldEntries(shownHolds), func(e Entry) bool { return !w.sees(e) })
	counted, nearest := held, policy.Root
	s := reading{moment: w.Moment(), visibility: w.visibility}
	s.Status = Status{At: w.now, Frozen: state.Frozen, Grants: w.allInherited(w.InForce(""))}
	if w.invalid != nil {
		s.BlockBy(policy.ConfigInvalid, w.invalid)
	}
	if state.Doubt != "" {
		s.Block(policy.HydrationRequired, state.Doubt)
	}
	if q.Caller != nil {
		own, unknown := w.accountsOf(*q.Caller)
		if unknown != nil && w.invalid == nil { // The invalid config may be the one that declares the name.
			return s, refuse(unknown.code, "%s", unknown.reason)
		}
		s.Grants = slices.DeleteFunc(s.Grants, func(g Grant) bool { return !slices.Contains(own.names(), g.Account) })
		nearest = own[len(own)-1].Name
		counted = slices.DeleteFunc(slices.Clone(held), func(e Entry) bool {
			return !slices.ContainsFunc(e.Accounts, func(d ledger.Debit) bool { return d.Account == nearest })
		})
	} else {
		s.Warnings = w.lostAccounts()
		by := asker()
		if !by.Owner && len(by.Workspaces) > 0 { // A team's admin sees the models of one workspace.
			nearest = "workspace:" + by.Workspaces[0]
		}
	}
	slices.SortStableFunc(s.Grants, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(depth(a.Account), depth(b.Account)), cmp.Compare(a.Account, b.Account))
	})
	if !w.inTeam { // The folders in a team's config are on its members' machines.
		s.Warnings = append(s.Warnings, missingProjects(s.Grants)...)
	}
	lapsed := append(w.lapsed(s.Grants), w.unconverted(s.Grants)...)
	s.Stops = append(s.Stops, lapsed...)
	session := cmp.Or(q.Session, w.newestSession())
	s.Approvals = slices.DeleteFunc(w.PendingApprovals(w.now), func(a Approval) bool {
		return q.Caller != nil && !slices.Contains(a.Accounts, nearest)
	})
	holds := live.holds(held)
	for i, grant := range s.Grants {
		if i == 0 || grant.Account != s.Grants[i-1].Account {
			for _, r := range w.raisesOf(grant.Account) {
				s.Raises = append(s.Raises, w.raiseStatus(r))
			}
		}
		// A caller debits all of its accounts at once, so a stop on one leaves nothing to spend in any.
		stopped := slices.ContainsFunc(lapsed, func(stop Stop) bool {
			return q.Caller != nil || slices.Contains(w.lineage(grant.Account), stop.Account)
		})
		w.addLimits(&s, grant, session, holds, stopped)
	}
	s.PerTransaction = w.raisedCaps(s.Grants)
	if q.May {
		w.by, s.May = asker(), map[string][]string{}
		for _, g := range s.Grants {
			s.May[g.Account] = w.allowedActs(g.Account)
		}
	}
	s.Holds = len(counted)
	if s.Holds > 0 {
		s.OldestHold = counted[len(counted)-1].At
	}
	for _, e := range counted {
		if w.now.Before(e.Lease) {
			s.Leases++
		}
	}
	s.Models, s.modelsOf = w.spendByModel(nearest, held, live), nearest
	s.Circuits = slices.DeleteFunc(w.Circuits(), func(c Circuit) bool {
		return c.OpenUntil.IsZero() || w.set.Breaker == nil
	})
	w.confine(&s.Status, nearest)
	return s, nil
}

// lapsed gives a stop for each grant that is expired, revoked or not yet valid.
func (w *work) lapsed(grants []Grant) (stops []Stop) {
	for _, g := range grants {
		for _, f := range policy.Evaluate(w.policyOf(g), policy.Intent{}, policy.Usage{}, w.now) {
			if f.Code == policy.PolicyNotYetValid || f.Code == policy.PolicyExpired || f.Code == policy.PolicyRevoked {
				stops = append(stops, Stop{Code: f.Code, Account: g.Account, Grant: g.Name, Reason: f.Reason})
			}
		}
	}
	return stops
}

// missingProjects warns of each projects folder that is not there. A mistyped one leaves the real folder without its
// caps.
func missingProjects(grants []Grant) (warnings []string) {
	for _, g := range grants {
		for _, folder := range g.Policy.Projects {
			problem := "is not a folder"
			info, err := os.Stat(folder)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				problem = "does not exist"
			case err != nil:
				problem = "cannot be reached"
			case info.IsDir():
				continue
			}
			warnings = append(warnings, fmt.Sprintf("vaduno: %s lists %s under projects, which %s. "+
				"If the project is somewhere else, this agent's caps do not apply to it.", g.Account, text.Safe(folder),
				problem))
		}
	}
	return warnings
}

func depth(account string) int {
	kind, _, _ := strings.Cut(account, ":")
	return slices.Index([]string{policy.Root, "workspace", "agent", "subagent"}, kind)
}

// lostAccounts warns of each account that was in use lately and is no longer in the config.
func (w *work) lostAccounts() (warnings []string) {
	seen := w.set.Accounts()
	for _, g := range w.Grants() {
		_, ok := seen[g.Account]
		if !ok && w.invalid == nil {
			seen[g.Account] = g.Policy
			warnings = append(warnings, w.warnOfLostUsage(g.Account)...)
		}
	}
	return warnings
}

func (w *work) newestSession() (session string) {
	const lookBack = 64
	w.Events(max(w.Head().Seq, lookBack)-lookBack+1, func(e Event) bool {
		if e.Entry != nil && e.Entry.Tool != recordTool && w.sees(*e.Entry) {
			session = e.Entry.Session
		}
		return true
	})
	return session
}

func (w *work) addLimits(s *reading, g Grant, session string, holds Holds, stopped bool) {
	p, a := w.policyOf(g), w.Account(g.Account)
	scope := ledger.Scope{Debit: ledger.Debit{Account: a.Name, Epoch: a.Epoch}, Session: session}
	named := p.Currency
	if named == "" && p.CapsMoney() {
		var above accounts
		for _, name := range w.lineage(a.Name) {
			above = append(above, w.account(name))
		}
		p.Currency = above.currency()
	}
	for n, l := range p.Limits {
		m, applies, _ := policy.Window(l, p.Timezone, w.now)
		var buckets []string
		if l.Each != "" {
			buckets = slices.DeleteFunc(w.Buckets(a.Name, l.Each), func(bucket string) bool {
				m.Bucket = bucket
				_, own, err := w.visibleUsage(p, l, scope, m)
				return own == 0 && err == nil
			})
		}
		for i := range max(len(buckets), 1) {
			row := LimitStatus{
				Account: a.Name, Grant: g.Name, Per: l.Per, Each: l.Each, Label: l.Describe(named), Dormant: !applies,
				Stopped: stopped,
			}
			m.Bucket = ""
			if len(buckets) > 0 {
				m.Bucket, row.Bucket = buckets[i], cmp.Or(buckets[i], "unknown")
			}
			extra := l.Max() - g.Policy.Limits[n].Max()
			if extra > 0 {
				row.Raised = policy.Amount(extra).String()
			}
			if m.Session {
				row.Session = session
			}
			if !applies {
				row.Note = "does not apply now"
			}
			s.estimators = append(s.estimators, w.measure(&row, p, l, scope, m, holds))
			if named == "" && l.Amount != nil {
				row.Unit, row.ExpectedUnit = "", row.Unit
			}
			s.Limits = append(s.Limits, row)
		}
	}
}

// measure fills in the figures of a row, and gives the function that works out its estimated part.
func (w *work) measure(
	row *LimitStatus, p policy.Policy, l policy.Limit, scope ledger.Scope, m policy.Meter, holds Holds,
) func(ledger.Postings) string {
	used, own, err := w.visibleUsage(p, l, scope, m)
	onHold, _ := policy.Measure(l, holds.Reserved.Usage(scope, m), p.Currency, p.Rates)
	billed, _ := policy.Measure(l, holds.Billed.Usage(scope, m), p.Currency, p.Rates)
	reserved := max(onHold-billed, 0)
	remaining := max(l.Max()-used, 0)
	if err != nil {
		row.Note, remaining = err.Error(), 0
	}
	if row.Stopped {
		remaining = 0
	}
	figure := func(n int64) string { return strconv.FormatInt(n, 10) }
	switch {
	case l.Amount != nil:
		row.Unit, figure = p.Currency, func(n int64) string { return policy.Amount(n).String() }
	case l.Credits != nil:
		row.Unit = "credits"
	default:
		row.Unit = "calls"
	}
	spent := max(own-reserved, 0)
	row.Max, row.Spent, row.Held, row.Remaining = figure(l.Max()), figure(spent), figure(reserved), figure(remaining)
	if own < used {
		row.Note = cmp.Or(row.Note, "others share it, and spent and held leave out their part")
	}
	less := func(t policy.Tally) bool { n, _ := policy.Measure(l, t, p.Currency, p.Rates); return n < used }
	oldest, found := w.Blocker(scope.Account, m, less)
	if found && used > 0 && !row.Stopped {
		row.Returns = policy.Frees(l, p.Timezone, oldest).UTC()
	}
	return func(estimates ledger.Postings) string {
		guesses := estimates.Usage(scope, m).Plus(holds.Guessed.Usage(scope, m))
		guessed, _ := policy.Measure(l, policy.Tally{Money: guesses.Money}, p.Currency, p.Rates)
		return figure(min(guessed, spent))
	}
}

// WorkspaceOf gives the name of a workspace's account, or of the workspace that an agent's account belongs to. It is
// empty for any other account.
func (s Status) WorkspaceOf(account string) (workspace string) {
	name, ok := strings.CutPrefix(account, "workspace:")
	if ok {
		return name
	}
	for _, g := range s.Grants {
		if g.Account == account && g.Policy.Workspace != "" && (workspace == "" || g.Name == ConfigGrant) {
			workspace = g.Policy.Workspace
		}
	}
	return workspace
}
