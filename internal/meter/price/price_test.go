package price

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
)

var today = time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(home string) *Book { return must(Open(home, nil)) }

// inputPrice gives the price of a million input tokens, or "unknown".
func inputPrice(b *Book, provider, name string) string {
	m := b.Find(provider, name)
	if m == nil {
		return "unknown"
	}
	cost, _ := m.Cost(&Usage{Input: 1000}, Mode{}, time.Now())
	return cost.Times(1000).String()
}

func TestFind(t *testing.T) {
	b := must(Open(t.TempDir(), map[string]config.Price{"gpt-4o-mini": {Input: 7_000_000}, "mine": {Input: 1_000_000}}))
	for _, c := range [][3]string{
		{"openai", "gpt-4o", "2.5"},
		{"openai", "GPT-4o-20240806", "2.5"},
		{"azure", "gpt-4o", "2.5"},
		{"", "claude-haiku-4-5", "1"},
		{"openai", "claude-haiku-4-5", "unknown"},
		{"openai", "gpt-4o-mini", "7"},
		{"groq", "Mine", "1"},
		{"openai", "", "unknown"},
		{"openai", "omni-moderation-latest", "0"},
		{"azure", "my-moderation", "unknown"}, // A deployment may have any name.
		{"", "deepseek-chat:free-of-charge" + strings.Repeat("x", MaxName), "unknown"},
	} {
		if got := inputPrice(b, c[0], c[1]); got != c[2] {
			t.Errorf("%s at %q costs %s, want %s", c[1], c[0], got, c[2])
		}
	}
	if m := b.Find("openai", "gpt-4o-mini"); m.Ceiling != 16384 {
		t.Errorf("an own price has the ceiling %d, want the table's", m.Ceiling)
	}
	if m := b.Find("openrouter", "openai/gpt-4o"); m.Ceiling != 16384 {
		t.Errorf("a resold model has the ceiling %d, want its maker's", m.Ceiling)
	}
}

func TestCostsRoundUpAndNeverWrap(t *testing.T) {
	for i, c := range [][2]Cost{
		{Most.Plus(1), Most}, {Most.Times(2), Most}, {dollar.Times(-1), 0}, {Cost(1).Share(1, 3), 1}, {Most.Share(1<<62, 2), Most},
		{Dollars(1e30), Most}, {Dollars(-1), 0}, {Of(Cost(1).Amount()), millionth}, {Of(millionth.Amount()), millionth},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d gives %d, want %d", i, c[0], c[1])
		}
	}
}

func TestTheTableCarriesItsCredits(t *testing.T) {
	sources := must(builtIn()).Sources
	for _, s := range sources {
		if s.Licence != "MIT" || s.Copyright == "" || s.Version == "" {
			t.Errorf("incomplete credit: %+v", s)
		}
	}
	if len(sources) != 2 {
		t.Errorf("the sources are %+v", sources)
	}
}

// newData is in the form that genai-prices publishes.
func newData() string {
	return `[{"id":"openai","name":"OpenAI","models":[{"id":"gpt-4o","match":{"equals":"gpt-4o"},"prices":[{"prices":{"input_mtok":1}},
		{"constraint":{"start_date":"` + must(builtIn()).Date + `"},"prices":{"input_mtok":3,"output_mtok":9}}]},
		{"id":"novel","match":{"equals":"novel"},"prices":{"input_mtok":1,"input_smell_mtok":50}}]}]`
}

func update(t *testing.T, home, content string) (string, error) {
	file := filepath.Join(t.TempDir(), "data.json")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Update(t.Context(), home, file)
}

func TestUpdateKeepsWhatTheNewTableLacks(t *testing.T) {
	home := t.TempDir()
	b := open(home)
	before := inputPrice(b, "openai", "gpt-4o")
	note := must(update(t, home, "\ufeff"+strings.ReplaceAll(newData(), "\n", "\r\n")))
	b.checked = time.Time{}
	got := []string{before, inputPrice(b, "openai", "gpt-4o"), inputPrice(b, "anthropic", "claude-haiku-4-5"), inputPrice(b, "openai", "novel")}
	if strings.Join(got, " ") != "2.5 3 1 unknown" || b.Find("openai", "gpt-4o").Ceiling != 16384 || !strings.Contains(note, "stay unpriced") {
		t.Errorf("the prices are %v after %q", got, note)
	}
}

func TestABadTableChangesNothing(t *testing.T) {
	home, good := t.TempDir(), newData()
	must(update(t, home, good))
	before := must(os.ReadFile(tableFile(home)))
	dated := func(day string) string { return `{"date":"` + day + `","providers":` + good + `}` }
	for content, want := range map[string]string{
		"":                     "unexpected end",
		good[:len(good)/2]:     "unexpected end",
		"<html>":               "not a price table",
		"\xff\xfe[\x00]\x00":   "UTF-16",
		"[]":                   "prices no model",
		`{"gpt-4o":{"max":1}}`: "nor a table",
		dated("2024-01-01"):    "older than the one in use",
		dated("2999-01-01"):    "in the future",
		strings.Replace(good, must(builtIn()).Date, "2025-01-01", 1):     "older than the one in use",
		strings.Replace(good, ":9", ":-9", 1):                            "negative",
		strings.Replace(good, ":9", `:{"tiers":[]}`, 1):                  "missing",
		strings.Replace(good, `"equals":"gpt-4o"`, `"regex":"("`, 1):     `"gpt-4o"`,
		strings.Replace(good, `"equals":"gpt-4o"`, `"sounds":"like"`, 1): "unknown kind",
	} {
		if _, err := update(t, home, content); err == nil || !strings.Contains(err.Error(), want) || fault.HintOf(err) == "" {
			t.Errorf("%.60q gives %v, want %q and a hint", content, err, want)
		}
	}
	if !bytes.Equal(before, must(os.ReadFile(tableFile(home)))) {
		t.Error("the table has changed")
	}
}

func TestADamagedTableIsAnErrorUntilItIsReplaced(t *testing.T) {
	home := t.TempDir()
	must(update(t, home, newData()))
	if err := os.Truncate(tableFile(home), 100); err != nil {
		t.Fatal(err)
	}
	b := open(home)
	for range 2 {
		if err := b.Err(); !strings.Contains(fault.HintOf(err), "meter update") {
			t.Fatalf("the error is %v", err)
		}
	}
	must(update(t, home, newData()))
	if got := inputPrice(b, "openai", "gpt-4o"); got != "3" {
		t.Errorf("the price is %s", got)
	}
}

func TestUpdateDownloads(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/data.json" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(newData()))
	}))
	defer server.Close()
	defer func(was string) { published = was }(published)
	home := t.TempDir()
	published = server.URL + "/gone"
	if _, err := Update(t.Context(), home, ""); err == nil || !strings.Contains(fault.Line(err), "status 404") || !strings.Contains(fault.HintOf(err), "FILE") {
		t.Errorf("the error is %v", err)
	}
	published = server.URL + "/data.json"
	must(Update(t.Context(), home, ""))
	if got := inputPrice(open(home), "openai", "gpt-4o"); got != "3" {
		t.Errorf("the price is %s", got)
	}
}

func BenchmarkLoadTheTable(b *testing.B) {
	for b.Loop() {
		must(table.Decode([]byte(builtInData)))
	}
}
