package tomldoc_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
)

type node = tomldoc.Node

func parse(t *testing.T, source string) *node {
	t.Helper()
	root, err := tomldoc.Parse("f.toml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestValuesAreReadExactly(t *testing.T) {
	text := func(n *node) any { return n.Text() }
	texts := func(n *node) any { return n.Texts() }
	moment := func(n *node) any { return n.Time(time.FixedZone("", 3600)).UTC().Format(time.RFC3339) }
	for _, c := range []struct {
		value string
		read  func(*node) any
		want  string
	}{
		{"9007199254740993.000001", text, "9007199254740993.000001"},
		{"+1_000.50", text, "1000.50"},
		{"0x10", text, "16"},
		{`"a\u00e9"`, text, "aé"},
		{`"10"`, func(n *node) any { return n.Int() }, "10"},
		{"true", func(n *node) any { return n.Bool() }, "true"},
		{`"one"`, texts, "[one]"},
		{`["a", 2]`, texts, "[a 2]"},
		{"[]", func(n *node) any { return n.Texts() != nil }, "true"},
		{"2030-02-01", moment, "2030-01-31T23:00:00Z"},
		{`"2030-02-01T09:00:00"`, moment, "2030-02-01T08:00:00Z"},
		{"2030-02-01 09:00:00z", moment, "2030-02-01T09:00:00Z"},
	} {
		root := parse(t, "\ufeffv = "+c.value+"\r\n")
		got := fmt.Sprint(c.read(root.Get("v")))
		if got != c.want || root.Err() != nil {
			t.Errorf("%s: got %s, %v; want %s", c.value, got, root.Err(), c.want)
		}
	}
}

func TestTheFirstFaultNamesItsLineAndAFix(t *testing.T) {
	for source, want := range map[string]string{
		"\nnamez = 'x'\nother = 1": `f.toml:2: namez: unknown key: did you mean "name"?`,
		"version = 1":              "f.toml:1: version: unknown key here: move it to the top",
		"on = 'true'":              "f.toml:1: on: must be true or false",
		"\n\nname = ['x']":         "f.toml:3: name: must be one value",
		"mode = 'hots'":            `did you mean "host"?`,
		"count = 1.5":              "count: must be a whole number",
		"from = 'soon'":            "from: must be a date",
		"x\x00=\x001\x00":          "save the file as UTF-8",
		"[rule]":                   "rule: must be a list of tables",
		"rule = [1]":               "rule: must be a table",
		"[[rule]]\n[[rule]]\nx=1":  "f.toml:3: x: unknown key",
		"name = 1\nname = 2":       "keep one of the two",
		"\nname = “x”":             "curly quotes",
		`name = "C:\x"`:            "single quotes",
		"\xff\xfex\x00=\x001\x00":  "f.toml:1: x: unknown key",
		`"\u001b[2J" = 1`:          `f.toml:1: \x1b[2J: unknown key`,
		strings.Repeat("#", 2<<20): "f.toml: the file is larger than 1 MiB",
	} {
		root, err := tomldoc.Parse("f.toml", []byte(source))
		if err == nil {
			root.Read(tomldoc.Fields{
				"name": new(string), "on": new(bool),
				"mode":  func(n *node) { n.OneOf("host", "queue") },
				"count": func(n *node) { n.Int() },
				"from":  func(n *node) { n.Time(time.UTC) },
				"rule": func(n *node) {
					for _, rule := range n.Tables() {
						rule.Read(nil)
					}
				},
			}.Misplaced("version", tomldoc.AtTop))
			err = root.Err()
		}
		_, placed := errors.AsType[*tomldoc.Error](err)
		if !placed || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", source, err, want)
		}
	}
}

func TestEverySpellingOfATableGivesOneTree(t *testing.T) {
	for source, line := range map[string]int{
		"a = { list = [{}, { z = 1, b = 2 }] }":         1,
		"a.list = [\n{},\n{ z = 1, b = 2 },\n]":         3,
		"[a]\n[[a.list]]\n[[a.list]]\nz = 1\n\nb = 2\n": 6,
	} {
		root, got := parse(t, source), ""
		for _, entry := range root.Nearest("A", "list", "1").Entries() {
			got += entry.Key() + entry.Text()
		}
		root.Nearest("a", "list", "1", "b", "absent").Fail("here")
		want := fmt.Sprintf("f.toml:%d: b: here", line)
		if got != "z1b2" || root.Err().Error() != want {
			t.Errorf("%q: got %s and %v, want %s", source, got, root.Err(), want)
		}
	}
}
