package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
)

// lastingBinary gives a path at which this program will still be when the host runs it.
func (r *Result) lastingBinary(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if builtByGoRun(self) {
		kept := filepath.Join(dir, "bin", "vaduno-hook"+filepath.Ext(self))
		program, err := os.ReadFile(self)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(kept), 0o700)
		}
		if err == nil {
			err = disk.Replace(kept, program, 0o700)
		}
		if err == nil {
			r.Notes.Add("Copied this program to %s, because 'go run' does not keep its own.", kept)
		}
		return kept, err
	}
	// A package manager's link outlives the versioned file that it points to.
	invoked, err := exec.LookPath(os.Args[0])
	if err == nil && disk.Same(invoked, self) {
		return filepath.Abs(invoked)
	}
	return self, nil
}

// builtByGoRun reports whether a program is in the work folder of go run or in the build cache, which are both
// temporary.
func builtByGoRun(path string) bool {
	dir := filepath.Dir(path)
	name := filepath.Base(dir)
	inWork := name == "exe" && strings.HasPrefix(filepath.Base(filepath.Join(dir, "..", "..")), "go-build")
	return inWork || len(name) == 66 && strings.HasSuffix(name, "-d")
}
