//nolint:bodyclose // The responses are strings in memory.
package provider

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

const (
	// thousand is a usage of 1,000 tokens in and 100 out.
	thousand  = `"usage":{"prompt_tokens":1000,"completion_tokens":100,"total_tokens":1100}`
	inOut     = `"usage":{"input_tokens":1000,"output_tokens":100}`
	textChunk = `{"choices":[{"delta":{"content":"the \"usage\" of ]}"}}],"usage":null}`
	streaming = `,"stream":true,"stream_options":{"include_usage":true}`
	start     = `{"type":"message_start","message":{"usage":{"input_tokens":1000,"output_tokens":1}}}`
	stop      = `{"type":"message_stop"}`
	// atWorst stands for a bill that is not exact, and is the quote's worst case.
	atWorst = "worst"
)

func delta(usage string) string {
	return `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{` + usage + `}}`
}

func geminiChunk(output string) string {
	return `{"candidates":[{"content":{"parts":[{"text":"\\\"}]"}]}}],"usageMetadata":{"promptTokenCount":1000,"candidatesTokenCount":` + output + `}}`
}

// Every cost is worked out from the provider's rates for a million tokens. gpt-4o: 2.50 in, 1.25 cached, 10 out.
// claude-sonnet-4-5: 3 in, 0.30 cached, 3.75 and 6 to write, 15 out. gemini-2.5-flash: 0.30 in, 0.03 cached, 1 for audio, 2.50 out.
func TestBills(t *testing.T) {
	gpt, sonnet, routed := ask("gpt-4o", ""), ask("claude-sonnet-4-5", ""), ask("openai/gpt-4o", "")
	for _, c := range []struct{ name, url, request, response, cost string }{
		{"a chat", chat, gpt, `{"model":"gpt-4o-2024-08-06",` + thousand + `}`, "0.0035"},
		{"a stream", chat, ask("gpt-4o", streaming), events(textChunk, `{"choices":[],`+thousand+`}`, "[DONE]"), "0.0035"},
		{"CRLF, a comment and two lines of data", chat, gpt, "data: " + textChunk + "\r\n\r\n: ping\r\n\r\ndata:{\r\ndata:" + thousand + "}\r\n\r\n", "0.0035"},
		{"no blank line at the end", chat, gpt, "data: {" + thousand + "}", "0.0035"},
		{"a dearer model answered", chat, ask("gpt-4o-mini", ""), `{"model":"gpt-4o",` + thousand + `}`, "0.0035"},
		{
			"cached and reasoning tokens are inside OpenAI's totals", chat, gpt,
			`{"usage":{"prompt_tokens":1000,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":800},"completion_tokens_details":{"reasoning_tokens":60}}}`, "0.0025",
		},
		{
			"audio tokens", chat, ask("gpt-audio", ""),
			`{"usage":{"prompt_tokens":1000,"completion_tokens":100,"prompt_tokens_details":{"audio_tokens":1000},"completion_tokens_details":{"audio_tokens":100}}}`, "0.0384",
		},
		{"served at priority", chat, gpt, `{"service_tier":"priority",` + thousand + `}`, "0.00595"},
		{"priority that was downgraded", chat, ask("gpt-4o", `,"service_tier":"priority"`), `{"service_tier":"default",` + thousand + `}`, "0.0035"},
		{"served at flex", chat, ask("gpt-5", `,"service_tier":"flex"`), `{"service_tier":"flex",` + thousand + `}`, "0.001125"},
		{"flex that was not confirmed", chat, ask("gpt-5", `,"service_tier":"flex"`), `{` + thousand + `}`, "0.00225"},
		{"a tier without a price", chat, `{"model":"gpt-4"}`, `{"service_tier":"priority",` + thousand + `}`, atWorst},
		{"a search model", chat, ask("gpt-4o-search-preview", ""), `{` + thousand + `}`, "0.0535"},
		{"response.completed", responses, gpt, events(`{"type":"response.created","response":{"usage":null}}`, `{"type":"response.completed","response":{`+inOut+`}}`), "0.0035"},
		{"response.incomplete", responses, gpt, events(`{"type":"response.incomplete","response":{"status":"incomplete",` + inOut + `}}`), "0.0035"},
		{"response.failed", responses, gpt, events(`{"type":"response.failed","response":{"status":"failed",` + inOut + `}}`), "0.0035"},
		{"a background response", responses, gpt, `{"status":"queued",` + inOut + `}`, atWorst},
		{
			"fees for the searches that ran", responses, gpt,
			`{"output":[{"type":"web_search_call"},{"type":"web_search_call","action":{"type":"open_page"}},{"type":"file_search_call"}],` + inOut + `}`, "0.016",
		},
		{"no fee for a search that did not run", responses, ask("gpt-4o", `,"tools":[{"type":"web_search"}]`), `{"output":[],` + inOut + `}`, "0.0035"},
		{"embeddings", openAI + "/embeddings", `{"model":"text-embedding-3-small","input":"a"}`, `{"usage":{"prompt_tokens":1000,"total_tokens":1000}}`, "0.00002"},
		{"an image by tokens", openAI + "/images/generations", `{"model":"gpt-image-1"}`, `{` + inOut + `}`, "0.009"},
		{"images by number", openAI + "/images/generations", `{"model":"dall-e-3","quality":"hd","size":"1024x1792","n":2}`, `{}`, "0.24"},
		{"speech", openAI + "/audio/speech", `{"model":"tts-1","input":"héllo"}`, "ID3", "0.000075"},

		{"message_delta is a running total", messages, sonnet, events(start, delta(`"output_tokens":40`), delta(`"input_tokens":1000,"output_tokens":100`), stop), "0.0045"},
		{"cached tokens are beside Anthropic's input", messages, sonnet, `{"usage":{"input_tokens":1000,"cache_read_input_tokens":10000,"output_tokens":100}}`, "0.0075"},
		{
			"cache writes", messages, sonnet,
			`{"usage":{"input_tokens":0,"output_tokens":0,"cache_creation_input_tokens":3000,"cache_creation":{"ephemeral_5m_input_tokens":1000,"ephemeral_1h_input_tokens":2000}}}`, "0.01575",
		},
		{
			"iterations", messages, sonnet,
			`{"usage":{"input_tokens":1000,"output_tokens":100,"iterations":[{"type":"compaction","input_tokens":10000,"output_tokens":1000},{"type":"message","input_tokens":1000,"output_tokens":100}]}}`, "0.0495",
		},
		{"at the threshold of long context", messages, sonnet, `{"usage":{"input_tokens":200000,"output_tokens":1000}}`, "0.615"},
		{"past it, counting the cache", messages, sonnet, `{"usage":{"input_tokens":1000,"cache_read_input_tokens":200000,"output_tokens":1000}}`, "0.1485"},
		{"Anthropic's searches", messages, sonnet, events(start, delta(`"output_tokens":100,"server_tool_use":{"web_search_requests":2}`), stop), "0.0245"},
		{"inference in the US", messages, sonnet, `{"usage":{"input_tokens":1000,"output_tokens":100,"inference_geo":"us"}}`, "0.00495"},
		{"an error after message_start", messages, `{"model":"claude-sonnet-4-5"}`, events(start, `{"type":"error"}`), atWorst},

		{"usageMetadata is a running total", flash, "{}", events(geminiChunk("40"), geminiChunk("100")), "0.00055"},
		{"a stream as an array", flash, "{}", " [" + geminiChunk("40") + ",\r\n" + geminiChunk("100") + "]\n", "0.00055"},
		{"an array that is cut short", flash, "{}", "[" + geminiChunk("40") + ",", atWorst},
		{"an error after some text", flash, "{}", events(geminiChunk("40"), `{"error":{"code":500}}`), atWorst},
		{
			"thoughts are extra output", flash, "{}",
			`{"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":500,"candidatesTokenCount":100,"thoughtsTokenCount":900}}`, "0.002665",
		},
		{"Gemini's audio", flash, "{}", `{"usageMetadata":{"promptTokenCount":1000,"promptTokensDetails":[{"modality":"AUDIO","tokenCount":1000}]}}`, "0.001"},
		{"grounding", flash, "{}", `{"candidates":[{"groundingMetadata":{"webSearchQueries":["a","b"]}}],"usageMetadata":{"promptTokenCount":1000}}`, "0.0353"},

		{"OpenRouter's cost", router, routed, `{"usage":{"prompt_tokens":1,"completion_tokens":1,"cost":0.5,"is_byok":false,"cost_details":{"upstream_inference_cost":0.5}}}`, "0.5"},
		{"with the user's own key", router, routed, `{"usage":{"prompt_tokens":1,"completion_tokens":1,"cost":0.05,"is_byok":true,"cost_details":{"upstream_inference_cost":1}}}`, "1.05"},
		{"OpenRouter without a cost", router, routed, `{` + thousand + `}`, "0.0035"},
		{"Azure", "https://a.openai.azure.com/openai/deployments/gpt-4o/chat/completions?api-version=1", "{}", `{` + thousand + `}`, "0.0035"},
		{"Groq", "https://api.groq.com/openai/v1/chat/completions", ask("llama-3.3-70b-versatile", streaming), events(`{"choices":[{}],"x_groq":{`+thousand+`}}`, "[DONE]"), "0.000669"},
		{"Mistral", "https://api.mistral.ai/v1/chat/completions", ask("mistral-large-2411", `,"stream":true`), events(`{"choices":[{}],`+thousand+`}`, "[DONE]"), "0.0026"},
		{"xAI's reasoning", "https://api.x.ai/v1/chat/completions", ask("grok-3", ""), `{"usage":{"prompt_tokens":1000,"completion_tokens":100,"total_tokens":2000}}`, "0.018"},
		{"Together", "https://api.together.xyz/v1/chat/completions", ask("meta-llama/Llama-3.3-70B-Instruct-Turbo", ""), `{` + thousand + `}`, "0.000968"},
		{"Fireworks", "https://api.fireworks.ai/inference/v1/chat/completions", ask("accounts/fireworks/models/gpt-oss-120b", ""), `{` + thousand + `}`, "0.00021"},
		{"an own price wins", corporate, ask("mine", ""), `{"model":"gpt-4o",` + thousand + `}`, "0.0014"},

		{"no usage", chat, gpt, `{"choices":[]}`, atWorst},
		{"a stream without usage", chat, gpt, events(textChunk, "[DONE]"), atWorst},
		{"an empty body", chat, gpt, "", atWorst},
		{"garbage", chat, gpt, "<html>", atWorst},
		{"half a body", chat, gpt, `{` + thousand, atWorst},
		{"an empty usage", chat, gpt, `{"usage":{}}`, atWorst},
		{"a negative count", chat, gpt, `{"usage":{"prompt_tokens":10,"completion_tokens":-5}}`, atWorst},
		{"endless nesting", chat, gpt, strings.Repeat("[", 20_000), atWorst},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, coding := range []string{"", "gzip", "deflate", "br", "zstd"} {
				sent := compress(coding, c.response)
				for _, split := range []bool{false, true} {
					q := must(quote(c.url, c.request))
					res := response(strings.HasPrefix(c.response, "data:"), coding, strings.NewReader(sent))
					if split {
						res.Body = io.NopCloser(iotest.OneByteReader(res.Body))
					} else {
						res.ContentLength = int64(len(sent))
					}
					bill, got := deliver(t, q, res)
					cost := bill.Cost.String()
					if !bill.Exact {
						cost = map[bool]string{true: atWorst, false: "about " + cost}[bill.Cost == q.Worst]
					}
					if cost != c.cost || got != sent {
						t.Fatalf("with coding %q and split %v it costs %s, want %s; the client got %.200q", coding, split, cost, c.cost, got)
					}
				}
			}
		})
	}
}

