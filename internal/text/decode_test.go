package text

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestDecodingFollowsTheByteOrderMark(t *testing.T) {
	for saved, want := range map[string]string{
		"":                      "",
		"é":                     "é",
		"\ufeffaé":              "aé",
		"\xff\xfea\x00\xe9\x00": "aé",
		"\xfe\xff\x00a\x00\xe9": "aé",
		"caf\xe9":               "caf\xe9",
		"\ufeffcaf\xe9":         "caf\xe9",
	} {
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(saved))))
		got := string(Decode([]byte(saved)))
		if got != want || string(streamed) != want || err != nil {
			t.Errorf("%q: got %q and %q (%v), want %q", saved, got, streamed, err, want)
		}
	}
}
