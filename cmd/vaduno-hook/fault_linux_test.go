package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	faultVariable = "VADUNO_TEST_FAULT"
	nobody        = 65534
)

// A child of these tests gives itself a fault before it becomes vaduno-hook.
func init() {
	var err error
	switch kind, size, _ := strings.Cut(os.Getenv(faultVariable), "="); kind {
	case "sync":
		err = failWith(unix.EIO, unix.SYS_FSYNC, unix.SYS_FDATASYNC)
	case "space":
		err = failWith(unix.ENOSPC, unix.SYS_PWRITE64)
	case "size":
		n, _ := strconv.ParseUint(size, 10, 64)
		err = unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: n, Max: n})
	case "unprivileged":
		if os.Getuid() == 0 {
			err = syscall.Setuid(nobody)
		}
	}
	if err != nil {
		panic(err)
	}
}

// failWith has the kernel fail some system calls of this process.
func failWith(errno unix.Errno, calls ...uint32) error {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, call := range calls {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(program))); errno != 0 {
		return errno
	}
	return nil
}

func withFault(fault, home string, stdin []byte, command string, args ...string) (string, int) {
	cmd := exec.Command("vaduno-hook", append([]string{command, "--home", home}, args...)...)
	cmd.Env, cmd.Stdin = []string{
		"HOME=" + home, "GORACE=" + os.Getenv("GORACE"), faultVariable + "=" + fault,
	}, bytes.NewReader(stdin)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// spendingAloneIsDenied starts from a home that holds 7, and ends once the fault is gone and nothing has changed.
func spendingAloneIsDenied(t *testing.T, home, fault, cause string, mend func()) {
	t.Helper()
	out, code := withFault(fault, home, eventJSON("Pre", "during", aCent), "hook")
	if code != 2 || !strings.Contains(out, `"permissionDecision":"deny"`) ||
		!strings.Contains(out, "LEDGER_UNAVAILABLE") || !strings.Contains(out, cause) {
		t.Fatalf("%s: exit %d: %s", fault, code, out)
	}
	if out, code := withFault(fault, home, eventJSON("Pre", "free", "ls"), "hook"); code != 0 || out != "{}\n" {
		t.Fatalf("%s: other work gets exit %d: %s", fault, code, out)
	}
	mend()
	succeeds(t, home, nil, "verify")
	if out := succeeds(t, home, nil, "status", "--json"); !strings.Contains(out, `"spent":"0.00","held":"7.00"`) {
		t.Fatalf("%s: %s", fault, out)
	}
}

func homeHoldingSeven(t *testing.T) string {
	home := demoHome(t)
	succeeds(t, home, eventJSON("Pre", "before", "paycli send -a 7 --to a.example"), "hook")
	return home
}

func TestAFullDiskOrAFailedSyncDeniesAndLosesNothing(t *testing.T) {
	t.Parallel()
	for fault, cause := range map[string]string{
		"sync": "input/output error", "space": "no space left", "size=0": "too large", "size=12288": "too large",
	} {
		home, export := homeHoldingSeven(t), filepath.Join(t.TempDir(), "export")
		succeeds(t, home, nil, "export", export)
		if out, code := withFault(fault, home, nil, "hydrate"); code != 1 || !strings.Contains(out, cause) ||
			!strings.Contains(out, "hint: ") {
			t.Fatalf("%s: hydrate: exit %d: %s", fault, code, out)
		}
		spendingAloneIsDenied(t, home, fault, cause, func() {})
		if out, code := withFault(fault, home, eventJSON("Post", "before", "paycli send -a 7 --to a.example"),
			"hook"); code != 0 || !strings.Contains(out, cause) {
			t.Fatalf("%s: settling: exit %d: %s", fault, code, out)
		}
		if out := succeeds(t, home, nil, "status", "--json"); !strings.Contains(out, `"remaining":"13.00"`) {
			t.Fatalf("%s: %s", fault, out)
		}
		for _, args := range [][]string{{"init", "--no-register"}, {"import", export}} {
			fresh := t.TempDir()
			if out, code := withFault(fault, fresh, nil, args[0], args[1:]...); code != 1 ||
				!strings.Contains(out, cause) {
				t.Fatalf("%s: %s: exit %d: %s", fault, args[0], code, out)
			}
			succeeds(t, fresh, nil, args[0], args[1:]...)
			succeeds(t, fresh, nil, "verify")
		}
	}
}

// Room comes a page at a time, so commits fail after some of their pages are written, and as the file grows.
func TestADiskThatKeepsFillingUpHoldsExactlyWhatItAuthorized(t *testing.T) {
	t.Parallel()
	home, authorized, denied := demoHome(t), 0, 0
	for size := 8192; denied < 16; {
		switch out, code := withFault(fmt.Sprint("size=", size), home,
			eventJSON("Pre", fmt.Sprint(authorized, size), aCent), "hook"); {
		case code == 0 && out == "{}\n":
			authorized++
		case code == 2 && strings.Contains(out, "LEDGER_UNAVAILABLE"):
			denied, size = denied+1, size+4096
		default:
			t.Fatalf("exit %d: %s", code, out)
		}
	}
	succeeds(t, home, nil, "verify")
	if held := strings.Count(succeeds(t, home, nil, "entries", "--json"), "\n"); held != authorized || held == 0 {
		t.Fatalf("%d authorized, %d held", authorized, held)
	}
}

func TestAReadOnlyHomeDeniesSpendingAlone(t *testing.T) {
	t.Parallel()
	for _, only := range []string{"", "ledger.db", "head"} {
		home := homeHoldingSeven(t)
		permit := func(write fs.FileMode) {
			err := filepath.WalkDir(home, func(path string, file fs.DirEntry, err error) error {
				mode := fs.FileMode(0o777)
				if only == "" || file.Name() == only {
					mode = 0o555 | write
				}
				return errors.Join(err, os.Chmod(path, mode))
			})
			err = errors.Join(err, os.Chmod(filepath.Dir(home), 0o755))
			if err != nil {
				t.Fatal(err)
			}
		}
		permit(0)
		if out, code := withFault("unprivileged", home, nil, "export", "-"); code != 0 {
			t.Fatalf("a read-only home does not export: %s", out)
		}
		spendingAloneIsDenied(t, home, "unprivileged", "permission denied", func() { permit(0o200) })
	}
}
