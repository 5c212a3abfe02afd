package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// askOpenAI reads the fields that all of OpenAI's text endpoints share, with those that OpenRouter and xAI add.
func askOpenAI(r *request) error {
	if err := r.readGateway(); err != nil {
		return err
	}
	r.asked.tier = strings.Clone(r.get("service_tier").Str)
	r.cache(r.get("cache_control"))
	return nil
}

// readGateway chooses the model, and reads OpenRouter's fallbacks and plugins.
func (r *request) readGateway() error {
	each(r.get("models"), func(name gjson.Result) { r.instead = append(r.instead, name.Str) })
	if len(r.instead) > maxFields {
		return invalid("the request names more than %d models", maxFields)
	}
	each(r.get("plugins"), func(plugin gjson.Result) {
		if id := plugin.Get("id").Str; id != "response-healing" && id != "context-compression" && plugin.Get("enabled").Type != gjson.False {
			r.fail(unpriced("a plugin has its own fee"))
		}
	})
	if search := r.get("search_parameters"); r.has("preset") || search.IsObject() && search.Get("mode").Str != "off" {
		return unpriced("a preset or a live search has fees that the request does not show")
	}
	name := r.get("model").Str
	if name == "" && len(r.instead) > 0 {
		name = r.instead[0]
	}
	return r.choose(name)
}

func askChat(r *request) error {
	if err := askOpenAI(r); err != nil {
		return err
	}
	r.scan(r.get("messages"), 0)
	r.setLimit(r.get("max_tokens"), r.get("max_completion_tokens"))
	if (r.provider == "deepseek" || r.provider == "together") && !r.has("max_tokens") {
		r.limit = 0 // These two may ignore the other spelling.
	}
	if r.limit > 0 {
		// Rejected tokens of a prediction are billed as output. OpenRouter may let a budget for reasoning come on top.
		r.limit += int64(len(r.get("prediction").Raw)) + r.count(r.checked(r.get("reasoning")).Get("max_tokens"))
	}
	r.answers = max(r.count(r.get("n")), 1)
	if r.has("functions") {
		r.text += toolPreamble
	}
	if extra := r.get("extra_body"); extra.Get("google.cached_content").Exists() {
		r.hide()
	}
	r.readTools(r.get("tools"), defaultCalls)
	r.searches = r.has("web_search_options") || strings.Contains(r.Model, "-search")
	r.checkModalities()
	r.askForUsage()
	return r.settle()
}

// checkModalities refuses to price sound or drawn images as text, where the table has only a model's price for text.
func (r *request) checkModalities() {
	need := func(u price.Unit) {
		if !r.model.Own && !r.model.Charges(u, r.at) {
			r.fail(unpriced("only this model's price for text is known"))
		}
	}
	each(r.get("modalities"), func(kind gjson.Result) {
		switch strings.ToLower(kind.Str) {
		case "audio":
			need(price.OutputAudio)
		case "image":
			need(price.OutputImage)
		}
	})
	if r.kinds&price.Media != 0 && strings.Contains(r.Model, "audio") {
		need(price.InputAudio)
	}
}

func askCompletions(r *request) error {
	if err := askOpenAI(r); err != nil {
		return err
	}
	// A list of numbers is one prompt. A list of anything else is several.
	if prompt := r.get("prompt"); prompt.Get("0").Type != gjson.Number {
		r.prompts = max(length(prompt), 1)
	}
	r.setLimit(r.get("max_tokens"))
	r.answers = times(r.prompts, max(r.count(r.get("n")), r.count(r.get("best_of")), 1))
	r.askForUsage()
	return r.settle()
}

func askResponses(r *request) error {
	if r.has("prompt") {
		return unpriced("a stored prompt brings its own tools")
	}
	if err := askOpenAI(r); err != nil {
		return err
	}
	r.scan(r.get("input"), 0)
	if r.has("previous_response_id") || r.has("conversation") {
		r.hide()
	}
	r.setLimit(r.get("max_output_tokens"))
	calls := r.count(r.get("max_tool_calls"))
	if calls == 0 && strings.Contains(r.model.ID, "deep-research") {
		return unpriced("deep research needs max_tool_calls")
	}
	r.readTools(r.get("tools"), cmp.Or(calls, defaultCalls))
	if length(r.get("context_management")) > 0 {
		r.compacts()
	}
	return r.settle()
}

// compacts allows for one summary of the conversation, which is a call of its own.
func (r *request) compacts() {
	r.loop.add(1, searchResult)
	r.answers++
}

func askEmbeddings(r *request) error {
	if err := askOpenAI(r); err != nil {
		return err
	}
	input := r.get("input")
	if r.scan(input, 0); input.Get("0").Type != gjson.Number {
		r.prompts = max(length(input), 1)
	}
	return r.settle()
}

// readTools reads OpenAI's tools. The limit on calls holds for all of them together.
func (r *request) readTools(tools gjson.Result, calls int64) {
	if tools.IsArray() {
		r.text += toolPreamble
	}
	var result int64
	each(tools, func(tool gjson.Result) {
		r.cache(tool.Get("cache_control"))
		switch kind := r.checked(tool).Get("type").Str; {
		case kind == "" || kind == "function" || kind == "custom" || kind == "namespace":
			return
		case kind == "apply_patch" || kind == "local_shell" || strings.HasPrefix(kind, "computer"):
		case kind == "shell" && !strings.HasPrefix(r.checked(tool.Get("environment")).Get("type").Str, "container"):
		case kind == "tool_search":
			r.loop.calls = max(r.loop.calls, 1)
		case strings.HasPrefix(kind, "web_search"):
			r.loop.webSearches, result = calls, max(result, searchResult)
		case kind == "file_search":
			// A chunk has up to 4,096 tokens.
			r.loop.fileSearches, result = calls, max(result, searchResult, times(r.count(tool.Get("max_num_results")), 4096))
		case kind == "mcp":
			result = maxCount
		default:
			r.fail(errToolFee)
		}
		r.text += builtInTool
	})
	if result > 0 {
		r.loop.add(calls, result)
	}
}

