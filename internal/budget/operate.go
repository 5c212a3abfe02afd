package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// ErrNotFound is the error for an id that names nothing.
var ErrNotFound = errors.New("not found")

// entry finds an entry by its id or its tool_use_id.
func (w *work) entry(id string) (Entry, error) {
	byID, exists := w.Entry(id)
	if exists {
		return byID, nil
	}
	switch found := w.EntriesOfToolUse(id); len(found) {
	case 0:
		return Entry{}, fault.Hint(fmt.Errorf("entry %q: %w", id, ErrNotFound), "'vaduno-hook entries' lists them")
	case 1:
		return found[0], nil
	default:
		var ids []string
		for _, e := range found {
			ids = append(ids, e.ID)
		}
		return Entry{}, fault.Hint(fmt.Errorf("%q is the tool_use_id of %d entries", id, len(ids)), "name one of: %s",
			strings.Join(ids, ", "))
	}
}

// changeEntry is an operator's act on one entry. Afterwards the entry is no longer held, so its call is not awaited.
func (g *Guard) changeEntry(ctx context.Context, id string, change func(*work, *Entry) error) (Entry, error) {
	e, err := act(ctx, g, func(w *work) (Entry, error) {
		e, err := w.entry(id)
		if err == nil {
			err = change(w, &e)
		}
		return e, err
	})
	if err == nil {
		g.inbox.Forget(e.Session, e.ToolUseID)
	}
	return e, err
}

// Release gives back all that a held or failed entry counts for, when an operator knows that nothing was charged.
// The id is the entry's own or its tool_use_id.
func (g *Guard) Release(ctx context.Context, id string) (Entry, error) {
	return g.changeEntry(ctx, id, func(w *work, e *Entry) error {
		switch e.State {
		case ledger.Executed:
			return fault.Hint(fmt.Errorf("%s was executed, so it cannot be released", e.ID),
				"if the money came back, run 'vaduno-hook refund %s'", e.ID)
		case ledger.Held, ledger.Failed:
			e.SelfReported = false
			w.move(e, ledger.Released, w.now, "")
		}
		return nil
	})
}

// Confirm is an operator's statement that an entry was executed, for the amount that it has.
func (g *Guard) Confirm(ctx context.Context, id string) (Entry, error) {
	return g.changeEntry(ctx, id, func(w *work, e *Entry) error {
		e.SelfReported = false
		w.move(e, ledger.Executed, w.now, "")
		return nil
	})
}

// Payments gives the line of an entry that has a number, counting from 1. For zero it gives all of the lines.
func Payments(e Entry, number int) ([]ledger.Line, error) {
	switch {
	case number < 0 || number > len(e.Lines) || len(e.Lines) == 0:
		return nil, fmt.Errorf("%s has no payment %d: it has %d", e.ID, number, len(e.Lines))
	case number > 0:
		return e.Lines[number-1 : number], nil
	case len(currencies(e.Lines)) > 1:
		return nil, fault.Hint(fmt.Errorf("%s is in more than one currency, so it has no one amount", e.ID),
			"correct one of its payments at a time, with --payment")
	}
	return e.Lines, nil
}

// SetCost is an operator's statement that an entry was executed, and of what some of its [Payments] cost together.
// Those that had no price get one in the currency of the entry, or else of its accounts.
func (g *Guard) SetCost(ctx context.Context, id string, payment int, amount policy.Amount) (Entry, error) {
	return g.changeEntry(ctx, id, func(w *work, e *Entry) error {
		lines, err := Payments(*e, payment)
		if err != nil {
			return err
		}
		if amount < 0 || amount > policy.MaxAmount {
			return refuse(policy.InvalidAmount, "an amount must be from zero to %s", policy.MaxAmount)
		}
		all, was := w.accountsOfEntry(*e), "it was "+summarize(e.Intents())
		currency := cmp.Or(append(currencies(lines), e.Currency, all.currency())...)
		var refunded policy.Amount
		for _, l := range lines {
			refunded += l.Refunded
		}
		if amount < refunded {
			return fmt.Errorf("%s of %s has been refunded, so it cannot have cost less", refunded.In(currency), e.ID)
		}
		if e.Currency == "" {
			was = "it had no price"
			w.pin(all, currency)
		}
		spread(lines, amount-refunded, currency)
		e.SelfReported = false
		if e.State == ledger.Executed {
			w.recordEntry("entry.corrected", e, was)
		} else {
			w.move(e, ledger.Executed, w.now, "")
		}
		return nil
	})
}

func checkAmount(e Entry, amount policy.Amount) error {
	switch {
	case amount < 0 || amount > policy.MaxAmount:
		return refuse(policy.InvalidAmount, "an amount must be above zero and at most %s", policy.MaxAmount)
	case len(currencies(e.Lines)) != 1:
		return fault.Hint(fmt.Errorf("%s is not in exactly one currency, so an amount cannot be applied to it", e.ID),
			"leave the amount out")
	}
	return nil
}

