package notify

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Letter is some notices with their destinations. They travel together, because the sender has none of the
// environment that a config is read in.
type Letter struct {
	To      config.Notify `json:"to"`
	Notices []Notice      `json:"notices"`
}

// Outbox is the path of a home. Its folder "notices" has a file for each letter that the sender has yet to take.
type Outbox string

func (o Outbox) path(name string) string { return filepath.Join(string(o), "notices", name) }

const maxLog = 256 << 10

// Post leaves in the outbox those notices that are wanted, and starts the sender unless it runs. It waits for nothing.
// A failure goes to the outbox's log, since it must not change the caller's answer.
func (o Outbox) Post(to config.Notify, notices []Notice) {
	notices = slices.DeleteFunc(slices.Clone(notices), func(n Notice) bool { return !to.Wants(n.Kind) })
	if len(notices) == 0 {
		return
	}
	_ = os.Mkdir(o.path(""), 0o700) // If this fails, so does opening the log below.
	log, err := os.OpenFile(o.path("log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer func() { _ = log.Close() }()
	info, err := log.Stat()
	if err == nil && info.Size() > maxLog {
		_ = os.Truncate(log.Name(), 0)
	}
	if err := o.post(Letter{to, notices}, log); err != nil {
		fmt.Fprintf(log, "%s a notice was not sent: %s\n", time.Now().Format(time.RFC3339), fault.Line(err))
		for _, destination := range Destinations(to) {
			o.Remember(destination, err)
		}
	}
}

func (o Outbox) post(letter Letter, log *os.File) error {
	cmd, err := o.sender(context.Background(), "outbox")
	if err != nil {
		return err
	}
	data, err := wire.EncodeRecord(letter)
	if err != nil {
		return err
	}
	// The letter is not synced, because the caller would have to wait for the disk.
	name := o.path(fmt.Sprintf("%020d-%s", time.Now().UnixNano(), rand.Text()))
	if err := errors.Join(os.WriteFile(name, data, 0o600), os.Rename(name, name+".json")); err != nil {
		return err
	}
	lock := o.Lock()
	if lock == nil {
		return nil
	}
	defer func() { _ = lock.Close() }()
	// The sender inherits the lock, so that further notices start no second sender while it starts up.
	cmd.Stdin, cmd.Stderr = lock, log
	meterctl.Detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

// Lock makes the caller the one sender of the outbox, until it closes the file. It gives nil if there is another.
func (o Outbox) Lock() *os.File {
	lock, err := os.OpenFile(o.path("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil
	}
	if !disk.TryLock(lock, true) {
		_ = lock.Close()
		return nil
	}
	return lock
}

// Take removes the letters from the outbox and gives them, oldest first.
func (o Outbox) Take() (letters []Letter, err error) {
	files, err := os.ReadDir(o.path(""))
	for _, file := range files {
		path := o.path(file.Name())
		if strings.HasSuffix(path, ".json") {
			var letter Letter
			// Only the process that removes a letter sends it, so none is sent twice.
			data, err := os.ReadFile(path)
			if err == nil && os.Remove(path) == nil && wire.DecodeRecord(data, &letter) == nil {
				letters = append(letters, letter)
			}
		}
	}
	return letters, err
}

// ErrNowhere is the error of a test that has no destination.
var ErrNowhere = errors.New("the config sends notices nowhere: give [notify] some urls or a command in " +
	config.FileName)

// Test sends a test to each destination, by the same program and in the same environment as any other notice.
func (o Outbox) Test(ctx context.Context, to config.Notify) (results []Result, err error) {
	if !to.IsSet() {
		return nil, ErrNowhere
	}
	cmd, err := o.sender(ctx, "probe")
	if err != nil {
		return nil, err
	}
	settings, err := wire.EncodeRecord(to)
	if err != nil {
		return nil, err
	}
	cmd.Stdin = bytes.NewReader(settings)
	out, err := cmd.Output()
	if err != nil {
		return nil, fault.Hint(fmt.Errorf("%s could not send the test: %w", cmd.Path, err),
			"install the same version of both programs")
	}
	return results, wire.Decode(out, &results)
}

// sender prepares a run of vaduno-server. A project's settings can set our environment, so nothing of it may choose the
// program, a proxy, a certificate or the owner's command.
func (o Outbox) sender(ctx context.Context, verb string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, err
	}
	server, err := exec.LookPath(filepath.Join(filepath.Dir(self), "vaduno-server"))
	if err != nil {
		return nil, fault.Hint(fmt.Errorf("notices need vaduno-server in %s", filepath.Dir(self)),
			"install both programs with 'go install ./cmd/...'")
	}
	cmd := exec.CommandContext(ctx, server, "send", verb, "--home", string(o))
	cmd.Dir, cmd.Env = string(o), []string{"PATH=/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin"}
	return cmd, nil
}
