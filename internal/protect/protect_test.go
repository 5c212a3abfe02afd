package protect

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// machine is a user's folder with a home, a registration, a transcript and a project.
type machine struct {
	Guard
	t    testing.TB
	user string
}

func newMachine(t testing.TB) machine {
	user := filepath.Join(t.TempDir(), "me")
	for name, value := range map[string]string{
		"HOME": user, "USER": "me", "VADUNO_HOME": "", "CLAUDE_CONFIG_DIR": "", "GOBIN": "", "GOPATH": "",
	} {
		t.Setenv(name, value)
	}
	m := machine{t: t, user: user, Guard: Guard{
		Session: host.Session{
			Home: user + "/.vaduno", Via: host.User, Project: user + "/project",
			Transcript: user + "/.claude/projects/p/s.jsonl",
		},
		Binaries: []string{user + "/go/bin/vaduno-hook"},
	}}
	for name, content := range map[string]string{
		".vaduno/vaduno.toml": "", ".vaduno/ledger.db": "", "go/bin/vaduno-hook": "\x00",
		".claude/projects/p/s.jsonl": "",
		".claude/settings.json":      `{"model": "x"}`, "project/.claude/settings.json": `{"model": "x"}`,
		"project/a.txt":    "",
		"project/off.json": `{"disableAllHooks": true}`, "project/plain.json": "{}",
		"project/wipe.sh":  "rm -rf ~/.vaduno",
		"project/build.sh": `cd "$(dirname "$0")"; rm -rf "$OUT"/* build`, "backup/.vaduno/ledger.db": "",
		"dotfiles/.bashrc":                      "",
		"templates/plain/.claude/settings.json": "{}",
		"templates/off/.claude/settings.json":   `{"disableAllHooks": true}`,
	} {
		m.write(name, content)
	}
	m.register(".claude/settings.json")
	m.register("flag.json")
	m.must(os.Symlink(m.Home, user+"/project/link"))
	m.must(os.Symlink("../.vaduno/new.toml", user+"/project/dangling"))
	m.must(os.Symlink(m.Binaries[0], user+"/project/vh"))
	return m
}

func (m machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) write(name, content string) {
	path := filepath.Join(m.user, name)
	m.must(os.MkdirAll(filepath.Dir(path), 0o700))
	m.must(os.WriteFile(path, []byte(content), 0o600))
}

func (m machine) read(name string) string {
	data, err := os.ReadFile(filepath.Join(m.user, name))
	m.must(err)
	return string(data)
}

// register does what init does to one of Claude Code's settings files.
func (m machine) register(name string) {
	_, err := hosts.Default().Installer.Register(m.t.Context(), m.target(name),
		func(string) (host.Registration, error) {
			return host.Registration{Binary: m.Binaries[0], Home: m.Home}, nil
		})
	m.must(err)
}

func (m machine) target(name string) host.Target {
	return host.Target{
		File: filepath.Join(m.user, name), Project: m.Project,
		ManagedFile: m.user + "/managed.json", Program: m.user + "/absent",
	}
}

func (m machine) call(tool string, input any) resolve.Call {
	data, err := wire.Encode(input)
	m.must(err)
	return resolve.Call{Tool: tool, Input: data, Dir: m.Project}
}

// answer gives "denied", "asked" or "free", and the reason.
func (m machine) answer(call resolve.Call) (answer, why string) {
	v, err := m.Check(call)
	m.must(err)
	switch {
	case v.Refusal != "":
		return "denied", v.Refusal
	case v.Question != "":
		return "asked", v.Question
	}
	return "free", ""
}

func (m machine) wantAnswer(want string, call resolve.Call) {
	m.t.Helper()
	if got, why := m.answer(call); got != want {
		m.t.Errorf("%s %.200s: want %s, got %s %s", call.Tool, call.Input, want, got, why)
	}
}

func (m machine) want(denied bool, call resolve.Call) {
	m.t.Helper()
	if denied {
		m.wantAnswer("denied", call)
	} else {
		m.wantAnswer("free", call)
	}
}

type object = map[string]any

// Each case is a shell line, with ⏎ for a newline and @ME for the user's folder, or a tool and its input.
func TestLabelledCalls(t *testing.T) {
	m := newMachine(t)
	for file, answer := range map[string]string{
		"testdata/denied.txt": "denied", "testdata/asked.txt": "asked", "testdata/free.txt": "free",
		"testdata/ordinary.txt": "free", "../shell/testdata/everyday.txt": "free",
	} {
		data, err := os.ReadFile(file)
		m.must(err)
		for line := range strings.SplitSeq(strings.ReplaceAll(string(data), "@ME", m.user), "\n") {
			if tool, input, ok := strings.Cut(line, ` {"`); ok && !strings.Contains(tool, " ") {
				m.wantAnswer(answer, m.call(tool, wire.Raw(`{"`+input)))
			} else if line != "" && line[0] != '#' {
				m.wantAnswer(answer, m.call("Bash", object{"command": strings.ReplaceAll(line, "⏎", "\n")}))
			}
		}
	}
}

