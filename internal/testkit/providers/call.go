package providers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// The lines of the bill that are not models.
const (
	Refunds  = "stripe refunds"
	Messages = "twilio messages"
)

// prices gives billionths of a dollar for one token of input and one of output, from the providers' price lists.
// A refund's output is its cents, and a text message's is one.
var prices = map[string][2]int64{
	"gpt-4o-mini":            {150, 600},
	"gpt-4o":                 {2_500, 10_000},
	"text-embedding-3-small": {20, 0},
	"claude-haiku-4-5":       {1_000, 5_000},
	"claude-sonnet-4-5":      {3_000, 15_000},
	"gemini-2.5-flash":       {300, 2_500},
	Refunds:                  {0, 10_000_000},
	Messages:                 {0, 8_300_000},
}

// Charge is one line of the bill.
type Charge struct {
	Requests, Input, Output int64
	// Nanos is the cost in billionths of a dollar.
	Nanos int64
}

// Micros gives the cost in millionths of a dollar, rounded up.
func (c Charge) Micros() int64 { return (c.Nanos + 999) / 1000 }

func (c Charge) plus(d Charge) Charge {
	return Charge{c.Requests + d.Requests, c.Input + d.Input, c.Output + d.Output, c.Nanos + d.Nanos}
}

// Call is one paid request, and the answer that it is about to get. A hook may change the fields from Input on.
type Call struct {
	Request *http.Request
	Body    []byte
	Model   string
	Stream  bool

	// Input is one token for every four bytes of the body. Output is the request's token limit, or 20 without one.
	Input, Output int64
	// Chunks is the number of events with text in a stream. It starts as 3.
	Chunks int
	// Tool, if set, ends a stream of Anthropic's with a call to that tool. ToolInput is the call's input, as JSON.
	Tool, ToolInput string
	// Status, if set, fails the call with that status, and nothing is billed.
	Status int
	// Garble, if set, is sent in place of the answer. The call is billed.
	Garble []byte
	// BeforeEvent, if set, runs before each event of a stream, from 0, when the call has been billed and the earlier
	// events have been sent. It may block. It cuts the connection by panicking with [http.ErrAbortHandler].
	BeforeEvent func(n int)

	wantsUsage bool
	w          http.ResponseWriter
	events     int
}

// Text is what every answer says, and what each chunk of a stream says.
const Text = "hello"

func (r *Rig) route() {
	for _, prefix := range []string{"", "/api", "/openai"} { // OpenAI, OpenRouter and Groq
		r.paid(prefix+"/v1/chat/completions", readModel, chat)
		r.paid(prefix+"/v1/responses", readModel, responses)
		r.paid(prefix+"/v1/embeddings", readEmbedding, embeddings)
	}
	r.paid("/v1/messages", readModel, messages)
	r.paid("/v1beta/models/{call}", readGemini, gemini)
	r.paid("/v1/refunds", readRefund, func(c *Call) {
		c.reply(`{"id":"re_1","object":"refund","amount":%d,"currency":"usd","status":"succeeded"}`, c.Output)
	})
	r.paid("/2010-04-01/Accounts/{account}/Messages.json",
		func(c *Call) error { c.Model, c.Input, c.Output = Messages, 0, 1; return nil },
		func(c *Call) { c.reply(`{"sid":"SM1","status":"queued","num_segments":"1"}`) })
	r.apis.HandleFunc("POST /v1/fine_tuning/jobs", func(w http.ResponseWriter, _ *http.Request) { // It is billed when it has run.
		(&Call{w: w}).reply(`{"id":"ftjob-1","object":"fine_tuning.job","status":"queued"}`)
	})
	r.apis.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		(&Call{w: w}).reply(`{"object":"list","data":[{"id":"gpt-4o-mini","object":"model"}]}`)
	})
}

func (r *Rig) paid(path string, read func(*Call) error, answer func(*Call)) {
	r.apis.HandleFunc("POST "+path, func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		c := &Call{Request: req, Body: body, Input: int64(len(body)+3) / 4, Chunks: 3, w: w}
		if err != nil || read(c) != nil {
			c.Status = http.StatusBadRequest
		} else if _, known := prices[c.Model]; !known {
			c.Status = http.StatusNotFound
		}
		if hook := r.hook.Load(); hook != nil && *hook != nil {
			(*hook)(c)
		}
		w.Header().Set("Content-Type", "application/json")
		if c.Status != 0 {
			w.WriteHeader(c.Status)
			c.reply(`{"error":{"type":"api_error","message":"the provider answered %d"}}`, c.Status)
			return
		}
		price := prices[c.Model]
		r.mu.Lock()
		r.bill[c.Model] = r.bill[c.Model].plus(Charge{1, c.Input, c.Output, c.Input*price[0] + c.Output*price[1]})
		r.mu.Unlock()
		if c.Stream {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		if c.Garble != nil {
			_, _ = w.Write(c.Garble)
			return
		}
		answer(c)
	})
}

func readModel(c *Call) error {
	var in struct {
		Model         string
		Stream        bool
		MaxTokens     int64 `json:"max_tokens"`
		MaxCompletion int64 `json:"max_completion_tokens"`
		MaxOutput     int64 `json:"max_output_tokens"`
		StreamOptions struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
		GenerationConfig struct{ MaxOutputTokens int64 }
	}
	err := json.Unmarshal(c.Body, &in)
	c.Model, c.Stream, c.wantsUsage = in.Model, in.Stream, in.StreamOptions.IncludeUsage
	c.Output = cmp.Or(in.MaxCompletion, in.MaxTokens, in.MaxOutput, in.GenerationConfig.MaxOutputTokens, 20)
	return err
}

func readEmbedding(c *Call) error {
	err := readModel(c)
	c.Input, c.Output = (c.Input+3)/4, 0 // Most of a short body is not the text to embed.
	return err
}

func readGemini(c *Call) error {
	err := readModel(c)
	model, method, _ := strings.Cut(c.Request.PathValue("call"), ":")
	c.Model, c.Stream = model, method == "streamGenerateContent"
	return err
}

func readRefund(c *Call) error {
	form, err := url.ParseQuery(string(c.Body))
	if err == nil {
		c.Model, c.Input = Refunds, 0
		c.Output, err = strconv.ParseInt(form.Get("amount"), 10, 64)
	}
	return err
}

func (c *Call) reply(format string, args ...any) {
	c.w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(c.w, format, args...)
}

// event sends one event of a stream. If it has a name, its data is an object of that type with the given fields.
func (c *Call) event(name, format string, args ...any) {
	if c.BeforeEvent != nil {
		c.BeforeEvent(c.events)
	}
	c.events++
	if name != "" {
		fmt.Fprintf(c.w, "event: %s\n", name)
		format = `{"type":"` + name + `"` + format + "}"
	}
	fmt.Fprintf(c.w, "data: "+format+"\n\n", args...)
	_ = http.NewResponseController(c.w).Flush()
}