// askForUsage makes a stream end with its usage. Mistral refuses the option, and sends the usage anyway.
func (r *request) askForUsage() {
	options := r.get("stream_options")
	if r.get("stream").Type != gjson.True || r.provider == "mistral" || r.compressed {
		return
	}
	const ask = `"include_usage":true`
	var from, to int
	var with string
	switch given := options.Get("include_usage"); {
	case given.Type == gjson.True:
		return
	case !options.Exists():
		from = strings.LastIndexByte(r.json, '}')
		to, with = from, `,"stream_options":{`+ask+`}`
	default:
		members := []string{ask}
		if options.IsObject() {
			for name, value := range options.ForEach {
				if name.Str != "include_usage" {
					members = append(members, name.Raw+":"+value.Raw)
				}
			}
		}
		from = options.Index
		to, with = from+len(options.Raw), "{"+strings.Join(members, ",")+"}"
	}
	r.Body, r.dropUsage = slices.Concat(r.Body[:from], []byte(with), r.Body[to:]), true
}

// readOpenAI reads a completion, a response or embeddings, whole or as one event.
func readOpenAI(r *reading, data string) {
	var usage, output gjson.Result
	choices, pending := false, false
	visit := func(name, value gjson.Result) bool {
		switch name.Str {
		case "model":
			keep(&r.named, value)
		case "service_tier":
			keep(&r.tier, value)
		case "usage":
			if value.IsObject() {
				usage = value
			}
		case "x_groq":
			if !usage.Exists() {
				usage = value.Get("usage")
			}
		case "choices":
			choices = strings.Trim(value.Raw, "[] \t\r\n") != "" && value.IsArray()
		case "output":
			output = value
		case "status":
			pending = value.Str == "queued" || value.Str == "in_progress"
		case "type":
			r.ended = r.ended || value.Str == "response.completed" || value.Str == "response.incomplete" || value.Str == "response.failed"
		}
		return true
	}
	if top := gjson.Parse(data); r.streamed && top.Get("response").IsObject() {
		visit(gjson.Result{Str: "type"}, top.Get("type"))
		top.Get("response").ForEach(visit)
	} else {
		top.ForEach(visit)
	}
	if pending || !usage.IsObject() {
		return
	}
	r.onlyUsage = !choices
	r.readUsage(usage)
	// Some providers report a running total in each chunk. Such a total is whole only when the stream ends.
	r.whole = r.counted && !choices
	each(output, func(item gjson.Result) {
		switch item.Get("type").Str {
		case "web_search_call":
			if action := item.Get("action.type").Str; action == "" || action == "search" {
				r.usage[price.WebSearches]++
			}
		case "file_search_call":
			r.usage[price.FileSearches]++
		}
	})
}

// readUsage reads OpenAI's usage under either set of names. Cached tokens and reasoning are inside its totals.
func (r *reading) readUsage(usage gjson.Result) {
	u := &r.usage
	*u, r.bad = price.Usage{}, false
	var hasInput, hasOutput bool
	var total int64
	usage.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "prompt_tokens", "input_tokens":
			hasInput = r.take(&u[price.Input], value)
		case "completion_tokens", "output_tokens":
			hasOutput = r.take(&u[price.Output], value)
		case "total_tokens":
			r.take(&total, value)
		case "prompt_cache_hit_tokens", "num_cached_tokens":
			r.take(&u[price.CacheRead], value)
		case "prompt_tokens_details", "input_tokens_details", "input_token_details":
			r.readDetails(value, price.InputAudio, price.InputImage)
		case "completion_tokens_details", "output_tokens_details":
			r.readDetails(value, price.OutputAudio, price.OutputImage)
		case "server_tool_use":
			r.take(&u[price.WebSearches], value.Get("web_search_requests"))
		case "cost": // OpenRouter's. With the user's own key, the provider's charge comes on top.
			if r.charged = value.Type == gjson.Number && value.Num >= 0; r.charged {
				r.charge = price.Dollars(value.Num)
				if usage.Get("is_byok").Type != gjson.False {
					r.charge = r.charge.Plus(price.Dollars(usage.Get("cost_details.upstream_inference_cost").Num))
				}
			}
		case "cost_in_usd_ticks": // xAI's, in units of 10^-10 USD
			r.charge, r.charged = price.Dollars(value.Num/1e10), true
		}
		return true
	})
	switch {
	case r.endpoint.embeds:
		u[price.Input], hasInput, hasOutput = max(u[price.Input], total), true, true
	case total > 0:
		// xAI and Gemini leave reasoning out of the completion, but not out of the total.
		u[price.Output], hasOutput = max(u[price.Output], total-u[price.Input]), true
	case u[price.OutputReasoning] > u[price.Output]:
		u[price.Output] += u[price.OutputReasoning]
	}
	r.counted = !r.bad && (hasInput && hasOutput && u[price.Input]+u[price.Output] > 0 || r.charge > 0)
}

func (r *reading) readDetails(details gjson.Result, audio, image price.Unit) {
	details.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "cached_tokens":
			r.take(&r.usage[price.CacheRead], value)
		case "cache_write_tokens":
			r.take(&r.usage[price.CacheWrite], value)
		case "reasoning_tokens":
			r.take(&r.usage[price.OutputReasoning], value)
		case "audio_tokens":
			r.take(&r.usage[audio], value)
		case "image_tokens":
			r.take(&r.usage[image], value)
		}
		return true
	})
}