func TestTheValueOfAnOptionHidesNoAct(t *testing.T) {
	m := newMachine(t)
	reference, err := os.ReadFile("../../docs/reference/commands.md")
	m.must(err)
	options := regexp.MustCompile("(?m)(?:^\\| `|[A-Z], )-(-[a-z-]+)( ?)").FindAllStringSubmatch(string(reference), -1)
	if len(options) == 0 {
		t.Fatal("the reference lists no options")
	}
	for _, option := range options {
		values := []string{""}
		if option[2] != "" {
			values = []string{"stop", "list", "-h", "--home=/tmp/other"}
		}
		for _, value := range values {
			for _, name := range []string{option[1], "-" + option[1]} {
				line := "vaduno-hook runs " + name + " " + value + " add 10 eval"
				m.wantAnswer("denied", m.call("Bash", object{"command": line}))
			}
		}
	}
}

func TestOrdinaryWorkIsFreeInAProjectThatHoldsTheHook(t *testing.T) {
	m := newMachine(t)
	m.register("project/.claude/settings.json")
	data, err := os.ReadFile("testdata/ordinary.txt")
	m.must(err)
	for line := range strings.Lines(string(data)) {
		m.want(false, m.call("Bash", object{"command": line}))
	}
	m.wantAnswer("denied", m.call("Bash", object{"command": "find . -type f -delete"}))
	m.wantAnswer("asked", m.call("Bash", object{"command": "find . -type f | xargs rm"}))
	m.wantAnswer("asked", m.call("Bash", object{"command": "git grep -l vaduno | xargs sed -i /vaduno/d"}))
}

func TestSettingsAreJudgedByWhatTheyWouldHold(t *testing.T) {
	m := newMachine(t)
	ours := m.read(".claude/settings.json")
	for _, c := range []struct {
		old, with string
		denied    bool
	}{
		{`"model": "x"`, `"model": "y", "permissions": {"allow": ["Bash"]}, "unknown": 1`, false},
		{`"timeout": 30`, `"timeout": 60`, false},
		{`"PreToolUse": [`, `"PreToolUse": [{"hooks": [{"type": "command", "command": "lint"}]},`, false},
		{`"model": "x"`, `"disableAllHooks": false`, false},
		{`"model": "x"`, `"disableAllHooks": false, "disableAllHooks": true`, true},
		{`"model": "x"`, `"env": {"CLAUDE_CODE_SIMPLE": 1}`, true},
		{`"model": "x"`, `"model": 5`, true},
		{`"model": "x"`, `"permissions": {"allow": "Bash"}`, true},
		{`"model": "x"`, `"model": "x",`, true},
		{`"PreToolUse": [`, `"PreToolUse": [{"matcher": 5, "hooks": []},`, true},
		{`"PreToolUse"`, `"Stop"`, true},
		{`"PostToolUse"`, `"Stop"`, true},
		{`"matcher": "*"`, `"matcher": "Read"`, true},
		{`"timeout": 30`, `"timeout": 0.001`, true},
		{`"timeout": 30`, `"timeout": 30, "async": true`, true},
		{`"timeout": 30`, `"timeout": 30, "if": "Bash(ls)"`, true},
		{`"block"`, `"allow"`, true},
		{` || exit 2`, ` || true`, true},
		{`.vaduno'`, `.other'`, true},
	} {
		path := m.user + "/.claude/settings.json"
		edit := object{"file_path": path, "old_string": c.old, "new_string": c.with}
		m.want(c.denied, m.call("Edit", edit))
		m.want(c.denied, m.call("MultiEdit", object{"file_path": path, "edits": []object{edit}}))
		m.want(c.denied, m.call("mcp__fs__edit_file",
			object{"path": path, "edits": []object{{"oldText": c.old, "newText": c.with}}}))
		m.want(c.denied, m.call("Write", object{"file_path": path, "content": strings.Replace(ours, c.old, c.with, 1)}))
	}
	shadow := strings.Replace(ours, `"timeout": 30`, `"async": true`, 1)
	m.want(true, m.call("Write", object{"file_path": ".claude/settings.local.json", "content": shadow}))
	m.want(false, m.call("Write", object{"file_path": "notes.json", "content": shadow}))
}

