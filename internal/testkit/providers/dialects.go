package providers

import (
	"cmp"
	"fmt"
	"strings"
)

func chat(c *Call) {
	head := fmt.Sprintf(`"id":"chatcmpl-%d","created":1,"model":%q,"service_tier":%q`,
		c.number, c.Model, cmp.Or(c.Tier, "default"))
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, c.Input, c.Output,
		c.Input+c.Output)
	finish := c.ending("stop", "length")
	if !c.Stream {
		c.reply(`{%s,"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%q},`+
			`"finish_reason":%q}],"usage":%s}`, head, Text, finish, usage)
		return
	}
	const chunk = `{%s,"object":"chat.completion.chunk","choices":[%s]%s}`
	noUsage := ""
	if c.wantsUsage {
		noUsage = `,"usage":null`
	}
	c.write(func(int64, bool) {
		const choice = `{"index":0,"delta":{"role":"assistant","content":"` + Text + `"},"finish_reason":null}`
		c.event("", chunk, head, choice, noUsage)
	})
	if c.Fail {
		c.event("", `{"error":{"type":"server_error","message":"the provider failed"}}`)
		return
	}
	c.event("", chunk, head, `{"index":0,"delta":{},"finish_reason":"`+finish+`"}`, noUsage)
	if c.wantsUsage {
		c.event("", chunk, head, "", `,"usage":`+usage)
	}
	c.event("", "[DONE]")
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
	message := func(content, stop string, output int64) string {
		return fmt.Sprintf(`{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[%s],`+
			`"stop_reason":%s,"usage":{"input_tokens":%d,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,`+
			`"output_tokens":%d,"service_tier":"standard","inference_geo":%q,"speed":%q}}`,
			c.number, c.Model, content, stop, c.Input, output, cmp.Or(c.Region, "global"), cmp.Or(c.Speed, "standard"))
	}
	stop := c.ending("end_turn", "max_tokens")
	if !c.Stream {
		c.reply("%s", message(`{"type":"text","text":"`+Text+`"}`, `"`+stop+`"`, c.Output))
		return
	}
	if c.Chunks > 0 || !c.Fail {
		c.event("message_start", `,"message":%s`, message("", "null", 1))
		c.event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	}
	c.write(func(int64, bool) {
		c.event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":%q}`, Text)
	})
	if c.Fail {
		c.event("error", `,"error":{"type":"overloaded_error","message":"the provider failed"}`)
		return
	}
	c.event("content_block_stop", `,"index":0`)
	if c.Tool != "" && !c.cut {
		stop = "tool_use"
		c.event("content_block_start",
			`,"index":1,"content_block":{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, c.number, c.Tool)
		c.event("content_block_delta", `,"index":1,"delta":{"type":"input_json_delta","partial_json":%q}`, c.ToolInput)
		c.event("content_block_stop", `,"index":1`)
	}
	c.event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, c.Output)
	c.event("message_stop", "")
}

func gemini(c *Call) {
	answer := func(written int64, last bool) string {
		finish := ""
		if last {
			finish = fmt.Sprintf(`,"finishReason":%q`, c.ending("STOP", "MAX_TOKENS"))
		}
		return fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[{"text":%q}]}%s}],"usageMetadata":`+
			`{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d,"serviceTier":%q},`+
			`"modelVersion":%q,"responseId":"r%d"}`,
			Text, finish, c.Input, written, c.Input+written, cmp.Or(c.Tier, "standard"), c.Model, c.number)
	}
	if !c.Stream {
		c.reply("%s", answer(c.Output, true))
		return
	}
	c.write(func(written int64, last bool) { c.event("", "%s", answer(written, last && !c.Fail)) })
	if c.Fail {
		c.event("", `{"error":{"code":503,"message":"the provider failed","status":"UNAVAILABLE"}}`)
	}
}
