package resolve

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit"
)

var (
	generatedLines = flag.Int("lines", 300, "how many generated shell lines to run under bash")
	generatedSeed  = flag.Uint64("seed", 1, "the seed of those lines")
)

// loggingStandIn writes the amount of each payment to descriptor 3, letting the last flag win.
const loggingStandIn = `#!/bin/sh
[ "$1" = send ] || exit 0
while [ $# -gt 1 ]; do
	shift
	case $1 in
	-a|--amount) amount=$2; [ $# -gt 1 ] && shift ;;
	--amount=*) amount=${1#*=} ;;
	--to) [ $# -gt 1 ] && shift ;;
	esac
done
echo "$amount" >&3
`

// grammar makes shell lines that always end. In a form, LIST is any list of commands and PAY a simple payment.
// 'LIST' and "LIST" are a list quoted in that way, and NAME is a name that no other form uses.
type grammar struct {
	*rand.Rand
	names int
}

func (g *grammar) oneOf(forms ...string) string { return forms[g.IntN(len(forms))] }

// mostly gives one of the plain forms, which should be priced, and now and then one that may well be unknown.
func (g *grammar) mostly(plain, tricky []string) string {
	if g.IntN(6) == 0 {
		return g.oneOf(tricky...)
	}
	return g.oneOf(plain...)
}

func (g *grammar) pay() string {
	wrapper := g.mostly(
		[]string{
			"", "", "", "env ", "env A=1 ", "A=1 ", "timeout 9 ", "nice -n 1 ", "nohup ", "command ", "time ",
			"env -u A nice ", "2>/dev/null ",
		},
		[]string{
			"stdbuf -oL ", "setsid ", "builtin command ", "eval ", "command -- ", "timeout -s KILL 9 ", "env -- ",
			"$EMPTY ", "time -p ", "echo ", "! ",
		})
	program := g.mostly(
		[]string{
			"paycli send", "paycli send", `"paycli" 'send'`, `pay\cli send`, `p'ay'cli se"nd"`, "paycli \\\n send",
		},
		[]string{
			`$'pay\x63li' send`, "{paycli,send}", "paycli $SUB", "$(echo paycli) send", "paycli ${EMPTY:-send}",
			`"$(command -v paycli)" send`, "paycli {send,}", "paycli s{e..e}nd",
		})
	amount := g.mostly(
		[]string{"-a N", "--amount N", "--amount=N", `-a "N"`, "-a 'N'0", `-a N\0`, "--to x -a N", "-a N --to 'a b'"},
		[]string{
			"-a N$ZERO", `-a "N${ZERO}"`, "-a $((N*2))", "-a N -a N0", "-a N $MORE", `-a N --to $SPLIT`, "-a N`echo 0`",
			"{-a,N}", "-a N --to {x,-a,99}", `-a $'N\x30'`, `-a N "$@"`, "-a N --to $(echo x -a 99)",
		})
	return wrapper + program + " " + strings.ReplaceAll(amount, "N", strconv.Itoa(1+g.IntN(9)))
}

