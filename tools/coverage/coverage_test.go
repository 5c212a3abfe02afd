package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func measured(t *testing.T, path string, wrong io.Writer) rates {
	t.Helper()
	user := t.TempDir()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "PATH" && name != "" {
			t.Setenv(name, "")
			_ = os.Unsetenv(name) // Setenv restores it.
		}
	}
	t.Setenv("HOME", user)
	j, err := newJudge(t.Context(), user)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := readCases(path)
	if err != nil {
		t.Fatal(err)
	}
	return measure(t.Context(), j, cases, wrong)
}

func written(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "cases")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRealToolsAndEverydayWork(t *testing.T) {
	var wrong strings.Builder
	if r := measured(t, "testdata/tools.jsonl", &wrong); r.wrong > 0 || r.spending == 0 || r.free == 0 {
		t.Errorf("%s\n%s", r, &wrong)
	}
}

// The one miss charges a customer through Stripe, which brings money in.
func TestTheRatesThatTheManualStates(t *testing.T) {
	var wrong strings.Builder
	if got, want := measured(t, "testdata/lines.txt", &wrong),
		(rates{spending: 194, noticed: 193, free: 485, wrong: 1}); got != want {
		t.Errorf("%s\n%s", got, &wrong)
	}
}

func TestBothRatesAreCounted(t *testing.T) {
	lines := []string{
		"\ufeff# a comment", "", "spend stripe refunds create --amount 100", "spend\tunheard-of buy", "free ls",
		"free  llm hi", "free pwd",
		`{"tool": "Bash", "input": {"command": "llm hi"}, "accept": ["deny"], "why": "asks only"}`,
		`{"tool": "Bash", "input": {"command": "llm hi"}, "accept": ["none", "ask"]}`,
	}
	var wrong strings.Builder
	got := measured(t, written(t, strings.Join(lines, "\r\n")), &wrong)
	if want := (rates{spending: 3, noticed: 2, free: 3, questioned: 1, wrong: 3}); got != want ||
		!strings.Contains(wrong.String(), "line 6: ask (ai-llm)") {
		t.Errorf("got %s\n%s", got, &wrong)
	}
}

func TestABadLineIsNamed(t *testing.T) {
	for _, line := range []string{
		"ls -l", "free", `{"tool": "Bash"`, `{"tool": "Bash", "input": {}, "accept": ["maybe"]}`,
	} {
		if _, err := readCases(written(t, "free ls\n"+line)); err == nil ||
			!strings.Contains(err.Error(), "cases:2: ") {
			t.Errorf("%s: %v", line, err)
		}
	}
}
