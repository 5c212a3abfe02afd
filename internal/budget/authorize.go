package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// maxIntents bounds the work of one transaction.
const maxIntents = 1000

// Authorize judges a request and, unless it denies it, reserves all of it durably.
// It never fails: what it cannot decide within four seconds, it denies.
func (g *Guard) Authorize(ctx context.Context, req Request) Decision {
	d := g.decide(ctx, req, true)
	if d.Verdict == Deny && d.Gates == nil && req.Tool != MeterTool { // Only a denial that was journalled has gates.
		g.inbox.Denied(req.Session, req.ID)
	}
	return d
}

// Check gives the decision that [Guard.Authorize] would give now, and changes nothing.
func (g *Guard) Check(ctx context.Context, req Request) Decision {
	d := g.decide(ctx, req, false)
	if d.Queued { // Nothing was queued, so no approval has this id.
		d.Reason = strings.ReplaceAll(d.Reason, d.Approval, "ID")
	}
	d.Entry, d.Approval, d.Queued = "", "", false
	return d
}

func (g *Guard) decide(ctx context.Context, req Request, commit bool) (d Decision) {
	switch {
	case len(req.Intents) == 0:
		d = Decision{Verdict: None}
	case req.ID == "":
		d = Denied(policy.PayloadInvalid, "a call that spends needs a tool_use_id, or it could never be settled")
	case len(req.Intents) > 1 && (req.Slice != nil || req.MayBeHeld):
		d = Denied(policy.PayloadInvalid, "a request for a lease, or for a payment that may be held, must have one intent")
	case len(req.Intents) > maxIntents:
		return Denied(policy.IntentResolveFailed, fmt.Sprintf("one call may hold at most %d payments or operations", maxIntents))
	default:
		var err error
		if d, err = g.reserve(ctx, req, commit); err != nil {
			d = undecided(err)
		}
	}
	d.ToolUseID = req.ID
	if d.Intents == nil {
		for _, in := range req.Intents {
			d.Intents = append(d.Intents, in.Priced(""))
		}
	}
	return d
}

func (g *Guard) reserve(ctx context.Context, req Request, commit bool) (Decision, error) {
	ctx, cancel := context.WithTimeout(ctx, decideTimeout)
	defer cancel()
	refused, err := g.refusedHolds(ctx)
	if err != nil {
		return Decision{}, err
	}
	var consulted *Approval
	d, err := transact(ctx, g, commit, func(w *work) (Decision, error) {
		if doubt := w.State().Doubt; doubt != "" {
			return DeniedBy(policy.HydrationRequired, fault.Hint(errors.New(doubt), "import a whole export into a new home, "+
				"or accept that those rows no longer count with 'vaduno-hook hydrate --accept-loss'")), nil
		}
		for _, h := range refused {
			w.settle(Settlement{Call: Call{ID: h.ToolUseID, Session: h.Session, Transcript: h.Transcript}, Outcome: NeverRan}, w.now)
		}
		d := w.authorize(req, !commit)
		d.Warnings, consulted = w.warnings, w.consulted
		if commit && d.Verdict != Deny && req.Tool != MeterTool {
			return d, g.inbox.Await(req.Session, req.ID)
		}
		return d, nil
	})
	for _, h := range refused {
		if commit && err == nil {
			g.inbox.Forget(h.Session, h.ToolUseID)
		}
	}
	if commit && err == nil && consulted != nil {
		g.updateCall(ctx, *consulted, req)
	}
	return d, err
}

// objection is one reason to deny a call, or to ask about it.
type objection struct {
	code   policy.Code
	reason string
	ask    bool
}

func object(code policy.Code, format string, args ...any) *objection {
	return &objection{code: code, reason: fmt.Sprintf(format, args...)}
}

// trial is a request while it is being judged. Every check runs, and the first objection gives the code.
type trial struct {
	*work
	Request
	accounts   accounts
	lines      []ledger.Line
	objections []objection
	findings   []finding
	// nearCap holds a warning for each of the limits that this call would take past 80%.
	nearCap []string
	// queued says that the call has put a new approval in the queue.
	queued bool
}

