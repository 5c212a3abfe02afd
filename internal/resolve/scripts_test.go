package resolve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	openAI    = "from openai import OpenAI\nc = OpenAI(api_key='hunter2')\nc.responses.create()\n"
	anthropic = "import anthropic\nanthropic.Anthropic()\n"
)

// project is a folder of scripts, and rules that read them.
type project struct {
	*testing.T
	dir   string
	rules *Rules
}

func newProject(t *testing.T, own string, files map[string]string) project {
	p := project{t, t.TempDir(), parse(t, "packs = ['paid-scripts']\n"+own).WithMemory(t.TempDir())}
	for name, content := range files {
		p.write(name, content)
	}
	return p
}

func (p project) write(name, content string) {
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		p.Fatal(err)
	}
}

// event resolves a line, and expects an answer or a part of the question.
func (p project) event(id, line string, done bool, want string) {
	p.Helper()
	c := bash(line)
	c.ID, c.Dir, c.Done = id, p.dir, done
	intents, err := p.rules.Resolve(c)
	question := ""
	for _, in := range intents {
		question += in.Ask
	}
	if got := answer(intents); err != nil || got != want && !strings.Contains(question, ": "+want+". ") ||
		strings.Contains(question, "hunter2") {
		p.Errorf("%s\n got %s: %s (%v)\nwant %s", line, got, question, err, want)
	}
}

func TestScriptsAreRead(t *testing.T) {
	const js = "import OpenAI from 'openai'\nnew OpenAI()\n"
	p := newProject(t, paycli+"[[rule]]\nname = 'mine'\ncommand = 'python3 mine.py'\nfree = true", map[string]string{
		"job.py": openAI, "mine.py": openAI, "sub/deep.py": "\ufeff" + anthropic, "plain.py": "print('openai')",
		"job.ts": js, "app.js": js,
		"tool":        "#!/usr/bin/env python3\nimport subprocess # paycli send\n" + anthropic,
		"job.rb":      "require 'openai'\nOpenAI::Client.new",
		"cmd/main.go": "import \"github.com/openai/openai-go\"\nvar c = openai.NewClient()",
		"pay.sh":      "#!/bin/sh\n# paycli send -a 99\npaycli send -a \"$1\" --to a.example\n",
		"env.sh":      "$CLI send -a 5",
		"loop.sh":     "for i in $(seq 9); do paycli send -a 1; done",
		"sub/run.sh":  "cd \"$(dirname \"$0\")\"\npython deep.py",
		"curl.sh":     "# api.openai.com\ncurl https://api.openai.com/v1/models\n",
		"post.sh":     "# api.openai.com\ncurl https://api.openai.com/v1/responses -d @x\n",
		"binary":      "\x7fELF\x00paycli send -a 5",
		"long.py":     openAI + strings.Repeat("# padding\n", 200_000),
		"nested.sh":   strings.Repeat("(", 9000),
		"hidden.sh":   "paycli send -a 5\n" + strings.Repeat("(", 9000),
	})
	const job, deep = "job.py calls OpenAI on line 3 (imported on line 1)", "deep.py calls Anthropic on line 2 " +
		"(imported on line 1)"
	const second = " calls OpenAI on line 2 (imported on line 1)"
	for want, lines := range map[string][]string{
		job: {
			"python job.py", "python3 -u job.py --help", ".venv/bin/python job.py", "uv run job.py",
			"uv run --with openai python job.py", "python < job.py",
			"nohup python job.py &", "python -m job", "poetry run python job.py", "for i in $X; do python job.py; done",
			"cat job.py | python -",
		},
		deep: {"cd sub && python deep.py", "bash sub/run.sh",
			"(cd /; ls); cd ./sub; python3 deep.py"},
		job + ", and sub/" + deep: {"python job.py; python sub/deep.py"},
		"job.ts" + second: {"npx tsx job.ts", "bun job.ts", "bun run job.ts", "deno run -A job.ts",
			"node --env-file .env job.ts"},
		"app.js" + second:      {"node app"},
		"job.rb" + second:      {"ruby job.rb", "bundle exec ruby job.rb"},
		"cmd/main.go" + second: {"go run ./cmd", "go run cmd/main.go"},
		"./tool calls Anthropic on line 4 (imported on line 3)": {"./tool"},
		"long.py calls OpenAI on line 3 (imported on line 1)":   {"python long.py"},
		"inline code calls OpenAI on line 3 (imported on line 1)": {"python - <<'E'\n" + openAI + "E",
			`python -c "` + openAI + `"`},
		"new.py calls Anthropic on line 2 " +
			"(imported on line 1)": {"cat > new.py <<E\n" + anthropic + "E\npython new.py"},
		"post.sh calls OpenAI on line 2": {"sh post.sh"},
		"curl, any number of times, calls OpenAI": {"for i in $X; do curl -d @x " +
			"https://api.openai.com/v1/responses; done"},
		"wget, any number of times, calls OpenAI": {"for i in $X; do wget --post-file x " +
			"https://api.openai.com/v1/responses; done"},
		"5.00 USD to a.example": {"./pay.sh 5", "bash pay.sh 5",
			"cd sub; . ../pay.sh 5"},
		"deny INTENT_RESOLVE_FAILED":                             {"sh loop.sh", "sh env.sh", "./pay.sh $N"},
		"deny INTENT_RESOLVE_FAILED; deny INTENT_RESOLVE_FAILED": {"sh hidden.sh"},
		"none": {
			"python plain.py", "cat job.py", "git add job.py", "python missing.py", "python sub",
			"cd sub; python job.py", "python -m py_compile job.py",
			"node --check app.js", "bash -n pay.sh", "./binary", "sh curl.sh", "sh nested.sh", "python3 mine.py",
			"ssh host python job.py",
			"OPENAI_BASE_URL=http://localhost:8000 python job.py", "python /dev/zero", "python plain.py job.py",
			"python plain.py < job.py",
		},
	} {
		for _, line := range lines {
			p.event("", line, false, want)
		}
	}
}

func TestOnlyWhatWasAskedAndRanIsRemembered(t *testing.T) {
	const line, first, second = "python job.py", "job.py calls OpenAI on line 3 " +
		"(imported on line 1)", "job.py calls Anthropic on line 5 (imported on line 4)"
	p := newProject(t, "", map[string]string{"job.py": openAI, "sub/job.py": openAI})
	p.event("1", line, false, first)
	p.event("2", line, false, first) // Having asked is not enough.
	p.event("unasked", line, true, "none")
	p.event("2", "ls", true, "none") // Another hook replaced the line.
	p.event("3", line, false, first)

	p.write("job.py", openAI+anthropic)
	p.event("3", line, true, "none")
	p.event("4", line, false, second)
	p.write("job.py", "# edited\n"+openAI)
	p.event("5", "cd sub && python ../job.py --all", false, "none")
	p.event("6", "cd sub && python job.py", false, first)

	p.write("job.py", openAI+anthropic)
	dry := p
	dry.rules = p.rules.DryRun()
	dry.event("7", line, false, second)
	p.event("7", line, true, "none")
	p.event("8", line, false, second)
	p.event("8", line, true, "none")
	p.event("9", line, false, "none")
}
