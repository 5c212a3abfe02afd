// Package budget decides whether money may be spent, and records what was.
//
// Most callers need [Create] once, then [Open] and either [Guard.Execute] or the two phases
// [Guard.Authorize] and [Guard.Settle]. Each decision is one transaction on a ledger that any number
// of processes may share. When in doubt it holds too much, and a check that could not finish is a denial.
//
// Every process that opens a home must give it the same policies, because the ledger records each difference as an
// edit.
//
// An error may carry a next step for a person. It then wraps a value with the method Hint() string.
package budget

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/ledger/calls"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// The records of a ledger.
type (
	// Event is one row of the journal.
	Event = ledger.Event
	// Entry is one call that was reserved or found to have spent.
	Entry = ledger.Entry
	// Grant is an immutable snapshot of a policy.
	Grant = ledger.Grant
	// Approval is a person's decision on one exact payment.
	Approval = ledger.Approval
	// ApprovalCall is what a person is shown of a queued call.
	ApprovalCall = ledger.ApprovalCall
	// Envelope is an amount, a scope and an expiry within which nobody is asked.
	Envelope = ledger.Envelope
	// Raise adds an amount to an account's money limits for a time.
	Raise = ledger.Raise
	// Claim is an exclusive hold on a name.
	Claim = ledger.Claim
	// Circuit is the breaker of one service.
	Circuit = ledger.Circuit
)

const (
	// decideTimeout leaves a hook time to reply within five seconds.
	decideTimeout = 4 * time.Second
	// settleTimeout can be short, because a settlement that times out is kept in the inbox and applied later.
	settleTimeout = 2 * time.Second
)

// Options configure a [Guard].
type Options struct {
	// Policies gives the policies in force. It is called while the ledger is locked, so of two racing edits
	// the later wins. With an error it may give the last valid policies: spending is denied, and settling goes on.
	Policies func() (policy.Set, error)
	// NeverRan, if set, is asked before each authorization which of some held calls their transcript
	// proves never ran. Those are released.
	NeverRan func(transcript string, toolUseIDs []string) []string
	// CallsIn, if set, gives the text of some calls from their transcript, by id. A list of holds shows it.
	CallsIn func(transcript string, toolUseIDs []string) map[string]string
	// CreateMissing starts a new ledger where there is none. A deleted ledger then resets every cap,
	// so it is for throw-away machines.
	CreateMissing bool
	// Now replaces the clock.
	Now func() time.Time
}

// Fixed gives policies that never change, for [Options.Policies].
func Fixed(set policy.Set) func() (policy.Set, error) {
	return func() (policy.Set, error) { return set, nil }
}

// Guard is safe for concurrent use. It holds no resource between calls.
type Guard struct {
	store      ledger.Store
	inbox      inbox.Inbox
	opts       Options
	actor      func() actor.Actor
	visibility actor.Visibility
}

