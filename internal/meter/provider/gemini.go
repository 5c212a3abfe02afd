package provider

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// either gives a field under one of the two spellings that Google accepts.
func either(object gjson.Result, camel, snake string) gjson.Result {
	if value := object.Get(camel); value.Type != gjson.Null {
		return value
	}
	return object.Get(snake)
}

// chooseFromPath takes the model from a path such as /v1beta/models/NAME:generateContent.
func (r *request) chooseFromPath() error {
	resource := r.path[:strings.LastIndexByte(r.path, ':')]
	if _, name, found := strings.Cut(resource, "/models/"); found {
		return r.choose(name)
	}
	if _, name, found := strings.Cut(resource, "/tunedModels/"); found {
		return r.choose("tunedModels/" + name)
	}
	return ErrUnpriced
}

func askGemini(r *request) error {
	if err := r.chooseFromPath(); err != nil {
		return err
	}
	if r.has("generationConfig") && r.has("generation_config") {
		return invalid("the request has both generationConfig and generation_config")
	}
	var thinking int64
	for i := range r.fields {
		switch value := r.fields[i].value; r.fields[i].name {
		case "contents", "systemInstruction", "system_instruction":
			r.scan(value, 0)
		case "cachedContent", "cached_content":
			if value.Type != gjson.Null {
				r.hide()
			}
		case "serviceTier", "service_tier":
			r.asked.tier = strings.Clone(strings.TrimPrefix(strings.ToLower(value.Str), "service_tier_"))
		case "generationConfig", "generation_config":
			r.setLimit(r.checked(value).Get("maxOutputTokens"), value.Get("max_output_tokens"))
			r.answers = max(r.answers, r.count(value.Get("candidateCount")), r.count(value.Get("candidate_count")))
			thinking = max(thinking, r.count(either(r.checked(either(value, "thinkingConfig", "thinking_config")), "thinkingBudget", "thinking_budget")))
		case "tools":
			if r.text += toolPreamble; value.IsObject() {
				r.readGeminiTool(value)
			}
			each(value, r.readGeminiTool)
		}
	}
	if r.limit > 0 {
		r.limit += thinking
	}
	return r.settle()
}

func (r *request) readGeminiTool(tool gjson.Result) {
	for name, value := range tool.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch strings.ToLower(strings.ReplaceAll(name.Str, "_", "")) {
		case "functiondeclarations":
		case "computeruse":
			r.text += builtInTool
		case "googlesearch", "googlesearchretrieval":
			if r.loop.webSearches = defaultCalls; billsEachPrompt(r.model.ID) {
				r.loop.webSearches = 1
			}
			r.loop.add(1, searchResult)
		case "codeexecution", "filesearch":
			r.loop.add(defaultCalls, searchResult)
		case "urlcontext":
			r.loop.add(1, maxCount)
		default:
			r.fail(errToolFee)
		}
	}
}

// billsEachPrompt reports whether a model's fee for searching is for each prompt. From Gemini 3 on, it is for each query.
func billsEachPrompt(model string) bool { return startsWithAny(model, "gemini-1", "gemini-2") }

func askGeminiEmbeddings(r *request) error {
	if err := r.chooseFromPath(); err != nil {
		return err
	}
	r.scan(r.get("content"), 0)
	r.scan(r.get("requests"), 0)
	r.prompts = max(length(r.get("requests")), 1)
	return r.settle()
}

// readGemini reads a response, or one chunk of a stream. Each usageMetadata is a running total.
func readGemini(r *reading, data string) {
	gjson.Parse(data).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "modelVersion":
			keep(&r.named, value)
		case "error":
			r.bad, r.counted = true, false
		case "usageMetadata":
			r.readGeminiUsage(value)
		case "candidates":
			if strings.Contains(value.Raw, "webSearchQueries") {
				var queries int64
				each(value, func(candidate gjson.Result) { queries += length(candidate.Get("groundingMetadata.webSearchQueries")) })
				r.totals.searches = max(r.totals.searches, queries)
			}
		}
		return true
	})
	if r.usage[price.WebSearches] = r.totals.searches; billsEachPrompt(r.model.ID) {
		r.usage[price.WebSearches] = min(r.totals.searches, 1)
	}
}

func (r *reading) readGeminiUsage(usage gjson.Result) {
	var u price.Usage
	var tools, total int64
	usage.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "promptTokenCount":
			r.take(&u[price.Input], value)
		case "toolUsePromptTokenCount":
			r.take(&tools, value)
		case "cachedContentTokenCount":
			r.take(&u[price.CacheRead], value)
		case "candidatesTokenCount":
			r.take(&u[price.Output], value)
		case "thoughtsTokenCount":
			r.take(&u[price.OutputReasoning], value)
		case "totalTokenCount":
			r.take(&total, value)
		case "promptTokensDetails", "toolUsePromptTokensDetails":
			r.addModalities(value, &u[price.InputAudio], &u[price.InputImage], &u[price.InputVideo])
		case "cacheTokensDetails":
			r.addModalities(value, &u[price.CacheAudioRead], &u[price.CacheImageRead], new(int64))
		case "candidatesTokensDetails":
			r.addModalities(value, &u[price.OutputAudio], &u[price.OutputImage], &u[price.OutputVideo])
		}
		return true
	})
	if u[price.Input] == 0 {
		return // An early chunk may have metadata without counts.
	}
	u[price.Input] += tools
	u[price.Output] = max(u[price.Output]+u[price.OutputReasoning], total-u[price.Input])
	r.usage, r.counted = u, !r.bad
}

func (r *reading) addModalities(details gjson.Result, audio, image, video *int64) {
	each(details, func(detail gjson.Result) {
		var n int64
		r.take(&n, detail.Get("tokenCount"))
		switch detail.Get("modality").Str {
		case "AUDIO":
			*audio = min(*audio+n, maxCount)
		case "IMAGE", "DOCUMENT":
			*image = min(*image+n, maxCount)
		case "VIDEO":
			*video = min(*video+n, maxCount)
		}
	})
}
