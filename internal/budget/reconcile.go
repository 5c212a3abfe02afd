package budget

import (
	"cmp"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// linesAsRun prices the intents of a settlement. It drops their denials and questions, because the call has run.
// trusted says that every payment has a charge from a response that its rule trusts, so the hold may be lowered.
func (w *work) linesAsRun(s Settlement, all accounts, currency string) (lines []ledger.Line, trusted bool) {
	trusted = s.Outcome == Executed
	for _, in := range s.Intents {
		in.Deny, in.DenyReason, in.Ask = "", "", ""
		in = w.price(in, all, currency)
		in.Deny, in.DenyReason = "", ""
		believed := in.TrustCharged && in.Charged > 0 && s.Outcome == Executed
		if believed || in.Charged > in.Amount {
			in.Amount, in.Unknown = in.Charged, false
		}
		trusted = trusted && (believed || !in.Money())
		lines = append(lines, ledger.Line{Intent: in})
	}
	return lines, trusted
}

// reconcile changes an entry to what the call really spent, one currency at a time.
func (w *work) reconcile(e *Entry, s Settlement) (raised, lowered bool) {
	if len(s.Intents) == 0 {
		return false, false
	}
	all := w.accountsOfEntry(*e)
	currency, rewritten := all.currency(), s.Digest != e.Digest && s.Digest != "" && e.Digest != ""
	i := slices.IndexFunc(s.Intents, policy.Intent.Money)
	if !rewritten && i >= 0 && s.Intents[i].Currency == "" {
		currency = cmp.Or(e.Currency, currency) // The policy's currency may have changed since the hold.
	}
	ran, trusted := w.linesAsRun(s, all, currency)
	if rewritten {
		flag(e, flagInputChanged)
	}
	for _, currency := range currencies(ran) {
		mine := func(l ledger.Line) bool { return l.Currency == currency }
		held, spent := total(e.Lines, currency), total(ran, currency)
		certain := slices.ContainsFunc(ran, func(l ledger.Line) bool { return mine(l) && !l.Unknown })
		switch {
		case spent > held && (rewritten || certain && (e.SelfReported || e.State != ledger.Executed) || held == 0):
			raised = true
		case spent < held && trusted && e.State == ledger.Held:
			lowered = true
		default:
			continue
		}
		e.Lines = replaceLines(e.Lines, ran, mine)
	}
	return raised, lowered
}

// replaceLines swaps the held lines of one currency for those that ran. Keys, refunds and claims carry over.
func replaceLines(held, ran []ledger.Line, mine func(ledger.Line) bool) []ledger.Line {
	ran = slices.DeleteFunc(slices.Clone(ran), func(l ledger.Line) bool { return !mine(l) })
	var lines []ledger.Line
	for _, old := range held {
		switch {
		case !mine(old):
		case len(ran) == 0:
			old.Amount, old.Unknown = old.Refunded, false
		default:
			next := ran[0]
			next.Key, next.Claims, next.Credits = cmp.Or(next.Key, old.Key), old.Claims, max(next.Credits, old.Credits)
			next.Refunded, next.Envelope = min(old.Refunded, next.Amount), old.Envelope
			old, ran = next, ran[1:]
		}
		lines = append(lines, old)
	}
	return append(lines, ran...)
}

// noteReferences gives each line that has no reference the one that came with its intent, and reports whether any was
// new.
func noteReferences(e *Entry, s Settlement) (noted bool) {
	for i, in := range s.Intents {
		takes := func(l ledger.Line) bool { return l.Reference == "" && l.Rule == in.Rule }
		has := func(l ledger.Line) bool { return l.Reference == in.Reference }
		if in.Reference == "" || slices.ContainsFunc(e.Lines, has) {
			continue
		}
		if i >= len(e.Lines) || !takes(e.Lines[i]) {
			i = slices.IndexFunc(e.Lines, takes)
		}
		if i >= 0 {
			e.Lines[i].Reference, noted = in.Reference, true
		}
	}
	return noted
}

func currencies(lines []ledger.Line) (all []string) {
	for _, l := range lines {
		if l.Currency != "" && !slices.Contains(all, l.Currency) {
			all = append(all, l.Currency)
		}
	}
	return all
}

func total(lines []ledger.Line, currency string) (sum policy.Amount) {
	for _, l := range lines {
		if l.Currency == currency {
			sum = sum.Plus(l.Amount)
		}
	}
	return sum
}
