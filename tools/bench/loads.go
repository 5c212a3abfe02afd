//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// exchange is a request that the benchmark sends again and again.
type exchange struct {
	name, url string
	body      []byte
	// coding is the body's Content-Encoding, if it has one.
	coding string
	// unsized sends the body in chunks, with no Content-Length.
	unsized bool
}

const (
	chatURL     = "https://api.openai.com/v1/chat/completions"
	agentBytes  = 400_000
	agentEvents = 1000
)

var apiURLs = map[string]string{
	"chat":      chatURL,
	"messages":  "https://api.anthropic.com/v1/messages",
	"responses": "https://api.openai.com/v1/responses",
}

// credential is a made-up key that names the exchange. It tells the cheap provider which answer to give.
func (e exchange) credential() string { return "Bearer " + strings.ReplaceAll(e.name, " ", "") }

func (e exchange) request() *http.Request {
	req := must(http.NewRequest(http.MethodPost, e.url, bytes.NewReader(e.body)))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", e.credential())
	if e.coding != "" {
		req.Header.Set("Content-Encoding", e.coding)
	}
	if e.unsized {
		req.ContentLength = -1
	}
	return req
}

func named(size string, stream bool) string {
	if stream {
		return size + ", streamed"
	}
	return size + ", plain"
}

// smallChat gives a script's request of 150 bytes.
func smallChat(stream bool) exchange {
	body := fmt.Appendf(nil, `{"model":"gpt-4o-mini","max_tokens":20,"stream":%t,"messages":[{"role":"user",`+
		`"content":"Name three rivers of Europe, and the sea that each flows into."}]}`, stream)
	return exchange{name: named("small", stream), url: chatURL, body: body}
}

// agentFormats are each API's request, tool, and turn in which a tool is called and answers.
var agentFormats = map[string]struct{ request, tool, turn string }{
	"messages": {
		`{"model":"claude-sonnet-4-5","messages":[%s],"tools":[%s],"max_tokens":32000,"stream":%t}`,
		`{"name":"tool%d","description":%s,"input_schema":%s}`,
		`{"role":"assistant","content":[{"type":"tool_use","id":"t%d","name":"tool0","input":{"path":"main.go"}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":%s}]}`,
	},
	"responses": {
		`{"model":"gpt-5","input":[%s],"tools":[%s],"store":false,"stream":%t}`,
		`{"type":"function","name":"tool%d","description":%s,"parameters":%s}`,
		`{"type":"function_call","call_id":"t%d","name":"tool0","arguments":"{\"path\":\"main.go\"}"},` +
			`{"type":"function_call_output","call_id":"t%[1]d","output":%s}`,
	},
	"chat": {
		`{"model":"gpt-5","messages":[%s],"tools":[%s],"stream":%t}`,
		`{"type":"function","function":{"name":"tool%d","description":%s,"parameters":%s}}`,
		`{"role":"assistant","tool_calls":[{"id":"t%d","type":"function",` +
			`"function":{"name":"tool0","arguments":"{\"path\":\"main.go\"}"}}]},` +
			`{"role":"tool","tool_call_id":"t%[1]d","content":%s}`,
	},
}

// agentTurn gives a coding agent's request of 400 KB: twenty tools, and a long history of files that it has read.
func agentTurn(api string, stream bool) exchange {
	const (
		schema = `{"type":"object","properties":{"path":{"type":"string"},"lines":{"type":"integer"}}}`
		code   = "\tif err := store.Save(ctx, order); err != nil {\n" +
			"\t\treturn fmt.Errorf(\"saving the order of %s: %w\", order.Customer, err)\n\t}\n"
	)
	format, known := agentFormats[api]
	if !known {
		panic("-api must be messages, responses or chat")
	}
	description := must(wire.Encode(strings.Repeat("Reads a file of the project, and gives its lines. ", 30)))
	file := must(wire.Encode(strings.Repeat(code, 15)))
	var tools, turns []string
	size := 0
	for n := range 20 {
		tools = append(tools, fmt.Sprintf(format.tool, n, description, schema))
		size += len(tools[n])
	}
	for n := 0; size < agentBytes; n++ {
		turns = append(turns, fmt.Sprintf(format.turn, n, file))
		size += len(turns[n])
	}
	body := fmt.Appendf(nil, format.request, strings.Join(turns, ","), strings.Join(tools, ","), stream)
	return exchange{name: named("400 KB", stream), url: apiURLs[api], body: body}
}

// answer is a recorded answer, in the parts that are sent at once.
type answer struct {
	contentType string
	parts       [][]byte
}

// record gives the rig's answer to an exchange. A stream's first event is a part of its own.
func record(rig *providers.Rig, e exchange) answer {
	rig.Hook(func(c *providers.Call) {
		if len(c.Body) >= agentBytes {
			c.Chunks, c.Output = agentEvents, agentEvents
		}
	})
	defer rig.Hook(nil)
	e.body = append([]byte(`{"stream_options":{"include_usage":true},`), e.body[1:]...)
	res := must(rig.Transport().RoundTrip(e.request())) //nolint:bodyclose // finish closes it.
	defer finish(res.Body)
	events := bytes.SplitAfter(must(io.ReadAll(res.Body)), []byte("\n\n"))
	a := answer{res.Header.Get("Content-Type"), [][]byte{events[0]}}
	for rest := events[1:]; len(rest) > 0; {
		n := min(*burst, len(rest))
		a.parts, rest = append(a.parts, bytes.Join(rest[:n], nil)), rest[n:]
	}
	return a
}

// answerCheaply makes the rig discard each request's body and repeat a recorded answer, so that the provider's own
// work does not hide the proxy's. It keeps no bill from then on.
func answerCheaply(rig *providers.Rig, exchanges ...exchange) {
	answers := map[string]answer{}
	for _, e := range exchanges {
		answers[e.credential()] = record(rig, e)
	}
	provider := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		a := answers[req.Header.Get("Authorization")]
		w.Header().Set("Content-Type", a.contentType)
		for n, part := range a.parts {
			if n > 0 {
				_ = http.NewResponseController(w).Flush()
			}
			_, _ = w.Write(part)
		}
	})
	rig.Handle("api.openai.com", provider)
	rig.Handle("api.anthropic.com", provider)
}
