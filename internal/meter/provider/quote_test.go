//nolint:bodyclose // The responses are strings in memory.
package provider

import (
	"bytes"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

func withPart(model, part string) string {
	return `{"model":"` + model + `","max_tokens":100,"messages":[{"role":"user","content":[` + part + `]}]}`
}

// Each least is what the provider could really charge for the request, and each most keeps the worst case useful.
func TestWorstCases(t *testing.T) {
	const standard, haiku, sonnet = `,"service_tier":"default"`, "claude-haiku-4-5", "claude-sonnet-4-5"
	const short = `"generationConfig":{"maxOutputTokens":100}`
	words := strings.Repeat("x", 100_000)
	for _, c := range []struct {
		name, url, body string
		least, most     float64
	}{
		{"a small chat", chat, ask("gpt-4o", standard), 0.001, 0.0014},
		{"an account that may default to priority", chat, ask("gpt-4o", ""), 0.0017, 0.0023},
		{"priority", chat, ask("gpt-4o", `,"service_tier":"priority"`), 0.0017, 0.0023},
		{"no limit", chat, `{"model":"gpt-4o"` + standard + `}`, 0.16384, 0.165},
		{"two limits", chat, ask("gpt-4o", standard+`,"max_completion_tokens":1000`), 0.01, 0.011},
		{"a limit that means none", chat, ask("gpt-4o", standard+`,"max_completion_tokens":-1`), 0.16384, 0.165},
		{"an escaped name", chat, ask("gpt-4o", standard+`,"\u006e":10`), 0.01, 0.011},
		{"a count as text", chat, ask("gpt-4o", standard+`,"n":"1e1"`), 0.01, 0.011},
		{"a huge count", chat, ask("gpt-4o", `,"n":1e300`), 1e6, 1e7},
		{"a prediction", chat, ask("gpt-4o", standard+`,"prediction":{"content":"`+words[:1000]+`"}`), 0.011, 0.015},
		{"prompts and best_of", openAI + "/completions", `{"model":"gpt-3.5-turbo-instruct","prompt":["a","b"],"best_of":5,"max_tokens":100}`, 0.002, 0.0023},
		{"an image by URL", chat, withPart("gpt-4o-mini", `{"type":"image_url","image_url":{"url":"https://a.example/i"}}`), 0.0072, 0.013},
		{"an image's bytes are not text", messages, withPart(haiku, `{"type":"image","source":{"type":"base64","data":"`+words+`"}}`), 0.002, 0.007},
		{"padding hides no text", messages, withPart(haiku, `{"type":"text","text":"`+words+`"},{"type":"image","source":{"type":"image","data":"`+words+`"}}`), 0.1, 0.12},
		{"audio", chat, withPart("gpt-audio", `{"type":"input_audio","input_audio":{"data":"`+words+`"}}`), 0.06, 0.25},
		{"a file by id", chat, withPart("gpt-4o", `{"type":"file","file":{"file_id":"f"}}`), 0.32, 0.55},
		{"a part in another case", chat, withPart("gpt-4o", `{"Type":"file","File":{"file_id":"f"}}`), 0.32, 0.55},
		{"a PDF at long-context rates", messages, withPart(sonnet, `{"type":"document","source":{"type":"url","url":"u"}}`), 6, 6.7},
		{"an image in a tool's result", messages, withPart(haiku, `{"type":"tool_result","content":[{"type":"image","source":{"type":"url"}}]}`), 0.002, 0.007},
		{"a tool's arguments mean nothing", messages, withPart(haiku, `{"type":"tool_use","id":"t","input":{"type":"file","ID":1}}`), 0.0005, 0.001},
		{"an earlier response", responses, `{"model":"gpt-4o","previous_response_id":"r","max_output_tokens":16` + standard + `}`, 0.32, 0.33},
		{"a stored item", responses, `{"model":"gpt-4o","input":[{"id":"msg_1"}],"max_output_tokens":16` + standard + `}`, 0.32, 0.33},
		{"web search", responses, `{"model":"gpt-4o-mini","tools":[{"type":"web_search"}],"max_tool_calls":3,"max_output_tokens":16}`, 0.03, 0.07},
		{"a search model", chat, ask("gpt-4o-mini-search-preview", ""), 0.03, 0.031},
		{"Anthropic's web search", messages, ask(haiku, `,"tools":[{"type":"web_search_20250305","max_uses":2}]`), 0.02, 0.12},
		{"a cache write", messages, withPart(haiku, `{"type":"text","text":"`+words+`","cache_control":{"type":"ephemeral"}}`), 0.125, 0.14},
		{"an hour in the cache", messages, withPart(haiku, `{"type":"text","text":"`+words+`","cache_control":{"ttl":"1h"}}`), 0.2, 0.23},
		{"an hour at a reseller", router, withPart("anthropic/claude-haiku-4.5", `{"type":"text","text":"`+words+`","cache_control":{"ttl":"1h"}}`), 0.2, 0.23},
		{"long context", messages, withPart(sonnet, `{"type":"text","text":"`+strings.Repeat(words, 3)+`"}`), 1.8, 2},
		{"fast mode", messages, ask("claude-opus-4-6", `,"speed":"fast"`), 0.015, 0.021},
		{"candidates", flash, `{"generation_config":{"max_output_tokens":100,"candidate_count":8}}`, 0.002, 0.0021},
		{"a thinking budget", flash, `{"generationConfig":{"maxOutputTokens":100,"thinkingConfig":{"thinkingBudget":900}}}`, 0.0025, 0.0026},
		{"a video by URI", flash, `{"contents":[{"parts":[{"fileData":{"fileUri":"u"}}]}],` + short + `}`, 1.04, 1.06},
		{"cached content", flash, `{"cachedContent":"c",` + short + `}`, 0.1, 1.06},
		{"grounding", flash, `{"tools":[{"google_search":{}}],` + short + `}`, 0.035, 0.045},
		{"a dearer fallback", router, ask("openai/gpt-4o-mini", `,"models":["openai/gpt-4o"]`), 0.001, 0.004},
		{"a deployment", "https://a.openai.azure.com/openai/deployments/gpt-4o/chat/completions", ask("gpt-4o-mini", standard), 0.001, 0.0014},
		{"reasoning past the limit", "https://api.x.ai/v1/chat/completions", ask("grok-4", ""), 3.84, 3.9},
		{"an own price", corporate, ask("mine", ""), 0.0004, 0.0005},
		{"embeddings", openAI + "/embeddings", `{"model":"text-embedding-3-small","input":["` + words[:5000] + `","` + words[:5000] + `"]}`, 0.0002, 0.00021},
		{"generated images", openAI + "/images/generations", `{"model":"gpt-image-1","prompt":"a","n":2}`, 0.499, 0.66},
	} {
		clear(standardAccounts[:])
		if q, err := quote(c.url, c.body); err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if q.Worst < price.Dollars(c.least) || q.Worst > price.Dollars(c.most) {
			t.Errorf("%s reserves %v, want %v to %v", c.name, q.Worst, c.least, c.most)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, requests := range map[string][][2]string{
		"PAYLOAD_INVALID": {
			{chat, ""}, {chat, "[]"}, {chat, "{}"}, {chat, ask("gpt-4o", "") + "{}"}, {chat, ask(`a\u001b`, "")}, {chat, ask("gpt-4o", `,"n":"many"`)},
			{chat, ask("gpt-4o-mini", `,"model":"o3"`)}, {chat, ask("gpt-4o-mini", `,"m\u006fdel":"o3"`)}, {chat, ask("gpt-4o-mini", `,"Model":"o3"`)},
			{chat, ask("gpt-4o", `,"MAX_TOKENS":9999`)}, {chat, ask("gpt-4o", `,"ſervice_tier":"priority"`)},
			{chat, withPart("gpt-4o", `{"type":"text","type":"file"}`)}, {chat, `{"a":` + strings.Repeat("[", 1<<20)},
			{responses, `{"model":"gpt-4o","tools":[{"Type":"web_search"}]}`},
			{flash, `{"generationConfig":{"CandidateCount":8}}`}, {flash, `{"Tools":[]}`}, {flash, `{"generationConfig":{},"generation_config":{}}`},
		},
		"PRICE_UNKNOWN": {
			{chat, ask("gpt-99", "")}, {messages, ask("nobody", "")}, {gemini + "nobody:generateContent", "{}"}, {corporate, `{"model":"mine"}`},
			{router, ask("openai/gpt-4o", `,"models":["nobody"]`)}, {chat, ask("whisper-1", "")},
			{"https://a.openai.azure.com/openai/deployments/prod/chat/completions", ask("gpt-4o-mini", "")},
		},
		"unpriced": {
			{responses, `{"model":"gpt-4o","tools":[{"type":"code_interpreter"}]}`}, {responses, `{"model":"gpt-4o","prompt":{"id":"p"}}`},
			{messages, ask("claude-haiku-4-5", `,"tools":[{"type":"code_execution_20250825"}]`)}, {flash, `{"tools":[{"googleMaps":{}}]}`},
			{chat, ask("gpt-4o", `,"service_tier":"platinum"`)}, {router, ask("openai/gpt-4o:online", "")}, {router, ask("openai/gpt-4o", `,"plugins":[{"id":"web"}]`)},
			{chat, ask("gpt-4o-audio-preview", `,"modalities":["text","audio"]`)},
			{chat, withPart("gpt-4o-audio-preview", `{"type":"input_audio","input_audio":{"data":"AA"}}`)},
			{openAI + "/images/generations", `{"model":"dall-e-3","size":"9x9"}`}, {openAI + "/audio/speech", `{"model":"gpt-4o-mini-tts","input":"a"}`},
		},
	} {
		for _, r := range requests {
			if _, err := quote(r[0], r[1]); refusal(err) != want {
				t.Errorf("%.150s gives %v, want %s", r[1], err, want)
			}
		}
	}
	if _, err := quote(chat, ask("gpt-9.9", "")); err == nil || !strings.HasPrefix(fault.HintOf(err), `[prices."gpt-9.9"]`) {
		t.Errorf("the refusal lacks the lines to add: %v", err)
	}
}

func TestACompressedRequestCostsTheSame(t *testing.T) {
	body := withPart("gpt-4o", `{"type":"text","text":"`+strings.Repeat("x", 50_000)+`"}`)
	want := must(quote(chat, body)).Worst
	for coding := range compressors {
		packed := compress(coding, body)
		if q := must(quote(chat, packed, "Content-Encoding", strings.ToUpper(coding))); q.Worst != want || string(q.Body) != packed {
			t.Errorf("%s reserves %v, want %v and the same body", coding, q.Worst, want)
		}
		for _, header := range []string{"", "compress", coding + ", " + coding} {
			if _, err := quote(chat, packed, "Content-Encoding", header); refusal(err) != "PAYLOAD_INVALID" {
				t.Errorf("%s labelled %q gives %v", coding, header, err)
			}
		}
	}
}

func TestAnAccountThatPaysStandardRatesReservesThem(t *testing.T) {
	worstAfter := func(tier string) price.Cost {
		q := must(quote(chat, ask("gpt-4o", ""), "Authorization", "Bearer a"))
		deliver(t, q, response(false, "", strings.NewReader(`{"service_tier":"`+tier+`","usage":{"prompt_tokens":1,"completion_tokens":1}}`)))
		return must(quote(chat, ask("gpt-4o", ""), "Authorization", "Bearer a")).Worst
	}
	low, other, high := worstAfter("default"), must(quote(chat, ask("gpt-4o", ""), "Authorization", "Bearer b")).Worst, worstAfter("priority")
	if high != low.Share(170, 100) || other != high {
		t.Errorf("the worst case is %v at standard rates, %v at priority, and %v for another key", low, high, other)
	}
}

func TestTranscription(t *testing.T) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	must(0, form.WriteField("model", "whisper-1"))
	must(must(form.CreateFormFile("file", "a.mp3")).Write(make([]byte, 300_000)))
	must(0, form.Close())
	url := openAI + "/audio/transcriptions"
	q := must(quote(url, body.String(), "Content-Type", form.FormDataContentType()))
	bill, _ := deliver(t, q, response(false, "", strings.NewReader(`{"text":"a","usage":{"type":"duration","seconds":60}}`)))
	if q.Worst.String() != "0.06" || bill.Cost.String() != "0.006" || !bill.Exact {
		t.Errorf("it reserves %v and costs %+v", q.Worst, bill)
	}
	if _, err := quote(url, body.String()[:1000], "Content-Type", form.FormDataContentType()); refusal(err) != "PAYLOAD_INVALID" {
		t.Errorf("half a form gives %v", err)
	}
}