func (t *trial) raise(objections ...*objection) {
	for _, o := range objections {
		if o != nil {
			t.objections = append(t.objections, *o)
		}
	}
}

func (w *work) authorize(req Request, onlyCheck bool) Decision {
	t := &trial{work: w, Request: req}
	var unknown *objection
	t.accounts, unknown = w.accountsOfCall(req.Call)
	for _, in := range req.Intents {
		in.Charged, in.TrustCharged = 0, false
		t.lines = append(t.lines, ledger.Line{Intent: w.price(in, t.accounts, t.accounts.currency())})
	}
	if w.invalid != nil {
		t.raise(object(policy.ConfigInvalid, "%v", w.invalid))
	}
	if first, seen := w.EntryOfCall(req.Session, req.ID); seen {
		if req.Slice != nil && !first.Lease.IsZero() {
			return t.sameLease(first)
		}
		if len(t.objections) == 0 && t.isSameCall(first) {
			return t.sameAnswer(first)
		}
		t.raise(t.repeatedID(first))
	}
	if reason := w.State().Frozen; reason != "" {
		t.raise(object(policy.Frozen, "the owner has frozen all spending: %s", reason))
	}
	t.raise(unknown)
	if req.MayBeHeld && len(t.objections) == 0 && t.lines[0].Deny == "" {
		if e, found := t.cover(); found {
			return Decision{Verdict: Authorized, Entry: e.ID, AlreadyHeld: true, Intents: ledger.Intents(t.lines), Accounts: t.accounts.names()}
		}
	}
	t.checkRules()
	t.checkKeys()
	t.checkRepeats()
	t.checkPolicies()
	t.checkCircuits()
	t.checkClaims()
	var room *Room
	if onlyCheck && req.Slice != nil {
		room = t.room()
	}
	d := t.conclude()
	d.Room = room
	return d
}

func (t *trial) checkRules() {
	for _, l := range t.lines {
		if l.Deny != "" {
			t.raise(object(l.Deny, "%s", cmp.Or(l.DenyReason, "rule "+l.Rule+" refuses it")))
		}
		if l.Ask != "" {
			t.raise(&objection{policy.ApprovalRequired, l.Ask, true})
		}
	}
}

func (t *trial) conclude() Decision {
	gates := openGates()
	var denial *objection
	var question *ledger.Question
	var why []string
	for _, o := range t.objections {
		if o.ask {
			question = cmp.Or(question, &ledger.Question{Code: o.code})
			if o.code == policy.PossibleDuplicate {
				question.Code = o.code
			}
			if !slices.Contains(why, o.reason) {
				why = append(why, o.reason)
			}
		} else if gate := gates.of(o.code); gate.Allowed {
			*gate, denial = Gate{Code: o.code, Reason: o.reason}, cmp.Or(denial, &o)
		}
	}
	approval := ""
	if question != nil && denial == nil {
		question.Reason = summarize(ledger.Intents(t.lines)) + " needs a person's approval: " + strings.Join(why, "; ")
		if t.set.Queue || t.Unattended {
			approval, denial = t.queue(question.Reason)
			question = nil
		}
	}
	var d Decision
	switch {
	case denial == nil:
		e := t.hold(question, approval)
		if d = answer(e); t.Slice != nil {
			d.Slice = t.sliceOf(e)
		}
	case (t.Slice != nil || t.Tool == MeterTool) && approval == "" && t.mustWait():
		d = Denied(denial.code, denial.reason)
		d.Wait = true
	default:
		d = t.deny(*denial)
	}
	d.Queued = t.queued
	d.Gates, d.Approval, d.Intents, d.Accounts = gates, approval, ledger.Intents(t.lines), t.accounts.names()
	return d
}

