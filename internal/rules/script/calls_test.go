package script

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func testAPIs() []API {
	return []API{
		{
			Name: "OpenAI", Hosts: []string{"api.openai.com"},
			Modules: []string{"openai", "@ai-sdk/openai", "github.com/sashabaranov/go-openai"},
			Calls:   []string{"create"}, Free: []string{"models.list", "/v1/models"},
		},
		{
			Name: "Gemini", Modules: []string{"google.genai", "google.generativeai"},
			Calls: []string{"generate_content"}, Free: []string{"configure", "count_tokens"},
		},
		{Name: "OpenRouter", Hosts: []string{"openrouter.ai/api"}},
		{
			Name: "Stripe", Hosts: []string{"api.stripe.com"}, Modules: []string{"stripe"},
			Only: []string{"Refund.create", "/v1/payouts"},
		},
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
python | OpenAI:1 | os.system("wget --post-file x https://api.openai.com/v1/responses")
python | OpenAI:1 | os.system("cd a && xh POST https://api.openai.com/v1/responses")
python | OpenAI:1 | subprocess.run(["xh", "POST", "https://api.openai.com/v1/responses"])
python | | import subprocess¶print("try: curl https://api.openai.com/v1/responses")
python | | ALLOWED = [("https", "api.openai.com")]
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
python | | from openai import OpenAI¶c = OpenAI()¶for m in c.models.list(): print(m.id)
python | | import openai¶print(openai.OpenAI(api_key=key()).models.list())
python | | from openai import OpenAI¶with OpenAI() as c:¶  c.models.list()
python | | import google.generativeai as g¶g.configure(api_key=k)¶m = g.GenerativeModel("x")¶m.count_tokens("a")
python | | import requests¶requests.get("https://api.openai.com/v1/models", headers=h)
python | OpenAI:2 | import requests¶B = "https://api.openai.com/v1/models"¶requests.post(B + rest)
python | OpenAI:2 | from openai import OpenAI¶c = OpenAI()¶c.models.list()¶evaluate(c)
python | OpenAI:2 | from openai import OpenAI¶c = OpenAI()¶c.models.list()¶c.responses.parse()
python | OpenAI:2 | from openai import OpenAI¶OpenAI().models.list()¶Agent(client=OpenAI()).go()
python | OpenAI:4 | from openai import OpenAI¶c = OpenAI()¶c.models.list()¶c.responses.create()
python | | import openai¶@patch("openai.OpenAI")¶def test_a(m):¶  openai.OpenAI().responses.create()
python | | from openai import OpenAI¶c = OpenAI()¶def test_a():¶  with patch.object(c.responses, "create"):¶    c.responses.create()
python | | from openai import OpenAI¶c = MagicMock(spec=OpenAI)¶assert c.responses.create()
python | | from openai import OpenAI¶c = OpenAI(api_key="x")¶c.responses.create = Mock()¶assert c.responses.create()
python | | from openai import OpenAI¶@pytest.fixture¶def f(mocker): mocker.patch("app.OpenAI")¶def test_a(f): OpenAI()
python | | from openai import OpenAI¶def test_a():¶  OpenAI(http_client=httpx.Client(transport=httpx.MockTransport(h)))
python | | import requests¶@patch("requests.post")¶def test_a(m): requests.post("https://api.openai.com/v1/responses")
python | OpenAI:3 | from openai import OpenAI¶@patch("app.OpenAI")¶def test_a(m): OpenAI()¶def test_live(): OpenAI()
python | OpenAI:2 | from openai import OpenAI¶def test_live(): OpenAI()¶@patch("app.OpenAI")¶def test_a(m): pass
python | OpenAI:3 | from openai import OpenAI¶@patch("time.sleep")¶def test_a(m): OpenAI().responses.create()
python | OpenAI:3 | from openai import OpenAI¶if dry: patch("openai.OpenAI").start()¶OpenAI().responses.create()
python | OpenAI:2 | import requests¶assert requests.patch("https://api.openai.com/v1/x")
python | Stripe:2 | import stripe¶stripe.Refund.create(charge="ch_1")
python | Stripe:2 | import requests¶requests.post("https://api.stripe.com/v1/payouts", data=d)
python | | import stripe, requests¶stripe.Customer.create(); stripe.Refund.list()¶requests.post("https://api.stripe.com/v1/customers")
python | | import stripe¶@patch("stripe.Refund.create")¶def test_a(m): stripe.Refund.create()
python | | from models import Refund¶Refund.create()
javascript | | import OpenAI from "openai"¶const c = new OpenAI()¶console.log(await c.models.list())
javascript | | import OpenAI from "openai"¶vi.mock("openai")¶expect(new OpenAI().responses.create())
javascript | | nock("https://api.openai.com").post("/v1/responses")¶assert(await fetch("https://api.openai.com/v1/responses"))
javascript | OpenAI:3 | import OpenAI from "openai"¶vi.mock("node:fs")¶expect(new OpenAI().responses.create())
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
			code := Code{
				Language: strings.TrimSpace(part[0]), Text: strings.ReplaceAll(strings.TrimSpace(part[2]), "¶", end),
			}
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

func TestHelpIsFreeOnlyWhereTheCodeAnswersIt(t *testing.T) {
	const pays = "\nimport openai\nopenai.OpenAI().responses.create()"
	const parser = "import argparse\np = argparse.ArgumentParser()\np.parse_args()"
	for _, c := range []struct {
		args, code string
		free       bool
	}{
		{"--help", parser, true},
		{"train --model=a -h", parser, true},
		{"--help", "import click\n@click.command()\ndef main(): pass", true},
		{"--help", `if "--help" in sys.argv: sys.exit(usage)`, true},
		{"", parser, false},
		{"--help", "", false},
		{"--help", "import argparse", false},
		{"--prompt --help", parser, false},
		{"-- --help", parser, false},
		{"-h", "import click\n@click.command()\ndef main(): pass", false},
		{"--help", "import argparse\nargparse.ArgumentParser(add_help=False).parse_known_args()", false},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "job.py"), []byte("#!/usr/bin/env python\n"+c.code+pays),
			0o600); err != nil {
			t.Fatal(err)
		}
		for _, start := range []string{"python -u job.py ", "./job.py ", "uv run job.py "} {
			_, codes, err := (&Reader{Dir: dir}).Analyze(start + c.args)
			if err != nil || len(codes) != 1 || (codes[0].Calls(testAPIs()) == nil) != c.free {
				t.Errorf("%s%s with %q: want free=%v, got %+v, %v", start, c.args, c.code, c.free, codes, err)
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
	for name, piece := range map[string]string{
		"calls": "openai.a(", "paths": "openai.", "imports": "import openai,", "strings": "'a.b',",
	} {
		code := Code{Language: "python", Text: "import openai, requests\n" + strings.Repeat(piece, maxFile/len(piece))}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				code.Calls(testAPIs())
			}
		})
	}
}