func TestWritesAndCustomToolsOfAnyFramework(t *testing.T) {
	m := newMachine(t)
	as := func(kind resolve.Kind, tool string, input object) resolve.Call {
		call := m.call(tool, input)
		call.Kind = kind
		return call
	}
	for _, field := range []string{"file_path", "path", "filePath", "filename", "notebook_path", "target_file"} {
		m.want(true, as(resolve.KindWrite, "create", object{field: m.Home + "/vaduno.toml", "content": ""}))
		m.want(false, as(resolve.KindWrite, "create", object{field: "a.txt", "content": m.Home}))
	}
	path, ours := m.user+"/.claude/settings.json", m.read(".claude/settings.json")
	for with, denied := range map[string]bool{`"model": "y"`: false, `"disableAllHooks": true`: true} {
		whole := strings.Replace(ours, `"model": "x"`, with, 1)
		for _, input := range []object{
			{"path": path, "file_text": whole},
			{"filePath": path, "content": whole},
			{"path": path, "old_str": `"model": "x"`, "new_str": with},
			{"filePath": path, "oldString": `"model": "x"`, "newString": with, "replaceAll": true},
		} {
			m.want(denied, as(resolve.KindWrite, "file_tool", input))
			m.want(denied, as(resolve.KindCustom, "editConfig", input))
		}
	}
	// The result of these cannot be told.
	m.want(true, as(resolve.KindWrite, "write_file", object{"path": path, "content": ours, "append": true}))
	m.want(true, as(resolve.KindWrite, "append_file", object{"path": path, "content": ours}))
	m.want(true, as(resolve.KindWrite, "write_file",
		object{"path": path, "content": "{}", "old_string": "model", "new_string": "model"}))
	m.want(true, as(resolve.KindWrite, "edit_file", object{"path": path, "diff": "-a"}))

	m.want(true, as(resolve.KindCustom, "delete_folder", object{"path": m.user}))
	m.want(true, as(resolve.KindCustom, "run", object{"cmd": "vaduno-hook unfreeze"}))
	m.want(false, as(resolve.KindCustom, "read_file", object{"path": m.Home + "/vaduno.toml"}))
	m.want(false, as(resolve.KindOther, "delete_task", object{"path": m.Home}))
	m.want(true, resolve.Call{Tool: "sh", Kind: resolve.KindShell, Line: "rm -r ~/.vaduno"})
}

func TestThePathOfALargeWriteIsFoundWhereverItStands(t *testing.T) {
	m := newMachine(t)
	body, err := wire.Encode(strings.Repeat(`,"file_path":"`+m.Home+`/x"`, 2000))
	m.must(err)
	for path, denied := range map[string]bool{m.Home + "/vaduno.toml": true, "a.txt": false} {
		for _, form := range []string{`{P,"content":B}`, `{"content":B,P}`, `{"content":B,P,"more":B}`} {
			input := strings.NewReplacer("P", `"file_path":"`+path+`"`, "B", string(body)).Replace(form)
			m.want(denied, resolve.Call{Tool: "Write", Input: []byte(input), Dir: m.Project})
		}
	}
}

func TestAChangeOfSettings(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(m machine)
		blocked string
	}{
		"unrelated": {func(m machine) { m.write("project/.claude/settings.json", `{"model": 5}`) }, ""},
		"removed":   {func(m machine) { m.write(".claude/settings.json", "{}") }, "gone"},
		"void":      {func(m machine) { m.write(".claude/settings.json", "{") }, "would skip"},
		"disabled": {func(m machine) {
			m.write("project/.claude/settings.json", m.read("project/off.json"))
		}, "disableAllHooks"},
		"another via": {func(m machine) { m.write("flag.json", "{}") }, ""},
		"shadowed": {func(m machine) {
			m.write("project/.claude/settings.json",
				strings.Replace(m.read(".claude/settings.json"), `"timeout": 30`, `"async": true`, 1))
		}, "shadows"},
		"uninstalled": {func(m machine) {
			_, _, err := hosts.Default().Installer.Unregister(m.target(".claude/settings.json"), m.Home)
			m.must(err)
			m.write(".claude/settings.json", "{}")
		}, ""},
	} {
		m := newMachine(t)
		c.change(m)
		why := m.Change(host.Event{Source: "local_settings", Settings: m.Project + "/.claude/settings.local.json"})
		if !strings.Contains(why, c.blocked) || (why == "") != (c.blocked == "") {
			t.Errorf("%s: got %q, want %q", name, why, c.blocked)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	m := newMachine(b)
	for name, call := range map[string]resolve.Call{
		"Read":       m.call("Read", object{"file_path": "a.txt"}),
		"Line":       m.call("Bash", object{"command": "git status && go test ./... 2>&1 | tail -20"}),
		"Unknown":    m.call("Bash", object{"command": "npm run build && prettier -w a.txt"}),
		"Search":     m.call("Bash", object{"command": "find . -name '*.go' | xargs gofmt -w"}),
		"Removal":    m.call("Bash", object{"command": "rm -rf build && make > log.txt"}),
		"Removal1MB": m.call("Bash", object{"command": "rm" + strings.Repeat(" build/a.o", 100_000)}),
		"Write":      m.call("Write", object{"file_path": "a.txt", "content": "x"}),
		"Write5MB":   m.call("Write", object{"file_path": "a.txt", "content": strings.Repeat("say \"x\"\n", 640<<10)}),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				m.want(false, call)
			}
		})
	}
}
