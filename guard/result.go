package guard

import (
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Decision is the answer to a [Request], as "vaduno-hook check --json" prints it. Most callers read these fields:
//
//	Verdict  Verdict     // whether the call may run
//	Code     policy.Code // why not, such as "BUDGET_EXCEEDED"
//	Reason   string      // the same in words, for the model that made the call
//	Entry    string      // the id of what was reserved
//	Approval string      // the id of the approval that was queued or used
//	Warnings []string    // for the person, such as that a limit is nearly reached
type Decision = budget.Decision

// Verdict says whether a call may run. It is a string.
type Verdict = budget.Verdict

const (
	// None is no opinion: the call spends nothing.
	None = budget.None
	// Authorized is reserved, and may run.
	Authorized = budget.Authorized
	// Ask is reserved, and may run only if a person agrees.
	Ask = budget.Ask
	// Deny must not run. Nothing is reserved.
	Deny = budget.Deny
)

// Denial is a refusal as an error. A pointer to it implements error.
//
//	Code     policy.Code // such as "BUDGET_EXCEEDED"
//	Reason   string      // the error's text
//	Approval string      // with "APPROVAL_REQUIRED", the id to give to "vaduno-hook approve"
type Denial = budget.Denial

// Receipt says what a settlement did.
//
//	Entry    *Entry   // nil if there was nothing to settle, or if the settlement was kept
//	Kept     bool     // the ledger could not be written now, and will be before the next authorization
//	Warnings []string // for the person
type Receipt = budget.Receipt

// Status is where the limits stand.
type Status struct {
	Limits []LimitStatus
	// Holds counts the calls that are reserved and not yet settled.
	Holds int
	// Frozen is the owner's reason for freezing all spending. Blocked is a fault that denies all spending.
	// Both are usually empty.
	Frozen, Blocked string
	Warnings        []string
}

// LimitStatus is one of the limits that "vaduno-hook status --json" prints. Most callers read these fields:
//
//	Account                     string // "policy", "workspace:NAME", "agent:NAME" or "subagent:TYPE"
//	Label                       string // the limit in words
//	Unit                        string // a currency, "credits" or "calls"
//	Max, Spent, Held, Remaining string // decimal numbers of Unit
type LimitStatus = budget.LimitStatus

// Event is one row of the journal, as "vaduno-hook log --json" prints it. Most callers read these fields:
//
//	Seq   uint64    // counts from 1
//	At    time.Time
//	Kind  string    // such as "entry.held", "entry.executed" or "call.denied"
//	Entry *Entry    // set if Kind starts with "entry."
type Event = ledger.Event

// Entry is the record of one call, as "vaduno-hook entries --json" prints it. Most callers read these fields:
//
//	ID               string // such as "pay_12"
//	ToolUseID        string // the call's own ID
//	State            string // "held", "executed", "failed" or "released"
//	Amount, Refunded policy.Amount
//	Currency         string
type Entry = ledger.Entry

// Grant is a policy as the ledger recorded it, with its ID, Account, Name, State and Policy.
type Grant = ledger.Grant

// Claim is an exclusive hold on a name, with its Name, Holder, Reason and the time at which it Expires.
type Claim = ledger.Claim
