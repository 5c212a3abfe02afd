package dialect

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

var (
	geminiAPI = api{
		prompts: []string{"contents", "systemInstruction", "system_instruction"}, tool: scanGeminiTool, ask: askGemini,
		read: readGemini, onlyText: isGeminiText, runningTotals: true, cut: cutGemini,
	}
	geminiEmbeddingsAPI = api{prompts: []string{"content", "requests"}, ask: askGeminiEmbeddings, read: readGemini}
	geminiIndexAPI      = api{upload: true, ask: askGeminiIndex, read: readGemini}
)

// chooseFromPath takes the model from a path such as /v1beta/models/NAME:generateContent.
func (r *request) chooseFromPath() {
	resource := r.path[:strings.LastIndexByte(r.path, ':')]
	_, name, found := strings.Cut(resource, "/models/")
	tuned := strings.Index(resource, "/tunedModels/")
	if !found && tuned >= 0 {
		name, found = resource[tuned+1:], true
	}
	if !found {
		r.fail(ErrUnpriced)
	}
	r.chooseText(name)
}

func askGemini(r *request) {
	r.chooseFromPath()
	r.askTier(r.get("serviceTier", "service_tier").text())
	r.tierLeft = false // Only a request can choose Gemini's tier.
	r.Streams = strings.HasSuffix(r.path, ":streamGenerateContent")

	configName := []string{"generationConfig", "generation_config"}
	r.readLimit([][]string{configName, {"maxOutputTokens", "max_output_tokens"}})
	config := r.get(configName...)
	r.answers = max(r.count(r.member(config, "candidateCount", "candidate_count")), 1)
	thinking := r.member(config, "thinkingConfig", "thinking_config")
	r.beyond = r.count(r.member(thinking, "thinkingBudget", "thinking_budget"))

	if r.get("cachedContent", "cached_content").given() || r.get("continuationToken", "continuation_token").given() {
		r.unseen()
	}
}

// scanGeminiTool reads an object in which each field is a tool.
func scanGeminiTool(r *request, _ int) {
	for name := range r.cursor.Members() {
		if r.cursor.Peek() != 'n' { // null
			r.offer(strings.ReplaceAll(folded(name), "_", ""))
		}
	}
}

func askGeminiEmbeddings(r *request) {
	r.chooseFromPath()
	r.limit, r.prompts = 0, countPrompts(r.get("requests"))
}

// askGeminiIndex reads an upload to a store for file search. Google bills it as embeddings of the file's text, and
// reports no usage, so the bill is always an estimate from the file's size.
func askGeminiIndex(r *request) {
	r.chooseText("gemini-embedding-001")
	r.limit, r.known = 0, int64(len(r.body)/bytesPerToken)
	r.prompts += r.known / max(r.model.Window, 1) // The file is embedded in pieces.
}

func isGeminiText(event string) bool {
	return !strings.Contains(event, `Reason"`) && !strings.Contains(event, `groundingMetadata"`) &&
		!hasValue(event, `rror"`)
}

// readGemini reads a response, or one chunk of a stream.
func readGemini(r *reading, data string) {
	for name, value := range gjson.Parse(data).ForEach {
		switch name.Str {
		case "modelVersion":
			keep(&r.model, value)
		case "error":
			r.failed, r.counted = true, false
		case "usageMetadata":
			r.readGeminiUsage(value)
		case "candidates":
			for candidate := range each(value) {
				r.readCandidate(candidate)
			}
		}
	}
}

func (r *reading) readCandidate(candidate gjson.Result) {
	reason := candidate.Get("finishReason").Str
	r.wrote = true
	r.limited = r.limited || reason == "MAX_TOKENS"
	r.whole = r.whole || reason != "" && r.quote.answers == 1

	grounding := candidate.Get("groundingMetadata")
	if !grounding.IsObject() {
		return
	}
	// Only distinct queries that are not empty are billed.
	for _, list := range [...]string{"webSearchQueries", "imageSearchQueries"} {
		for query := range each(grounding.Get(list)) {
			key := list + query.Str
			if strings.TrimSpace(query.Str) != "" && len(r.queries) < maxQueries && !slices.Contains(r.queries, key) {
				r.queries = append(r.queries, key)
			}
		}
	}
	fee, searches := price.WebSearches, int64(len(r.queries))
	if strings.Contains(grounding.Get("groundingChunks").Raw, `"maps"`) {
		r.fees[price.MapSearches] = max(r.fees[price.MapSearches], 1)
	}
	if r.quote.fees[price.MapSearches] > 0 && r.quote.fees[price.WebSearches] == 0 {
		fee = price.MapSearches
	}
	if startsWithAny(r.quote.model.ID, "gemini-1", "gemini-2") { // These bill each prompt that searches.
		searches = min(searches, 1)
	}
	r.fees[fee] = max(r.fees[fee], searches)
}

const maxQueries = 1024

// readGeminiUsage reads counts that are running totals.
func (r *reading) readGeminiUsage(usage gjson.Result) {
	var u price.Usage
	var tools, total int64
	for name, value := range usage.ForEach {
		switch name.Str {
		case "serviceTier":
			keep(&r.tier, value)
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
		case "promptTokensDetails", "promptTokenDetails", "toolUsePromptTokensDetails":
			r.addModalities(value, &u[price.InputAudio], &u[price.InputImage], &u[price.InputVideo])
		case "cacheTokensDetails":
			r.addModalities(value, &u[price.CacheAudioRead], &u[price.CacheImageRead], new(int64))
		case "candidatesTokensDetails":
			r.addModalities(value, &u[price.OutputAudio], &u[price.OutputImage], &u[price.OutputVideo])
		}
	}
	if u[price.Input] == 0 {
		return // An early chunk may have metadata without counts.
	}
	u[price.Input] += tools
	u[price.Output] = max(u[price.Output]+u[price.OutputReasoning], total-u[price.Input])
	r.usage, r.counted = u, !r.garbled && !r.failed
}

func (r *reading) addModalities(details gjson.Result, audio, image, video *int64) {
	for detail := range each(details) {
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
	}
}

// cutGemini gives an error with a numeric code and no other field beside it. Google's SDKs raise on nothing else.
func cutGemini(_ *reading, message string) []byte {
	failure := object{"code": http.StatusPaymentRequired, "status": budgetCode, "message": message}
	return event("", object{"error": failure})
}
