package budget

import (
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// duplicateWindow is how long after a failed payment an identical one needs a person.
const duplicateWindow = 10 * time.Minute

// repeatWindow is how long after a payment with a fingerprint an identical one needs a person.
const repeatWindow = 24 * time.Hour

// isSameCall reports whether the request is a held call arriving through another registration, or one that is sent
// again because its answer was lost.
func (j *judgement) isSameCall(first Entry) bool {
	sameAccount := func(d ledger.Debit, a account) bool { return d.Account == a.Name }
	sameMoney := func(held, now ledger.Line) bool { return held.Amount == now.Amount && held.Currency == now.Currency }
	expected := !slices.Contains(first.Via, j.Via) || slices.Contains(first.Attempts, j.Attempt)
	return first.State == ledger.Held && expected && first.Tool == j.Tool && first.Digest == j.Digest &&
		slices.EqualFunc(first.Accounts, j.accounts, sameAccount) && slices.EqualFunc(first.Lines, j.lines, sameMoney)
}

func (j *judgement) sameAnswer(first Entry) Decision {
	if !slices.Contains(first.Via, j.Via) {
		first.Via, first.Attempts = append(first.Via, j.Via), j.attempts(first.Attempts)
		j.recordEntry("entry.joined", &first, "the same call through another registration")
	}
	d := answer(first)
	d.Intents, d.Accounts, d.Approval, d.Gates = ledger.Intents(j.lines), j.accounts.names(), first.Approval,
		openGates()
	return d
}

func (j *judgement) attempts(earlier []string) []string {
	if j.Attempt == "" {
		return earlier
	}
	return append(slices.Clip(earlier), j.Attempt)
}

func (j *judgement) repeatedID(first Entry) *objection {
	if first.State == ledger.Held && first.Transcript != "" {
		// This denial will appear in the transcript under the same id, and must not release the first call.
		first.Transcript = ""
		j.recordEntry("entry.repeated", &first, "its tool_use_id was seen again, so only an operator can release it")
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
	return object(code, "%s was already used at %s for %s (%s), which %s", what, first.At.Format(time.RFC3339),
		summarize(first.Intents()), first.ID, outcome)
}

// checkKeys refuses an order that was paid before, and asks about what looks like a retry of a failed payment.
func (j *judgement) checkKeys() {
	for i, l := range j.lines {
		if l.Key != "" {
			for _, first := range j.EntriesOfKey(l.Merchant, l.Key) {
				o := repeated("the key "+l.Key, first)
				if !j.sees(first) {
					o = object(o.code, "the key %s was already used outside this workspace", l.Key)
				}
				j.add(o)
			}
			sameKey := func(m ledger.Line) bool { return m.Key == l.Key && m.Merchant == l.Merchant }
			if slices.ContainsFunc(j.lines[:i], sameKey) {
				j.add(object(policy.IntentUnresolved, "this call uses the key %s twice", l.Key))
			}
		} else if l.Money() && j.Digest != "" {
			failed := j.FailuresSince(l.Rule, j.Digest, j.now.Add(-duplicateWindow))
			if len(failed) > 0 {
				reason := "the same payment (" + failed[len(failed)-1].ID +
					") failed in the last ten minutes and may have been charged"
				j.add(&objection{policy.PossibleDuplicate, reason, true})
			}
		}
	}
}

// checkRepeats asks about a payment that is identical to a recent one, unless that one is known never to have run.
func (j *judgement) checkRepeats() {
	for i, l := range j.lines {
		if l.Fingerprint == "" {
			continue
		}
		reason := ""
		switch first, found := j.PaymentSince(l.Fingerprint, j.now.Add(-repeatWindow)); {
		case found && !j.sees(first):
			reason = "an identical payment was made outside this workspace in the last 24 hours"
		case found:
			reason = "an identical payment (" + first.ID + ", " + first.State + ") was made at " +
				first.At.UTC().Format(time.RFC3339)
		case slices.ContainsFunc(j.lines[:i], func(m ledger.Line) bool { return m.Fingerprint == l.Fingerprint }):
			reason = "this call makes an identical payment twice"
		default:
			continue
		}
		j.add(&objection{policy.PossibleDuplicate, reason, true})
	}
}
