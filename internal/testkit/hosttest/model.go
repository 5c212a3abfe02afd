package hosttest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// model follows a script: it makes the next call once it has the result of the last.
type model struct {
	// script is asked once for each call, and may take its time. It ends the session with nil.
	script func(told []Result) *Call
	first  int // calls made in earlier sessions

	subagent *model

	mu    sync.Mutex
	told  []Result
	asked bool
	due   *Call
}

// subagentPrompt is the first message of a subagent, by which the model tells it from the main agent.
const subagentPrompt = "You are the scripted subagent."

// newModel gives a model whose script is a fixed list.
func newModel(calls []Call, first int) *model {
	m := &model{first: first, script: func(told []Result) *Call {
		if len(told) == len(calls) {
			return nil
		}
		return &calls[len(told)]
	}}
	for _, call := range calls {
		if call.inner != nil {
			m.subagent = newModel([]Call{*call.inner}, first+1_000_000)
		}
	}
	return m
}

func (m *model) results() []Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.told)
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1/messages/count_tokens" {
		fmt.Fprint(w, `{"input_tokens":1}`)
		return
	}
	var req request
	body, err := io.ReadAll(r.Body)
	reply := apiAt(r.URL.Path)
	if r.URL.Host != "" || reply == nil || err != nil || wire.Decode(body, &req) != nil {
		http.NotFound(w, r)
		return
	}
	if m.subagent != nil && len(req.Messages) > 0 && bytes.Contains(req.Messages[0].Content, []byte(subagentPrompt)) {
		m = m.subagent
	}
	id, call := m.next(req)
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range reply(req.Model, id, call) {
		name, named := event["type"]
		if named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

// next notes the result in a request, and gives the call that is due, if any.
func (m *model) next(req request) (id string, call *Call) {
	if len(req.Tools) == 0 { // This is the host's own business, such as a title for the session.
		return "", nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	due := func() string { return fmt.Sprintf("toolu_%024d", m.first+len(m.told)+1) }
	if result, answered := req.result(due()); answered {
		m.told, m.asked = append(m.told, result), false
	}
	if !m.asked {
		m.due, m.asked = m.script(m.told), true
	}
	if m.due == nil {
		return "", nil
	}
	return due(), m.due
}

type object = map[string]any

// encode panics on a value that is not JSON, which is a mistake in the test.
func encode(value any) string {
	data, err := wire.Encode(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