// spread makes lines total an amount, net of their refunds, and makes each exact. They are filled in order. Any excess
// goes to the first that lacks a price, or else to the last that moves money.
func spread(lines []ledger.Line, amount policy.Amount, currency string) {
	unpriced, last := slices.IndexFunc(lines, ledger.Line.LacksPrice), 0
	for i := range lines {
		l := &lines[i]
		if l.Currency != "" || l.LacksPrice() {
			share := min(l.Amount-l.Refunded, amount)
			l.Amount, l.Currency, l.Unknown, l.Unpriced = l.Refunded+share, currency, false, false
			amount, last = amount-share, i
		}
	}
	if unpriced >= 0 {
		last = unpriced
	}
	lines[last].Amount, lines[last].Currency = lines[last].Amount+amount, currency
}

// Refund records that money of an executed entry came back. It restores every account and window that the entry counted
// in, but the call still counts, and its key stays used. An amount of zero is all that is left, credits included.
func (g *Guard) Refund(ctx context.Context, id string, amount policy.Amount) (Entry, error) {
	return g.changeEntry(ctx, id, func(w *work, e *Entry) error {
		if e.State != ledger.Executed {
			err := fmt.Errorf("%s is %s, and only an executed entry can be refunded", e.ID, e.State)
			if e.State == ledger.Released {
				return fault.Hint(err,
					"its budget is already back; if it was charged after all, run 'vaduno-hook settle %s' first", e.ID)
			}
			return fault.Hint(err, "if it was never charged, run 'vaduno-hook release %s'; "+
				"if it was, run 'vaduno-hook settle %[1]s' first", e.ID)
		}
		left := func(l ledger.Line) bool { return l.Amount > l.Refunded || l.Credits > 0 && !e.CreditsRefunded }
		if !slices.ContainsFunc(e.Lines, left) {
			return fmt.Errorf("nothing is left to refund of %s", e.ID)
		}
		whole := amount == 0
		if !whole {
			if err := checkAmount(*e, amount); err != nil {
				return err
			}
			rest := e.Amount - e.Refunded
			if amount > rest {
				return fmt.Errorf("only %s is left to refund of %s", rest.In(e.Currency), e.ID)
			}
		}
		before := e.Refunded
		for i := range e.Lines {
			l := &e.Lines[i]
			share := l.Amount - l.Refunded
			if !whole {
				share = min(share, amount)
				amount -= share
			}
			l.Refunded += share
			e.CreditsRefunded = e.CreditsRefunded || whole && l.Credits > 0
		}
		sumLines(e)
		w.record("entry.refunded", Event{Entry: e, Refund: e.Refunded - before})
		return nil
	})
}

func (g *Guard) changeState(ctx context.Context, kind, note string, change func(*ledger.State)) error {
	_, err := act(ctx, g, func(w *work) (bool, error) {
		state := w.State()
		change(&state)
		w.record(kind, Event{Ledger: &state, Note: note})
		return true, nil
	})
	return err
}

// Freeze denies all spending, in every process, until [Guard.Unfreeze]. Settling goes on.
func (g *Guard) Freeze(ctx context.Context, reason string) error {
	return g.changeState(ctx, "ledger.frozen", reason, func(s *ledger.State) {
		s.Frozen = cmp.Or(reason, "no reason was given")
	})
}

// Unfreeze ends a freeze.
func (g *Guard) Unfreeze(ctx context.Context) error {
	return g.changeState(ctx, "ledger.unfrozen", "", func(s *ledger.State) { s.Frozen = "" })
}

// AcceptLoss lets spending go on although a rebuild could not restore every row. What the lost rows recorded no longer
// counts.
func (g *Guard) AcceptLoss(ctx context.Context) error {
	return g.changeState(ctx, "ledger.loss_accepted", "", func(s *ledger.State) { s.Doubt = "" })
}

// Reset zeroes the usage of the "total" limits of some accounts, or of all, and gives their names.
// Open holds still count, and so does everything under a limit of another window.
func (g *Guard) Reset(ctx context.Context, names ...string) ([]string, error) {
	return act(ctx, g, func(w *work) ([]string, error) {
		names := slices.Compact(slices.Sorted(slices.Values(names)))
		if len(names) == 0 {
			names = slices.Sorted(maps.Keys(w.set.Accounts()))
		}
		epochs := map[string]uint64{}
		for _, name := range names {
			if err := cmp.Or(w.declared(name), w.admin(name), w.mayReset(name)); err != nil {
				return nil, err
			}
			a := w.Account(name)
			a.Epoch++
			epochs[name] = a.Epoch
			w.record("account.reset", Event{Account: &a})
		}
		for _, e := range w.HeldEntries(math.MaxInt) {
			carried := false
			for i, d := range e.Accounts {
				epoch, reset := epochs[d.Account]
				if reset {
					e.Accounts[i].Epoch, carried = epoch, true
				}
			}
			if carried {
				w.recordEntry("entry.carried", &e, "an open hold outlasts a reset")
			}
		}
		return names, nil
	})
}
