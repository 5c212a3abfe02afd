package claude

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
)

var enforcing = hookfile.Registration{
	Registration: host.Registration{Binary: "/opt/renamed", Home: "/h"}, Via: host.User,
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "settings.json")
	must(t, os.WriteFile(path, []byte(text), 0o640))
	return path
}

// edit registers r, or unregisters if it is nil, and gives the file's new text.
func edit(t *testing.T, path string, r *hookfile.Registration) string {
	t.Helper()
	target, home := scratch(t)
	target.File = path
	f, err := base.Open(target)
	must(t, err)
	if r == nil {
		_, _, err = base.Unregister(target, home)
	} else {
		_, err = base.Write(target, f, *r)
	}
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	if !json.Valid([]byte(strings.TrimPrefix(string(data), "\ufeff"))) {
		t.Fatalf("wrote invalid JSON:\n%s", data)
	}
	return string(data)
}

func TestUnregisteringRestoresEveryByte(t *testing.T) {
	const other = `{"matcher":"*","hooks":[{"type":"command","command":"audit hook --home /x"}]}`
	for _, original := range []string{
		"{}\n",
		`{"z":12345678901234567890.50,"a":"\u00e9<é>&","hooks":{"Stop":[` + other + `],"PreToolUse":[` + other +
			`, 7]},"m":[ ]}`,
		"\ufeff{\r\n\t\"model\": \"x\"\r\n}\r\n",
		"\n{\n    \"hooks\": {\n        \"PostToolUse\": [\n            " + other + "\n        ]\n    }\n}",
	} {
		path := write(t, original)
		first := edit(t, path, &enforcing)
		if strings.Count(first, "'/opt/renamed' hook") != len(layout.Events)-1 {
			t.Errorf("not registered for each event:\n%s", first)
		}
		if strings.Contains(original, "\r") &&
			(strings.Count(first, "\n") != strings.Count(first, "\r\n") || strings.Contains(first, "\n ")) {
			t.Errorf("the file's layout was not followed: %q", first)
		}
		again := edit(t, path, &enforcing)
		if again != first {
			t.Errorf("a second run changed it:\n%s", again)
		}
		observing := edit(t, path, &hookfile.Registration{
			Registration: host.Registration{Binary: "/elsewhere", Home: "/other", Observe: true},
		})
		for _, word := range []string{"renamed", "exit 2", "onFailure"} {
			if strings.Contains(observing, word) {
				t.Errorf("the observer's settings hold %q:\n%s", word, observing)
			}
		}
		back := edit(t, path, &enforcing)
		if back != first {
			t.Errorf("observing and enforcing again changed it:\n%s", back)
		}
		got := edit(t, path, nil)
		if got != original {
			t.Errorf("got %q, want %q", got, original)
		}
	}
}

func TestRegisteringRepairsWeakenedEntries(t *testing.T) {
	got := edit(t, write(t, `{"hooks":{"Stop":[{"hooks":[{"command":"vaduno-hook"}]}],"PreToolUse":[
		{"matcher":"Bash","hooks":[{"command":"vaduno-hook hook"},{"command":"first"}]},
		{"matcher":"*","hooks":[{"command":"vaduno-hook hook","async":true},{"command":"last"}]},
		{"matcher":"*","hooks":[{"command":"vaduno-hook hook"}]}]}}`), &enforcing)
	want := `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"first"}]},{"matcher":"*","hooks":[{"type":"command",` +
		`"command":"'/opt/renamed'hook--home'/h'--viauser||exit2","timeout":30,"onFailure":"block"},{"command":"last"}]}],"PostToolUse"`
	if !strings.HasPrefix(strings.Join(strings.Fields(got), ""), want) {
		t.Errorf("got\n%s", got)
	}
}

