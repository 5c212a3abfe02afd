package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// longHome is a demo home with a thousand payments of long ago.
func longHome(t *testing.T) string {
	home := demoHome(t)
	_, err := ledger.Update(t.Context(), bolt.New(home), func(tx *ledger.Tx) (bool, error) {
		for i := range 1000 {
			line := ledger.Line{
				Intent: policy.Intent{Amount: policy.Unit, Currency: "USD", Merchant: fmt.Sprintf("%0100d.example", i)},
			}
			e := ledger.Entry{
				ID: tx.NextID("pay"), ToolUseID: fmt.Sprint(i), State: ledger.Executed, At: time.Unix(1e9, 0).UTC(),
				Lines: []ledger.Line{line},
			}
			tx.Append(ledger.Event{At: e.At, Kind: "entry.executed", Entry: &e})
		}
		return true, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return home
}

// hasLedgerOpen reports whether a process is inside a transaction.
func hasLedgerOpen(pid int) bool {
	files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	for _, file := range files {
		if target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", pid, file.Name())); strings.HasSuffix(target,
			"/ledger.db") {
			return true
		}
	}
	return false
}

// suspendWhileReading stops a process inside a transaction. It reports false if the process ended first.
func suspendWhileReading(p *os.Process) bool {
	state := func() string {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid))
		return string(stat[bytes.LastIndexByte(stat, ')')+2])
	}
	for state() != "Z" {
		if hasLedgerOpen(p.Pid) {
			for _ = p.Signal(syscall.SIGSTOP); state() != "T" && state() != "Z"; {
				time.Sleep(time.Millisecond)
			}
			if hasLedgerOpen(p.Pid) {
				return true
			}
			_ = p.Signal(syscall.SIGCONT)
		}
	}
	return false
}

func TestAReaderThatIsSuspendedOrNotReadKeepsNoPaymentWaiting(t *testing.T) {
	t.Parallel()
	home, calls := longHome(t), 0
	for _, line := range []string{"log", "entries --csv", "export -", "report --csv", "verify"} {
		start := func(stdout io.Writer) *exec.Cmd {
			cmd := exec.CommandContext(t.Context(), "vaduno-hook", append(strings.Fields(line), "--home", home)...)
			cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + home}, stdout, t.Output()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			return cmd
		}
		pay := func() {
			for range 3 { // Three commits write over pages of the state that the reader has.
				calls++
				succeeds(t, home, eventJSON("Pre", fmt.Sprint("call", calls), aCent), "hook")
			}
		}

		suspended := start(nil)
		for tries := 0; !suspendWhileReading(suspended.Process); tries++ {
			if err := suspended.Wait(); err != nil || tries == 200 {
				t.Fatalf("%s was never caught reading: %v", line, err)
			}
			suspended = start(nil)
		}
		pay()
		_ = suspended.Process.Signal(syscall.SIGCONT)
		if err := suspended.Wait(); err != nil {
			t.Errorf("%s, resumed: %v", line, err)
		}

		r, w := io.Pipe()
		unread := start(w)
		_, _ = r.Read(make([]byte, 1))
		pay()
		go io.Copy(io.Discard, r) //nolint:errcheck // it ends when the pipe is closed
		if err := unread.Wait(); w.Close() != nil || err != nil {
			t.Errorf("%s, read late: %v", line, err)
		}
	}
}
