package guard

import (
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/budget"
)

// Request asks for everything that one call means to spend. All of it is reserved, or none.
type Request struct {
	Call
	Intents []policy.Intent
	// Unattended says that no person can be asked now. A payment that needs one is then denied and queued for approval.
	Unattended bool
}

func (r Request) inner() budget.Request {
	return budget.Request{Call: r.Call.inner(), Intents: r.Intents, Unattended: r.Unattended}
}

// Call identifies one attempt to spend, and who made it.
type Call struct {
	// ID is unique within Session. Session is also what a limit with Per "session" counts by.
	ID, Session string
	// Tool names what pays, for the ledger's readers.
	Tool string
	// Digest, if set, is a hash of the call's input. An approval then holds only for the same input.
	Digest string
	Caller
}

func (c Call) inner() budget.Call {
	return budget.Call{ID: c.ID, Session: c.Session, Tool: c.Tool, Digest: c.Digest, Caller: c.Caller.inner()}
}

// Caller picks the accounts that a call debits, beside the root. Agents and workspaces must be in the [policy.Set].
type Caller struct {
	// Agent may be left empty. It is then the agent whose projects hold the folder Project, if there is one.
	Agent     string
	Project   string
	Workspace string
	Subagent  string
}

func (c Caller) inner() budget.Caller { return budget.Caller(c) }

// Settlement reports the outcome of a call. Settling twice is the same as settling once.
type Settlement struct {
	Call
	Outcome Outcome
	// Intents, if given, are what the call really spent. More than was reserved is recorded and flagged.
	Intents []policy.Intent
}

// Outcome is what became of a call.
type Outcome string

const (
	// Executed is a call that ran and reported success.
	Executed Outcome = "executed"
	// Failed is a call that ran and reported failure. Its money still counts, because it may have been charged.
	Failed Outcome = "failed"
	// NeverRan is a call that is known not to have started. It releases what was reserved.
	NeverRan Outcome = "never_ran"
)

// Pool is the cap on a workspace, or on one of its agents.
type Pool struct {
	Workspace string
	// Agent is empty for the cap on the whole workspace. An agent that names no workspace joins this one.
	Agent  string
	Amount policy.Amount
	// Currency and Per default to those of the cap that is being changed. For a new cap they default to the
	// workspace's currency, or else the root's, and to "total".
	Currency, Per string
}

// StatusQuery narrows a [Status]. The zero value is every account.
type StatusQuery struct {
	// Caller, if set, keeps only the accounts that it would debit.
	Caller *Caller
	// Session is the session to show "session" limits for. It defaults to that of the newest payment.
	Session string
}
