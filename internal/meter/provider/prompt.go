package provider

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// prompt bounds a request's input without a tokenizer.
type prompt struct {
	// text is a number of tokens. It starts as the length of the body: a token is at least one byte, and the JSON around
	// each message is longer than the tokens that frame it.
	text   int64
	images int64
	// hidden is set if the body does not show how long the input is, as with a PDF, a stored file or an earlier response.
	hidden bool
	kinds  price.Units
}

const (
	// Speech takes at most 32 tokens and at least 512 bytes of base64 for each second.
	audioBytesPerToken = 16
	maxNesting         = 12
)

// scan finds the parts of messages that are not plain text. It knows the parts of every dialect, because gateways mix them.
// It never enters a tool's schema or arguments, where the same words mean nothing.
func (p *prompt) scan(v gjson.Result, depth int) {
	if v.Type != gjson.JSON {
		return
	}
	if depth > maxNesting {
		p.unreadable()
		return
	}
	if v.IsArray() {
		each(v, func(part gjson.Result) { p.scan(part, depth+1) })
		return
	}
	var kind string
	var hasID, hasBody bool
	v.ForEach(func(key, value gjson.Result) bool {
		if value.Type == gjson.Null {
			return true
		}
		switch key.Str {
		case "type":
			kind = value.Str
		case "id":
			hasID = true
		case "encrypted_content", "role":
			hasBody = true
		case "content", "output", "parts", "functionResponse", "function_response":
			p.scan(value, depth+1)
		case "source":
			p.scan(value.Get("content"), depth+1)
		case "cache_control":
			p.cache(value)
		case "inlineData", "inline_data":
			p.inline(value)
		case "audio", "fileData", "file_data":
			p.hide()
		default:
			if respelled(key.Str) != "" {
				p.unreadable()
			}
		}
		return true
	})
	switch kind {
	case "image", "image_url", "input_image", "computer_screenshot":
		p.image(v)
		if v.Get("detail").Str == "original" || v.Get("image_url.detail").Str == "original" {
			p.hide() // Such an image is not scaled down.
		}
	case "input_audio":
		p.audio(v.Get("input_audio.data"))
	case "document":
		if source := v.Get("source.type").Str; source != "text" && source != "content" {
			p.hide()
		}
	case "file", "input_file", "file_url", "document_url", "audio_url", "video", "video_url", "input_video", "container_upload", "item_reference":
		p.hide()
	case "", "reasoning", "compaction", "image_generation_call":
		if hasID && !hasBody {
			p.hide() // The id stands for an item that the provider has stored.
		}
	}
}

func (p *prompt) hide() { p.hidden, p.kinds = true, p.kinds|price.Media }

// unreadable assumes the worst of a part that the provider may read in another way than the meter does.
func (p *prompt) unreadable() {
	p.hide()
	p.kinds |= price.LongWrites
}

// image counts an image, and takes its data out of the text.
func (p *prompt) image(part gjson.Result) {
	p.images, p.kinds = p.images+1, p.kinds|price.Media
	for _, path := range [...]string{"image_url", "source.data", "data"} {
		if data := part.Get(path); data.Exists() {
			p.text -= int64(len(data.Raw))
			return
		}
	}
}

func (p *prompt) audio(data gjson.Result) {
	if data.Type != gjson.String || strings.HasPrefix(data.Str, "http") {
		p.hide()
	}
	p.text, p.kinds = p.text-int64(len(data.Raw)-len(data.Raw)/audioBytesPerToken), p.kinds|price.Media
}

func (p *prompt) inline(blob gjson.Result) {
	switch media := either(blob, "mimeType", "mime_type").Str; {
	case strings.HasPrefix(media, "image/"):
		p.image(blob)
	case strings.HasPrefix(media, "audio/"):
		p.audio(blob.Get("data"))
	case !strings.HasPrefix(media, "text/"):
		p.hide()
	}
}

func (p *prompt) cache(control gjson.Result) {
	if !control.IsObject() {
		return
	}
	p.kinds |= price.Writes
	for name, value := range control.ForEach {
		if strings.EqualFold(name.Str, "ttl") && value.Type != gjson.Null && value.Str != "5m" {
			p.kinds |= price.LongWrites
		}
	}
}

// imageTokens is the most that one image counts for, after the provider has scaled it down.
func imageTokens(model string) int64 {
	switch {
	case strings.Contains(model, "gpt-4o-mini"):
		return 2833 + 8*5667 // a base and at most eight tiles
	case strings.Contains(model, "gpt-4o"):
		return 85 + 8*170
	case strings.Contains(model, "claude"):
		return 5000
	}
	return 16_384
}
