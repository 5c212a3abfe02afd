// Package simulation holds the two test suites that every [ledger.Store] must pass: [Conformance] and [Run].
package simulation

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Factory makes a store that is empty or holds only its first row. Each call of open gives that store as a new process
// would see it.
type Factory func(t testing.TB) (open func() ledger.Store)

func founded(t testing.TB, factory Factory) func() ledger.Store {
	open := factory(t)
	must(t, ledger.Start(t.Context(), open(), start))
	return open
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Run plays random histories on a guard over the store, and compares every answer with a naive model's.
// It is seeded and short unless told otherwise: -rapid.checks=2000 -rapid.seed=0 plays 2000 new histories.
func Run(t *testing.T, factory Factory) {
	defaults := map[string]string{
		"rapid.checks": "15", "rapid.steps": "80", "rapid.seed": "1", "rapid.nofailfile": "true",
	}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		setting := flag.Lookup(name)
		must(t, setting.Value.Set(value))
		t.Cleanup(func() { must(t, setting.Value.Set(setting.DefValue)) })
	}
	zone, err := time.LoadLocation(newYork)
	must(t, err)
	zones := map[string]*time.Location{"": time.UTC, newYork: zone}
	rapid.Check(t, func(rt *rapid.T) {
		w := &world{
			model: model{now: start, zones: zones, set: aConfig(rt), grants: map[string]*grant{}},
			open:  founded(history{t, rt}, factory),
		}
		w.restart(rt)
		rt.Repeat(map[string]func(*rapid.T){"": w.audit, "step": w.step})
		w.verify(rt)
	})
}

// history runs a factory's clean-ups at the end of one generated history, instead of at the end of the whole test.
type history struct {
	testing.TB
	rapid *rapid.T
}

func (h history) Cleanup(f func()) { h.rapid.Cleanup(f) }

// world is the product and the model, side by side.
type world struct {
	model
	open     func() ledger.Store
	store    ledger.Store
	guard    *budget.Guard
	requests int
}

func (w *world) step(t *rapid.T) {
	steps := map[string]func(*rapid.T){
		"call": w.call, "settle": w.settle, "settle unheld": w.settleUnheld, "release": w.release, "refund": w.refund,
		"reset": w.reset, "freeze": w.freeze, "grant": w.grant, "restart": w.restart, "raise": w.raise,
		"record": w.record,
		"edit":   func(t *rapid.T) { w.set = aConfig(t) },
		"jump":   func(t *rapid.T) { w.now = w.now.Add(aJump(t)) },
	}
	steps[pick(t, "step", "call", "settle", "call", "jump", "call", "settle", "refund", "release", "call", "jump",
		"reset", "edit", "settle", "restart", "refund", "grant", "freeze", "settle unheld", "call", "raise", "record",
		"call")](t)
}

func (w *world) guardOver(store ledger.Store) *budget.Guard {
	return budget.Over(store, "", budget.Options{
		Policies: func() (policy.Set, error) { return w.set, nil },
		Now:      func() time.Time { return w.now },
	}).As(actor.Actor{Name: "owner", Owner: true})
}

func (w *world) restart(*rapid.T) {
	w.store = w.open()
	w.guard = w.guardOver(w.store)
}

func (w *world) newCall(t *rapid.T) (budget.Request, *call) {
	w.requests++
	req := aRequest(t, w.requests)
	c := &call{Call: req.Call, state: "held", at: w.now, accounts: w.accountsOf(req.Caller)}
	for _, in := range req.Intents {
		c.lines = append(c.lines, line{Intent: in})
	}
	return req, c
}

func (w *world) call(t *rapid.T) {
	req, c := w.newCall(t)
	codes, ask := w.judge(c)
	switch d := w.guard.Authorize(t.Context(), req); {
	case d.Verdict == budget.Deny && slices.Contains(codes, d.Code):
	case codes == nil && (ask && d.Verdict == budget.Ask || !ask && d.Verdict == budget.Authorized):
		c.entry = d.Entry
		w.calls = append(w.calls, c)
	default:
		t.Fatalf("the guard says %s (%s); the model denies %v and asks: %t", d.Verdict, d.Reason, codes, ask)
	}
}

