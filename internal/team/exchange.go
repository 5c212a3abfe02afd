package team

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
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
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"error"`
	Hint    string `json:"hint"`
}

func refusedWith(err error, status int) bool {
	r, answered := errors.AsType[*refusal](err)
	return answered && r.status == status
}

func (r *refusal) Error() string {
	if r.status == 404 && r.Message != "" || r.status == 409 { // The guard's own words, as a home without a team would say them.
		return r.Message
	}
	return fmt.Sprintf("the server answered %d %s: %s", r.status, r.Code, strings.TrimPrefix(r.Message, r.Code+": "))
}

// Call sends one request to the server's API and decodes its answer. A nil body makes it a GET.
func (m Membership) Call(ctx context.Context, path string, body, answer any) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req := Request{Membership: m, Method: "GET", Path: path}
	req.Deadline, _ = ctx.Deadline()
	if body != nil {
		req.Method = "POST"
		if req.Body, err = wire.Encode(body); err != nil {
			return err
		}
	}
	input, err := wire.Encode(req)
	if err != nil {
		return err
	}
	var stderr strings.Builder
	helper := exec.CommandContext(ctx, m.Helper, "request")
	// A project's settings can set our environment, and must not choose a proxy or a certificate for us.
	helper.Env, helper.Stdin, helper.Stderr, helper.WaitDelay = []string{}, bytes.NewReader(input), &stderr, 100*time.Millisecond
	output, err := helper.Output()
	var response Response
	switch {
	case ctx.Err() != nil && err != nil:
		return fmt.Errorf("the team's server at %s did not answer in time", m.URL)
	case err != nil && stderr.Len() > 0:
		err = fmt.Errorf("the team's server cannot be reached: %s", strings.TrimPrefix(strings.TrimSpace(stderr.String()), "vaduno-server: "))
		if strings.Contains(stderr.String(), "unknown authority") {
			return fault.Hint(err, "name the server's certificate: with --ca-cert FILE for 'init --server', or in $VADUNO_CA_CERT beside $VADUNO_SERVER")
		}
		return err
	case err != nil:
		return fmt.Errorf("the program that reaches the team's server did not run: %w", err)
	}
	if err := wire.Decode(output, &response); err != nil {
		return fmt.Errorf("the answer of %s cannot be read: %w", m.Helper, err)
	}
	if response.Status != 200 {
		r := &refusal{status: response.Status}
		_ = wire.Decode(response.Body, r) // The status says enough without it.
		if r.Hint != "" {
			return fault.Hint(r, "%s", r.Hint)
		}
		return r
	}
	return wire.Decode(response.Body, answer)
}
