//nolint:bodyclose // The responses are strings in memory.
package provider

import (
	"net/http"
	"strings"
	"testing"
)

// BenchmarkQuoteAndBill measures all the pricing of one request: its host, its class, its worst case and its bill.
func BenchmarkQuoteAndBill(b *testing.B) {
	const head = `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"gpt-4o-2024-08-06","choices":[`
	answer := head + `{"index":0,"message":{"role":"assistant","content":"Hello there"},"finish_reason":"stop"}],` + thousand + `}`
	text := events(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hello"}}`)
	for _, c := range []struct{ name, url, request, response string }{
		{"chat", chat, ask("gpt-4o", ""), answer},
		{"chat stream of 20", chat, ask("gpt-4o", `,"stream":true`), strings.Repeat(events(head+`{"delta":{"content":"Hello"}}],"usage":null}`), 20) + events(head+`],`+thousand+`}`, "[DONE]")},
		{"messages", messages, ask("claude-haiku-4-5", ""), `{"type":"message","model":"claude-haiku-4-5","content":[{"type":"text","text":"Hello"}],` + inOut + `}`},
		{"messages stream of 20", messages, ask("claude-haiku-4-5", ""), events(start) + strings.Repeat(text, 20) + events(delta(`"output_tokens":9`), stop)},
		{"gemini stream of 20", flash, `{"contents":[{"parts":[{"text":"hi"}]}]}`, strings.Repeat(events(geminiChunk("9")), 20)},
		{"prompt of 100 KB", chat, withPart("gpt-4o", `{"type":"text","text":"`+strings.Repeat(`some words\n`, 8500)+`"}`), answer},
	} {
		b.Run(c.name, func(b *testing.B) {
			_, r := newRequest(http.MethodPost, c.url, "Authorization", "Bearer key")
			var source strings.Reader
			sent, body, buffer := response(c.response[0] != '{', "", &source), []byte(c.request), make([]byte, 8<<10)
			done := func(bill Bill) {
				if !bill.Exact {
					b.Fatal(bill)
				}
			}
			sent.ContentLength = int64(len(c.response))
			b.ReportAllocs()
			for b.Loop() {
				p, _ := hosts.Provider(r.Host)
				Classify(p, r)
				source.Reset(c.response)
				res := *sent
				must(NewQuote(book, p, r, body)).Watch(&res, done)
				for err := error(nil); err == nil; {
					_, err = res.Body.Read(buffer)
				}
			}
		})
	}
}
