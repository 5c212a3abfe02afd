package providers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

const (
	chatURL      = "https://api.openai.com/v1/chat/completions"
	responsesURL = "https://api.openai.com/v1/responses"
	messagesURL  = "https://api.anthropic.com/v1/messages"
	geminiURL    = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:"
)

type client struct {
	*Rig
	t    *testing.T
	http *http.Client
}

func newClient(t *testing.T) client {
	rig, err := Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rig.Close)
	return client{rig, t, &http.Client{Transport: rig.Transport()}}
}

// open sends a POST, or a GET if there is no body.
func (c client) open(address, body string) io.ReadCloser {
	req, _ := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	if body == "" {
		req.Method = http.MethodGet
	}
	res, err := c.http.Do(req)
	if err != nil {
		c.t.Fatal(err)
	}
	return res.Body
}

func (c client) send(address, body string) string {
	stream := c.open(address, body)
	defer func() { _ = stream.Close() }()
	answer, _ := io.ReadAll(stream)
	for line := range strings.Lines(string(answer)) {
		if data := strings.TrimPrefix(line, "data: "); data[0] == '{' && !json.Valid([]byte(data)) {
			c.t.Errorf("this is not JSON: %s", data)
		}
	}
	return string(answer)
}

func TestBill(t *testing.T) {
	c := newClient(t)
	const stream = `{"model":"gpt-4o-mini","max_tokens":100,"stream":true}` // 54 bytes are 14 tokens.
	answer := c.send(chatURL, stream)
	if strings.Contains(answer, "usage") || !strings.HasSuffix(answer, "data: [DONE]\n\n") {
		t.Errorf("a stream that asked for no usage got %s", answer)
	}
	c.Hook(func(call *Call) { call.Status = http.StatusServiceUnavailable })
	if answer := c.send(chatURL, stream); !strings.Contains(answer, "503") {
		t.Errorf("a failed call got %s", answer)
	}
	if got, want := c.Total(), (Charge{1, 14, 100, 62_100}); got != want || got.Micros() != 63 {
		t.Errorf("the bill is %+v, want %+v", got, want)
	}
	if got, want := c.Seen("api.openai.com"), (Traffic{2, "HTTP/2.0"}); got != want {
		t.Errorf("saw %+v, want %+v", got, want)
	}
}

func TestEachDialectSaysHowItsAnswerEnded(t *testing.T) {
	const gemini = `{"generationConfig":{"maxOutputTokens":50},"stream":%t}`
	for _, d := range []struct{ plain, streamed, body, cut string }{
		{chatURL, chatURL, `{"model":"gpt-5","max_completion_tokens":50,"stream":%t}`, `"length"`},
		{responsesURL, responsesURL, `{"model":"gpt-5","max_output_tokens":50,"stream":%t}`, `"incomplete"`},
		{messagesURL, messagesURL, `{"model":"claude-opus-5-5","max_tokens":50,"stream":%t}`, `"max_tokens"`},
		{geminiURL + "generateContent", geminiURL + "streamGenerateContent", gemini, `"MAX_TOKENS"`},
	} {
		c := newClient(t)
		for _, wanted := range []int64{50, 51} {
			c.Hook(func(call *Call) { call.Want(wanted) })
			for i, address := range []string{d.plain, d.streamed} {
				answer := c.send(address, fmt.Sprintf(d.body, i == 1))
				if strings.Contains(answer, d.cut) != (wanted > 50) {
					t.Errorf("a model that wants %d tokens answered %s", wanted, answer)
				}
			}
		}
		c.Hook(func(call *Call) { call.Fail, call.Chunks = true, 0 })
		if answer := c.send(d.streamed, fmt.Sprintf(d.body, true)); !strings.Contains(answer, "the provider failed") {
			t.Errorf("a stream that fails got %s", answer)
		}
		if bill := c.Total(); bill.Requests != 4 || bill.Output != 200 {
			t.Errorf("the bill of %s is %+v", d.plain, bill)
		}
	}
}

func TestTiersAndRegionsAreToldAndBilled(t *testing.T) {
	for _, want := range []struct {
		address, body, says string
		nanos               int64
	}{
		{chatURL, `{"model":"gpt-5.5","service_tier":"auto"}`, `"service_tier":"default"`, 30_000},
		{responsesURL, `{"model":"gpt-5.5","service_tier":"priority"}`, `"service_tier":"priority"`, 75_000},
		{"https://eu.api.openai.com/v1/responses", `{"model":"gpt-5.5"}`, `"service_tier":"default"`, 33_000},
		{messagesURL, `{"model":"claude-opus-5-5","inference_geo":"us","speed":"fast"}`, `"us","speed":"fast"`, 44_000},
	} {
		c := newClient(t)
		c.Hook(func(call *Call) { call.Input, call.Output = 0, 1 })
		answer := c.send(want.address, want.body)
		if !strings.Contains(answer, want.says) || c.Total().Nanos != want.nanos {
			t.Errorf("%s got %s, and the bill is %+v", want.body, answer, c.Total())
		}
	}
}

func TestABackgroundResponseIsPolled(t *testing.T) {
	c := newClient(t)
	c.Hook(func(call *Call) { call.Polls = 1 })
	answers := c.send(responsesURL, `{"model":"gpt-5","background":true}`)
	for range 2 {
		answers += c.send(responsesURL+"/resp_1", "")
	}
	if strings.Count(answers, `"usage":null`) != 2 || !strings.Contains(answers, `"output_tokens":20`) ||
		c.Total().Requests != 1 {
		t.Errorf("the answers are %s, and the bill is %+v", answers, c.Total())
	}
}

func TestAStreamIsBilledAsItIsWritten(t *testing.T) {
	c, ended := newClient(t), make(chan struct{})
	c.Handle("api.openai.com", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		defer close(ended)
		c.apis.ServeHTTP(w, req)
	}))
	c.Hook(func(call *Call) {
		call.AsWritten, call.Chunks = true, 10
		call.BeforeEvent = func(n int) {
			if n == 1 {
				<-call.Request.Context().Done()
			}
		}
	})
	_ = c.open(chatURL, `{"model":"gpt-4o","max_tokens":1000,"stream":true}`).Close()
	<-ended
	if written := c.Total().Output; written != 100 && written != 200 { // The second chunk may have been begun.
		t.Errorf("%d tokens are billed", written)
	}
}
