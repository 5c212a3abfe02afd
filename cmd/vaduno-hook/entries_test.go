package main

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

func TestCSVCellsAreNeverFormulas(t *testing.T) {
	home := demoHome(t)
	if out, _ := inHome(home, nil, "entries", "--csv"); !strings.HasPrefix(out, "id,") ||
		strings.Count(out, "\n") != 1 {
		t.Fatalf("with no entries: %q", out)
	}
	cells := map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "＝1": "'＝1",
		"\t=1": `\t=1`, "\r=1": `\r=1`, "a\n=1": `a\n=1`, "a;=1": "a;'=1", `a","=1`: `a","=1`, "a-b é": "a-b é",
	}
	for id := range cells {
		inHome(home, eventJSON("Pre", id, "paycli send -a 1.5 --to a.example"), "hook")
	}
	out, _ := inHome(home, nil, "entries", "--csv")
	rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	if err != nil || len(rows) != len(cells)+1 {
		t.Fatalf("%v: %s", err, out)
	}
	id, amount := slices.Index(rows[0], "tool_use_id"), slices.Index(rows[0], "amount")
	for given, want := range cells {
		if !slices.ContainsFunc(rows, func(row []string) bool { return row[id] == want && row[amount] == "1.50" }) {
			t.Errorf("%q is not shown as %q:\n%s", given, want, out)
		}
	}
}

func TestNoCommandPutsAPayloadsControlCodesOnATerminal(t *testing.T) {
	const codes = "MARK\x1b[2J\a\x7f\u009b31m\u0085\u202e\u2066\u200f\u2028\U000e0041"
	home := demoHome(t)
	shown := 0
	check := func(what, out string) {
		t.Helper()
		if !utf8.ValidString(out) ||
			strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("%s printed %q", what, out)
		}
		if strings.Contains(strings.ToUpper(out), "MARK") {
			shown++
		}
	}
	// The payloads hold the characters themselves wherever JSON allows, and a byte that is not UTF-8.
	raw := strings.NewReplacer(`\u007f`, "\x7f", `\u009b`, "\x9b\u009b", `\u202e`, "\u202e")
	payload := func(event, id, amount string) []byte {
		return []byte(raw.Replace(string(eventJSON(event, id+codes, "paycli send -a "+amount+" --to '"+codes+"'"))))
	}
	for _, p := range [][]byte{
		payload("Pre", "a", "1"), payload("Pre", "a", "1"), payload("Pre", "b", "9"), payload("Pre", "c", "99"),
		payload("Post", "d", "2"),
	} {
		out, _ := inHome(home, p, "hook")
		check("hook", out)
		var reply struct {
			Message  string            `json:"systemMessage"`
			Specific map[string]string `json:"hookSpecificOutput"`
		}
		line, _, _ := strings.Cut(out, "\n")
		if err := wire.Decode([]byte(line), &reply); err != nil {
			t.Fatal(err)
		}
		check("the host", reply.Message+reply.Specific["permissionDecisionReason"])
		inHome(home, p, "observe")
	}
	for _, args := range [][]string{
		{"entries"}, {"log"}, {"status"}, {"approvals"}, {"check"}, {"replay", home + "/observed.jsonl"},
		{"suggest", home + "/observed.jsonl"},
		{"export", "-"}, {"release", "pay_4"}, {"release", codes},
	} {
		for _, args := range [][]string{args, append(slices.Clone(args), "--json")} {
			out, _ := inHome(home, payload("Pre", "e", "99"), args[0], args[1:]...)
			check(strings.Join(args, " "), out)
		}
	}
	out, _ := inHome(home, nil, "entries", "--csv")
	if check("entries --csv", out); shown < 15 {
		t.Errorf("only %d outputs showed the payload's text", shown)
	}
}
