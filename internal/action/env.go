package action

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/estimate"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Env is the ledger and the config that actions work on. As a [Target], it acts for the account that runs this process.
type Env struct {
	Guard *budget.Guard
	Store ledger.Store
	// Config gives the last valid config, and what is wrong with the file now. Policies does the same for its policies.
	Config   func() (*config.Config, error)
	Policies func() (policy.Set, error)
	// Notify posts notices, and TestNotices sends a test to each destination.
	Notify      func(...notify.Notice)
	TestNotices func(context.Context, config.Notify) ([]notify.Result, error)

	// Only a server sets the rest.

	// Prices prices estimates again.
	Prices estimate.Prices
	// Tokens is nil without a team.
	Tokens TokenStore
	// MaxList, if above zero, is the most approvals or raises that a list holds.
	MaxList int
	// Changed gives a channel that is closed when the ledger or the config next changes, or the server stops.
	Changed func() <-chan struct{}
	// Decided is told the result of each authorization.
	Decided func(budget.Decision)
	// HookOff, if set, reports whether the hook is known to be off on the server's own machine.
	HookOff func() bool
	// FailedNotices, if set, gives a warning for each destination that the server's notices are not reaching.
	FailedNotices func() []string
	// Home is the folder that a command on the server's machine must name with --home, if any.
	Home string

	// journalled is the revision of the policies whose edit was last put in the journal.
	journalled atomic.Value
}

// LocalToken is the id of the token that stands for the account which runs this process.
const LocalToken = "local"

// Perform implements [Target].
func (e *Env) Perform(ctx context.Context, row Row, in any) (any, error) {
	return e.As(actor.Token{ID: LocalToken, Role: actor.Owner}).Perform(ctx, row, in)
}

// As gives a target that acts for the holder of a token, which the caller has authenticated.
func (e *Env) As(token actor.Token) Target { return holder{e, token} }

// Admit refuses a token that may not use an action.
func (e *Env) Admit(token actor.Token, row Row) error {
	if !slices.Contains(row.Roles, token.Role) {
		roles := strings.Join(row.Roles, " or ")
		err := forbidden("this needs a token with the role %s, and this one has the role %s", roles, token.Role)
		return fault.Hint(err, "use such a token; a command takes it from $VADUNO_TOKEN")
	}
	if token.Role == actor.Admin {
		return listedAsAdmin(token, e.lastValidPolicies())
	}
	return nil
}

// lastValidPolicies is for questions of who may see what, which need an answer even while the config is invalid.
func (e *Env) lastValidPolicies() policy.Set {
	set, _ := e.Policies()
	return set
}

// holder is an [Env] as the holder of one token uses it.
type holder struct {
	env   *Env
	token actor.Token
}

func (h holder) Perform(ctx context.Context, row Row, in any) (any, error) {
	if err := h.env.Admit(h.token, row); err != nil {
		return nil, err
	}
	r := &request{env: h.env, token: h.token, guard: h.env.Guard, view: h.env.viewOf(ctx, h.token)}
	if h.token.ID != LocalToken {
		who := actor.Actor{Name: h.token.Name, Owner: h.token.Role == actor.Owner, Visibility: r.visibility}
		if h.token.Role == actor.Admin {
			who.Workspaces = []string{h.token.Workspace}
		}
		r.guard = r.guard.As(who)
	}
	return row.run(ctx, r, in)
}

// request is what an action's function works with. Its token has been admitted.
type request struct {
	env   *Env
	token actor.Token
	// guard acts in the token's name.
	guard *budget.Guard
	view
}

// newestFirst orders a list that was oldest first, and cuts it to the server's bound.
func newestFirst[T any](r *request, list []T) []T {
	slices.Reverse(list)
	most := r.env.MaxList
	if most > 0 && len(list) > most {
		return list[:most]
	}
	return list
}
