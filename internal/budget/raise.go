package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// RaiseRequest asks for a [Raise].
type RaiseRequest struct {
	// Account defaults to the root. The amounts are in its currency.
	Account string `json:"account,omitzero"`
	// Amount is added to each of the account's money limits. It may be zero if PerTransaction is not.
	Amount policy.Amount `json:"amount"`
	// PerTransaction, if set, is the most for one payment, wherever the account's own cap is lower.
	PerTransaction policy.Amount `json:"per_transaction,omitzero"`
	For            policy.Span   `json:"for,omitzero"`
	Reason         string        `json:"reason,omitzero"`
}

// RaiseStatus is a raise with what is true of it now.
type RaiseStatus struct {
	Raise
	// State is "active", "ended" or "expired".
	State string `json:"state"`
}

func (w *work) raiseStatus(r Raise) RaiseStatus {
	switch {
	case r.Ended:
		return RaiseStatus{r, "ended"}
	case !w.now.Before(r.Expires):
		return RaiseStatus{r, ledger.Expired}
	}
	return RaiseStatus{r, ledger.Active}
}

// maxNote bounds the characters of a reason or a note that the journal keeps for ever.
const maxNote = 1000

func tooLong(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return utf8.RuneCountInString(text) > maxNote })
}

// AddRaise lifts the money limits of every grant of one account for a time. What is spent meanwhile stays counted
// afterwards. It is an admin's act, and in a team only an admin of a higher account may do it.
func (g *Guard) AddRaise(ctx context.Context, req RaiseRequest) (RaiseStatus, error) {
	return act(ctx, g, func(w *work) (s RaiseStatus, err error) {
		name := cmp.Or(req.Account, policy.Root)
		if err := cmp.Or(w.declared(name), w.mayRaise(name)); err != nil {
			return s, err
		}
		switch longest := w.longestRaise(name); {
		case req.Amount != clamp(req.Amount) || req.PerTransaction != clamp(req.PerTransaction),
			req.Amount == 0 && req.PerTransaction == 0:
			return s, refuse(policy.InvalidAmount,
				"a raise needs an amount above zero and at most %s, or a cap for one payment", policy.MaxAmount)
		case req.For <= 0:
			return s, fault.Hint(errors.New("a raise needs an end"), "say how long it is for, such as 24h")
		case longest != 0 && req.For > longest:
			return s, fault.Hint(fmt.Errorf("the max_grant_lifetime that applies to %s is %s", name, longest),
				"raise it for %s or less", longest)
		case tooLong(req.Reason):
			return s, fmt.Errorf("a reason may be at most %d characters long", maxNote)
		}
		r := Raise{
			ID: w.NextID("raise"), Account: name, Amount: req.Amount, PerTransaction: req.PerTransaction,
			Currency: cmp.Or(w.account(name).currency(), w.account(policy.Root).currency()),
			Reason:   req.Reason, At: w.now, By: w.by.Name, Expires: w.now.Add(time.Duration(req.For)),
		}
		if err := w.checkUpward(r); err != nil {
			return s, err
		}
		w.record("raise.added", Event{Raise: &r})
		return w.raiseStatus(r), nil
	})
}

// checkUpward refuses a raise that names less for one payment than the account allows now, or that would lift nothing.
// It may repeat the cap of an active raise, to make that last longer.
func (w *work) checkUpward(r Raise) error {
	if r.PerTransaction == 0 {
		return nil
	}
	a := w.account(r.Account)
	now := w.tightest(accounts{a}, r.Currency, perTransaction)
	lifts := slices.ContainsFunc(a.grants, func(g Grant) bool {
		most, _ := convertDown(w.ratesOf(g), r.PerTransaction, r.Currency, cmp.Or(g.Policy.Currency, r.Currency))
		return g.Policy.PerTransaction != nil && *g.Policy.PerTransaction < most
	})
	switch {
	case r.PerTransaction >= now && (lifts || r.Amount > 0):
		return nil
	case now == 0:
		return fault.Hint(fmt.Errorf("%s has no cap on one payment to raise", r.Account),
			"raise the account whose cap denied the payment")
	}
	err := fmt.Errorf("%s already allows %s for one payment, so %s is no raise",
		r.Account, now.In(r.Currency), r.PerTransaction.In(r.Currency))
	return fault.Hint(err, "give a larger amount; to lower the cap, end its raise or change the policy")
}

