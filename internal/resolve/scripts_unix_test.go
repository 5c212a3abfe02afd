//go:build unix

package resolve

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestAPipeIsNoScript(t *testing.T) {
	p := newProject(t, paycli, nil)
	if err := syscall.Mkfifo(filepath.Join(p.dir, "pipe"), 0o700); err != nil {
		t.Fatal(err)
	}
	p.event("", "python pipe; sh pipe; ./pipe", false, "none")
}
