package resolve

import (
	"bytes"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/rules/exact"
)

const (
	maxResponse  = 4 << 20
	maxDocuments = 64
)

// response is what a tool answered, without the host's wrapping.
type response struct {
	// documents are the JSON objects and lists in it, or else its text.
	documents []any
	failed    bool
}

func (res *resolution) response() *response {
	if res.answer == nil {
		res.answer = &response{failed: res.call.Failed}
		n := len(res.call.Response)
		if n > 0 && n <= maxResponse {
			res.answer.unwrap(exact.FromJSON(res.call.Response), res.call.isShell())
		}
	}
	return res.answer
}

// seeing returns a draft in whose expressions the variable response is the document.
func (m match) seeing(document any) *draft {
	env := m.env
	m.env = func(name string) any {
		if name == "response" {
			return document
		}
		return env(name)
	}
	return &draft{match: m}
}

func (r *response) unwrap(v any, shell bool) {
	object, _ := v.(exact.Object)
	r.failed = r.failed || object.Fields["isError"] == true
	switch {
	case shell && object.Fields["stdout"] != nil:
		v = object.Fields["stdout"]
	case object.Fields["structuredContent"] != nil:
		v = object.Fields["structuredContent"]
	case contentBlocks(object.Fields["content"]) != nil:
		v = object.Fields["content"]
	}
	texts := contentBlocks(v)
	if text, ok := v.(string); ok {
		texts = []string{text}
	}
	if texts == nil {
		r.documents = []any{v}
		return
	}
	for _, text := range texts {
		r.find(text)
	}
	if r.documents == nil {
		r.documents = []any{strings.TrimSpace(strings.Join(texts, "\n"))}
	}
}

// contentBlocks gives the texts of a list of MCP content blocks, and nil for any other value.
func contentBlocks(v any) (texts []string) {
	blocks, _ := v.([]any)
	for _, item := range blocks {
		block, _ := item.(exact.Object)
		resource, ok := block.Fields["resource"].(exact.Object)
		if ok && block.Fields["type"] == "resource" {
			block = resource
		} else if block.Fields["type"] != "text" {
			continue
		}
		text, ok := block.Fields["text"].(string)
		if ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// find adds each JSON value that starts a line of the text, so that headers and progress around one do not hide it.
// Indented lines are skipped, so a nested part of a truncated value is never mistaken for a whole response.
func (r *response) find(text string) {
	rest := []byte(strings.TrimSpace(text))
	for tries := 0; len(rest) > 0 && tries < maxDocuments && len(r.documents) < maxDocuments; {
		c := rest[0]
		if c == '{' || c == '[' || c == '"' {
			tries++
			value, err := exact.NewDecoder(rest).ReadValue()
			if err == nil {
				v := exact.FromJSON(value)
				encoded, ok := v.(string)
				if ok {
					r.find(encoded)
				} else {
					r.documents = append(r.documents, v)
				}
				rest = rest[len(value):]
				continue
			}
		}
		_, rest, _ = bytes.Cut(rest, []byte{'\n'})
	}
}