// longestRaise gives the shortest MaxGrantLifetime of an account and those above it, or zero if none sets one.
func (w *work) longestRaise(name string) (longest policy.Span) {
	policies := w.set.Accounts()
	for _, above := range w.lineage(name) {
		most := policies[above].MaxGrantLifetime
		if most != 0 {
			longest = min(cmp.Or(longest, most), most)
		}
	}
	return longest
}

// EndRaise ends a raise early. That only tightens the limits, so an admin of the account itself may do it too.
func (g *Guard) EndRaise(ctx context.Context, id string) (RaiseStatus, error) {
	return act(ctx, g, func(w *work) (RaiseStatus, error) {
		r, found := w.Raise(id)
		if !found {
			return RaiseStatus{}, fault.Hint(fmt.Errorf("raise %q: %w", id, ErrNotFound),
				"'vaduno-hook raise list' shows them")
		}
		err := w.admin(r.Account)
		if err != nil && w.mayRaise(r.Account) != nil {
			return RaiseStatus{}, err
		}
		if w.raiseStatus(r).State == ledger.Active {
			r.Ended = true
			w.record("raise.ended", Event{Raise: &r})
		}
		return w.raiseStatus(r), nil
	})
}

// Raises gives every raise, oldest first.
func (g *Guard) Raises(ctx context.Context) ([]RaiseStatus, error) {
	return look(ctx, g, func(w *work) (all []RaiseStatus) {
		for _, r := range w.Raises() {
			all = append(all, w.raiseStatus(r))
		}
		return all
	})
}

// raisesOf gives the active raises of some accounts. It remembers them for the transaction, so it must not be called
// after a raise has changed.
func (w *work) raisesOf(names ...string) (all []Raise) {
	for _, name := range names {
		_, read := w.raises[name]
		if !read {
			w.raises[name] = w.ActiveRaises(name, w.now)
		}
		all = append(all, w.raises[name]...)
	}
	return all
}

func (w *work) raiseIDs(all accounts) (ids []string) {
	for _, r := range w.raisesOf(all.names()...) {
		ids = append(ids, r.ID)
	}
	return ids
}

// lift gives two amounts for the raises that are active at a moment: what they add to each money limit of a grant, and
// the largest payment that they permit. Both are in the grant's currency. A raise that has no rate into that currency
// does nothing.
func (w *work) lift(g Grant, at time.Time) (extra, perTransaction policy.Amount) {
	for _, r := range w.raisesOf(g.Account) {
		if !at.Before(r.Expires) {
			continue
		}
		pinned := w.Account(g.Account).Pinned
		from := cmp.Or(r.Currency, pinned)
		to := cmp.Or(g.Policy.Currency, pinned, from)
		amount, _ := convertDown(w.ratesOf(g), r.Amount, from, to)
		most, _ := convertDown(w.ratesOf(g), r.PerTransaction, from, to)
		extra, perTransaction = extra.Plus(amount), max(perTransaction, most)
	}
	return clamp(extra), clamp(perTransaction)
}

// raised gives a policy with higher money caps, and leaves the original as it is.
func raised(p policy.Policy, extra, perTransaction policy.Amount) policy.Policy {
	if p.PerTransaction != nil && *p.PerTransaction < perTransaction {
		p.PerTransaction = &perTransaction
	}
	if extra > 0 {
		p.Limits = slices.Clone(p.Limits)
		for i, l := range p.Limits {
			if l.Amount != nil {
				p.Limits[i].Amount = new(clamp(l.Amount.Plus(extra)))
			}
		}
	}
	return p
}

// raisedCaps gives [Status.PerTransaction].
func (w *work) raisedCaps(grants []Grant) (caps map[string]policy.Amount) {
	for _, g := range grants {
		most := w.policyOf(g).PerTransaction
		if most != nil && *most > *g.Policy.PerTransaction {
			if caps == nil {
				caps = map[string]policy.Amount{}
			}
			caps[g.ID] = *most
		}
	}
	return caps
}
