package meterctl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/process"
)

// Folder holds the files of one session's meter: where it listens, the session's variables, and the roots that the
// session trusts. It is removed when the session is over.
type Folder string

const (
	// sessionsDir, in the meter's folder, holds a [Folder] for each session.
	sessionsDir = "open"
	// lockFile is locked for as long as the meter runs.
	lockFile = "lock"
	// turnFile is locked by the one process that may start the meter, end it or remove its folder.
	turnFile   = "turn"
	recordFile = "address"
	// addressesFile lists every address that the session has had.
	addressesFile = "addresses"
	// hostFile holds the id of the host's process, or 0 once the session has ended. It is missing if that is not known.
	hostFile = "host"
)

// SessionFolders gives the sessions in a meter's folder, whether or not their meters run.
func SessionFolders(dir string) (folders []Folder) {
	entries, _ := os.ReadDir(filepath.Join(dir, sessionsDir))
	for _, entry := range entries {
		folders = append(folders, Folder(filepath.Join(dir, sessionsDir, entry.Name())))
	}
	return folders
}

func (f Folder) file(name string) string { return filepath.Join(string(f), name) }

// Record says how to reach a meter. It is kept when the meter is started again, for the jobs that have its address.
type Record struct {
	// Address takes the proxy's connections by TCP, and orders by UDP.
	Address string
	// Call begins each order, and Response each reply. Another program that takes the port cannot know Response.
	Call, Response string
	Session        string
}

// Record gives what the folder's meter last wrote, or the zero Record.
func (f Folder) Record() Record {
	content, _ := disk.Head(f.file(recordFile), 1<<16)
	var lines [4]string
	copy(lines[:], strings.SplitN(string(content), "\n", len(lines)))
	return Record{lines[0], lines[1], lines[2], lines[3]}
}

// Occupy makes this process the folder's meter and writes its record. It stays so until the returned file is closed.
func (f Folder) Occupy(r Record) (*os.File, error) {
	lock, err := os.OpenFile(f.file(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := disk.Lock(lock, true); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	disk.Sign(lock)
	addresses := slices.Compact(slices.Sorted(slices.Values(append(f.Addresses(), r.Address))))
	_ = keep(f.file(addressesFile), []byte(strings.Join(addresses, "\n"))) // The meter works without this list.
	record := strings.Join([]string{r.Address, r.Call, r.Response, r.Session}, "\n")
	return lock, keep(f.file(recordFile), []byte(record))
}

// Addresses gives every address that the session's commands have been given. Running jobs may still use any of them.
func (f Folder) Addresses() []string {
	content, _ := os.ReadFile(f.file(addressesFile))
	return strings.Fields(string(content))
}

// Running reports whether the meter's process exists. It may be stopped or stuck.
func (f Folder) Running() bool {
	lock, err := os.Open(f.file(lockFile))
	if err != nil {
		return false
	}
	defer func() { _ = lock.Close() }()
	return !disk.TryLock(lock, false)
}

// PID gives the id of the running meter's process, or 0 if that is not certain.
func (f Folder) PID() int {
	holders := disk.Holders(f.file(lockFile))
	if len(holders) == 1 && f.Running() {
		return holders[0]
	}
	return 0
}

// End tells the meter to settle and leave, even if it is stopped. It kills one that still runs after grace.
func (f Folder) End(grace time.Duration) error {
	pid := f.PID()
	meter, err := os.FindProcess(pid)
	if pid != 0 && err == nil {
		_ = meter.Signal(syscall.SIGTERM)
		resume(meter)
		if !f.awaitExit(grace) {
			_ = meter.Kill()
		}
	}
	if !f.awaitExit(time.Second) {
		return fmt.Errorf("the meter at %s could not be ended", f.Record().Address)
	}
	return nil
}

func (f Folder) awaitExit(limit time.Duration) bool {
	for began := time.Now(); f.Running(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > limit {
			return false
		}
	}
	return true
}

// Host gives the id of the host's process, which is 0 once the session has ended.
func (f Folder) Host() (pid int, known bool) {
	content, _ := os.ReadFile(f.file(hostFile))
	pid, err := strconv.Atoi(string(content))
	return pid, err == nil
}

// HasEnded reports whether the session said that it has ended, or its host has exited.
func (f Folder) HasEnded() bool {
	host, known := f.Host()
	return known && !process.Alive(host)
}

// Release says that the session has ended. Without that, its meter waits for the host's process to end.
func (f Folder) Release() { _ = os.WriteFile(f.file(hostFile), []byte("0"), 0o600) }

// ForgetHost makes the host unknown again, for a session that goes on after it seemed to have ended.
func (f Folder) ForgetHost() { _ = os.Remove(f.file(hostFile)) }

// whileLocked runs do while no other process starts the meter or clears the folder away. It makes the folder if need
// be.
func (f Folder) whileLocked(ctx context.Context, do func() error) error {
	for ; ; time.Sleep(5 * time.Millisecond) {
		turn, err := f.openTurn()
		if err != nil {
			return err
		}
		if disk.TryLock(turn, true) && IsNamed(turn) {
			defer func() { _ = turn.Close() }()
			return do()
		}
		_ = turn.Close()
		if ctx.Err() != nil {
			return errors.New("another process is still starting the meter")
		}
	}
}

func (f Folder) openTurn() (*os.File, error) {
	sessions := filepath.Dir(string(f))
	for _, dir := range []string{filepath.Dir(sessions), sessions, string(f)} { // The home itself is never made here.
		err := os.Mkdir(dir, 0o700)
		if err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
	}
	return os.OpenFile(f.file(turnFile), os.O_RDONLY|os.O_CREATE, 0o600)
}

// IsNamed reports whether an open file is still the one that its name leads to.
func IsNamed(file *os.File) bool {
	own, _ := file.Stat()
	named, err := os.Stat(file.Name())
	return err == nil && os.SameFile(own, named)
}

// ClearIf removes the folder if its meter does not run, nobody is starting it, and over then reports true.
func (f Folder) ClearIf(over func() bool) {
	turn, err := os.Open(f.file(turnFile))
	if err != nil {
		return
	}
	defer func() { _ = turn.Close() }()
	if !disk.TryLock(turn, true) || !IsNamed(turn) || f.Running() || !over() {
		return
	}
	// The folder is moved first, so that a session which starts again gets a new one and not half of this.
	gone := string(f) + ".gone"
	if os.Rename(string(f), gone) != nil { // Windows moves no folder with an open file.
		_ = turn.Close()
		gone = string(f)
	}
	_ = os.RemoveAll(gone)
}
