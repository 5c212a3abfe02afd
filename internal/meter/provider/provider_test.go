package provider

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/meter/paid"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

const (
	openAI    = "https://api.openai.com/v1"
	chat      = openAI + "/chat/completions"
	responses = openAI + "/responses"
	messages  = "https://api.anthropic.com/v1/messages"
	gemini    = "https://generativelanguage.googleapis.com/v1beta/models/"
	flash     = gemini + "gemini-2.5-flash:generateContent"
	router    = "https://openrouter.ai/api/v1/chat/completions"
	corporate = "https://llm.corp.example/v1/chat/completions"
)

var (
	hosts = paid.Hosts{Extra: map[string]string{"llm.corp.example": paid.OpenAI}}
	book  = must(price.Open("no-such-home", map[string]config.Price{"mine": {Input: 1_000_000, Output: 4_000_000}}))
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newRequest takes headers as pairs of name and value.
func newRequest(method, url string, headers ...string) (paid.Provider, *http.Request) {
	r := httptest.NewRequest(method, url, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	p, found := hosts.Provider(r.URL.Hostname())
	if !found {
		panic(url + " is not a provider")
	}
	return p, r
}

func quote(url, body string, headers ...string) (*Quote, error) {
	p, r := newRequest(http.MethodPost, url, headers...)
	if Classify(p, r) != Priced {
		return nil, ErrUnpriced
	}
	return NewQuote(book, p, r, []byte(body))
}

// refusal names an error of NewQuote.
func refusal(err error) string {
	if denial, ok := errors.AsType[*guard.Denial](err); ok {
		return string(denial.Code)
	}
	if errors.Is(err, ErrUnpriced) {
		return "unpriced"
	}
	return "no refusal"
}

// ask gives a small request with more fields, each of which starts with a comma.
func ask(model, more string) string {
	return `{"model":"` + model + `","max_tokens":100,"messages":[{"role":"user","content":"hi"}]` + more + `}`
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

var compressors = map[string]func(io.Writer) compressor{
	"gzip":    func(w io.Writer) compressor { return gzip.NewWriter(w) },
	"deflate": func(w io.Writer) compressor { return zlib.NewWriter(w) },
	"br":      func(w io.Writer) compressor { return brotli.NewWriterLevel(w, 1) },
	"zstd": func(w io.Writer) compressor {
		return must(zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16)))
	},
}

func compress(coding, plain string) string {
	if coding == "" {
		return plain
	}
	var out bytes.Buffer
	w := compressors[coding](&out)
	must(io.WriteString(w, plain))
	must(0, w.Close())
	return out.String()
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func response(stream bool, coding string, body io.Reader) *http.Response {
	res := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, ContentLength: -1, Body: io.NopCloser(body)}
	if stream {
		res.Header.Set("Content-Type", "text/event-stream; charset=utf-8")
	}
	if coding != "" {
		res.Header.Set("Content-Encoding", coding)
	}
	return res
}

// deliver reads a response as a client does, and gives its one bill and what the client got.
func deliver(t *testing.T, q *Quote, res *http.Response) (Bill, string) {
	t.Helper()
	var bills []Bill
	q.Watch(res, func(b Bill) { bills = append(bills, b) })
	got, _ := io.ReadAll(res.Body)
	if _ = res.Body.Close(); len(bills) != 1 {
		t.Fatalf("the bills are %v, want one", bills)
	}
	return bills[0], string(got)
}