// someCall picks an earlier call, most often a recent one. If there is none yet, it makes a call and gives nil.
func (w *world) someCall(t *rapid.T) *call {
	if len(w.calls) == 0 {
		w.call(t)
		return nil
	}
	return w.calls[len(w.calls)-1-rapid.IntRange(0, len(w.calls)-1).Draw(t, "calls back")]
}

func (w *world) settle(t *rapid.T) {
	c := w.someCall(t)
	if c == nil {
		return
	}
	s := budget.Settlement{
		Call: c.Call, Outcome: pick(t, "outcome", budget.Executed, budget.Failed, budget.Executed, budget.NeverRan),
	}
	l := &c.lines[0]
	if len(c.lines) == 1 && l.Amount > 0 && c.state == "held" && s.Outcome != budget.NeverRan {
		ran := l.Intent
		ran.Amount = anAmount(t)
		s.Intents, l.Amount = []policy.Intent{ran}, max(l.Amount, ran.Amount)
	}
	receipt, err := w.guard.Settle(t.Context(), s)
	must(t, err)
	if c.settle(s.Outcome); receipt.Entry.State != c.state {
		t.Fatalf("%s is %s, and %s in the model", c.entry, receipt.Entry.State, c.state)
	}
}

func (w *world) settleUnheld(t *rapid.T) {
	req, c := w.newCall(t)
	if w.find(req.Call) != nil {
		return
	}
	outcome := pick(t, "outcome", budget.Executed, budget.Failed)
	receipt, err := w.guard.Settle(t.Context(),
		budget.Settlement{Call: req.Call, Outcome: outcome, Intents: req.Intents})
	must(t, err)
	c.settle(outcome)
	c.entry, w.calls = receipt.Entry.ID, append(w.calls, c)
}

func agree(t *rapid.T, err error, possible bool) {
	t.Helper()
	if (err == nil) != possible {
		t.Fatalf("the guard says %v; the model finds it possible: %t", err, possible)
	}
}

func (w *world) release(t *rapid.T) {
	c := w.someCall(t)
	if c != nil {
		_, err := w.guard.Release(t.Context(), c.entry)
		if agree(t, err, c.state != "executed"); err == nil {
			c.move("released")
		}
	}
}

func (w *world) refund(t *rapid.T) {
	c := w.someCall(t)
	if c != nil {
		amount := pick(t, "refund", policy.Unit/2, 0, policy.Unit, 3*policy.Unit)
		_, err := w.guard.Refund(t.Context(), c.entry, amount)
		agree(t, err, c.refund(amount))
	}
}

func (w *world) reset(t *rapid.T) {
	account := pick(t, "account", accountNames...)
	_, err := w.guard.Reset(t.Context(), account)
	must(t, err)
	for _, c := range w.calls {
		if c.state != "held" {
			c.reset = append(c.reset, account)
		}
	}
}

// A freeze lasts for one call and perhaps a restart, or most of a history would be denials.
func (w *world) freeze(t *rapid.T) {
	must(t, w.guard.Freeze(t.Context(), "drill"))
	w.frozen = true
	if rapid.Bool().Draw(t, "restart") {
		w.restart(t)
	}
	w.call(t)
	must(t, w.guard.Unfreeze(t.Context()))
	w.frozen = false
}

func (w *world) grant(t *rapid.T) {
	account := pick(t, "account", accountNames...)
	g := w.grants[account]
	if g != nil && rapid.Bool().Draw(t, "revoke") {
		_, err := w.guard.RevokeGrant(t.Context(), g.id)
		must(t, err)
		g.revoked = true
		w.call(t)
		_, err = w.guard.RemoveGrant(t.Context(), g.id)
		must(t, err)
		delete(w.grants, account)
		return
	}
	p := aPolicy(t)
	issued, err := w.guard.IssueGrant(t.Context(), account, extraGrant, p)
	must(t, err)
	w.grants[account] = &grant{id: issued.ID, policy: p}
}

