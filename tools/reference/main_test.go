package main

import (
	"os"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/testkit/build"
)

func TestThePagesFollowTheCode(t *testing.T) {
	pages, err := generate("../..", build.Dir(t, build.Hook, build.Server))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range pages {
		got, err := os.ReadFile(path)
		if err != nil || string(got) != want {
			t.Errorf("%s is out of date (%v). In the top folder, run: go run ./tools/reference", path, err)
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
