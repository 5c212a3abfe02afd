package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Spending is a payment that was made where no hook or meter saw it.
type Spending struct {
	Amount   policy.Amount `json:"amount"`
	Merchant string        `json:"merchant"`
	// Currency defaults to that of the accounts, and At to now.
	Currency string    `json:"currency,omitzero"`
	At       time.Time `json:"at,omitzero"`
	Category string    `json:"category,omitzero"`
	Note     string    `json:"note,omitzero"`
	// Agent, Project and Workspace pick the accounts to debit beside the root, as those of a [Caller] do.
	Project   string `json:"project,omitzero"`
	Agent     string `json:"agent,omitzero"`
	Workspace string `json:"workspace,omitzero"`
	// Key, if set, makes a retry safe: the same spending with the same key is booked once.
	Key string `json:"key,omitzero"`
}

// recordTool is the tool, and the rule, of an entry that [Guard.Record] made.
const recordTool = "record"

// clockSlack is how far ahead of the guard's clock an operator's may be.
const clockSlack = time.Minute

// Record books spending as an executed entry. The money has gone already, so no cap, freeze or invalid config
// refuses it. It is refused if its currency has no rate.
func (g *Guard) Record(ctx context.Context, s Spending) (Entry, error) {
	return act(ctx, g, func(w *work) (Entry, error) {
		call, err := w.callOfRecord(s)
		if err != nil {
			return Entry{}, err
		}
		first, repeated := w.EntryOfCall("", call.ID)
		if repeated && first.Digest == call.Digest {
			return first, nil
		} else if repeated {
			return Entry{}, fault.Hint(fmt.Errorf("an earlier try was recorded, as %s: %s", first.ID,
				summarize(first.Intents())), "correct that entry, unless this is another payment")
		}
		all, err := w.accountsToRecord(Caller{Agent: s.Agent, Project: s.Project, Workspace: s.Workspace})
		if err != nil {
			return Entry{}, err
		}
		in := policy.Intent{
			Rule: recordTool, Amount: s.Amount, Currency: s.Currency, Merchant: s.Merchant, Category: s.Category,
		}
		in, at := w.price(in, all, all.currency()), cmp.Or(s.At.UTC(), w.now)
		switch {
		case s.Amount <= 0 || in.Deny == policy.InvalidAmount:
			return Entry{}, refuse(policy.InvalidAmount, "an amount must be above zero and at most %s",
				policy.MaxAmount)
		case in.Deny != "":
			return Entry{}, errors.New(in.DenyReason)
		case in.Merchant == "":
			return Entry{}, fault.Hint(errors.New("a record needs a merchant"),
				"name who was paid, such as example.com")
		case tooLong(s.Note, s.Merchant, s.Category, s.Project):
			return Entry{}, fmt.Errorf("a note, a merchant, a category or a project may be at most %d characters long",
				maxNote)
		case at.After(w.now.Add(clockSlack)) || at.Before(time.Unix(0, 0)):
			return Entry{}, fault.Hint(fmt.Errorf("%s is not between 1970 and now", at.Format(time.RFC3339)),
				"give the time at which the money was spent")
		}
		e := w.newEntry(call, all, []ledger.Line{{Intent: in}}, at)
		// No policy judged it.
		e.State, e.SettledAt, e.Note, e.Grants, e.Raises = ledger.Executed, w.now, s.Note, nil, nil
		w.recordEntry("entry.recorded", &e, "")
		w.pin(all, e.Currency)
		return e, nil
	})
}

// callOfRecord gives a record with a key the same id at each try. Each workspace has keys of its own.
func (w *work) callOfRecord(s Spending) (Call, error) {
	call := Call{ID: w.NextID(recordTool), Tool: recordTool, Caller: Caller{Project: s.Project}}
	if s.Key == "" {
		return call, nil
	}
	id, idErr := fingerprint(append([]string{s.Key}, w.by.Workspaces...))
	digest, err := fingerprint(&s)
	call.ID, call.Digest = recordTool+"_"+id, digest
	return call, cmp.Or(idErr, err)
}

// accountsToRecord gives the accounts that a record debits. The admin of a team's workspace may only debit that
// workspace.
func (w *work) accountsToRecord(c Caller) (accounts, error) {
	confined := !w.by.Owner && len(w.by.Workspaces) > 0
	if confined {
		c.Workspace = cmp.Or(c.Workspace, w.by.Workspaces[0])
	}
	if err := w.knownAgent("agent:" + c.Agent); err != nil {
		return nil, err
	}
	all, unknown := w.accountsOf(c)
	if unknown != nil {
		return nil, refuse(unknown.code, "%s", unknown.reason)
	}
	for _, a := range all[1:] {
		if confined && !w.adminByToken(a.Name) {
			return nil, fault.Hint(refuse(policy.AdminDenied, "%s is outside the workspace of %q", a.Name, w.by.Name),
				"ask the team's owner to record it")
		}
	}
	return all, nil
}
