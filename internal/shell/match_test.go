package shell_test

import (
	"bytes"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func command(words string) shell.Command {
	return shell.Command{
		Words:    strings.Fields(words),
		Flags:    map[string][]string{"amount": {"--amount", "-a"}, "to": {"--to"}},
		Switches: map[string][]string{"dry": {"--dry-run"}},
		Valued:   []string{"--memo", "--profile"},
	}
}

func matches(t testing.TB, line string, opts shell.Options, words ...string) (out []shell.Match) {
	t.Helper()
	invocations, err := shell.Analyze(line, opts)
	if err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	for _, inv := range invocations {
		for _, w := range words {
			if m, ok := inv.Match(command(w)); ok {
				out = append(out, m)
			}
		}
	}
	return out
}

// verdict is "none", "unknown" or the total, as a rule that prices --amount would have it.
func verdict(found []shell.Match) string {
	if len(found) == 0 {
		return "none"
	}
	total := new(big.Rat)
	for _, m := range found {
		amount, ok := new(big.Rat).SetString(m.Flags["amount"].Text)
		if !ok || m.Repeats != "" || m.Doubt != "" {
			return "unknown"
		}
		total.Add(total, amount)
	}
	return total.RatString()
}

func readFile(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The labels in testdata are model-labelled.
func TestLabelledLines(t *testing.T) {
	for row := range bytes.Lines(readFile(t, "lines.jsonl")) {
		var c struct {
			Command string   `json:"command"`
			Accept  []string `json:"accept"`
		}
		if err := wire.Decode(row, &c); err != nil {
			t.Fatal(err)
		}
		for i, label := range c.Accept {
			if amount, ok := strings.CutPrefix(label, "spend:"); ok {
				exact, _ := new(big.Rat).SetString(amount)
				c.Accept[i] = exact.RatString()
			}
		}
		if got := verdict(matches(t, c.Command, shell.Options{}, "paycli send")); !slices.Contains(c.Accept, got) {
			t.Errorf("%q: got %s, want one of %v", c.Command, got, c.Accept)
		}
	}
}

type labelled struct{ want, line string }

func table(t testing.TB, name string) (rows []labelled) {
	t.Helper()
	want := ""
	for line := range strings.SplitSeq(string(readFile(t, name)), "\n") {
		if label, ok := strings.CutPrefix(line, "== "); ok {
			want = label
		} else if line != "" && want != "" {
			rows = append(rows, labelled{want, strings.ReplaceAll(line, "⏎", "\n")})
		}
	}
	return rows
}

func TestPayments(t *testing.T) {
	for _, c := range table(t, "paycli.txt") {
		if got := verdict(matches(t, c.line, shell.Options{}, "paycli send")); got != c.want {
			t.Errorf("%q: got %s, want %s", c.line, got, c.want)
		}
	}
}

var commonRules = []string{
	"aws ec2 run-instances", "aws ec2 purchase-*", "stripe refunds create", "cast send", "vercel buy",
}

func TestEverydayWorkIsFree(t *testing.T) {
	for _, c := range table(t, "everyday.txt") {
		if got := matches(t, c.line, shell.Options{}, commonRules...); len(got) > 0 {
			t.Errorf("%q matches: %+v", c.line, got)
		}
		if got := requests(t, c.line, refunds); len(got) > 0 {
			t.Errorf("%q matches: %+v", c.line, got)
		}
	}
}

func TestLongerSubcommands(t *testing.T) {
	for line, want := range map[string]string{
		"aws ec2 purchase-host-reservation -a 5":            "5",
		`aws --profile "$P" ec2 --debug run-instances -a 5`: "5",
		"aws ec2 purchase-$KIND -a 5":                       "unknown",
		"aws ec2 $ACTION":                                   "unknown",
		"aws $ARGS":                                         "unknown",
		`aws "$SERVICE" run-instances`:                      "unknown",
		"aws-vault exec prod -- aws ec2 run-instances":      "unknown",
		"$AWS ec2 run-instances":                            "unknown",
		"stripe refunds create -a 5\r\n":                    "5",
		"echo a \\\r\ncast send -a 5":                       "5",
		"echo a\r#; cast send -a 5":                         "5",
		"echo \xff; cast send -a 5":                         "5",
	} {
		if got := verdict(matches(t, line, shell.Options{}, commonRules...)); got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}

func show(v shell.Value) string {
	return [...]string{
		shell.Absent: "absent", shell.Known: "=" + v.Text, shell.Unknown: "?" + strings.Join(v.Written, ","),
	}[v.State]
}

func TestValues(t *testing.T) {
	for line, want := range map[string]string{
		"paycli send -a 5":                             "=5 absent absent []",
		"paycli send bob --to x --dry-run 7 -- -v":     "absent =x =true [bob 7 -v]",
		`paycli send -a 5 -a 50 --to "$H"`:             "?5,50 ? absent []",
		"paycli send -a {1,900} --to x":                "?1,900 =x absent [900]",
		"paycli send -a 5 $MORE":                       "?5 ? ? […]",
		"paycli send --dry-run=false":                  "absent absent =false []",
		"paycli send --dry-run --no-dry-run":           "absent absent ?true,false []",
		"paycli send --memo --dry-run":                 "absent absent ?true []",
		"paycli send --to --dry-run":                   "absent =--dry-run ?true []",
		"ssh h paycli send -a 70":                      "?70 ? ? []",
		"mystery paycli send --amount=70 --dry-run":    "?70 ? ?true []",
		`ruby -e 'system("paycli send --amount=7.5")'`: "?7.5 ? ? []",
	} {
		found := matches(t, line, shell.Options{}, "paycli send")
		if len(found) != 1 {
			t.Fatalf("%q: %d matches", line, len(found))
		}
		m := found[0]
		if got := fmt.Sprint(show(m.Flags["amount"]), " ", show(m.Flags["to"]), " ", show(m.Flags["dry"]), " ",
			m.Args); got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}
