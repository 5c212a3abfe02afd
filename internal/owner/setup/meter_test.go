package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSwitchingTheMeterOnKeepsEveryOtherByte(t *testing.T) {
	for before, after := range map[string]string{
		"# sessions = false\n[meter]\nsessions = false # mine\n": "# sessions = false\n[meter]\n" +
			"sessions = true # mine\n",
		"# [meter]\n[ meter ] # mine\npass = []": "# [meter]\n[ meter ] # mine\n" +
			"sessions = true\npass = []",
		"\ufeffversion = 1\r\n[meter]\r\n": "\ufeffversion = 1\r\n[meter]\r\n" +
			"sessions = true\r\n",
		"meter = { pass = [] }\n": "meter = { sessions = true, pass = [] }\n",
		"version = 1\nmeter.pass = []\n": "version = 1\nmeter.sessions = true\n" +
			"meter.pass = []\n",
		"a = '''\n[meter]\nsessions = false'''\nmeter.sessions=false": "a = '''\n[meter]\nsessions = false'''\n" +
			"meter.sessions=true",
	} {
		got, err := withSessions(before)
		if got != after {
			t.Errorf("%q became %q, want %q: %v", before, got, after, err)
		}
	}
	for _, before := range []string{"version = 1", "# [meter]\n", "[meter.hosts]\n'a.example' = 'openai'\n"} {
		got, err := withSessions(before)
		if !strings.HasPrefix(got, before+"\n[meter]\nsessions = true ") {
			t.Errorf("%q became %q: %v", before, got, err)
		}
	}
}

func TestTheMeterIsSwitchedOnOnceAndThroughALink(t *testing.T) {
	p := plan(t)
	if _, err := Init(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	path, kept := filepath.Join(p.Home, "vaduno.toml"), filepath.Join(t.TempDir(), "dotfile.toml")
	if err := os.Rename(path, kept); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(kept, path); err != nil {
		t.Skip(err)
	}
	p.Meter = true
	for range 2 {
		r, err := Init(t.Context(), p)
		data, _ := os.ReadFile(kept)
		if err != nil || !r.Config.MeterSessions || strings.Count(string(data), "sessions = true") != 1 {
			t.Fatalf("%v:\n%s", err, data)
		}
	}
}
