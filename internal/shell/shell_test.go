package shell_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

func TestInvocations(t *testing.T) {
	for line, want := range map[string]string{
		"A=1 sudo env B=$X rm -r x >log 2>&1 <in": "/w: rm [-r x] under[sudo env] env[{A 1} {B …}] files[{log " +
			"true} {in false}]",
		"cd a && (cd ../b; ls); ls":    "/w: cd [a]; /w/a: cd [../b]; /w/b: ls []; /w/a: ls []",
		`cd "$HOME/x"; ls; cd $D; ls`:  "/w: cd [~/x]; ~/x: ls []; ~/x: cd […]; …: ls []",
		"cd a | ls; env -C /b ls":      "/w: cd [a]; /w: ls []; /b: ls [] under[env]",
		"{ cd a; } >>log":              "/w: cd [a]; /w:  [] files[{log true}]",
		">f":                           "/w:  [] files[{f true}]",
		"rm {a,b}.txt":                 "/w: rm [a.txt b.txt]",
		"for f in a b; do rm $f; done": "/w: rm [a]; /w: rm [b]",
		"uv run job.py":                "/w: python [job.py] under[uv] script=job.py",
		"npx tsx watch job.ts":         "/w: tsx [watch job.ts] under[npx] script=job.ts",
		"python3 -uc 'print(1)'":       "/w: python3 [-uc print(1)] python=print(1)",
		"node <<< 'go()'":              "/w: node [] javascript=go()",
	} {
		invocations, err := shell.Analyze(line, shell.Options{Dir: "/w"})
		if err != nil {
			t.Fatal(err)
		}
		var all []string
		for _, inv := range invocations {
			text := fmt.Sprintf("%s: %s %v under%v env%v files%v", inv.Dir, inv.Program, inv.Args, inv.Wrappers,
				inv.Env, inv.Redirects)
			if inv.Script.Text != "" {
				text += " script=" + inv.Script.Text
			}
			if inv.Code != nil {
				text += " " + inv.Code.Language + "=" + inv.Code.Text
			}
			all = append(all, strings.NewReplacer(" under[]", "", " env[]", "", " files[]", "").Replace(text))
		}
		if got := strings.Join(all, "; "); got != want {
			t.Errorf("%q:\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestReadScript(t *testing.T) {
	files := map[string]string{
		"/w/pay.sh":     "#!/bin/sh\npaycli send -a \"$1\"\n",
		"/w/sub/two.sh": "../pay.sh 2; ../pay.sh 3",
		"/w/self.sh":    "paycli send -a 1; sh self.sh",
		"/w/job":        "#!/usr/bin/env python3\nimport os\nos.system('paycli send -a 1')\n",
		"/w/notes.sh":   "# paycli send -a 1",
	}
	opts := shell.Options{Dir: "/w", ReadScript: func(dir, name string) (string, bool) {
		text, ok := files[path.Join(dir, name)]
		return text, ok
	}}
	for line, want := range map[string]string{
		"bash pay.sh 5":                    "5",
		"./pay.sh 5":                       "5",
		"source pay.sh 5":                  "5",
		"cd sub && sh two.sh":              "5",
		`./pay.sh "$X"`:                    "unknown",
		"sh self.sh":                       "unknown",
		"./job":                            "unknown",
		"sh notes.sh; sh other":            "none",
		"cat pay.sh":                       "none",
		"doppler run -- ./pay.sh 5":        "unknown",
		strings.Repeat("./pay.sh 1;", 100): "100",
		strings.Repeat("./a.out;", 100) + "./pay.sh 1": "1",
	} {
		if got := verdict(matches(t, line, opts, "paycli send")); got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}

// filled repeats unit until the line is nearly 1 MiB long.
func filled(head, unit, tail string) string {
	return head + strings.Repeat(unit, (shell.MaxLine-100)/len(unit)) + tail
}

func TestPastTheLimitsALineIsSearched(t *testing.T) {
	lines := []string{strings.Repeat("$(", 300) + strings.Repeat(")", 300)}
	for _, unit := range []string{
		"(", "( ", "$(", "{ ", "${a:-", `"$(`, "if ", "eval ", "sudo ", "f() ", "<(", "$((", "time ",
	} {
		lines = append(lines, strings.Repeat(unit, 2500)+"x")
	}
	lines = append(lines, "echo $((1"+strings.Repeat("+1", 5000)+"))")
	doubling := "f0() { :; };"
	for i := range 60 {
		doubling += fmt.Sprintf("f%d() { f%d; f%d; };", i+1, i, i)
	}
	for _, line := range append(lines, doubling+"f60") {
		if got := verdict(matches(t, line, shell.Options{}, "paycli send")); got != "none" {
			t.Errorf("%.20q: got %s", line, got)
		}
		if got := verdict(matches(t, line+` pay\cli 's'end -a 5`, shell.Options{}, "paycli send")); got != "unknown" {
			t.Errorf("%.20q with a payment: got %s", line, got)
		}
	}
	if _, err := shell.Analyze(lines[0]+`; $'\x70'aycli send`, shell.Options{}); !errors.Is(err, shell.ErrTooComplex) {
		t.Errorf("a name that no search would see: %v", err)
	}
	if got := verdict(matches(t, doubling+"f60; a=pay; ${a}cli send -a 5", shell.Options{},
		"paycli send")); got != "unknown" {
		t.Errorf("a costly statement hides the next: got %s", got)
	}
}

func TestLongLinesAreRead(t *testing.T) {
	const pay = "\npaycli send -a 5"
	for _, line := range []string{
		filled("", "echo hello; ", pay),
		filled("", "cd x; rm y\n", pay),
		"cat >f <<EOF\n" + strings.Repeat("paycli send -a 50\n", shell.MaxLine/6) + "EOF" + pay,
		filled("", "echo hello && ", pay),
		filled("", "echo hello >> notes.txt\n", pay),
		filled("", "x=$((x+1)); name=value\n", pay),
		filled("echo", " word", pay),
		filled("python", " -c a", pay),
		filled("env", " A=1", " x"+pay),
		filled("cat >f <<'EOF'\n", "((( $( {\n", "EOF"+pay),
	} {
		if got := verdict(matches(t, line, shell.Options{}, "paycli send")); got != "5" {
			t.Errorf("%.20q: got %s", line, got)
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	for _, c := range append(table(f, "paycli.txt"), table(f, "everyday.txt")...) {
		f.Add(c.line)
	}
	f.Add(`curl -sXPOST 'https://k@api.stripe.com/v1/{refunds,x}?a=%41' -d '{"a":1}' -F a=@b --next -K -`)
	endpoint, _ := request.ParseEndpoint(refunds)
	f.Fuzz(func(t *testing.T, line string) {
		invocations, err := shell.Analyze(line, shell.Options{})
		if err != nil {
			return
		}
		for _, inv := range invocations {
			inv.MatchHTTP(endpoint)
			m, _ := inv.Match(command("paycli send"))
			if v := m.Flags["amount"]; v.State == shell.Known &&
				(m.Doubt != "" || strings.Contains(v.Text, shell.Hole)) {
				t.Errorf("a computed amount is known: %+v", m)
			}
		}
		if after, err := shell.Analyze("paycli send -a 5\n"+line, shell.Options{}); err == nil {
			for _, inv := range after {
				if _, ok := inv.Match(command("paycli send")); ok {
					return
				}
			}
			t.Error("the text hides a payment that comes before it")
		}
	})
}

func BenchmarkAnalyze(b *testing.B) {
	c := command("paycli send")
	for b.Loop() {
		invocations, _ := shell.Analyze(
			`cd app && git commit -m "fix $X" && sudo paycli send -a 5 --to a.example | tail -1`, shell.Options{})
		for _, inv := range invocations {
			inv.Match(c)
		}
	}
}
