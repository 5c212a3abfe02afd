package providers

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
)

// stored is a response of OpenAI's Responses API, kept for polls and for requests that follow it.
type stored struct {
	running, done string
	tokens        int64
	polls         atomic.Int64
}

func (r *Rig) response(id string) *stored {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.responses[id]
}

func (r *Rig) poll(w http.ResponseWriter, req *http.Request) {
	switch s, c := r.response(req.PathValue("id")), (&Call{w: w}); {
	case s == nil:
		http.NotFound(w, req)
	case s.polls.Add(-1) >= 0:
		c.reply("%s", s.running)
	default:
		c.reply("%s", s.done)
	}
}

func responses(c *Call) {
	id := fmt.Sprint("resp_", c.number)
	response := func(status, tier, rest string) string {
		return fmt.Sprintf(`{"id":%q,"object":"response","created_at":1,"model":%q,"status":%q,`+
			`"background":%t,"service_tier":%q,%s}`, id, c.Model, status, c.Background, tier, rest)
	}
	unfinished := func(status string) string { return response(status, "auto", `"output":[],"usage":null`) }
	item := func(status, content string) string {
		return fmt.Sprintf(`{"id":"msg_%d","type":"message","role":"assistant","status":%q,"content":[%s]}`,
			c.number, status, content)
	}
	part := func(text string) string { return `{"type":"output_text","text":"` + text + `","annotations":[]}` }

	status, text := c.ending("completed", "incomplete"), Text
	if c.Stream {
		text = strings.Repeat(Text, c.Chunks)
	}
	items := []string{item(status, part(text))}
	if c.Tool != "" && !c.cut {
		items = append(items, fmt.Sprintf(
			`{"id":"fc_%d","type":"function_call","call_id":"call_%[1]d","name":%q,"arguments":%q}`,
			c.number, c.Tool, c.ToolInput))
	}
	s := &stored{running: unfinished("in_progress"), tokens: c.Input + c.Output}
	s.done = response(status, cmp.Or(c.Tier, "default"), fmt.Sprintf(
		`"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":0},`+
			`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		c.ending("null", `{"reason":"max_output_tokens"}`), strings.Join(items, ","), c.Input, c.Output, s.tokens))
	s.polls.Store(int64(c.Polls))
	c.rig.mu.Lock()
	c.rig.responses[id] = s
	c.rig.mu.Unlock()

	if !c.Stream {
		if c.Background {
			c.reply("%s", unfinished("queued"))
		} else {
			c.reply("%s", s.done)
		}
		return
	}
	where := fmt.Sprintf(`,"item_id":"msg_%d","output_index":0,"content_index":0`, c.number)
	c.event("response.created", `,"response":%s`, s.running)
	if c.Chunks > 0 {
		c.event("response.output_item.added", `,"output_index":0,"item":%s`, item("in_progress", ""))
		c.event("response.content_part.added", `%s,"part":%s`, where, part(""))
	}
	c.write(func(int64, bool) { c.event("response.output_text.delta", `%s,"delta":%q`, where, Text) })
	if c.Fail {
		c.event("response.failed", `,"response":%s`, response("failed", "auto",
			`"error":{"code":"server_error","message":"the provider failed"},"output":[],"usage":null`))
		return
	}
	for i, done := range items {
		c.event("response.output_item.done", `,"output_index":%d,"item":%s`, i, done)
	}
	c.event("response."+status, `,"response":%s`, s.done)
}
