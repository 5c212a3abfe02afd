package resolve

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

const quoting = `
[[rule]]
name = "quote"
tool = "mcp__*__quote"
quote = { id = "${response.id}", amount = "${response.price}", expires = "${response.until}" }
[[rule]]
name = "pay"
tool = "mcp__*__pay"
quote = { id = "${input.id}" }
`

func resolved(t testing.TB, rules *Rules, c Call) string {
	t.Helper()
	intents, err := rules.Resolve(c)
	if err != nil {
		t.Fatal(err)
	}
	return answer(intents)
}

func TestQuotesExpire(t *testing.T) {
	start := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	end := start.Add(5 * time.Minute)
	for _, until := range []any{`"5m"`, 300, `"2030-01-01T13:05:00+01:00"`, end.Unix(), end.UnixMilli()} {
		rules := parse(t, quoting).WithMemory(t.TempDir())
		resolved(t, rules, Call{
			Tool: "mcp__s__quote", Done: true, At: start,
			Response: fmt.Appendf(nil, `{"id":7,"price":4,"until":%v}`, until),
		})
		pay := func(at time.Time, done bool) string {
			return resolved(t, rules, Call{Tool: "mcp__s__pay", Input: []byte(`{"id":"7"}`), At: at, Done: done})
		}
		got := []string{pay(end.Add(-time.Second), false), pay(end, false), pay(end, true)}
		if strings.Join(got, ", ") != "4.00 USD, deny INTENT_RESOLVE_FAILED, 4.00 USD" {
			t.Errorf("until %v: %q", until, got)
		}
	}
}

func TestOnlyASuccessKeepsAQuote(t *testing.T) {
	dir := t.TempDir()
	rules := parse(t, quoting).WithMemory(dir)
	good := []byte(`{"id":7,"price":4,"until":"5m"}`)
	resolved(t, rules, Call{Tool: "mcp__s__quote", Response: good})
	resolved(t, rules, Call{Tool: "mcp__s__quote", Response: good, Done: true, Failed: true})
	resolved(t, rules, Call{Tool: "mcp__s__quote", Response: []byte(`{"id":7,"price":4,"until":"soon"}`), Done: true})
	resolved(t, rules.DryRun(), Call{Tool: "mcp__s__quote", Response: good, Done: true})
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("kept %v", files)
	}
}

func TestMisusedKeysAreRefused(t *testing.T) {
	const mcp = "tool = 'mcp__*__pay'\n"
	for keys, want := range map[string]string{
		"command = 'pay'\namount = '1'\ncharged = '${response.a}'\n" +
			"trust_charged = true": ":6: trust_charged: goes only with an MCP tool",
		"tool = 'Bash'\nquote = '${input.id}'":                               "goes only with an MCP tool",
		"command = 'pay'\nwords = 'pay'":                                     "goes only with tool",
		mcp + "numbers = '*_cents'":                                          "not whole words",
		"api = [{ name = 'A', hosts = 'https://a.example' }]":                "no scheme",
		"api = [{ name = 'A' }]":                                             "hosts or modules",
		"api = [{ name = 'A', hosts = 'a.example' }]\namount = '1'":          "always asks",
		mcp + "amount = '1'\ntrust_charged = true":                           "no effect without charged",
		mcp + "charged = '${response.a}'":                                    "holds no money",
		mcp + "amount = '1'\ncharged = 'response.a'":                         "is plain text",
		mcp + "amount = '${response.a}'":                                     "response",
		mcp + "quote = '${response.id}'":                                     "response",
		mcp + "quote = { amount = '${response.a}' }":                         "needs the quote's id",
		mcp + "quote = { id = 'a', amount = '1', expires = 'soon' }":         "not a span",
		mcp + "quote = { id = 'a', amount = '1', expiry = '5m' }":            "expires",
		mcp + "quote = '${input.id}'\namount = '1'":                          "not both",
		mcp + "quote = '${input.id}'\ncharged = '${response.a}'":             "needs a unit",
		mcp + "amount = '1'\ncharged = { amount = '1', amount_minor = '1' }": "not both",
	} {
		if _, err := Parse("f", []byte("[[rule]]\nname = 'r'\n"+keys)); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", keys, err, want)
		}
	}
}
