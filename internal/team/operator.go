package team

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Operator acts on a team's server for an admin or an owner. Its methods do what those of [budget.Guard] do.
type Operator struct {
	Home string
	// Access has the operator's token. Without a URL, the server is the one that the home has joined.
	Access
}

var errNoToken = fault.Hint(errors.New("this home belongs to a team, or $VADUNO_SERVER is set, so this command acts on the team's server"),
	"put an admin's or an owner's token in $VADUNO_TOKEN")

// call sends one request with the operator's token in place of the member's. It waits out the server's rate limit,
// which a long listing can reach.
func (o Operator) call(ctx context.Context, path string, body, answer any) error {
	if o.Token == "" {
		return errNoToken
	}
	if strings.Contains(path, "//") {
		return errors.New("the id is empty")
	}
	m, err := Load(o.Home)
	if o.URL != "" {
		m, err = o.Membership()
	}
	if err != nil {
		return err
	}
	m.Token = o.Token
	err = m.Call(ctx, path, body, answer)
	for tries := 1; refusedWith(err, 429) && tries < 5 && ctx.Err() == nil; tries++ {
		time.Sleep(time.Second)
		err = m.Call(ctx, path, body, answer)
	}
	if refusedWith(err, 401) {
		return fault.Hint(err, "%s, and put it in $VADUNO_TOKEN", cmp.Or(fault.HintOf(err), "ask an owner of the team for a token"))
	}
	return err
}

// send is [Operator.call] for an answer that is one record.
func send[T any](ctx context.Context, o Operator, path string, body any) (answer T, err error) {
	err = o.call(ctx, path, body, &answer)
	return answer, err
}

// list reads the records that an answer has under a name.
func list[T any](ctx context.Context, o Operator, path, name string) ([]T, error) {
	answer, err := send[map[string][]T](ctx, o, path, nil)
	return answer[name], err
}

// segment escapes an id, so that it stays one segment of a path even if it is "a/b" or "..".
func segment(id string) string { return strings.ReplaceAll(url.PathEscape(id), ".", "%2E") }

// nothing is the body of a POST that takes no fields.
type nothing struct{}

// Status gives the limits that the token may see.
func (o Operator) Status(ctx context.Context, q budget.StatusQuery) (budget.Status, error) {
	query := url.Values{"session": {q.Session}}
	if q.Caller != nil {
		query["agent"], query["workspace"] = []string{q.Caller.Agent}, []string{q.Caller.Workspace}
	}
	return send[budget.Status](ctx, o, "/v1/status?"+query.Encode(), nil)
}

// Release gives back all that a held or failed entry counts for.
func (o Operator) Release(ctx context.Context, id string) (budget.Entry, error) {
	return o.reconcile(ctx, id, "release", 0)
}

// Confirm states that an entry was executed.
func (o Operator) Confirm(ctx context.Context, id string, amount policy.Amount) (budget.Entry, error) {
	return o.reconcile(ctx, id, "settle", amount)
}

// Refund records that money of an executed entry came back.
func (o Operator) Refund(ctx context.Context, id string, amount policy.Amount) (budget.Entry, error) {
	return o.reconcile(ctx, id, "refund", amount)
}

func (o Operator) reconcile(ctx context.Context, id, act string, amount policy.Amount) (budget.Entry, error) {
	return send[budget.Entry](ctx, o, "/v1/entries/"+segment(id)+"/"+act, struct {
		Amount policy.Amount `json:"amount,omitzero"`
	}{amount})
}

// Corrections is the body of POST /v1/corrections.
type Corrections struct {
	Corrections []budget.Correction `json:"corrections"`
}

// Correct gives estimates their new costs.
func (o Operator) Correct(ctx context.Context, corrections []budget.Correction) error {
	return o.call(ctx, "/v1/corrections", Corrections{corrections}, &nothing{})
}

// Freeze denies all of the team's spending.
func (o Operator) Freeze(ctx context.Context, reason string) error {
	return o.call(ctx, "/v1/freeze", map[string]string{"reason": reason}, &nothing{})
}

// Unfreeze ends a freeze.
func (o Operator) Unfreeze(ctx context.Context) error {
	return o.call(ctx, "/v1/unfreeze", nothing{}, &nothing{})
}

// ResetRequest is the body of POST /v1/reset, and its answer.
type ResetRequest struct {
	Accounts []string `json:"accounts,omitzero"`
	// All stands for every account that is the token's own.
	All bool `json:"all,omitzero"`
}

// Reset zeroes the usage of the "total" limits of some accounts, or of all that are the token's own.
func (o Operator) Reset(ctx context.Context, accounts ...string) ([]string, error) {
	answer, err := send[ResetRequest](ctx, o, "/v1/reset", ResetRequest{accounts, len(accounts) == 0})
	return answer.Accounts, err
}

// JournalEdit does nothing, because the server journals an edit of its config before it gives out the journal.
func (Operator) JournalEdit(context.Context) error { return nil }
