package provider

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// pricedNames are the names of the fields that can raise a price.
var pricedNames = [...]string{
	"model", "models", "fallbacks", "plugins", "preset", "search_parameters", "web_search_options", "extra_body",
	"messages", "system", "prompt", "input", "contents", "requests", "systemInstruction", "system_instruction", "prediction",
	"previous_response_id", "conversation", "cachedContent", "cached_content", "context_management", "edits", "container",
	"max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "n", "best_of", "candidateCount", "candidate_count",
	"generationConfig", "generation_config", "thinking", "thinkingConfig", "thinking_config", "thinkingBudget", "thinking_budget",
	"reasoning", "output_config", "output_format", "modalities", "service_tier", "serviceTier", "speed", "inference_geo",
	"tools", "functions", "mcp_servers", "max_tool_calls", "max_num_results", "environment", "caching", "cache_control", "ttl",
	"type", "id", "content", "output", "parts", "source", "functionResponse", "function_response", "inlineData", "inline_data",
	"fileData", "file_data", "audio", "detail", "size", "quality", "images", "mask", "file", "url", "file_url",
}

// respelled gives the priced name that a name is in another case, or "". Some servers ignore case and some do not, so
// nobody can say what such a field will do.
func respelled(name string) string {
	for i := range len(name) {
		if c := name[i]; 'A' <= c && c <= 'Z' || c >= utf8.RuneSelf {
			for _, priced := range &pricedNames {
				if name != priced && strings.EqualFold(name, priced) {
					return priced
				}
			}
			break
		}
	}
	return ""
}

func (r *request) checkName(name string) {
	if priced := respelled(name); priced != "" {
		r.fail(invalid("the request must spell its field %s in exactly this way", priced))
	}
}

// checked gives an object back, after checking the names of its own fields.
func (r *request) checked(object gjson.Result) gjson.Result {
	if object.IsObject() {
		for name := range object.ForEach {
			r.checkName(name.Str)
		}
	}
	return object
}