// DeepSeek's rates change with the hour, so this compares two bills.
func TestDeepSeeksCacheHits(t *testing.T) {
	cost := func(hits string) price.Cost {
		q := must(quote("https://api.deepseek.com/chat/completions", ask("deepseek-chat", "")))
		bill, _ := deliver(t, q, response(false, "", strings.NewReader(`{"usage":{"prompt_tokens":1000,"completion_tokens":0,"prompt_cache_hit_tokens":`+hits+`}}`)))
		return bill.Cost
	}
	if hit, miss := cost("1000"), cost("0"); hit == 0 || hit >= miss {
		t.Errorf("a hit costs %v and a miss %v", hit, miss)
	}
}

func TestStatuses(t *testing.T) {
	for status, free := range map[int]bool{400: true, 401: true, 429: true, 503: true, 529: true, 500: false, 502: false, 504: false} {
		q := must(quote(chat, ask("gpt-4o", "")))
		want := Bill{Model: "gpt-4o", Cost: q.Worst}
		if free {
			want = Bill{Model: "gpt-4o", Exact: true}
		}
		if bill, _ := deliver(t, q, &http.Response{StatusCode: status, Body: http.NoBody}); bill != want {
			t.Errorf("status %d gives %+v, want %+v", status, bill, want)
		}
	}
}
