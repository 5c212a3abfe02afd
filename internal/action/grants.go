package action

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
)

// The guard checks who may change an account's grants or reset it. The actions here check who may see a grant.

// StandingGrant is a grant with what is true of it now. Its state stays "active" after it has expired, and its standing
// does not.
type StandingGrant struct {
	budget.Grant
	Standing string `json:"standing"`
}

// issued is [warned] for a new grant.
func issued(ctx context.Context, r *request, g budget.Grant, err error) (Warned[StandingGrant], error) {
	w, err := warned(ctx, r, g, err)
	return Warned[StandingGrant]{StandingGrant{g, report.Standing(g, g.IssuedAt)}, w.Warnings}, err
}

// ListGrants lists grants, oldest first. Ref, if set, chooses one grant or the grants that judged one entry.
type ListGrants struct {
	Ref *string `json:"ref"`
}

// Grants is the output of [ListGrants].
type Grants struct {
	Grants []budget.Grant `json:"grants"`
}

func (in ListGrants) run(ctx context.Context, r *request) (Grants, error) {
	if in.Ref == nil {
		all, err := r.guard.Grants(ctx)
		return Grants{only(all, r.seesGrant)}, err
	}
	found, err := r.guard.FindGrants(ctx, *in.Ref)
	if err != nil {
		return Grants{}, err
	}
	found = only(found, r.seesGrant)
	e, err := r.guard.Entry(ctx, *in.Ref)
	foreignEntry := err == nil && !r.seesEntry(e)
	if foreignEntry || len(found) == 0 {
		return Grants{}, NotFound("grant " + *in.Ref)
	}
	return Grants{found}, nil
}

// ShowGrant reads one grant by its id.
type ShowGrant struct {
	ID string `json:"-"`
}

// GrantText is a grant with its policy as a config would have it.
type GrantText struct {
	StandingGrant
	TOML string `json:"toml"`
}

func (in ShowGrant) run(ctx context.Context, r *request) (GrantText, error) {
	found, err := ListGrants{Ref: &in.ID}.run(ctx, r)
	if err != nil {
		return GrantText{}, err
	}
	g, now := found.Grants[0], time.Now()
	if g.ID != in.ID {
		return GrantText{}, NotFound("grant " + in.ID)
	}
	toml, err := report.TOML(g, now)
	return GrantText{StandingGrant{g, report.Standing(g, now)}, toml}, err
}

// IssueGrant adds a named policy to an account, or replaces the one of that name.
type IssueGrant struct {
	Account string        `json:"account"`
	Name    string        `json:"name"`
	Policy  policy.Policy `json:"policy"`
}

func (in IssueGrant) run(ctx context.Context, r *request) (Warned[StandingGrant], error) {
	if in.Account == "" || in.Name == "" {
		return Warned[StandingGrant]{}, Invalid("a grant needs an account and a name")
	}
	grant, err := r.guard.IssueGrant(ctx, in.Account, in.Name, in.Policy)
	return issued(ctx, r, grant, err)
}

// SetPool sets a [budget.Pool]. Amount is a pointer because a pool of zero is valid, and one with no amount is not.
type SetPool struct {
	Workspace string         `json:"workspace"`
	Agent     string         `json:"agent,omitzero"`
	Amount    *policy.Amount `json:"amount"`
	Currency  string         `json:"currency,omitzero"`
	Per       string         `json:"per,omitzero"`
}

func (in SetPool) run(ctx context.Context, r *request) (Warned[StandingGrant], error) {
	if in.Amount == nil || in.Workspace == "" {
		return Warned[StandingGrant]{}, Invalid("a pool needs a workspace and an amount")
	}
	if err := r.checkUnclaimed(ctx, in.Agent); err != nil {
		return Warned[StandingGrant]{}, err
	}
	grant, err := r.guard.SetPool(ctx, budget.Pool{
		Workspace: in.Workspace, Agent: in.Agent, Amount: *in.Amount, Currency: in.Currency, Per: in.Per,
	})
	return issued(ctx, r, grant, err)
}

// RevokeGrant makes a grant deny its account. ID may also be the grant's name, or ACCOUNT/NAME.
type RevokeGrant ShowGrant

func (in RevokeGrant) run(ctx context.Context, r *request) (budget.Grant, error) {
	return r.endGrant(ctx, in.ID, r.guard.RevokeGrant)
}

// RemoveGrant takes a grant out of force. It is named as for [RevokeGrant].
type RemoveGrant ShowGrant

func (in RemoveGrant) run(ctx context.Context, r *request) (budget.Grant, error) {
	return r.endGrant(ctx, in.ID, r.guard.RemoveGrant)
}

func (r *request) endGrant(
	ctx context.Context, ref string, end func(context.Context, string) (budget.Grant, error),
) (budget.Grant, error) {
	found, err := r.guard.FindGrants(ctx, ref)
	if err == nil && slices.ContainsFunc(found, func(g budget.Grant) bool { return !r.seesGrant(g) }) {
		return budget.Grant{}, r.outside("grant")
	}
	return end(ctx, ref)
}

// Reset zeroes the usage of the "total" limits of some accounts, or of all that are the token's own.
type Reset struct {
	Accounts []string `json:"accounts,omitzero"`
	All      bool     `json:"all,omitzero"`
}

// Accounts names the accounts that were reset.
type Accounts struct {
	Accounts []string `json:"accounts"`
}

func (in Reset) run(ctx context.Context, r *request) (Accounts, error) {
	if in.All == (len(in.Accounts) > 0) {
		return Accounts{}, Invalid(`name the accounts to reset, or else give "all":true`)
	}
	if in.All && !r.seesAll() {
		declared := slices.Collect(maps.Keys(r.env.lastValidPolicies().Accounts()))
		in.Accounts = append(only(declared, r.owns), "workspace:"+r.token.Workspace)
	}
	accounts, err := r.guard.Reset(ctx, in.Accounts...)
	return Accounts{accounts}, err
}