func (g *grammar) list(depth int) string {
	if depth == 0 {
		return g.oneOf(g.pay(), g.pay(), g.pay(), "true", "false")
	}
	form := g.mostly([]string{
		"PAY", "LIST; LIST", "LIST\nLIST", "LIST && LIST", "LIST || LIST", "PAY | PAY", "PAY & LIST", "( LIST )",
		"{ LIST; } 2>&1",
		"if LIST; then LIST; else LIST; fi", "case a in a) LIST;; *) LIST;; esac",
		"case a in a) LIST;& b) LIST;;& *) LIST;; esac",
		`echo "$( LIST )"`, "NAME=$( LIST )", "echo `PAY`", "cat <( LIST )", ": ${EMPTY:-$( LIST )}",
		"[[ -n $( LIST ) ]]", ": $(( $( LIST ) + 0 ))",
		"bash -c 'LIST'", `sh -c "LIST"`, `env bash -ec 'LIST' x -a 99`, "{ cat <<NAME\n$( PAY )\nNAME\n}",
		"{ cat <<'NAME'\nPAY\nNAME\n}", "cat <<< $( LIST )",
		"echo 'LIST'", "{ : # PAY\nLIST; }", "echo a#b; LIST", "for i in a b c; do LIST; done",
		"( exec paycli send -a 3 )", "cat < /dev/null$( PAY )",
	}, []string{
		"for i in {1..3}; do LIST; done", "for i in $SPLIT; do LIST; done",
		"for ((NAME=0; NAME<2; NAME++)); do LIST; done", "for i in a b; do LIST; continue; done",
		"NAME=; while [ \"$NAME\" != xx ]; do NAME=x$NAME; LIST; done",
		"NAME=; until LIST; [ \"$NAME\" ]; do NAME=x; done", "seq 2 | while read i; do LIST; done",
		"NAME() { LIST; }; NAME; NAME", "function NAME { LIST; }; NAME | NAME",
		"NAME() { \"$@\"; \"$@\"; }; NAME paycli send -a 4", "eval 'LIST'", `eval "LIST"`,
		"( trap 'LIST' EXIT )", "( trap 'PAY' ERR; false; false )", "echo 'LIST' | bash", "bash <<< 'LIST'",
		"{ bash <<'NAME'\nLIST\nNAME\n}", "{ cat <<NAME | sh\nPAY\nNAME\n}",
		"seq 3 | xargs -n1 paycli send -a", "seq 2 | xargs -I@ bash -c 'LIST'",
		"find . . -maxdepth 0 -exec paycli send -a 2 ';'", "source <(echo 'LIST')",
		"echo 'LIST' > NAME; bash NAME; . ./NAME", "NAME='PAY'; $NAME; eval \"$NAME\"",
		"NAME=(paycli send -a 5); \"${NAME[@]}\"", "( set -- paycli send -a 6; \"$@\" )",
		"bash -c '\"$0\" \"$@\"; \"$0\" \"$@\"' paycli send -a 7",
		"{ shopt -s expand_aliases; alias NAME='PAY'\n eval NAME; eval NAME; }", "echo {a,b}$( PAY )",
		"env -S 'paycli send -a 8'", "{ coproc { LIST; }; wait; }",
		"( paycli() { command paycli \"$@\" -a 99; }; PAY )", "NAME='a[$(paycli send -a 9)]'; : $((NAME + NAME))",
	})
	g.names++
	form = strings.ReplaceAll(form, "NAME", fmt.Sprint("n", g.names))
	single := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	double := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	var line strings.Builder
	for form != "" {
		hole, text := form[:1], form[:1]
		switch {
		case strings.HasPrefix(form, "'LIST'"):
			hole, text = "'LIST'", single(g.list(g.IntN(depth)))
		case strings.HasPrefix(form, `"LIST"`):
			hole, text = `"LIST"`, `"`+double.Replace(g.list(g.IntN(depth)))+`"`
		case strings.HasPrefix(form, "'PAY'"):
			hole, text = "'PAY'", single(g.pay())
		case strings.HasPrefix(form, "LIST"):
			hole, text = "LIST", g.list(g.IntN(depth))
		case strings.HasPrefix(form, "PAY"):
			hole, text = "PAY", g.pay()
		}
		line.WriteString(text)
		form = form[len(hole):]
	}
	return line.String()
}

// paidByBash runs a line with only harmless tools in reach, and waits for all that it starts.
func paidByBash(t *testing.T, bin, line string) (paid policy.Amount) {
	log, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(bin, "bash"), "--norc", "-c", line)
	cmd.Dir, cmd.ExtraFiles = bin+"/work", []*os.File{w}
	cmd.Env = []string{"PATH=" + bin, "HOME=" + cmd.Dir, "SUB=send", "ZERO=0", "MORE=-a 99", "SPLIT=x -a 99"}
	_ = cmd.Run() // A line may fail, and still pay.
	_ = w.Close()
	amounts, err := io.ReadAll(log)
	if _ = log.Close(); err != nil || ctx.Err() != nil {
		t.Fatalf("%q did not end: %v", line, err)
	}
	for amount := range strings.FieldsSeq(string(amounts)) {
		n, _ := policy.ParseAmount(amount)
		paid += n
	}
	return paid
}

func TestGeneratedLinesNeverPayMoreThanWasReserved(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	for _, tool := range strings.Fields("bash sh env timeout nice nohup stdbuf setsid cat xargs seq find") {
		path, err := exec.LookPath(tool)
		if err != nil { // macOS lacks some of them, and its bash is too old to compare with.
			testkit.Skip(t, "needs %s", tool)
		}
		if err := os.Symlink(path, filepath.Join(bin, tool)); err != nil {
			t.Fatal(err)
		}
	}
	if os.Mkdir(bin+"/work", 0o700) != nil || os.WriteFile(bin+"/paycli", []byte(loggingStandIn), 0o700) != nil {
		t.Fatal("the stand-in cannot be written")
	}
	rules, g := parse(t, paycli), &grammar{Rand: rand.New(rand.NewPCG(*generatedSeed, 0))}
	unknown, paying := 0, 0
lines:
	for range *generatedLines {
		line := g.list(1 + g.IntN(3))
		intents, err := rules.Resolve(bash(line))
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		var reserved policy.Amount
		for _, in := range intents {
			if reserved += in.Amount; in.Unknown || in.Deny != "" {
				unknown++
				continue lines
			}
		}
		paid := paidByBash(t, bin, line)
		if paid > reserved {
			t.Errorf("bash paid %s and %s was reserved: %q", paid, reserved, line)
		}
		if paid > 0 {
			paying++
		}
	}
	if t.Logf("of %d lines, %d were unknown, and %d were priced and paid", *generatedLines, unknown,
		paying); paying < *generatedLines/5 {
		t.Error("too few lines put a price to the test")
	}
}
