package provider

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

func askMessages(r *request) error {
	if err := r.readGateway(); err != nil {
		return err
	}
	r.asked.speed, r.asked.region = strings.Clone(r.get("speed").Str), strings.Clone(r.get("inference_geo").Str)
	r.regional = r.provider == "anthropic" || r.provider == ""
	r.scan(r.get("system"), 0)
	r.scan(r.get("messages"), 0)
	r.cache(r.get("cache_control"))
	r.setLimit(r.get("max_tokens"))
	if r.has("output_config") || r.has("output_format") || r.has("thinking") {
		r.text += toolPreamble // Each adds a system prompt.
	}
	advisors := r.readAnthropicTools()
	each(r.checked(r.get("context_management")).Get("edits"), func(edit gjson.Result) {
		if strings.HasPrefix(r.checked(edit).Get("type").Str, "compact") {
			r.compacts()
		}
	})
	fallbacks := r.get("fallbacks")
	if r.has("container") || fallbacks.Type == gjson.String {
		return unpriced("a container is billed by the hour, and default fallbacks name no model")
	}
	if err := r.settle(); err != nil {
		return err
	}
	// Each attempt at a fallback and each call to an advisor is billed beside the first.
	limit, speed := r.limit, r.asked.speed
	add := func(other gjson.Result, limit, calls int64) {
		r.limit = cmp.Or(r.count(other.Get("max_tokens")), limit)
		r.asked.speed = cmp.Or(other.Get("speed").Str, speed)
		worst, err := r.worstOf(other.Get("model").Str)
		r.fail(err)
		r.Worst, r.asked.speed = r.Worst.Plus(worst.Times(calls)), speed
	}
	each(fallbacks, func(fallback gjson.Result) { add(r.checked(fallback), limit, 1) })
	for _, advisor := range advisors {
		r.text += limit + times(r.loop.calls, r.loop.result)
		r.loop = loop{}
		add(advisor, 0, r.uses(advisor))
	}
	return nil
}

func (r *request) uses(tool gjson.Result) int64 {
	return cmp.Or(r.count(tool.Get("max_uses")), defaultCalls)
}

func (r *request) readAnthropicTools() (advisors []gjson.Result) {
	tools := r.get("tools")
	if tools.IsArray() {
		r.text += toolPreamble
	}
	if length(r.get("mcp_servers")) > 0 {
		r.hide() // The server's own list of tools joins the prompt.
		r.loop.add(defaultCalls, maxCount)
	}
	each(tools, func(tool gjson.Result) {
		r.cache(tool.Get("cache_control"))
		switch kind := r.checked(tool).Get("type").Str; {
		case kind == "" || kind == "custom":
			return
		case startsWithAny(kind, "bash_", "text_editor_", "computer_", "browser_", "memory_", "mcp_toolset"):
		case strings.HasPrefix(kind, "tool_search_"):
			r.loop.add(1, searchResult)
		case strings.HasPrefix(kind, "web_search_"):
			r.loop.webSearches += r.uses(tool)
			r.loop.add(r.uses(tool), searchResult)
		case strings.HasPrefix(kind, "web_fetch_"):
			r.loop.add(r.uses(tool), cmp.Or(r.count(tool.Get("max_content_tokens")), maxCount))
		case strings.HasPrefix(kind, "advisor_"):
			r.cache(tool.Get("caching"))
			r.loop.add(r.uses(tool), searchResult)
			advisors = append(advisors, tool)
		default:
			r.fail(errToolFee)
		}
		r.text += builtInTool
	})
	return advisors
}

// readAnthropic reads a message, or one event. The counts of message_delta are running totals, and replace the earlier ones.
func readAnthropic(r *reading, data string) {
	message := gjson.Parse(data)
	kind := message.Get("type").Str
	switch kind {
	case "message_start":
		message = message.Get("message")
	case "message_stop":
		r.ended = true
		return
	}
	keep(&r.named, message.Get("model"))
	usage := message.Get("usage")
	if !usage.IsObject() {
		return
	}
	hasOutput := r.readTotals(&r.totals, usage)
	keep(&r.speed, usage.Get("speed"))
	keep(&r.region, usage.Get("inference_geo"))
	r.take(&r.totals.searches, usage.Get("server_tool_use.web_search_requests"))
	if cost := usage.Get("cost"); cost.Type == gjson.Number { // at OpenRouter
		r.readUsage(usage)
	}
	if iterations := usage.Get("iterations"); length(iterations) > 0 {
		r.rounds, r.itemized = nil, false
		each(iterations, func(iteration gjson.Result) {
			var t totals
			var round round
			r.readTotals(&t, iteration)
			keep(&round.model, iteration.Get("model"))
			round.usage = t.usage()
			r.rounds = append(r.rounds, round)
			kind := iteration.Get("type").Str
			r.itemized = r.itemized || kind == "message" || kind == "fallback_message"
		})
	}
	// The top-level counts repeat the iterations of the message itself, and leave out the others.
	if r.usage = (price.Usage{}); !r.itemized {
		r.usage = r.totals.usage()
	}
	r.usage[price.WebSearches] = r.totals.searches
	r.counted = !r.bad && hasOutput && r.totals.hasInput && kind != "message_start"
	r.whole = r.counted && message.Get("delta.stop_reason").Type == gjson.String
}

// totals are Anthropic's counts. Its input leaves out what was read from the cache or written to it.
type totals struct {
	input, output, read, written, written1h, searches int64
	hasInput                                          bool
}

func (r *reading) readTotals(t *totals, usage gjson.Result) (hasOutput bool) {
	usage.ForEach(func(name, value gjson.Result) bool {
		var n int64
		switch name.Str {
		case "input_tokens":
			t.hasInput = r.take(&n, value) || t.hasInput
			t.input = cmp.Or(n, t.input) // Some gateways send zero for a count that has not changed.
		case "output_tokens":
			hasOutput = r.take(&t.output, value)
		case "cache_read_input_tokens":
			r.take(&n, value)
			t.read = cmp.Or(n, t.read)
		case "cache_creation_input_tokens":
			r.take(&n, value)
			t.written = max(n, t.written)
		case "cache_creation":
			r.take(&n, value.Get("ephemeral_5m_input_tokens"))
			r.take(&t.written1h, value.Get("ephemeral_1h_input_tokens"))
			t.written = max(t.written, n+t.written1h)
		}
		return true
	})
	return hasOutput
}

func (t *totals) usage() price.Usage {
	return price.Usage{
		price.Input: t.input + t.read + t.written, price.Output: t.output,
		price.CacheRead: t.read, price.CacheWrite: t.written, price.CacheWrite1h: t.written1h,
	}
}
