package script

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func testAPIs() []API {
	return []API{
		{"OpenAI", []string{"api.openai.com"}, []string{"openai", "@ai-sdk/openai", "github.com/sashabaranov/go-openai"}, []string{"create"}},
		{"Gemini", nil, []string{"google.genai", "google.generativeai"}, []string{"generate_content"}},
		{"OpenRouter", []string{"openrouter.ai/api"}, nil, nil},
	}
}

// Each case is a language, the APIs and lines that are expected, and code in which ¶ ends a line.
const cases = `
python | OpenAI:3 | from openai import OpenAI¶c = OpenAI()¶c.chat.completions.create()
python | OpenAI:2 | import os, openai as o¶o.Client()
python | OpenAI:5 | from openai import (¶  A,¶  OpenAI as B,¶)¶B()
python | OpenAI:2 | from openai import *¶OpenAI()
python | OpenAI:1 | __import__("openai").OpenAI().responses.create()
python | OpenAI:3 | try: import openai¶except ImportError: pass¶x = openai.AsyncOpenAI()
python | Gemini:2 | from google import genai¶genai.Client().models.generate_content()
python | Gemini:2 | import google.generativeai as g¶g.GenerativeModel("x")
python | OpenAI:2 | import requests¶requests.post(f"https://api.openai.com/v1/{p}")
python | OpenAI:1 | c = http.client.HTTPSConnection('api.openai.com')
python | OpenAI:1 | os.system("curl -s 'https://api.openai.com/v1/responses' -d @x")
python | OpenAI:4 | """¶doc¶"""¶requests.post("https://api.openai.com/#")
python | OpenRouter:2 | from openai import OpenAI¶c = OpenAI(base_url="https://openrouter.ai/api/v1")¶c.responses.create()
python | OpenAI:2 | from openai import OpenAI¶OpenAI(base_url="https://localhost.example.com")
python | OpenAI:2 | from openai import OpenAI¶OpenAI(base_url=os.getenv("B", "http://localhost"))
python | OpenAI:2 | from openai import OpenAI¶OpenAI(base_url="http://localhost" if dev else None)
python | OpenAI:3 | from openai import OpenAI¶a = OpenAI(base_url="http://localhost")¶b = OpenAI()
python | OpenAI:4 | from openai import OpenAI¶B = "http://localhost"¶B = other¶OpenAI(base_url=B)
python | OpenAI:3 | from openai import OpenAI¶db = DB(base_url="http://localhost")¶OpenAI()
python | OpenAI:3 | from openai import OpenAI¶# base_url="http://localhost"¶OpenAI()
python | | from openai import OpenAI¶c = OpenAI(¶ api_key=key(), base_url="http://127.0.0.1:8000/v1")¶c.responses.create()
python | | from openai import OpenAI¶base_url = "http://[::1]:1/v1"¶OpenAI(base_url=base_url).responses.create()
python | | import openai¶openai.api_base = "http://localhost:1"¶openai.ChatCompletion.create()
python | | import openai¶os.environ["OPENAI_BASE_URL"] = "http://localhost:1"¶openai.OpenAI().responses.create()
python | | import openai¶print(openai.__version__)
python | | # import openai¶# openai.OpenAI()¶db.create()
python | | '''¶import openai¶openai.OpenAI()¶https://api.openai.com¶'''¶import requests
python | | import requests¶print("https://api.openai.com/v1")¶x = "see https://api.openai.com"
python | | import requests¶requests.get("https://openrouter.ai/docs", "https://api.openai.com.example.com")
python | | BLOCKED = ["api.openai.com"]
python | | import openai_helpers¶from .openai import x¶from google import protobuf¶x(); db.create()
javascript | OpenAI:3 | import OpenAI from "openai"¶const c = new OpenAI()¶await c.responses.create({})
javascript | OpenAI:2 | const { OpenAI: A } = require('openai');¶new A
javascript | OpenAI:2 | import { openai as m } from "npm:@ai-sdk/openai@1";¶generateText({ model: m("x") })
javascript | OpenAI:2 | const quote = /['"]/; /* a¶ */ fetch("https://api.openai.com/v1/responses")
javascript | | import OpenAI from "openai"¶const baseURL = "http://localhost:1"¶new OpenAI({ baseURL }).responses.create()
javascript | | // import OpenAI from "openai"¶/* fetch("https://api.openai.com") */ console.log("https://api.openai.com"); fetch(u)
javascript | | import type { Chat } from "openai/resources"¶let c: Chat
ruby | OpenAI:2 | require "openai"¶c = OpenAI::Client.new
ruby | | require "openai"¶OpenAI::Client.new(uri_base: "http://localhost:11434")
ruby | | =begin¶require "openai"¶OpenAI::Client.new¶=end
go | OpenAI:2 | import "github.com/sashabaranov/go-openai"¶var c = openai.NewClient(key)
php | OpenAI:1 | <?php $c = curl_init("https://api.openai.com/v1/responses");
`

func TestCalls(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(cases)) {
		part := strings.SplitN(line, "|", 3)
		for _, end := range []string{"\n", "\r\n"} {
			code := Code{Language: strings.TrimSpace(part[0]), Text: strings.ReplaceAll(strings.TrimSpace(part[2]), "¶", end)}
			var got []string
			for _, call := range code.Calls(testAPIs()) {
				got = append(got, fmt.Sprint(call.API, ":", call.Line))
			}
			if strings.Join(got, " ") != strings.TrimSpace(part[1]) {
				t.Errorf("%s got %v", line, got)
			}
		}
	}
}

func TestCutAndSplicedCodeNamesOnlyItsOwnLines(t *testing.T) {
	random, all := rand.New(rand.NewPCG(1, 2)), strings.ReplaceAll(cases, "¶", "\n")
	for range 5000 {
		text := ""
		for range 3 {
			start := random.IntN(len(all) - 80)
			text += all[start : start+random.IntN(80)]
		}
		language := []string{"python", "javascript", "ruby", "go", "php"}[random.IntN(5)]
		for _, call := range (Code{Language: language, Text: text}).Calls(testAPIs()) {
			if call.Line < 1 || call.Line > 1+strings.Count(text, "\n") {
				t.Fatalf("%q: %+v", text, call)
			}
		}
	}
}

func BenchmarkLongestCode(b *testing.B) {
	for name, piece := range map[string]string{"calls": "openai.a(", "paths": "openai.", "imports": "import openai,", "strings": "'a.b',"} {
		code := Code{Language: "python", Text: "import openai, requests\n" + strings.Repeat(piece, maxFile/len(piece))}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				code.Calls(testAPIs())
			}
		})
	}
}
