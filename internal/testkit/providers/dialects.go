package providers

import (
	"crypto/rand"
	"fmt"
	"strings"
)

func chat(c *Call) {
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, c.Input, c.Output, c.Input+c.Output)
	if !c.Stream {
		c.reply(`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":%q,"choices":[{"index":0,`+
			`"message":{"role":"assistant","content":%q},"finish_reason":"stop"}],"usage":%s}`, c.Model, Text, usage)
		return
	}
	const chunk = `{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":%q,"choices":[%s]%s}`
	noUsage := ""
	if c.wantsUsage {
		noUsage = `,"usage":null`
	}
	for range c.Chunks {
		c.event("", chunk, c.Model, `{"index":0,"delta":{"role":"assistant","content":"`+Text+`"},"finish_reason":null}`, noUsage)
	}
	c.event("", chunk, c.Model, `{"index":0,"delta":{},"finish_reason":"stop"}`, noUsage)
	if c.wantsUsage {
		c.event("", chunk, c.Model, "", `,"usage":`+usage)
	}
	c.event("", "[DONE]")
}

func responses(c *Call) {
	const response = `{"id":"resp_1","object":"response","created_at":1,"model":%q,"status":%q,"output":[%s],"usage":%s}`
	text := Text
	if c.Stream {
		text = strings.Repeat(Text, c.Chunks)
	}
	done := fmt.Sprintf(response, c.Model, "completed",
		`{"id":"msg_1","type":"message","role":"assistant","status":"completed","content":[{"type":"output_text","text":"`+text+`","annotations":[]}]}`,
		fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":0},"output_tokens":%d,`+
			`"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`, c.Input, c.Output, c.Input+c.Output))
	if !c.Stream {
		c.reply("%s", done)
		return
	}
	c.event("response.created", `,"response":`+response, c.Model, "in_progress", "", "null")
	for range c.Chunks {
		c.event("response.output_text.delta", `,"item_id":"msg_1","output_index":0,"content_index":0,"delta":%q`, Text)
	}
	c.event("response.completed", `,"response":%s`, done)
}

func embeddings(c *Call) {
	vector := "[1]"
	if strings.Contains(string(c.Body), `"base64"`) {
		vector = `"AACAPw=="`
	}
	c.reply(`{"object":"list","data":[{"object":"embedding","index":0,"embedding":%s}],"model":%q,`+
		`"usage":{"prompt_tokens":%d,"total_tokens":%[3]d}}`, vector, c.Model, c.Input)
}

func messages(c *Call) {
	const message = `{"id":"msg_1","type":"message","role":"assistant","model":%q,"content":[%s],"stop_reason":%s,` +
		`"usage":{"input_tokens":%d,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":%d}}`
	if !c.Stream {
		c.reply(message, c.Model, `{"type":"text","text":"`+Text+`"}`, `"end_turn"`, c.Input, c.Output)
		return
	}
	c.event("message_start", `,"message":`+message, c.Model, "", "null", c.Input, 1)
	c.event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	for range c.Chunks {
		c.event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":%q}`, Text)
	}
	c.event("content_block_stop", `,"index":0`)
	stop := "end_turn"
	if c.Tool != "" {
		stop = "tool_use"
		c.event("content_block_start", `,"index":1,"content_block":{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, rand.Text(), c.Tool)
		c.event("content_block_delta", `,"index":1,"delta":{"type":"input_json_delta","partial_json":%q}`, c.ToolInput)
		c.event("content_block_stop", `,"index":1`)
	}
	c.event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, c.Output)
	c.event("message_stop", "")
}

func gemini(c *Call) {
	const answer = `{"candidates":[{"content":{"role":"model","parts":[{"text":%q}]}%s}],` +
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d},"modelVersion":%q}`
	const last = `,"finishReason":"STOP"`
	if !c.Stream {
		c.reply(answer, Text, last, c.Input, c.Output, c.Input+c.Output, c.Model)
		return
	}
	for n := 1; n < c.Chunks; n++ {
		soFar := c.Output * int64(n) / int64(c.Chunks)
		c.event("", answer, Text, "", c.Input, soFar, c.Input+soFar, c.Model)
	}
	c.event("", answer, Text, last, c.Input, c.Output, c.Input+c.Output, c.Model)
}
