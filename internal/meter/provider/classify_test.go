package provider

import (
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	const oauth = " Authorization Bearer_sk-ant-oat01-x"
	for want, requests := range map[Class][]string{
		Free: {
			"GET " + openAI + "/models", "DELETE " + openAI + "/files/f", "POST " + openAI + "/files", "POST " + openAI + "/moderations",
			"POST " + openAI + "/uploads/u/parts", "POST " + openAI + "/batches/b/cancel", "POST " + responses + "/input_tokens",
			"POST " + messages + "/count_tokens?beta=true", "POST " + gemini + "gemini-2.5-flash:countTokens",
			"POST https://generativelanguage.googleapis.com/upload/v1beta/files?upload_id=1",
			"POST " + messages + oauth, "POST https://api.anthropic.com/api/event_logging/batch",
		},
		Priced: {
			"POST " + chat, "POST " + chat + "/", "POST " + openAI + "//chat/%63ompletions", "POST " + chat + "?x=/cancel", "POST " + responses,
			"POST " + messages + "?beta=true", "POST " + gemini + "gemini-2.5-flash%3AstreamGenerateContent?alt=sse",
			"POST " + messages + oauth + " X-Api-Key sk-ant-api03-x", "POST " + messages + oauth + " Authorization Bearer_other",
			"POST " + messages + " Authorization Bearer_sk-ant-api03-x", "POST https://openrouter.ai/api/v1/messages" + oauth,
		},
		Unpriced: {
			"POST " + openAI + "/fine_tuning/jobs", "POST " + openAI + "/batches", "POST " + openAI + "/videos", "POST " + messages + "/batches",
			"POST " + openAI + "/vector_stores/v/files", "POST " + gemini + "veo:predictLongRunning", "PUT " + chat, "POST " + openAI + "/CHAT/Completions",
			"GET " + openAI + "/realtime Upgrade WebSocket", "GET " + flash + " X-HTTP-Method-Override POST", "GET " + flash + "?%24httpMethod=POST",
			"POST " + chat + ";/cancel", "POST " + chat + "%3F/cancel", "POST " + chat + "%23/cancel", "POST " + chat + "%2F..%2F..%2Fmoderations",
			"POST " + gemini + "gemini-2.5-pro:generateContent/%2e%2e/gemini-2.5-flash:generateContent",
		},
	} {
		for _, line := range requests {
			words := strings.Fields(line)
			for i := 2; i < len(words); i++ {
				words[i] = strings.Replace(words[i], "_", " ", 1)
			}
			if got := Classify(newRequest(words[0], words[1], words[2:]...)); got != want {
				t.Errorf("%s is of class %d, want %d", line, got, want)
			}
		}
	}
}
