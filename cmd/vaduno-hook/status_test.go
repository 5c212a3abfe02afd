package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

func TestAStuckLedgerHoldsUpNeitherASessionNorItsStatusLine(t *testing.T) {
	t.Parallel()
	home := demoHome(t)
	// bbolt takes the lock that a writer would, on any platform.
	squatter, err := bbolt.Open(filepath.Join(home, "lock"), 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close() //nolint:errcheck // nothing was written
	if out, code := inHome(home, []byte(`{"hook_event_name":"SessionStart"}`), "hook"); code != 0 ||
		!strings.Contains(out, "shows the budget") {
		t.Errorf("exit %d: %s", code, out)
	}
	if out, code := inHome(home, eventJSON("Pre", "1", "vaduno-hook unfreeze"), "hook"); code != 2 ||
		!strings.Contains(out, "PROTECTED") {
		t.Errorf("exit %d: %s", code, out)
	}

	silent, unused, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unused.Close() //nolint:errcheck // nothing was written
	line := exec.Command("vaduno-hook", "status", "--line", "--home", home)
	line.Env, line.Stdin = []string{"HOME=" + home}, silent
	if out, err := line.Output(); err != nil || string(out) != "vaduno: busy\n" {
		t.Errorf("%v: %s", err, out)
	}
}
