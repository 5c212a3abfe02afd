//nolint:bodyclose // The responses are strings in memory.
package provider

import (
	"bytes"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAStreamIsAskedForItsUsageAndTheClientNeverSeesIt(t *testing.T) {
	for options, upstream := range map[string]string{
		``:                       `,"stream_options":{"include_usage":true}`,
		`,"stream_options":null`: `,"stream_options":{"include_usage":true}`,
		`,"stream_options": {"include_usage":false,"a":1}`: `,"stream_options": {"include_usage":true,"a":1}`,
	} {
		for _, coding := range []string{"", "gzip", "br", "zstd"} {
			q := must(quote(chat, " \n"+ask("gpt-4o", `,"stream":true`+options)))
			if want := " \n" + ask("gpt-4o", `,"stream":true`+upstream); string(q.Body) != want {
				t.Fatalf("upstream gets %s, want %s", q.Body, want)
			}
			sent := compress(coding, events(`{"choices":[]}`, textChunk, `{"choices":[],`+thousand+`}`, "[DONE]"))
			res := response(true, coding, iotest.OneByteReader(strings.NewReader(sent)))
			bill, got := deliver(t, q, res)
			if got != events(`{"choices":[]}`, textChunk, "[DONE]") || bill.Cost.String() != "0.0035" || res.Header.Get("Content-Encoding") != "" {
				t.Errorf("with coding %q the bill is %+v, and the client got %q", coding, bill, got)
			}
		}
	}
}

// sofar is a body of which only a part has been sent. A read past that part would wait for the provider.
type sofar struct {
	bytes.Buffer
	waited bool
}

func (s *sofar) Read(p []byte) (int, error) {
	s.waited = s.waited || s.Len() == 0
	return s.Buffer.Read(p)
}

func TestAnEventIsHandedOnWithoutWaitingForTheNext(t *testing.T) {
	for _, options := range []string{streaming, `,"stream":true`} {
		for _, coding := range []string{"", "gzip", "deflate", "br", "zstd"} {
			var source sofar
			res := response(true, coding, &source)
			must(quote(chat, ask("gpt-4o", options))).Watch(res, func(Bill) {})
			var w compressor
			if coding != "" {
				w = compressors[coding](&source)
			}
			for i := range 3 {
				want := events(textChunk)
				if w == nil {
					source.WriteString(want)
				} else {
					must(io.WriteString(w, want))
					must(0, w.Flush())
				}
				if res.Header.Get("Content-Encoding") != "" {
					want = source.String()
				}
				got := make([]byte, 4096)
				if n, err := res.Body.Read(got); string(got[:n]) != want || err != nil || source.waited {
					t.Fatalf("with %s and coding %q, event %d is %q (%v); waited: %v", options, coding, i, got[:n], err, source.waited)
				}
			}
		}
	}
}

func TestAStreamThatBreaksCostsItsWorstCase(t *testing.T) {
	for url, part := range map[string]string{
		chat:     events(`{"choices":[{}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`),
		messages: events(`{"type":"message_start","message":{"usage":{"input_tokens":1,"output_tokens":1}}}`),
		flash:    events(geminiChunk("1")),
	} {
		body := ask(map[string]string{chat: "gpt-4o", messages: "claude-haiku-4-5"}[url], "")
		q := must(quote(url, body))
		broken, _ := deliver(t, q, response(true, "", io.MultiReader(strings.NewReader(part), iotest.ErrReader(io.ErrUnexpectedEOF))))
		var hungUp Bill
		res := response(true, "", strings.NewReader(part))
		q.Watch(res, func(b Bill) { hungUp = b })
		must(res.Body.Read(make([]byte, 4096)))
		must(0, res.Body.Close())
		if want := (Bill{Model: q.Model, Cost: q.Worst}); broken != want || hungUp != want {
			t.Errorf("%s: a break costs %+v and a hang-up %+v, want %+v", url, broken, hungUp, want)
		}
	}
}

func TestTheBillComesBeforeTheLastByte(t *testing.T) {
	for _, body := range []string{`{` + thousand + `}`, events(`{`+thousand+`}`, "[DONE]")} {
		res := response(body[0] != '{', "", strings.NewReader(body))
		if body[0] == '{' {
			res.ContentLength = int64(len(body))
		}
		var bill Bill
		must(quote(chat, ask("gpt-4o", ""))).Watch(res, func(b Bill) { bill = b })
		if n, _ := res.Body.Read(make([]byte, 4096)); n != len(body) || !bill.Exact {
			t.Errorf("after %d bytes of %q the bill is %+v", n, body, bill)
		}
	}
}

func TestAnOpenStreamHoldsLittle(t *testing.T) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	for url, body := range map[string]string{chat: strings.Repeat(events(textChunk), 500), flash: "[" + strings.Repeat(geminiChunk("1")+",", 200)} {
		request := ask("gpt-4o", `,"stream":true`)
		must(quote(url, request))
		open, buffer, before := make([]*http.Response, 50), make([]byte, 1000), heap()
		for i := range open {
			open[i] = response(url == chat, "", strings.NewReader(body))
			must(quote(url, request)).Watch(open[i], func(Bill) {})
			for range 25 {
				must(open[i].Body.Read(buffer))
			}
		}
		if each := (heap() - before) / int64(len(open)); each > 8<<10 {
			t.Errorf("a stream from %s holds %d bytes", url, each)
		} else {
			t.Logf("a stream from %s holds %d bytes", url, each)
		}
		runtime.KeepAlive(open)
	}
}