func (w *world) raise(t *rapid.T) {
	if len(w.raises) > 0 && pick(t, "end", false, false, true) {
		r := w.raises[len(w.raises)-1]
		_, err := w.guard.EndRaise(t.Context(), r.id)
		must(t, err)
		r.ended = r.ended || w.now.Before(r.expires)
		return
	}
	lasts := pick(t, "for", time.Hour, 90*time.Second, 24*time.Hour, 31*24*time.Hour)
	req := budget.RaiseRequest{
		Account: pick(t, "account", accountNames...), Amount: anAmount(t),
		PerTransaction: pick(t, "per_transaction", 0, 20*policy.Unit, policy.Unit), For: policy.Span(lasts),
	}
	added, err := w.guard.AddRaise(t.Context(), req)
	if req.PerTransaction > 0 && req.PerTransaction < w.capOnOne(req.Account) {
		if err == nil {
			t.Fatalf("a raise downward was accepted: %+v", req)
		}
		return
	}
	must(t, err)
	w.raises = append(w.raises, &raise{RaiseRequest: req, id: added.ID, expires: w.now.Add(lasts)})
}

func (w *world) record(t *rapid.T) {
	s := budget.Spending{
		Amount: anAmount(t), Currency: pick(t, "currency", "USD", "EUR"), Merchant: "a.example",
		Agent: pick(t, "agent", "ann", ""),
		At:    w.now.Add(-pick(t, "ago", 0, 90*time.Second, 24*time.Hour)),
	}
	e, err := w.guard.Record(t.Context(), s)
	must(t, err)
	w.calls = append(w.calls, &call{
		Call: budget.Call{ID: e.ToolUseID}, entry: e.ID, state: "executed", at: s.At,
		accounts: w.accountsOf(budget.Caller{Agent: s.Agent}),
		lines: []line{
			{Intent: policy.Intent{Rule: "record", Amount: s.Amount, Currency: s.Currency, Merchant: s.Merchant}},
		},
	})
}

func (w *world) audit(t *rapid.T) { w.auditStatus(t, w.guard, sessions[w.requests%len(sessions)]) }

// auditStatus compares every allowance that either side has usage for.
func (w *world) auditStatus(t *rapid.T, g *budget.Guard, session string) {
	status, err := g.Status(t.Context(), budget.StatusQuery{Session: session})
	must(t, err)
	var got, want []string
	note := func(rows *[]string, account, grant, label, bucket, spent, held string) {
		zero := []string{"0", "0.00"}
		if !slices.Contains(zero, spent) || !slices.Contains(zero, held) {
			*rows = append(*rows, fmt.Sprintf("%s (%s) %s [%s]: spent %s, held %s\n", account, grant, label,
				cmp.Or(bucket, "unknown"), spent, held))
		}
	}
	for _, l := range status.Limits {
		note(&got, l.Account, l.Grant, l.Label, l.Bucket, l.Spent, l.Held)
	}
	for _, account := range accountNames {
		for grant, p := range w.policies(account) {
			for _, limit := range p.Limits {
				figure := func(n int64) string { return strconv.FormatInt(n, 10) }
				if limit.Amount != nil {
					figure = func(n int64) string { return policy.Amount(n).String() }
				}
				for _, bucket := range w.buckets(limit.Each) {
					spent, held := w.used(allowance{limit, account, p.Timezone, bucket, session})
					note(&want, account, grant, limit.Describe("USD"), bucket, figure(spent), figure(held))
				}
			}
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("at %s the status is\n%s\nand the model's\n%s", w.now, got, want)
	}
}

func (w *world) buckets(each string) (all []string) {
	for _, c := range w.calls {
		for _, l := range c.lines {
			all = append(all, l.bucket(each))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// verify ends a history: the ledger is whole, and an export of it gives the same figures.
func (w *world) verify(t *rapid.T) {
	_, err := bolt.Verify(t.Context(), w.store, nil)
	must(t, err)
	var export bytes.Buffer
	_, err = ledger.Export(t.Context(), w.store, &export, nil)
	must(t, err)
	imported, err := bolt.NewDraft("")
	must(t, err)
	defer imported.Discard()
	_, err = ledger.Import(t.Context(), imported, &export, nil)
	must(t, err)
	for _, session := range sessions {
		w.auditStatus(t, w.guardOver(imported), session)
	}
}
