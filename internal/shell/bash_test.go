package shell_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit"
)

// standIn logs the amount of each payment, letting the last flag win.
const standIn = `#!/bin/sh
sub= amount=0
while [ $# -gt 0 ]; do
	case $1 in
	--help) exit ;;
	-a|--amount) amount=$2; shift ;;
	--profile|--to|--memo|--token) shift ;;
	--amount=*|-a=*) amount=${1#*=} ;;
	-a*) amount=${1#-a} ;;
	--) break ;;
	-*) ;;
	*) sub=${sub:-$1} ;;
	esac
	[ $# -gt 0 ] && shift
done
[ "$sub" != send ] || echo "$amount" >> LOG
`

// TestAgainstBash checks the labels themselves: with only harmless tools to run, bash never pays more than a line's
// label says.
func TestAgainstBash(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil || testing.Short() {
		t.Skip("needs bash, and a few seconds")
	}
	bin := t.TempDir()
	log := filepath.Join(bin, "log")
	for _, tool := range strings.Fields(
		"bash sh env timeout nice nohup stdbuf setsid cat tee chmod mv xargs seq find awk true which") {
		path, err := exec.LookPath(tool)
		if err != nil { // macOS lacks some of them, and its bash is too old to compare with.
			testkit.Skip(t, "needs %s", tool)
		}
		must(t, os.Symlink(path, filepath.Join(bin, tool)))
	}
	must(t, os.WriteFile(filepath.Join(bin, "paycli"), []byte(strings.Replace(standIn, "LOG", "'"+log+"'", 1)), 0o700))
	paying := 0
	for _, c := range table(t, "paycli.txt") {
		// `command -p` would look for the program outside the stand-in's folder.
		if strings.HasPrefix(c.line, "command -p") {
			continue
		}
		must(t, os.WriteFile(log, nil, 0o600))
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		cmd := exec.CommandContext(ctx, bash, "--norc", "-c", c.line)
		cmd.Dir = t.TempDir()
		cmd.Env = []string{"PATH=" + bin, "HOME=" + cmd.Dir, "SHELL=" + bash}
		cmd.WaitDelay = time.Second
		_, _ = cmd.CombinedOutput() // many lines name tools that are not there
		cancel()
		data, err := os.ReadFile(log)
		must(t, err)
		paid := 0
		for amount := range strings.FieldsSeq(string(data)) {
			n, _ := strconv.Atoi(amount)
			paid += n
		}
		if len(data) == 0 {
			continue
		}
		if paying++; c.want != "unknown" && c.want != strconv.Itoa(paid) {
			t.Errorf("%q paid %d, but is labelled %s", c.line, paid, c.want)
		}
	}
	if t.Logf("%d lines paid", paying); paying < 100 {
		t.Error("the stand-in is not being run")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
