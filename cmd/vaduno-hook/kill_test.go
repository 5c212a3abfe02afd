package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var kills = flag.Int("kills", 200, "how many hooks to kill; a tenth as many of each other command")

const aCent = "paycli send -a 0.01 --to a.example"

// killer kills runs of the binary at random moments of their lives.
type killer struct {
	*testing.T
	random *rand.Rand
	// life follows how long a run takes on this machine: about one in four gets to finish.
	life             time.Duration
	killed, finished int
}

func newKiller(t *testing.T) *killer {
	return &killer{T: t, random: rand.New(rand.NewPCG(1, 2)), life: 10 * time.Millisecond}
}

// run gives what the command printed before it ended.
func (k *killer) run(home string, stdin []byte, command string, args ...string) string {
	var out bytes.Buffer
	cmd := exec.Command("vaduno-hook", append([]string{command, "--home", home}, args...)...)
	cmd.Env = []string{"HOME=" + home, "GORACE=" + os.Getenv("GORACE")}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &out, &out
	if err := cmd.Start(); err != nil {
		k.Fatal(err)
	}
	timer := time.AfterFunc(k.life/3+time.Duration(k.random.Int64N(int64(k.life))), func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait()
	timer.Stop()
	switch cmd.ProcessState.ExitCode() {
	case -1:
		k.killed, k.life = k.killed+1, k.life*21/20
	case 0:
		k.finished, k.life = k.finished+1, k.life*17/20
	default:
		k.Fatalf("%s failed after a kill: %s", command, &out)
	}
	return out.String()
}

func succeeds(t *testing.T, home string, stdin []byte, command string, args ...string) string {
	t.Helper()
	out, code := inHome(home, stdin, command, args...)
	if code != 0 {
		t.Fatalf("%s %s: exit %d: %s", command, args, code, out)
	}
	return out
}

func TestKilledHooksLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	home, k := t.TempDir(), newKiller(t)
	config := bytes.Replace(demoConfig, []byte(`"20.00"`), []byte(`"20000.00"`), 1)
	if err := os.WriteFile(filepath.Join(home, "vaduno.toml"), config, 0o600); err != nil {
		t.Fatal(err)
	}
	succeeds(t, home, nil, "init", "--no-register")
	acknowledged := map[string]string{}
	for i := 0; k.killed < *kills || len(acknowledged) < 10; i++ {
		id := fmt.Sprint("call", i)
		if k.run(home, eventJSON("Pre", id, aCent), "hook") == "{}\n" {
			acknowledged[id] = ""
			if k.run(home, eventJSON("Post", id, aCent), "hook") == "{}\n" {
				acknowledged[id] = "executed"
			}
		}
	}
	succeeds(t, home, eventJSON("Pre", "last", aCent), "hook")
	succeeds(t, home, nil, "verify")
	entries := succeeds(t, home, nil, "entries", "--json")
	for id, state := range acknowledged {
		if !strings.Contains(entries, `"`+id+`","session_id":"session","tool":"Bash","state":"`+state) {
			t.Errorf("%s was acknowledged (%s) and is lost", id, state)
		}
	}
	t.Logf("%d killed, %d finished, %d payments acknowledged, %d more held", k.killed, k.finished, len(acknowledged),
		strings.Count(entries, "\n")-1-len(acknowledged))
}

func TestKilledBuildsLeaveTheOldLedgerOrTheNew(t *testing.T) {
	t.Parallel()
	source, export := demoHome(t), filepath.Join(t.TempDir(), "export")
	succeeds(t, source, eventJSON("Pre", "a", "paycli send -a 7 --to a.example"), "hook")
	succeeds(t, source, nil, "export", export)
	holds := func(home, held string) {
		t.Helper()
		if out := succeeds(t, home, nil, "status", "--json"); !strings.Contains(out, `"held":"`+held+`"`) {
			t.Fatal(out)
		}
	}
	tidy := func(home string) {
		t.Helper()
		for _, pattern := range []string{"ledger.db.draft", "ledger.db.new", ".head.*"} {
			if left, _ := filepath.Glob(filepath.Join(home, pattern)); left != nil {
				t.Fatalf("left behind: %s", left)
			}
		}
	}
	configured := func() string {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, "vaduno.toml"), demoConfig, 0o600); err != nil {
			t.Fatal(err)
		}
		return home
	}
	for k := newKiller(t); k.killed < *kills/10; {
		k.run(source, nil, "hydrate")
		holds(source, "7.00")
	}
	succeeds(t, source, nil, "hydrate")
	tidy(source)
	for k := newKiller(t); k.killed < *kills/10; {
		home := configured()
		k.run(home, nil, "init", "--no-register")
		succeeds(t, home, nil, "init", "--no-register")
		holds(home, "0.00")
		tidy(home)
	}
	for k := newKiller(t); k.killed < *kills/10; {
		home := configured()
		k.run(home, nil, "import", export)
		if out, code := inHome(home, nil, "import", export); code != 0 &&
			!strings.Contains(out, "already has a ledger") {
			t.Fatal(out)
		}
		holds(home, "7.00")
		tidy(home)
	}
}