// Create gives a home an empty ledger, and leaves a sound one as it is.
// It replaces a lost or damaged ledger only if fresh is set, and then keeps what is left of it under another name.
func Create(home string, fresh bool) error {
	mode := bolt.IfNew
	if fresh {
		mode = bolt.IfUnsound
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return explain(bolt.New(home).Create(ctx, mode, time.Now()))
}

// Open gives the guard of a home. The ledger is checked at each use, so a missing one shows as a denial.
func Open(home string, opts Options) *Guard { return Over(bolt.New(home), home, opts) }

// Over gives a guard over any store. Without a home it cannot keep settlements for later.
func Over(store ledger.Store, home string, opts Options) *Guard {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Policies == nil {
		opts.Policies = func() (policy.Set, error) {
			return policy.Set{}, errors.New("the guard was given no policies")
		}
	}
	return &Guard{
		store: store, inbox: inbox.Inbox(home), opts: opts,
		actor: sync.OnceValue(func() actor.Actor { return actor.OfProcess(home) }),
	}
}

// As gives a guard that acts in the name of an operator whom the server has authenticated.
func (g *Guard) As(a actor.Actor) *Guard {
	as := *g
	as.actor, as.visibility = func() actor.Actor { return a }, a.Visibility
	return &as
}

// CatchUp writes what the next authorization would write first: an edit of the policies, and the kept settlements.
func (g *Guard) CatchUp(ctx context.Context) error {
	return g.transact(ctx, true, func(*work) error { return nil })
}

// work is one transaction on the ledger, with the time and the policies that it goes by.
type work struct {
	*ledger.Tx
	now time.Time
	set policy.Set
	// invalid is the config's error, if it has one. set then holds the last valid policies, and nothing may be
	// authorized.
	invalid error
	// by is the operator who is acting. It is empty while a tool call is judged or settled.
	by       actor.Actor
	warnings []string
	// visibility says whose spending the caller may see. stays remembers the answers of [work.staysOf].
	visibility actor.Visibility
	stays      map[string][]stay
	// needsRates makes the transaction fail with refusal if it adds to an entry money that has no rate.
	needsRates bool
	refusal    error
	// inTeam says that the ledger is a team's, whose members cannot approve their own payments.
	inTeam bool
	// consulted is the approval that this transaction queued, used or found undecided.
	consulted *Approval
	// home is the folder of the ledger. It is empty for a team's, and for a scratch one.
	home string
	// edited says that this transaction found the policies changed since the ledger last had them.
	edited bool
	// raises holds what [work.raisesOf] has read.
	raises map[string][]Raise
	// live is what the meters last reported. It is read only to settle for one that was killed.
	live liveRuns
}

func (w *work) record(kind string, e Event) {
	e.Kind, e.At, e.By = kind, w.now, w.by.Name
	w.Append(e)
}

// transact runs fn after the ledger has caught up with the policies and with the kept settlements.
// Unless commit is set, the ledger stays as it was.
func transact[T any](ctx context.Context, g *Guard, commit bool, fn func(*work) (T, error)) (T, error) {
	var result, none T
	if err := g.transact(ctx, commit, func(w *work) (err error) { result, err = fn(w); return err }); err != nil {
		return none, err // After a timeout fn may still be running, so reading result would be a race.
	}
	return result, nil
}

func (g *Guard) transact(ctx context.Context, commit bool, fn func(*work) error) error {
	type applied = []inbox.Kept[Settlement]
	run := ledger.View[applied]
	if commit {
		run = ledger.Update[applied]
	}
	attempt := func(tx *ledger.Tx) (applied, error) {
		w := &work{Tx: tx, now: g.opts.Now().UTC(), inTeam: g.inTeam(), raises: map[string][]Raise{}}
		_, local := g.store.(*bolt.Store)
		if local {
			w.home = string(g.inbox)
		}
		w.set, w.invalid = fault.Recovering(g.opts.Policies)
		if w.invalid == nil {
			w.invalid = w.adoptPolicies()
		}
		w.visibility = w.visibilityOf(g.visibility)
		if w.visibility.Confined {
			w.warnings = nil // A warning about an edit of the config may name an account that the caller must not see.
		}
		kept, err := inbox.Read[Settlement](g.inbox)
		if err != nil {
			return nil, err
		}
		for _, k := range kept {
			if w.live == nil && k.Settlement.lost() {
				w.live = g.progress(ctx)
			}
			w.warnings = append(w.warnings, w.settle(k.Settlement, k.At).Warnings...)
		}
		err = fn(w)
		if err := cmp.Or(err, w.refusal); err != nil {
			return nil, ledger.Refusal{Err: err}
		}
		return kept, nil
	}
	calls.Folder(g.inbox).Sweep(g.opts.Now())
	kept, err := run(ctx, g.store, attempt)
	local, isLocal := g.store.(*bolt.Store)
	if isLocal && g.opts.CreateMissing && errors.Is(err, bolt.ErrMissing) {
		err = local.Create(ctx, bolt.IfMissing, g.opts.Now())
		if err == nil {
			kept, err = run(ctx, g.store, attempt)
		}
	}
	for _, k := range kept {
		if commit {
			k.Drop()
		}
	}
	return explain(err)
}

// act runs fn in a transaction that commits, and journals its events under the operator's name.
func act[T any](ctx context.Context, g *Guard, fn func(*work) (T, error)) (T, error) {
	by := g.actor()
	return transact(ctx, g, true, func(w *work) (T, error) {
		w.by, w.needsRates = by, true
		return fn(w)
	})
}

// look reads the ledger as the next decision would find it, and changes nothing.
func look[T any](ctx context.Context, g *Guard, fn func(*work) T) (T, error) {
	return transact(ctx, g, false, func(w *work) (T, error) { return fn(w), nil })
}

// explain adds a hint on how to recover to the error of a missing or damaged ledger.
func explain(err error) error {
	switch {
	case errors.Is(err, bolt.ErrMissing):
		return fault.Hint(err, "on a new machine run 'vaduno-hook init'; otherwise put the ledger back, "+
			"'vaduno-hook import' an export, or start from zero with 'vaduno-hook init --fresh'")
	case errors.Is(err, ledger.ErrDamaged):
		return fault.Hint(err, "put the newest ledger back, rebuild it with 'vaduno-hook hydrate', "+
			"or start from zero with 'vaduno-hook init --fresh'")
	}
	return err
}