func TestOurs(t *testing.T) {
	for command, want := range map[string]bool{
		`vaduno-hook`: true,
		`~/go/bin/vaduno-hook hook --agent a || exit 2`:       true,
		`"$HOME/my tools/vaduno-hook" observe --raw`:          true,
		`'C:\bin\vaduno-hook.exe' hook`:                       true,
		`'/it'\''s/vh' hook --home '/h' --via user || exit 2`: true,
		`'/vh' observe --home '/h' || true`:                   true,
		`vaduno-hook status --line`:                           false,
		`vaduno-hook hook && notify`:                          false,
		`vaduno-hook hook || notify`:                          false,
		`vaduno-hook hook; notify`:                            false,
		`echo vaduno-hook hook`:                               false,
		`/opt/vaduno-hook/notify.sh`:                          false,
		`vaduno-hook-audit hook`:                              false,
		`other hook --home /h --via user`:                     false,
		`'other' observe --home '/h' --verbose`:               false,
		`$(which other) hook`:                                 false,
		`"unclosed`:                                           false,
		``:                                                    false,
	} {
		if hookfile.Ours(command) != want {
			t.Errorf("%s: want %v", command, want)
		}
	}
}

func TestAwkwardPathsReachTheProgramUnchanged(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's a \"$HOME\" `x` é*")
	must(t, os.Mkdir(dir, 0o700))
	r := hookfile.Registration{
		Registration: host.Registration{Binary: filepath.Join(dir, "vh"), Home: dir, Agent: "a b", Workspace: "$w"},
		Via:          host.User,
	}
	must(t, os.WriteFile(r.Binary, []byte("#!/bin/sh\nprintf '%s|' \"$@\"\n"), 0o700))
	command := r.Line(hookfile.Event{Gate: true}, layout.Block)
	out, err := exec.Command("sh", "-c", command).Output()
	want := "hook|--home|" + dir + "|--via|user|--agent|a b|--workspace|$w|"
	if err != nil || string(out) != want || !hookfile.Ours(command) {
		t.Errorf("%s gave %q, %v", command, out, err)
	}
}

func TestOpenNamesTheFaultAndItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\n// note\n}":                      ":2: not valid JSON",
		"{\n\"a\": 1,\n}":                    ": not valid JSON",
		"{\"a\": [1}":                        ":1: not valid JSON",
		"{\n\"a\": ":                         ":2: the JSON is cut off",
		"[]":                                 ":1: not a JSON object",
		"{}\n{}":                             ":2: text after",
		"\xff\xfe{\x00}\x00":                 "UTF-8",
		"{\"hooks\":{},\n\"hooks\":{}}":      ":2: not valid JSON (duplicate",
		"{\n\"hooks\": []}":                  `:2: "hooks" must be an object`,
		"{\"hooks\": {\n\"PreToolUse\":{}}}": `:2: "PreToolUse" must be a list`,
	} {
		_, err := base.Open(host.Target{File: write(t, text)})
		if err == nil || !strings.Contains(fault.Line(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSaveKeepsLinksAndMode(t *testing.T) {
	target := write(t, " \n")
	must(t, os.Chmod(target, 0o640))
	for to, mode := range map[string]os.FileMode{target: 0o640, "not/there/yet.json": 0o600} {
		link := filepath.Join(t.TempDir(), "link.json")
		must(t, os.Symlink(to, link))
		edit(t, link, &enforcing)
		info, err := os.Stat(link)
		must(t, err)
		got, _ := os.Readlink(link)
		if got != to || info.Mode().Perm() != mode {
			t.Errorf("the link to %s now leads to %q, with mode %v", to, got, info.Mode())
		}
	}
}

func TestThePluginHasTheEventsOfInit(t *testing.T) {
	v := readPluginHooks("../../../plugin/hooks/hooks.json")
	if v.Unusable != nil || len(v.Hooks) != len(layout.Events) {
		t.Fatalf("%v; %d entries", v.Unusable, len(v.Hooks))
	}
	for _, e := range layout.Events {
		hooks := v.Enforcing(e.Name)
		if len(hooks) != 1 || len(hooks[0].Flaws) > 0 {
			t.Errorf("%s: %+v", e.Name, hooks)
		}
	}
	for _, e := range layout.Entries(v.Root, func(string) bool { return true }) {
		gate := protocol.Payload{Event: e.Event.Name}.Gates()
		_, blocks := hookfile.Words(e.Hook.Member("command").Text())
		if blocks != gate || (e.Hook.Member("onFailure") != nil) != gate {
			t.Errorf("%s: only a gate may block: %s", e.Event.Name, e.Hook.Raw)
		}
	}
}
