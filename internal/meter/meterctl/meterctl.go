// Package meterctl is how vaduno-hook finds, starts and talks to the meter, which lives in vaduno-server. The hook
// links it, so it must not import net/http.
package meterctl

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
)

// The variables by which a process knows that it is metered.
const (
	// AddressVariable holds the meter's URL with the password, like HTTPS_PROXY.
	AddressVariable = "VADUNO_METER"
	// HomeVariable holds the home whose ledger that meter writes to.
	HomeVariable = "VADUNO_METER_HOME"
)

// Dir gives the folder of the meter's files in a home.
func Dir(home string) string { return filepath.Join(home, "meter") }

// Inside reports whether this process runs under a meter of the home.
func Inside(home string) bool {
	return os.Getenv(AddressVariable) != "" && disk.Same(os.Getenv(HomeVariable), home)
}

// Server finds vaduno-server, beside this program or else on PATH.
func Server() (string, error) { return findProgram("vaduno-server") }

func findProgram(name string) (string, error) {
	self, _ := os.Executable()
	path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name))
	if err != nil {
		path, err = exec.LookPath(name)
	}
	if err != nil {
		return "", fault.Hint(errors.New("this needs "+name+", beside this program or on PATH"),
			"install it with 'go install ./cmd/...'")
	}
	return filepath.Abs(path)
}

// Ask runs vaduno-server for doctor, and gives what it printed. It waits long enough for a slow or emulated processor.
func Ask(ctx context.Context, args ...string) ([]byte, error) {
	server, err := Server()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("vaduno-server gave no answer in 30s"))
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, server, args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, 100*time.Millisecond
	out, err := cmd.Output()
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil && stderr.Len() > 0:
		err = errors.New(strings.TrimSpace(stderr.String()))
	}
	return out, err
}

// Ending is how a command ended.
type Ending struct {
	// Status is as a shell would give it.
	Status int
	// Abandoned is set if the front was killed. It is closed when the command ends.
	Abandoned <-chan struct{}
	// interrupted says that Ctrl-C ended it.
	interrupted bool
}
