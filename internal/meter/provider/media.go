package provider

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

const (
	// slowestAudio is the fewest bytes in a second of compressed speech: 4 kbit/s, which is below what Opus and MP3 offer.
	slowestAudio = 500
	// A second of speech is at most this many tokens, as input or as a transcript.
	tokensPerSecond = 32
	// shortestAudio is the number of seconds that Groq bills at least.
	shortestAudio = 10
)

// parseForm reads a multipart form. A file becomes a field whose value is the most seconds of audio that it can hold.
func (r *request) parseForm(body []byte) error {
	_, params, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	form := multipart.NewReader(bytes.NewReader(body), params["boundary"])
	for len(r.fields) <= maxFields {
		part, err := form.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A form that is cut short gives an error that wraps EOF.
			return nil
		}
		var head []byte
		var rest int64
		if err == nil {
			head, err = io.ReadAll(io.LimitReader(part, 1024))
		}
		if err == nil {
			rest, err = io.Copy(io.Discard, part)
		}
		if err != nil {
			return invalid("the request's form is malformed")
		}
		name, size := part.FormName(), int64(len(head))+rest
		value := gjson.Result{Type: gjson.String, Str: string(head)}
		switch {
		case name == "file":
			value = gjson.Result{Type: gjson.Number, Num: seconds(head, size)}
		case startsWithAny(name, "image", "mask"):
			r.images++
		default:
			r.text += size
		}
		if !strings.HasSuffix(name, "[]") && name != "image" && name != "timestamp_granularities" && r.has(cmp.Or(name, "-")) {
			return invalid("the request's form repeats a field")
		}
		r.checkName(name)
		r.fields = append(r.fields, field{name, value})
	}
	return invalid("the request has more than %d fields", maxFields)
}

// seconds bounds the length of a recording. Only an uncompressed WAV file tells its rate in its first bytes.
func seconds(head []byte, size int64) float64 {
	rate := float64(slowestAudio)
	if len(head) >= 36 && string(head[:4]) == "RIFF" && string(head[8:16]) == "WAVEfmt " && string(head[20:22]) == "\x01\x00" {
		rate = max(1, float64(binary.LittleEndian.Uint32(head[24:]))*float64(binary.LittleEndian.Uint16(head[32:])))
	}
	return math.Ceil(float64(size) / rate)
}

// chooseMedia finds a model that charges for the unit. Only the table's prices count, since the config's are for text.
func (r *request) chooseMedia(name string, unit price.Unit) error {
	if err := r.choose(name); err != nil {
		return err
	}
	if !r.model.Charges(unit, r.at) {
		return ErrUnpriced
	}
	return nil
}

func askImages(r *request) error {
	name, n := cmp.Or(r.get("model").Str, "dall-e-2"), max(r.count(r.get("n")), 1)
	if err := r.chooseMedia(name, price.Output); errors.Is(err, ErrUnpriced) && strings.HasPrefix(r.Model, "dall-e-") {
		return askDallE(r, n)
	} else if err != nil {
		return err
	}
	if !strings.Contains(r.model.ID, "gpt-image") {
		return ErrUnpriced
	}
	each := int64(32_768)
	if strings.Contains(r.model.ID, "gpt-image-1") {
		each = 8192 // Its largest image has 6,240 tokens, and each partial image 100.
	}
	r.images += length(r.get("images"))
	if r.has("mask") && r.json != "" {
		r.images++
	}
	limit := price.Usage{price.Input: r.text + framing + times(r.images, imageTokens(r.model.ID)), price.Output: times(each, n)}
	r.Worst = r.model.Worst(&limit, price.Media, price.Mode{}, r.at)
	return nil
}

// askDallE prices images by their number. The table has a row for each quality and size.
func askDallE(r *request, n int64) (err error) {
	row := strings.Replace(cmp.Or(r.get("size").Str, "1024x1024"), "x", "-x-", 1) + "/" + r.Model
	if r.Model != "dall-e-2" {
		row = cmp.Or(r.get("quality").Str, "standard") + "/" + row
	}
	if r.model, err = r.find(row); err != nil {
		return err
	}
	r.Worst, r.fixed = r.model.Cost(&price.Usage{price.Images: n}, price.Mode{}, r.at)
	return nil
}

func readImages(r *reading, data string) {
	usage := gjson.Get(data, "usage")
	if !usage.IsObject() {
		return
	}
	// In a stream, each finished image has its own usage.
	before := r.usage
	if r.readUsage(usage); !usage.Get("output_tokens_details").IsObject() {
		r.usage[price.OutputImage] = r.usage[price.Output]
	}
	for u, n := range before {
		r.usage[u] = min(r.usage[u]+n, maxCount)
	}
}

func askSpeech(r *request) error {
	if err := r.chooseMedia(r.get("model").Str, price.Characters); err != nil {
		return err
	}
	usage := price.Usage{price.Characters: int64(len([]rune(r.get("input").Str)))}
	r.Worst, r.fixed = r.model.Cost(&usage, price.Mode{}, r.at)
	return nil
}

func askTranscript(r *request) error {
	if err := r.choose(r.get("model").Str); err != nil {
		return err
	}
	file := r.get("file")
	r.timed = r.model.Charges(price.AudioSeconds, r.at)
	if r.json != "" || file.Type != gjson.Number || r.has("url") || r.has("file_url") || !r.timed && !r.model.Charges(price.InputAudio, r.at) {
		return ErrUnpriced
	}
	length := max(int64(file.Num), shortestAudio)
	limit := price.Usage{price.AudioSeconds: length, price.Input: r.text + framing + length*tokensPerSecond, price.Output: length * tokensPerSecond}
	r.Worst = r.model.Worst(&limit, price.Media, price.Mode{}, r.at)
	return nil
}

func readTranscript(r *reading, data string) {
	transcript := gjson.Parse(data)
	usage := transcript.Get("usage")
	if r.readUsage(usage); r.counted && r.usage[price.InputAudio] == 0 {
		r.usage[price.InputAudio] = r.usage[price.Input]
	}
	if r.timed {
		length := max(usage.Get("seconds").Float(), usage.Get("prompt_audio_seconds").Float(), transcript.Get("duration").Float())
		if r.counted = length > 0; r.counted {
			if r.provider == "groq" {
				length = max(length, shortestAudio)
			}
			r.usage[price.AudioSeconds] = int64(math.Ceil(min(length, maxCount)))
		}
	}
}
