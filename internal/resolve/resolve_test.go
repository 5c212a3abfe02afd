package resolve

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/resolve/packs"
)

const paycli = `
[[rule]]
name = "paycli"
command = "paycli send"
flags = { amount = ["--amount", "-a"], to = ["--to"], currency = "--currency", order = "--order" }
switches = { dry = "--dry-run" }
amount = "${flags.amount}"
merchant = "${flags.to}"
`

func parse(t testing.TB, source string) *Rules {
	t.Helper()
	rules, err := Parse("test.toml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func bash(line string) Call {
	input, _ := wire.Encode(map[string]string{"command": line})
	return Call{Tool: "Bash", Input: input}
}

// answer words intents as the expect key of an [[example]] does.
func answer(intents []policy.Intent) string {
	var all []string
	for _, in := range intents {
		in = in.Priced("USD")
		if in.Deny != "" {
			all = append(all, "deny "+string(in.Deny))
			continue
		}
		var words []string
		say := func(when bool, word string) {
			if when {
				words = append(words, word)
			}
		}
		say(in.Ask != "", "ask")
		say(in.Unpriced, "unpriced")
		say(in.Unknown, "unknown")
		say(in.Unknown && in.Amount != 0, "from")
		say(in.Amount != 0, in.Amount.In(in.Currency))
		say(in.Estimate != 0, "estimate "+in.Estimate.In(in.Currency))
		say(in.Charged != 0, "charged "+in.Charged.In(in.Currency))
		say(in.TrustCharged, "trusted")
		say(in.Merchant != "", "to "+in.Merchant)
		say(in.Key != "", "key "+in.Key)
		say(in.Reference != "", "reference "+in.Reference)
		say(in.Operations != nil, strings.Join(slices.Sorted(slices.Values(in.Operations)), "+"))
		say(in.Claims != nil, "claim "+strings.Join(in.Claims, "+"))
		say(in.Restricted != "", "restricted "+in.Restricted)
		say(in.SellerAction != "", in.SellerAction+" as "+in.Seller)
		say(words == nil, "call")
		all = append(all, strings.Join(words, " "))
	}
	if all == nil {
		return "none"
	}
	return strings.Join(all, "; ")
}

func runExamples(t *testing.T, name string, source []byte, under *Rules) {
	t.Helper()
	file, set, err := rules.ParseFile(name, source)
	if err != nil {
		t.Fatal(err)
	}
	if under == nil {
		under = (*Rules)(set)
	}
	if len(file.Examples) == 0 {
		t.Errorf("%s has no examples", name)
	}
	under = under.WithMemory(t.TempDir())
	for _, e := range file.Examples {
		call := Call{Tool: e.Tool, Kind: Kind(e.Kind), Input: []byte(e.Input)}
		if e.Shell != "" {
			call = bash(e.Shell)
		}
		call.Done, call.Response = e.Response != "", []byte(e.Response)
		intents, err := under.Resolve(call)
		if got := answer(intents); err != nil || got != e.Expect {
			t.Errorf("%s: %s%s %s\n got %s (%v)\nwant %s\n%+v", name, e.Shell, e.Tool, e.Input, got, err, e.Expect,
				intents)
		}
	}
}

func TestPacks(t *testing.T) {
	owners := map[string]string{}
	for _, name := range packs.Names() {
		source, _ := packs.Source(name)
		runExamples(t, name, source, parse(t, `packs = ["`+name+`"]`))
		file, _, _ := rules.ParseFile(name, source)
		if file.Description == "" || len(file.Sources) == 0 {
			t.Errorf("pack %s needs a description and sources", name)
		}
		for _, r := range file.Rules {
			if other := owners[r.Name]; other != "" {
				t.Errorf("packs %s and %s both have a rule %q", other, name, r.Name)
			}
			owners[r.Name] = name
		}
	}
}

func TestRuleFiles(t *testing.T) {
	entries, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".toml") {
			source, err := os.ReadFile("testdata/" + entry.Name())
			if err != nil {
				t.Fatal(err)
			}
			runExamples(t, entry.Name(), source, nil)
		}
	}
}

