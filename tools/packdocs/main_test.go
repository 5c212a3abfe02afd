package main

import (
	"os"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/rules"
)

func TestThePagesFollowThePacks(t *testing.T) {
	pages, err := generate("../..")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range pages {
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s is out of date (%v). In the top folder, run: go run ./tools/packdocs", path, err)
		}
	}
}

func TestAnEstimateIsNoPrice(t *testing.T) {
	for rule, want := range map[string]string{
		`command = "a", amount = "${args[0]}"`:                              "prices",
		`command = "a", amount = "${args[0]}", on_unknown = "ask"`:          "prices, asks",
		`command = "a", amount = "${atLeast(args[0])}", on_unknown = "ask"`: "asks",
		`command = "a", on_unknown = "ask", estimate = "5"`:                 "asks",
		`command = "a", ask_once = true`:                                    "asks",
		`http = "POST a.example", unpriced = "it is billed"`:                "asks, meters",
	} {
		file, _, err := rules.ParseFile("pack", []byte(`rule = [{ name = "a", `+rule+` }]`))
		if err != nil {
			t.Fatal(err)
		}
		if got := abilities(file.Rules); got != want {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}
