//go:build linux || darwin

package process_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/process"
)

func TestAProcessIsSeenUntilItExits(t *testing.T) {
	mark := rand.Text()
	child := exec.Command(os.Args[0], "-test.run=TestTheCaller")
	child.Env = []string{"ROLE=wait", "MARK=" + mark}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = child.Wait() }()
	for process.With("no such "+mark, mark) != child.Process.Pid { // Its variables appear a moment after its start.
		time.Sleep(time.Millisecond)
	}
	if !process.Alive(child.Process.Pid) || process.Alive(0) {
		t.Error("the wrong process is alive")
	}
	_ = child.Process.Kill()
	for process.Alive(child.Process.Pid) {
		time.Sleep(time.Millisecond)
	}
	if process.With(mark) != 0 {
		t.Error("a process that has exited still has its variables")
	}
}

func TestTheCallerIsPastShellsAndWrappers(t *testing.T) {
	switch os.Getenv("ROLE") {
	case "wait":
		time.Sleep(time.Minute)
	case "tell":
		fmt.Print(process.Caller())
		os.Exit(0)
	}
	renamed := t.TempDir() + "/renamed"
	if err := os.Symlink(os.Args[0], renamed); err != nil {
		t.Fatal(err)
	}
	const script = `echo -test.run=TestTheCaller | ROLE=tell xargs "$PROGRAM"; true`
	shell := exec.Command("sh", "-c", script)
	shell.Env = append(os.Environ(), "PROGRAM="+renamed)
	if out, err := shell.Output(); err != nil || string(out) != fmt.Sprint(os.Getpid()) {
		t.Errorf("the caller is %s, and this test is %d: %v", out, os.Getpid(), err)
	}
}
