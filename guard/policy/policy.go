// Package policy has the words in which a budget is written: amounts, limits, policies, and the intents that they
// judge.
//
// Most callers only fill in a [Set] and an [Intent] for package guard, and read amounts with [ParseAmount].
// [Evaluate] judges an intent without a ledger.
//
// The fields of a policy are the keys of vaduno.toml, so per_transaction is PerTransaction. The comments here name the
// common ones, and this command shows all of a type's fields:
//
//	go doc github.com/vaduno/vaduno-hook/internal/policy.Intent
package policy

import (
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Amount is money, as an int64 that counts millionths of a currency unit. It prints as a decimal number, and its
// method In adds a currency, as in "5.00 USD".
type Amount = policy.Amount

// Unit is one whole unit of a currency: 5 * Unit is five dollars, euros or yen.
const Unit = policy.Unit

// ParseAmount reads a decimal number of whole units, such as "12.50", and rounds it up to the next millionth.
// It refuses what is negative, not a number, or above one trillion.
func ParseAmount(s string) (Amount, error) { return policy.ParseAmount(s) }

// Intent is one payment or operation that a call wants to make.
//
//	Amount   Amount
//	Currency string // defaults to the policy's
//	Merchant string // a URL, a host or a bare id
//	Category string
//	Key      string // the payment's own id, such as an order number, which is usable once for each merchant
//	Unknown  bool   // money moves, but how much is not known, so the most that one payment may cost is reserved
type Intent = policy.Intent

// Set is all the policies of one owner. Its method Validate gives the first fault in it.
//
//	Root                          Policy            // applies to every call
//	Workspaces, Agents, Subagents map[string]Policy // each applies to the calls that name it
//	Breaker                       *Breaker
type Set = policy.Set

// Policy says what one account may do. The zero Policy permits buying without limit.
// A nil cap is no cap, and a cap of zero permits nothing.
//
//	Currency              string
//	PerTransaction        *Amount // the most for one payment
//	AskAbove              *Amount // the most without a person's approval
//	Limits                []Limit
//	Merchants, Categories List
//	Workspace             string  // of an agent: the workspace whose budget it shares
type Policy = policy.Policy

// Limit caps one of money, credits and calls over a window of time.
//
//	Amount         *Amount
//	Credits, Calls *int64
//	Per            string // a span such as "24h", or "day", "week", "month", "session" or "total"
//	Each           string // gives every "merchant", "category", "operation" or "rule" an allowance of its own
type Limit = policy.Limit

// List has the names to Allow and those to Deny, and Deny wins. A nil Allow admits every name, and an empty one none.
type List = policy.List

// Breaker stops calls to a service after a number of Failures in a row, for a [Span] called Cooldown.
type Breaker = policy.Breaker

// Span is a length of time. Convert a [time.Duration] to get one.
type Span = policy.Span

// Code is a string that says why a call was denied, or why a person is asked, such as "BUDGET_EXCEEDED".
// Codes are stable, and the manual's reference lists them.
type Code = policy.Code

// Evaluate judges one intent under one policy, given what was already used. It gives every check that did not pass,
// with the one that decides first. No finding means that the policy permits the intent. It does no I/O.
func Evaluate(p Policy, in Intent, usage Usage, now time.Time) []Finding {
	return policy.Evaluate(p, in, usage, now)
}

// Finding is one check that did not pass, with its Code and Reason. If Ask is set, a person may let the intent through.
type Finding = policy.Finding

// Usage is what an account has already drawn. Its field Used maps a [Meter] to a [Tally], and a missing one is zero.
type Usage = policy.Usage

// Meter names the usage that one limit reads. A policy's method Meters lists those that an intent is judged by.
type Meter = policy.Meter

// Tally is an amount of usage: Money by currency, Credits and Calls.
type Tally = policy.Tally
