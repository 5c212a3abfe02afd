// Package build gives tests and benchmarks the repository's programs.
package build

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/vaduno/vaduno-hook/internal/testkit"
)

// The programs that several packages' tests run, as folders below the top of the repository.
const (
	Hook   = "cmd/vaduno-hook"
	Server = "cmd/vaduno-server"
	Shop   = "examples/cli-agent-hook/shop"
)

// Dir gives a temporary folder that holds the programs.
func Dir(t testing.TB, programs ...string) string {
	t.Helper()
	WatchSources()
	dir := t.TempDir()
	if err := Into(dir, programs...); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Released gives the one file of GoReleaser's output that matches a pattern, or skips the test.
func Released(t testing.TB, pattern string) string {
	t.Helper()
	dist := testkit.Need(t, "VADUNO_TEST_DIST", "the absolute path of GoReleaser's dist folder, as .ci/run does")
	found, err := fs.Glob(os.DirFS(dist), pattern)
	if len(found) != 1 {
		t.Fatalf("want one %s in %s, got %q (%v)", pattern, dist, found, err)
	}
	return filepath.Join(dist, found[0])
}

// Into puts the programs in a folder. A TestMain calls it, and its tests then call [WatchSources].
//
// Each program is linked once, into the checkout's bin/test, and the go command links it again only when its source has
// changed. It takes the compiler's settings from the environment, as go test did, so no package is compiled twice.
// The caller gets copies, because the product notices when a program's file is touched.
func Into(dir string, programs ...string) error {
	shared := filepath.Join(top, "bin", "test")
	if err := os.MkdirAll(shared, 0o755); err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(shared, "lock")).Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := goBuild(shared, programs, nil); err != nil {
		return err
	}
	for _, program := range programs {
		name := path.Base(program)
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		err = errors.Join(err, copyProgram(filepath.Join(shared, name), filepath.Join(dir, name)))
	}
	return err
}

// AsReleased builds programs into a folder with the settings of .goreleaser.yaml, so that a benchmark measures what is
// shipped.
func AsReleased(dir string, programs ...string) error {
	return goBuild(dir, programs, []string{"CGO_ENABLED=0", "GOFLAGS=-trimpath -tags=urfave_cli_no_docs"})
}

func goBuild(dir string, programs, env []string) error {
	cmd := exec.Command("go", "build", "-o", dir+string(os.PathSeparator), "-buildvcs=false", "-ldflags=-s -w")
	cmd.Dir, cmd.Env = top, append(os.Environ(), env...)
	for _, program := range programs {
		cmd.Args = append(cmd.Args, "./"+program)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func copyProgram(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	// A child forked during the write would keep the file open, and running it would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(to, content, 0o755)
}

// WatchSources lists every folder of source, because go test reuses a passing result until something that the test
// itself read has changed. It does not see what is read before the first test starts.
var WatchSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir(top, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || dir == top {
			return nil // A folder that cannot be listed holds no source that was built.
		}
		name := entry.Name()
		if name == "node_modules" || name == "bin" || strings.HasPrefix(name, ".") {
			return filepath.SkipDir
		}
		return nil
	})
})

// top is the top of the repository. It is found before any test can change the working folder.
var top = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()
