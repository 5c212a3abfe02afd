package text_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/vaduno/vaduno-hook/internal/text"
)

func table[T comparable](t *testing.T, fn func(string) T, cases map[string]T) {
	t.Helper()
	for input, want := range cases {
		got := fn(input)
		if got != want {
			t.Errorf("%q gives %#v, want %#v", input, got, want)
		}
	}
}

func TestSafeEscapesWhatATerminalWouldObey(t *testing.T) {
	table(t, text.Safe, map[string]string{
		"café 'a' 5 €": "café 'a' 5 €", "\x1b[2J": `\x1b[2J`, "a\r\nb\t": `a\r\nb\t`, "\u202eabc": `\u202eabc`,
		"\u009b": `\u009b`, "\xff": "\ufffd",
	})
}

func TestACellIsNeverAFormula(t *testing.T) {
	table(t, text.Cell, map[string]string{
		"shop": "shop", "a=b": "a=b", "=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		`"=1`: `'"=1`, `a; "=1`: `a;' "=1`, "a;=1;b": "a;'=1;b", "\t=1": `\t=1`,
	})
}

func TestClipCountsCharactersAndItsOwnMark(t *testing.T) {
	table(t, func(s string) string {
		return text.Clip(s, 3)
	}, map[string]string{"": "", "abc": "abc", "abcd": "ab…", "äöü": "äöü", "äöüß": "äö…"})
}

func TestTOMLReadsBackAndIsSafeToPrint(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("a \"'\\\n\r\x00\x1b\x7f#]=é\u2028\u202e😀\U000e0001")
	for range 500 {
		var want string
		for range random.IntN(12) {
			want += string(alphabet[random.IntN(len(alphabet))])
		}
		var got map[string]string
		quoted := text.TOML(want)
		err := toml.Unmarshal([]byte("key = "+quoted), &got)
		if err != nil || got["key"] != want {
			t.Fatalf("%s reads as %q (%v), want %q", quoted, got["key"], err, want)
		}
		if strings.ContainsFunc(quoted, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Fatalf("%q is not safe to print", quoted)
		}
	}
}

func TestSuggest(t *testing.T) {
	choices := []string{"limits", "currency", "per_transaction"}
	table(t, func(word string) string { return text.Suggest(word, choices) }, map[string]string{
		"limit": `did you mean "limits"?`, "CURENCY": `did you mean "currency"?`,
		"per_txn": `did you mean "per_transaction"?`,
		"zebra":   "choose from limits, currency, per_transaction",
	})
	got := text.Suggest("a", nil)
	if got != "there is none to choose from" {
		t.Error(got)
	}
}

func TestWords(t *testing.T) {
	for name, want := range map[string][]string{
		"create_refund": {"create", "refund"}, "--dry-run": {"dry", "run"},
		"sendUSDCPayment": {"send", "usdc", "payment"}, "ec2Run": {"ec2", "run"}, "__": nil,
	} {
		got := text.Words(name)
		if !slices.Equal(got, want) {
			t.Errorf("%q has the words %q, want %q", name, got, want)
		}
	}
}

func TestIsQuantity(t *testing.T) {
	table(t, text.IsQuantity, map[string]bool{
		"5": true, "1e3": true, "$1,200.50": true, "0.1 ETH": true,
		"": false, "0.00": false, "-5": false, "e5": false, "pi_1": false, strings.Repeat("1", 65): false,
	})
}

func TestAmongMatchesWholeWords(t *testing.T) {
	table(t, func(word string) bool {
		return text.Among(word, "cp  mv rm")
	}, map[string]bool{"cp": true, "rm": true, "m": false, "mv rm": false, "": false})
}
