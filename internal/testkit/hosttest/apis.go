package hosttest

import (
	"strings"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// request has what the model reads of a request in any of the four APIs.
type request struct {
	Model string     `json:"model"`
	Tools []wire.Raw `json:"tools"`
	// Messages is of Anthropic's Messages and of OpenAI's Chat Completions.
	Messages []struct {
		Content    wire.Raw `json:"content"`
		ToolCallID string   `json:"tool_call_id"`
	} `json:"messages"`
	// Input is of OpenAI's Responses.
	Input []struct {
		CallID string   `json:"call_id"`
		Output wire.Raw `json:"output"`
	} `json:"input"`
	// Contents is of Gemini.
	Contents []struct {
		Parts []struct {
			FunctionResponse struct {
				ID       string `json:"id"`
				Response struct {
					Output string `json:"output"`
					Error  string `json:"error"`
				} `json:"response"`
			} `json:"functionResponse"`
		} `json:"parts"`
	} `json:"contents"`
}

type block struct {
	Text      string   `json:"text"`
	ToolUseID string   `json:"tool_use_id"`
	Content   wire.Raw `json:"content"`
	IsError   bool     `json:"is_error"`
}

// blocks reads content, which is a list of blocks or bare text.
func blocks(content wire.Raw) (list []block) {
	var text string
	if wire.Decode(content, &text) == nil {
		return []block{{Text: text}}
	}
	_ = wire.Decode(content, &list) // Content that cannot be read leaves a call unanswered, which fails the test.
	return list
}

func textOf(content wire.Raw) (text string) {
	for _, b := range blocks(content) {
		text += b.Text
	}
	return text
}

// result finds what the host says of a call.
func (req request) result(id string) (_ Result, found bool) {
	for _, message := range req.Messages {
		if message.ToolCallID == id {
			return Result{ID: id, Text: textOf(message.Content)}, true
		}
		for _, b := range blocks(message.Content) {
			if b.ToolUseID == id {
				return Result{ID: id, Text: textOf(b.Content), IsError: b.IsError}, true
			}
		}
	}
	for _, item := range req.Input {
		if item.CallID == id && item.Output != nil {
			return Result{ID: id, Text: textOf(item.Output)}, true
		}
	}
	for _, content := range req.Contents {
		for _, part := range content.Parts {
			// Gemini CLI puts the tool's name in front.
			told := part.FunctionResponse
			if strings.HasSuffix(told.ID, id) {
				return Result{
					ID: id, Text: told.Response.Output + told.Response.Error, IsError: told.Response.Error != "",
				}, true
			}
		}
	}
	return Result{}, false
}

// An api gives the events of a reply that makes a call. Without a call, the reply ends the turn.
type api func(model, id string, call *Call) []object

const lastWord = "Done."

func apiAt(path string) api {
	switch {
	case path == "/v1/messages":
		return messages
	case path == "/v1/responses":
		return responses
	case path == "/v1/chat/completions":
		return completions
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return generateContent
	}
	return nil
}

func messages(model, id string, call *Call) []object {
	start, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": lastWord}, "end_turn"
	if call != nil {
		start = object{"type": "tool_use", "id": id, "name": call.Tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(call.Input)}, "tool_use"
	}
	usage := object{"input_tokens": 0, "output_tokens": 0} // So the agent's own use adds nothing to a test's ledger.
	return []object{
		{"type": "message_start", "message": object{
			"id": "msg_" + id, "type": "message", "role": "assistant", "model": model, "content": []any{},
			"usage": usage,
		}},
		{"type": "content_block_start", "index": 0, "content_block": start},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func responses(_, id string, call *Call) []object {
	var item object
	switch {
	case call == nil:
		item = object{
			"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": lastWord}},
		}
	case call.text != "":
		item = object{"type": "custom_tool_call", "call_id": id, "name": call.Tool, "input": call.text}
	default:
		item = object{"type": "function_call", "call_id": id, "name": call.Tool, "arguments": encode(call.Input)}
		if call.namespace != "" {
			item["namespace"] = call.namespace
		}
	}
	return []object{
		{"type": "response.created", "response": object{"id": "resp_" + id}},
		{"type": "response.output_item.done", "item": item},
		{
			"type": "response.completed", "response": object{
				"id": "resp_" + id, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
			},
		},
	}
}

func completions(model, id string, call *Call) []object {
	delta, stop := object{"role": "assistant", "content": lastWord}, "stop"
	if call != nil {
		function := object{"name": call.Tool, "arguments": encode(call.Input)}
		delta, stop = object{
			"role":       "assistant",
			"tool_calls": []object{{"index": 0, "id": id, "type": "function", "function": function}},
		}, "tool_calls"
	}
	chunk := func(delta object, stop any) object {
		return object{
			"id": "chat_" + id, "object": "chat.completion.chunk", "created": 1, "model": model,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": stop}},
		}
	}
	last := chunk(object{}, stop)
	last["usage"] = object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
	return []object{chunk(delta, nil), last}
}

func generateContent(_, id string, call *Call) []object {
	part := object{"text": lastWord}
	if call != nil {
		part = object{"functionCall": object{"id": id, "name": call.Tool, "args": call.Input}}
	}
	return []object{{
		"candidates": []object{
			{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"},
		},
		"usageMetadata": object{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
	}}
}
