package jsondoc

import (
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRemovingWhatWasAddedRestoresEveryByte(t *testing.T) {
	for _, original := range []string{
		"{}\n",
		`{"a":"// no comment /* nor this","b":"\"//"}`,
		"// top\n{\n  \"a\": 1 // about a\n}\n",
		"\ufeff{\r\n\t\"a\": 1 /* one, } */\r\n\t// last\r\n}\r\n",
		"{\n  // only a comment\n}",
		`{"a": 1 /* é */}`,
	} {
		doc, err := Open([]byte(original), true)
		must(t, err)
		must(t, doc.Add(doc.Root, "ours", []byte(`{"list":[1]}`)))
		added := string(doc.Bytes())
		if strings.Contains(original, "about a") && !strings.Contains(added, `1, // about a`) {
			t.Errorf("the comment left its line:\n%s", added)
		}
		ours := doc.Root.Member("ours")
		list := ours.Member("list")
		must(t, doc.Remove(doc.Root, ours, list, list.Children[0]))
		got := string(doc.Bytes())
		if got != original {
			t.Errorf("got %q, want %q", got, original)
		}
	}
}

func TestRemovalKeepsTheCommentsBesideIt(t *testing.T) {
	for text, want := range map[string]string{
		"{\"x\": 1, // about b\n\"b\": 2}": "{// about b\n\"b\": 2}",
		"{\"a\": 1, // about a\n\"x\": 2}": "{\"a\": 1 // about a\n}",
		`{"a": 1 /* , */, "x": 2, "b": 3}`: `{"a": 1 /* , */, "b": 3}`,
		"{ // mine\n\"x\": 2}":             "{ // mine\n}",
	} {
		doc, err := Open([]byte(text), true)
		must(t, err)
		must(t, doc.Remove(doc.Root, doc.Root.Member("x")))
		got := string(doc.Bytes())
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadTextNamesItsLine(t *testing.T) {
	for _, c := range []struct {
		text, want string
		comments   bool
	}{
		{"{\n// no\n}", "2: not valid JSON", false},
		{"/* a\nb */ {\n\"a\": 1,}", "3: not valid JSON", true},
		{"{} /* never closed", "1: text after", true},
		{"\n[]", "2: not a JSON object", true},
		{`{"a":1,"a":2}`, "1: not valid JSON", true},
	} {
		_, err := Open([]byte(c.text), c.comments)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q: %v", c.text, err)
		}
	}
}
