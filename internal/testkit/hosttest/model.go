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

// model serves the Messages API from a script: it makes the next call once it has the result of the last.
type model struct {
	calls []Call
	first int // calls made in earlier sessions

	subagent *model

	mu   sync.Mutex
	told []Result
}

// subagentPrompt is the first message of a subagent, by which the model tells it from the main agent.
const subagentPrompt = "You are the scripted subagent."

func newModel(calls []Call, first int) *model {
	m := &model{calls: calls, first: first}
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

type request struct {
	Model    string     `json:"model"`
	Tools    []wire.Raw `json:"tools"`
	Messages []struct {
		Content wire.Raw `json:"content"`
	} `json:"messages"`
}

type block struct {
	Type      string   `json:"type"`
	Text      string   `json:"text"`
	ToolUseID string   `json:"tool_use_id"`
	Content   wire.Raw `json:"content"`
	IsError   bool     `json:"is_error"`
}

// blocks reads content, which is a list of blocks or bare text.
func blocks(content wire.Raw) (list []block) {
	var text string
	if wire.Decode(content, &text) == nil {
		return []block{{Type: "text", Text: text}}
	}
	_ = wire.Decode(content, &list) // Content that cannot be read leaves a call unanswered, which fails the test.
	return list
}

type object = map[string]any

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req request
	body, err := io.ReadAll(r.Body)
	switch {
	case r.URL.Path == "/v1/messages/count_tokens":
		fmt.Fprint(w, `{"input_tokens":1}`)
	case r.URL.Host != "" || r.URL.Path != "/v1/messages" || err != nil || wire.Decode(body, &req) != nil:
		http.NotFound(w, r)
	case m.subagent != nil && len(req.Messages) > 0 && bytes.Contains(req.Messages[0].Content, []byte(subagentPrompt)):
		m.subagent.answer(w, req)
	default:
		m.answer(w, req)
	}
}

// next notes the results in a request, and gives the call that is due, if any.
func (m *model) next(req request) (id string, call *Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	due := func() string { return fmt.Sprintf("toolu_%024d", m.first+len(m.told)+1) }
	for _, message := range req.Messages {
		for _, b := range blocks(message.Content) {
			if b.Type == "tool_result" && b.ToolUseID == due() {
				result := Result{ID: b.ToolUseID, IsError: b.IsError}
				for _, part := range blocks(b.Content) {
					result.Text += part.Text
				}
				m.told = append(m.told, result)
			}
		}
	}
	// A request without tools is the host's own business, such as a title for the session.
	if len(req.Tools) == 0 || len(m.told) == len(m.calls) {
		return "", nil
	}
	return due(), &m.calls[len(m.told)]
}

func (m *model) answer(w http.ResponseWriter, req request) {
	id, call := m.next(req)
	start, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if call != nil {
		input, err := wire.Encode(call.Input)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		start = object{"type": "tool_use", "id": id, "name": call.Tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": string(input)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []object{
		{"type": "message_start", "message": object{
			"id": "msg_" + id, "type": "message", "role": "assistant", "model": req.Model, "content": []any{}, "usage": usage,
		}},
		{"type": "content_block_start", "index": 0, "content_block": start},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	} {
		data, _ := wire.Encode(event) // Strings and numbers always encode.
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
	}
}
