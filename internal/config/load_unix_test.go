//go:build unix

package config

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestPipeDoesNotHang(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{FileName, snapshotName(stamp()), lastValidName} {
		if err := syscall.Mkfifo(filepath.Join(home, name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Load(home)
	if c != nil || err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v, %v", c, err)
	}
}
