package table

import (
	"reflect"
	"testing"
)

const source = `[
 {"id":"openai","models":[
  {"id":"mini","match":{"and":[{"starts_with":"GPT-"},{"regex":"mini(?!-tts)"}]},"prices":{"input_mtok":1}},
  {"id":"dated","match":{"equals":"o1-2026-01-31"},"prices":[
   {"prices":{"input_mtok":{"base":2,"tiers":[{"start":1000,"price":4}]}}},
   {"constraint":{"start_date":"2026-06-01"},"prices":{"input_mtok":3}}]}]},
 {"id":"azure","fallback_model_providers":["openai"],"models":[]},
 {"id":"openrouter","models":[{"id":"by-the-image","match":{"contains":"image"},"prices":{}}]},
 {"id":"unheard-of","models":[{"id":"any","match":{"contains":"a"},"prices":{"input_mtok":1}}]}]`

func decode(t *testing.T, data string) *Table {
	t.Helper()
	table, err := Decode([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestFind(t *testing.T) {
	table := decode(t, source)
	for _, c := range [][3]string{
		{"openai", " GPT-5-Mini", "mini"},
		{"openai", "gpt-5-mini-tts", ""},
		{"azure", "o1-20260131", "dated"},
		{"openrouter", "an-image", ""}, // A row with no price must not make a model free.
		{"unheard-of", "a", ""},
	} {
		got := ""
		if _, m := table.Find(c[0], c[1]); m != nil {
			got = m.ID
		}
		if got != c[2] {
			t.Errorf("%s at %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

func TestATableSurvivesBeingSaved(t *testing.T) {
	table := decode(t, source)
	table.Date = table.LastChange("2027-01-01")
	data, err := table.Encode()
	if err != nil {
		t.Fatal(err)
	}
	again := decode(t, "\ufeff"+string(data))
	if again.Date != "2026-06-01" || !reflect.DeepEqual(again.Provider("openai"), table.Provider("openai")) {
		t.Errorf("it came back as %s", data)
	}
}
