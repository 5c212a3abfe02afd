package hosttest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// ReplyMicros is what each reply of a [BilledModel] costs, in millionths of a USD: 20,000 tokens of input at 3 USD
// for a million, 100,000 from the cache at 0.30, and 4,000 of output at 15.
const ReplyMicros = 150_000

// BilledModel answers a host in any number of sessions, and counts its replies.
type BilledModel struct {
	// Main and Subagent give an agent's next call, or nil to end its turn. n counts that agent's replies in a session.
	Main, Subagent func(n int) *Call
	Replies        atomic.Int64
	// Under is a command that starts the host, such as "vaduno-hook run --".
	Under []string

	host *Host
	url  string
	mu   sync.Mutex
	made map[bool]int
}

// Billed starts a model for the host.
func (h *Host) Billed() *BilledModel {
	m := &BilledModel{host: h}
	server := httptest.NewServer(m)
	h.t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// Prompt plays one non-interactive session, and gives all that the host printed, however it ended.
func (m *BilledModel) Prompt(prompt string, flags ...string) string {
	m.mu.Lock()
	m.made = map[bool]int{}
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	argv := slices.Concat(m.Under,
		[]string{m.host.binary, "-p", prompt, "--model", "claude-sonnet-4-5", "--allowedTools", "Bash,Agent"}, flags)
	out, _ := m.host.command(ctx, []string{"ANTHROPIC_BASE_URL=" + m.url}, argv[0], argv[1:]...).CombinedOutput()
	return string(out)
}

func (m *BilledModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req request
	body, _ := io.ReadAll(r.Body)
	if r.URL.Path != "/v1/messages" || wire.Decode(body, &req) != nil {
		http.NotFound(w, r)
		return
	}
	events := messages(req.Model, fmt.Sprintf("toolu_%024d", m.Replies.Add(1)), m.next(req))
	events[0]["message"].(object)["usage"] = object{
		"input_tokens": 20_000, "cache_read_input_tokens": 100_000, "output_tokens": 1,
	}
	events[len(events)-2]["usage"] = object{"output_tokens": 4000}
	var reply bytes.Buffer
	for _, event := range events {
		fmt.Fprintf(&reply, "event: %s\ndata: %s\n\n", event["type"], encode(event))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(reply.Bytes())
}

func (m *BilledModel) next(req request) *Call {
	script, inner := m.Main, bytes.Contains(req.Messages[0].Content, []byte(subagentPrompt))
	if inner {
		script = m.Subagent
	}
	if script == nil || len(req.Tools) == 0 {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.made[inner]++
	return script(m.made[inner])
}
