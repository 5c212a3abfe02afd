package framing

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var samples = []string{
	`{"a":[1,-2.5E+3,true,null,{}],"b\u0041":"x\\","c":{"d":"\"}","e":[[],["\\\""]]}}`,
	` [ {"a" : "]" } ,` + "\r\n" + `{"b":[ {"c":"{"} ]} ] `,
	"event: a\ndata: {\"a\":\"\\\"\"}\n\n: it's \"odd\n\ndata:{\r\ndata:\"b\":2}\r\n\r\ndata: [DONE]\n\n",
}

// addMutations seeds a fuzz test with the samples, and with damaged copies of them.
func addMutations(f *testing.F) {
	const alphabet = "{}[]\",:\\\n\r 1a'"
	random := rand.New(rand.NewPCG(1, 2))
	for _, sample := range samples {
		f.Add(sample, uint8(1))
		for range 300 {
			text := []byte(sample)
			for range 1 + random.IntN(2) {
				at := random.IntN(len(text))
				text = slices.Replace(text, at, at+random.IntN(2), alphabet[random.IntN(len(alphabet))])
			}
			f.Add(string(text), uint8(random.IntN(20)))
		}
	}
}

// build decodes the value at a cursor, as encoding/json does.
func build(c *Cursor) (value any) {
	switch c.Peek() {
	case '{':
		object := map[string]any{}
		for name := range c.Members() {
			object[name] = build(c)
		}
		return object
	case '[':
		list := []any{}
		for range c.Elements() {
			list = append(list, build(c))
		}
		return list
	}
	_ = json.Unmarshal([]byte(c.Skip()), &value)
	return value
}

func FuzzCursor(f *testing.F) {
	addMutations(f)
	f.Fuzz(func(t *testing.T, text string, _ uint8) {
		walker, skipper := NewCursor(text), NewCursor(text)
		got := build(&walker)
		skipper.Skip()
		if (walker.End() == nil) != (skipper.End() == nil) {
			t.Fatalf("walking gives %v and skipping %v", walker.End(), skipper.End())
		}
		var want any
		plain := strings.ToValidUTF8(text, "") == text && !strings.Contains(strings.ToLower(text), `\ud`)
		if json.Unmarshal([]byte(text), &want) != nil || !plain || TooDeep([]byte(text)) {
			return
		}
		if walker.End() != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("the cursor gives %v (%v), want %v", got, walker.End(), want)
		}
	})
}

func TestTheCursorRefusesWhatOnlyALenientParserReads(t *testing.T) {
	for _, text := range []string{
		``, `{`, `{"a":1,}`, `[1,]`, `{a:1}`, `{"a":['"'],"n":8,"b":['"']}`, `{"a":1/*"*/}`, `{"a":1}{}`, `{"a" 1}`,
		`[1}`,
		`{"a":"\"}`, "{}\x00", `[1 2]`,
	} {
		c := NewCursor(text)
		c.Skip()
		if c.End() == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestTooDeep(t *testing.T) {
	nest := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for i, c := range []struct {
		text string
		want bool
	}{
		{nest(MaxDepth), false}, {nest(MaxDepth + 1), true},
		{strings.Repeat("[", 8<<20), true}, {strings.Repeat(`{"a":`, 1<<20), true},
		{`"` + nest(5000) + `"`, false}, {"a=" + nest(5000), false}, {"[" + strings.Repeat("[],", 5000) + "1]", false},
	} {
		got := TooDeep([]byte(c.text))
		if got != c.want {
			t.Errorf("text %d is too deep: %v", i, got)
		}
	}
}

// split gives the documents of a body that arrives in pieces of one size.
func split(s *Splitter, body string, size int) (documents []string) {
	for piece := range slices.Chunk([]byte(body), size) {
		for len(piece) > 0 {
			n, text, ended := s.Next(piece)
			data := s.Data(text)
			if ended && data != "" {
				documents = append(documents, strings.Clone(data))
			}
			piece = piece[n:]
		}
	}
	return documents
}

func TestSplit(t *testing.T) {
	for body, want := range map[string]string{
		"\n\n" + `{"a":"}\"","b":[1,2]}` + "\n": `{"a":"}\"","b":[]}`,
		`{"a":[{"b":[{"c":{"d":"}"},"e":1}]}]}`: `{"a":[{"b":[{"c":{},"e":1}]}]}`,
		samples[1]:                              `{"a":"]"}|{"b":[{"c":"{"}]}`,
		samples[2]:                              `{"a":"\""}|{"b":2}|[DONE]`,
		`{"half":`:                              ``,
	} {
		for _, size := range []int{1, 2, 7, 1000} {
			got := strings.Join(split(new(Splitter), body, size), "|")
			if strings.Join(strings.Fields(got), "") != want {
				t.Errorf("%q in pieces of %d gives %s, want %s", body, size, got, want)
			}
		}
	}
}

func TestBulkIsNotKept(t *testing.T) {
	image, numbers := strings.Repeat(`a\\\"`, 1<<20), strings.Repeat("-0.5,", 1<<20)
	document := `{"image":"` + image + `","data":[{"embedding":[` + numbers + `1]}],"usage":{"tokens":7}}`
	for _, body := range []string{document, "[" + document + "]", "data: " + document + "\n\n"} {
		var s Splitter
		got := split(&s, body, 4099)
		if len(got) != 1 || !json.Valid([]byte(got[0])) || !strings.HasSuffix(got[0], `"usage":{"tokens":7}}`) {
			t.Errorf("the documents are %.2000s", got)
		}
		if cap(s.digest.text) > 4096 {
			t.Errorf("the splitter holds %d bytes", cap(s.digest.text))
		}
	}
	var s Splitter
	got := split(&s, `{"a":[`+strings.Repeat(`{},`, 3<<20)+`{}]}`, 4096)
	if got != nil || cap(s.digest.text) > 2*maxDigest {
		t.Errorf("a document that cannot be shortened gives %d documents in %d bytes", len(got), cap(s.digest.text))
	}
}

// A document's digest is JSON if the document is, and does not depend on how it arrives.
func FuzzSplitter(f *testing.F) {
	addMutations(f)
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		var s Splitter
		whole, pieces := split(&s, body, len(body)+1), split(new(Splitter), body, int(size)+1)
		if s.Kind != Document || !json.Valid([]byte(body)) {
			return
		}
		if len(whole) != 1 || !slices.Equal(whole, pieces) || len(body) < keptString && !json.Valid([]byte(whole[0])) {
			t.Fatalf("whole it gives %q, and in pieces %q", whole, pieces)
		}
	})
}
