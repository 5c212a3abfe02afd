package budget

import (
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// duplicateWindow is how long after a failed payment an identical one is suspect.
const duplicateWindow = 10 * time.Minute

// repeatWindow is how long after a payment with a fingerprint an identical one asks.
const repeatWindow = 24 * time.Hour

// isSameCall reports whether the request is a held call arriving through another registration, or one that is sent again
// because its answer was lost.
func (t *trial) isSameCall(first Entry) bool {
	sameAccount := func(d ledger.Debit, a account) bool { return d.Account == a.Name }
	sameMoney := func(held, now ledger.Line) bool { return held.Amount == now.Amount && held.Currency == now.Currency }
	expected := !slices.Contains(first.Via, t.Via) || slices.Contains(first.Attempts, t.Attempt)
	return first.State == ledger.Held && expected && first.Tool == t.Tool && first.Digest == t.Digest &&
		slices.EqualFunc(first.Accounts, t.accounts, sameAccount) && slices.EqualFunc(first.Lines, t.lines, sameMoney)
}

func (t *trial) sameAnswer(first Entry) Decision {
	if !slices.Contains(first.Via, t.Via) {
		first.Via, first.Attempts = append(first.Via, t.Via), t.attempts(first.Attempts)
		t.recordEntry("entry.joined", &first, "the same call through another registration")
	}
	d := answer(first)
	d.Intents, d.Accounts, d.Approval, d.Gates = ledger.Intents(t.lines), t.accounts.names(), first.Approval, openGates()
	return d
}

func (t *trial) attempts(earlier []string) []string {
	if t.Attempt == "" {
		return earlier
	}
	return append(slices.Clip(earlier), t.Attempt)
}

func (t *trial) repeatedID(first Entry) *objection {
	if first.State == ledger.Held && first.Transcript != "" {
		first.Transcript = "" // Our denial will stand in the transcript under the first call's id.
		t.recordEntry("entry.repeated", &first, "its tool_use_id was seen again, so only an operator can release it")
	}
	return repeated("this tool_use_id", first)
}

func repeated(what string, first Entry) *objection {
	code, outcome := policy.AlreadyAttempted, "was "+first.State
	switch first.State {
	case ledger.Executed:
		code = policy.AlreadyExecuted
	case ledger.Held:
		code, outcome = policy.IntentUnresolved, "has not been settled and may still be running"
	case ledger.Failed:
		outcome = "failed but may have been charged"
	}
	return object(code, "%s was already used at %s for %s (%s), which %s", what, first.At.Format(time.RFC3339), summarize(first.Intents()), first.ID, outcome)
}

// checkKeys refuses an order that was paid before, and asks about what looks like a retry of a failed payment.
func (t *trial) checkKeys() {
	for i, l := range t.lines {
		if l.Key != "" {
			for _, first := range t.EntriesOfKey(l.Merchant, l.Key) {
				o := repeated("the key "+l.Key, first)
				if !t.sees(first) {
					o = object(o.code, "the key %s was already used outside this workspace", l.Key)
				}
				t.raise(o)
			}
			if slices.ContainsFunc(t.lines[:i], func(m ledger.Line) bool { return m.Key == l.Key && m.Merchant == l.Merchant }) {
				t.raise(object(policy.IntentUnresolved, "this call uses the key %s twice", l.Key))
			}
		} else if l.Money() && t.Digest != "" {
			if failed := t.FailuresSince(l.Rule, t.Digest, t.now.Add(-duplicateWindow)); len(failed) > 0 {
				reason := "the same payment (" + failed[len(failed)-1].ID + ") failed in the last ten minutes and may have been charged"
				t.raise(&objection{policy.PossibleDuplicate, reason, true})
			}
		}
	}
}

// checkRepeats asks about a payment that is identical to a recent one, unless that one is known never to have run.
func (t *trial) checkRepeats() {
	for i, l := range t.lines {
		if l.Fingerprint == "" {
			continue
		}
		reason := ""
		switch first, found := t.PaymentSince(l.Fingerprint, t.now.Add(-repeatWindow)); {
		case found && !t.sees(first):
			reason = "an identical payment was made outside this workspace in the last 24 hours"
		case found:
			reason = "an identical payment (" + first.ID + ", " + first.State + ") was made at " + first.At.UTC().Format(time.RFC3339)
		case slices.ContainsFunc(t.lines[:i], func(m ledger.Line) bool { return m.Fingerprint == l.Fingerprint }):
			reason = "this call makes an identical payment twice"
		default:
			continue
		}
		t.raise(&objection{policy.PossibleDuplicate, reason, true})
	}
}