func TestShellCases(t *testing.T) {
	data, err := os.ReadFile("../shell/testdata/lines.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	rules := parse(t, paycli)
	for line := range bytes.Lines(data) {
		var c struct {
			Command string   `json:"command"`
			Accept  []string `json:"accept"`
		}
		if err := wire.Decode(line, &c); err != nil {
			t.Fatal(err)
		}
		intents, err := rules.Resolve(bash(c.Command))
		got, total := "none", policy.Amount(0)
		for _, in := range intents {
			total = total.Plus(in.Amount)
			got = "spend:" + total.String()
		}
		if slices.ContainsFunc(intents, func(in policy.Intent) bool { return in.Deny != "" }) {
			got = "unknown"
		}
		if err != nil || !slices.Contains(c.Accept, got) {
			t.Errorf("%q: got %s (%v), want one of %v", c.Command, got, err, c.Accept)
		}
	}
}

// The index may pass over a rule only when the rule itself would not match.
func TestIndexHidesNoMatch(t *testing.T) {
	rules := parse(t, paycli+"[[rule]]\nname = 'http'\nhttp = ['POST api.shop.example/v1/pay', "+
		"'https://*.other.example:8443', 'localhost/pay']")
	lines := []string{
		`pay"cli" send -a 5`, `PayCLI.exe send -a 5`, `p\aycli send -a 5`, `$'\x70aycli' send -a 5`, `"$BIN" send -a 5`,
		`pay{cli,} send -a 5`,
		`wrap pay''cli "$VERB" -a 5`, `A=pay; wrap ${A}cli send -a 5`, `./payc?i send -a 5`,
		`npx @acme/paycli send -a 5`, `echo pay''cli send -a 5 | sh`,
		`python -c 'os.system("ls\npaycli send")'`, `$MYPAYCLI $VERB -a 5`, `wrap paycli2 send`, `$DIR/pay$X send`,
		`paycli se''nd`, `paycli s?nd`, "paycli" + strings.Repeat(" -v", 200),
		`python -c 'subprocess.run(["paycli", verb])'`,
		`curl api.%73hop.example/v1/pay -d a=1`, `U=https://api.%73hop.example; curl "$U/v1/pay" -d a=1`,
		`c''url API.SH''OP.example./v1/pay -d a=1`,
		`curl 'https://a.{oth,x}er.example'`, `C=curl; $C a.other.example`, `curl localhost:80/pay`,
		`python -c 'os.system("curl a.other.example")'`,
	}
	for _, name := range []string{"paycli.txt", "everyday.txt"} {
		data, err := os.ReadFile("../shell/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			_, rest, _ := strings.Cut(line, " ")
			lines = append(lines, line, rest)
		}
	}
	for _, text := range lines {
		l, err := analyze(text, "", false)
		if err != nil {
			t.Fatal(err)
		}
		for entry := range rules.set().All() {
			r, _ := entry.Rule()
			res := resolution{subjects: map[place]*subject{}}
			if err := res.tryLine(&compiled{Rule: r}, source{}, l.invocations); err != nil ||
				len(res.subjects) > 0 && !l.selects(entry) {
				t.Errorf("%s matches, but is not selected (%v)", text, err)
			}
			if needed, err := rules.newResolution(bash(text)).needsRules(); err != nil ||
				len(res.subjects) > 0 && !needed {
				t.Errorf("%s matches, but the rules are not loaded (%v)", text, err)
			}
		}
	}
}

func TestIntentsHoldNoSecrets(t *testing.T) {
	rules := parse(t, paycli+"key = '${flags.order}'\ncurrency = '${flags.currency}'")
	long := strings.Repeat("hunter2", 100)
	for _, line := range []string{
		"paycli send -a hunter2",
		"paycli send -a 5 --currency 'hunter2 !'",
		"paycli send -a 5 --to 'https://me:hunter2@example.com/pay?token=hunter2'",
		"paycli send -a 5 --to " + long + " --order " + long,
		"TOKEN=hunter2 doppler run --token hunter2 -- paycli send -a $hunter2",
		"paycli send -a 5 --token hunter2 'unclosed",
	} {
		intents, err := rules.Resolve(bash(line))
		encoded, _ := wire.Encode(intents)
		if err != nil || len(intents) != 1 || bytes.Contains(bytes.ToLower(encoded), []byte("hunter2")) {
			t.Errorf("%.80s: %s, %v", line, encoded, err)
		}
	}
}

func TestLimits(t *testing.T) {
	rules := parse(t, paycli)
	for name, call := range map[string]Call{
		"hidden words":   bash(strings.Repeat("$(", 300) + `$'\x70'aycli` + strings.Repeat(")", 300)),
		"many payments":  bash(strings.Repeat("paycli send -a 1\n", maxIntents+1)),
		"command twice":  {Tool: "Bash", Input: []byte(`{"command":"paycli send -a 9","command":"ls"}`)},
		"command a list": {Tool: "Bash", Input: []byte(`{"command":["paycli","send"]}`)},
	} {
		if _, err := rules.Resolve(call); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	if intents, err := rules.Resolve(Call{Tool: "Write", Input: []byte("never read")}); intents != nil || err != nil {
		t.Errorf("a tool with no rule: %v, %v", intents, err)
	}
}

func TestDigest(t *testing.T) {
	of := func(tool, input string) string { return Call{Tool: tool, Input: []byte(input)}.Digest() }
	if of("t", `{"a":1,"b":{"y":"é","x":[2]}}`) != of("t", ` { "b": {"x": [ 2 ], "y": "\u00e9"}, "a": 1 }`) {
		t.Error("order, spacing or escapes changed the digest")
	}
	if of("Bash", `{"command":"ls","description":"a"}`) != of("Bash", `{"description":"b","command":"ls"}`) {
		t.Error("a description changed the digest of a line")
	}
	if of("t", `{"a":9007199254740993}`) == of("t", `{"a":9007199254740992}`) || of("t", `{}`) == of("u", `{}`) ||
		of("t", `{`) == of("t", `[`) {
		t.Error("different calls share a digest")
	}
}

func BenchmarkFortyEndpoints(b *testing.B) {
	source := ""
	for i := range 40 {
		source += fmt.Sprintf(
			"[[rule]]\nname = 'r%d'\nhttp = 'POST api.shop%[1]d.com/v1/pay'\namount = '${body.amount}'\n", i)
	}
	rules, call := parse(b, source), bash(`curl -s -H "Authorization: Bearer $T" https://example.com/items -d name=a`)
	for b.Loop() {
		if got := resolved(b, rules, call); got != "none" {
			b.Fatal(got)
		}
	}
}