func (t *trial) deny(o objection) Decision {
	cause := o.reason
	asks := slices.IndexFunc(t.lines, func(l ledger.Line) bool { return l.Ask != "" })
	if asks >= 0 && (o.code == policy.PerTxnLimitExceeded || o.code == policy.BudgetExceeded) {
		cause += ". The amount comes from " + t.lines[asks].Ask // A rule's question says how it reached its sum.
	}
	d := Denied(o.code, cause)
	if t.consulted != nil && t.consulted.State == ledger.Rejected {
		d.Next = "Do not make this payment, and do not look for another way to pay."
	}
	d.Hint = t.remedy()
	d.Reason = strings.Join(slices.DeleteFunc([]string{word(o.code, cause), d.Hint, d.Next}, func(s string) bool { return s == "" }), " ")
	t.record("call.denied", Event{Denial: &ledger.Denial{
		ToolUseID: t.ID, Session: t.Session, Tool: t.Tool, Code: o.code, Reason: o.reason, Hint: d.Hint,
		Intents: ledger.Intents(t.lines), Accounts: t.accounts.names(), Grants: t.accounts.grantIDs(),
	}})
	return d
}

func (t *trial) hold(question *ledger.Question, approval string) Entry {
	e := t.newEntry(t.Call, t.accounts, t.lines, t.now)
	e.State, e.Asked, e.Approval, e.Via = ledger.Held, question, approval, []string{t.Via}
	e.Attempts = t.attempts(nil)
	if t.Slice != nil {
		t.enlarge(&e, approval != "" || question != nil)
		t.nearCap = nil // A lease warns when it is settled, by what it has spent.
	}
	if !t.WasDenied(t.Session, t.ID) {
		e.Transcript = t.Transcript
	}
	t.recordEntry("entry.held", &e, "")
	t.pin(t.accounts, e.Currency)
	t.startTrials(e)
	t.takeClaims(e)
	t.warnings = append(t.warnings, t.nearCap...)
	return e
}

func (w *work) newEntry(c Call, all accounts, lines []ledger.Line, at time.Time) Entry {
	return Entry{
		ID: w.NextID("pay"), ToolUseID: c.ID, Session: c.Session, Tool: c.Tool, Digest: c.Digest, Shell: c.Shell, Metered: c.Metered,
		Host: c.Host, Project: c.Project, At: at, Lines: lines, Accounts: all.debits(), Grants: all.grantIDs(), Raises: w.raiseIDs(all),
	}
}

// recordEntry sums the lines of an entry into its totals, and journals it.
func (w *work) recordEntry(kind string, e *Entry, note string) {
	e.Amount, e.Refunded, e.Currency, e.Reference = 0, 0, "", ""
	for _, l := range e.Lines {
		e.Reference = cmp.Or(e.Reference, l.Reference)
		if e.Currency = cmp.Or(e.Currency, l.Currency); l.Currency == e.Currency {
			e.Amount, e.Refunded = e.Amount.Plus(l.Amount), e.Refunded.Plus(l.Refunded)
		}
	}
	e.Amount, e.Refunded = min(e.Amount, policy.MaxAmount), min(e.Refunded, policy.MaxAmount)
	w.record(kind, Event{Entry: e, Note: note})
}

// pin fixes the currency of each account whose money caps name none. Its first payment decides.
func (w *work) pin(all accounts, currency string) {
	for _, a := range all {
		needsOne := func(g Grant) bool { return g.Policy.CapsMoney() && g.Policy.Currency == "" }
		if a.Pinned == "" && currency != "" && slices.ContainsFunc(a.grants, needsOne) {
			a.Pinned = currency
			w.record("account.pinned", Event{Account: &a.Account})
		}
	}
}

// answer gives the decision that goes with a held entry.
func answer(e Entry) Decision {
	if q := e.Asked; q != nil {
		return Decision{Verdict: Ask, Code: q.Code, Reason: word(q.Code, q.Reason), Entry: e.ID}
	}
	return Decision{Verdict: Authorized, Entry: e.ID}
}
