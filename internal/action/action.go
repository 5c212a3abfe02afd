// Package action defines everything that can be asked of a ledger by a command, by the dashboard or over the API.
//
// An action is a type whose fields are its input and whose run method gives its output. Its row in [Table] adds the
// route, the roles that may use it, and its documentation. The server mounts the table, a team's client sends by it,
// and docs/reference/api.md is generated from it. [Do] carries out an action on a home or on a team's server.
//
// To add an action, write its type and its run method, and give it a row. What run gives may hold only what the
// request's view sees.
package action

import (
	"context"
	"fmt"
	"reflect"
	"slices"
)

// Action is the input of an action whose output is Out.
type Action[Out any] interface {
	run(context.Context, *request) (Out, error)
}

// Target is where actions are carried out: an [Env] in this process, or a team's server.
type Target interface {
	// Perform takes a value of the row's In, and gives one of its Out.
	Perform(ctx context.Context, row Row, in any) (any, error)
}

// Do carries out an action.
func Do[Out any](ctx context.Context, on Target, in Action[Out]) (Out, error) {
	table := Table()
	i := slices.IndexFunc(table, func(row Row) bool { return row.In == reflect.TypeOf(in) })
	if i < 0 {
		var none Out
		return none, fmt.Errorf("%T has no row in the table of actions", in)
	}
	result, err := on.Perform(ctx, table[i], in)
	out, _ := result.(Out) // With an error there may be no result.
	return out, err
}

// Row describes one action. The action's name is that of its In.
type Row struct {
	// Route is a method and a path, as net/http writes them. The path may have the wildcard {id}.
	Route string
	// Roles are those of the tokens that may use the action.
	Roles []string
	// Doc is the action's text in the API's reference, in Markdown.
	Doc     string
	In, Out reflect.Type

	run func(context.Context, *request, any) (any, error)
}

func row[In Action[Out], Out any](route string, roles []string, doc string) Row {
	r := serverRow[In, Out](route, roles, doc)
	r.run = func(ctx context.Context, req *request, in any) (any, error) { return in.(In).run(ctx, req) }
	return r
}

// serverRow describes an action that works on HTTP itself, such as on a cookie. The server has its function.
func serverRow[In, Out any](route string, roles []string, doc string) Row {
	return Row{Route: route, Roles: roles, Doc: doc, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out]()}
}

// The inputs and outputs of the actions whose functions the server has.
type (
	// SignIn opens a browser's session.
	SignIn struct{}
	// SignOut ends the session that sends it.
	SignOut struct{}
	// Metrics asks for figures in Prometheus's text format.
	Metrics struct{}

	// Session holds the half of a session's secret that is not in the cookie.
	Session struct {
		Token string `json:"token"`
	}
	// SignedOut is the output of [SignOut].
	SignedOut struct {
		SignedIn bool `json:"signed_in"`
	}
)
