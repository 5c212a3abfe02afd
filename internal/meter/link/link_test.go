package link_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProcessIsInsideOnlyItsOwnHomesMeter(t *testing.T) {
	home := t.TempDir()
	t.Setenv(link.HomeVariable, home+string(filepath.Separator)+".")
	t.Setenv(link.AddressVariable, "http://127.0.0.1:1")
	if !link.Inside(home) || link.Inside(t.TempDir()) {
		t.Error("the wrong home is metered")
	}
	if t.Setenv(link.AddressVariable, ""); link.Inside(home) {
		t.Error("a process without an address is metered")
	}
}

func TestEnsureKeepsARunningMeterAndStartsAMissingOne(t *testing.T) {
	t.Setenv("PATH", "")
	home, longAgo := t.TempDir(), time.Now().Add(-24*time.Hour)
	must(t, os.Mkdir(link.Dir(home), 0o700))
	lock, err := os.Create(link.LockFile(home))
	must(t, err)
	must(t, disk.Lock(lock, true))
	must(t, os.Chtimes(lock.Name(), longAgo, longAgo))
	must(t, link.Ensure(t.Context(), home))
	if info, err := lock.Stat(); err != nil || !info.ModTime().After(longAgo.Add(time.Hour)) {
		t.Errorf("the meter was not told of the call: %v", err)
	}
	disk.Abandon(lock)
	if err := link.Ensure(t.Context(), home); link.Running(home) || err == nil || !strings.Contains(err.Error(), "needs vaduno-server") {
		t.Errorf("with no meter and no program: %v", err)
	}
}
