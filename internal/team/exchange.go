package team

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Request is what the helper reads from its standard input. The token travels there and not on a command line.
type Request struct {
	Membership
	Method string   `json:"method"`
	Path   string   `json:"path"`
	Body   wire.Raw `json:"body,omitzero"`
	// Deadline is when the helper must give up, so that it never outlives a hook that was killed.
	Deadline time.Time `json:"deadline"`
}

// Response is what the helper prints when the server has answered.
type Response struct {
	Status int      `json:"status"`
	Body   wire.Raw `json:"body"`
}

// refusal is an answer of the server other than success.
type refusal action.Failure

func (r refusal) Error() string {
	if r.Status == 404 && r.Message != "" || r.Status == 409 { // A home without a team would say the same words.
		return r.Message
	}
	return fmt.Sprintf("the server answered %d %s: %s", r.Status, r.Code, strings.TrimPrefix(r.Message, r.Code+": "))
}

// Unwrap lets a caller find the failure as it would in a home without a team.
func (r refusal) Unwrap() error { return new(action.Failure(r)) }

// refusalOf gives the refusal in an error, or the zero value if the server gave none.
func refusalOf(err error) refusal {
	r, _ := errors.AsType[refusal](err)
	return r
}

// Perform implements [action.Target], by sending the action to the team's server with this program's version.
func (m Membership) Perform(ctx context.Context, row action.Row, in any) (any, error) {
	message, err := row.Encode(in)
	if err != nil {
		return nil, err
	}
	if !row.OnlyStops() { // A server of an earlier version would refuse it for the version alone.
		message.Query.Set(action.VersionParameter, command.Version())
	}
	path := message.Path + "?" + message.Query.Encode()
	response, err := m.exchange(ctx, Request{Membership: m, Method: message.Method, Path: path, Body: message.Body})
	if err != nil {
		return nil, err
	}
	if response.Status != 200 {
		return nil, response.refusal()
	}
	out := reflect.New(row.Out)
	err = wire.Decode(response.Body, out.Interface())
	return out.Elem().Interface(), err
}

func (response Response) refusal() error {
	r := refusal{Status: response.Status}
	_ = wire.Decode(response.Body, &r) // The status says enough without it.
	// A server that is too old to compare versions refuses the parameter, before it does anything else.
	if r.Status == 400 && strings.HasPrefix(r.Message, strconv.Quote(action.VersionParameter)) {
		r = refusal{
			Status: 409, Code: string(policy.VersionMismatch),
			Message: "this machine runs vaduno-hook " + command.Version() +
				" and the team's server runs an earlier version, but they must be the same",
			Hint: "upgrade vaduno-server on the team's server to " + command.Version(),
		}
	}
	if r.Hint != "" {
		return fault.Hint(r, "%s", r.Hint)
	}
	return r
}

// exchange has the helper send one request.
func (m Membership) exchange(ctx context.Context, req Request) (response Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req.Deadline, _ = ctx.Deadline()
	input, err := wire.Encode(req)
	if err != nil {
		return response, err
	}
	var stderr strings.Builder
	helper := exec.CommandContext(ctx, m.Helper, "request")
	helper.Env = []string{} // A project can set our environment, and must not choose a proxy or a certificate for us.
	helper.Stdin, helper.Stderr, helper.WaitDelay = bytes.NewReader(input), &stderr, 100*time.Millisecond
	output, err := helper.Output()
	switch {
	case ctx.Err() != nil && err != nil:
		return response, fmt.Errorf("the team's server at %s did not answer in time", m.URL)
	case err != nil && stderr.Len() > 0:
		cause := strings.TrimPrefix(strings.TrimSpace(stderr.String()), "vaduno-server: ")
		err = fmt.Errorf("the team's server cannot be reached: %s", cause)
		if strings.Contains(cause, "unknown authority") {
			err = fault.Hint(err, "name the server's certificate: with --ca-cert FILE for 'init --server', "+
				"or in $VADUNO_CA_CERT beside $VADUNO_SERVER")
		}
		return response, err
	case err != nil:
		return response, fmt.Errorf("the program that reaches the team's server did not run: %w", err)
	}
	if err := wire.Decode(output, &response); err != nil {
		return response, fmt.Errorf("the answer of %s cannot be read: %w", m.Helper, err)
	}
	return response, nil
}
