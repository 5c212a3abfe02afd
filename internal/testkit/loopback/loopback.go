// Package loopback runs a package's tests with loopback as their only network, so that a client that the meter misses
// reaches nobody. The package's TestMain calls [Main], and each test that needs the isolation calls [Programs].
package loopback

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit"
	"github.com/vaduno/vaduno-hook/internal/testkit/build"
)

// programsVariable holds the folder of the built programs. It is set only inside the namespace.
const programsVariable = "VADUNO_TEST_LOOPBACK"

// errExposed says why the tests are not isolated. It is nil when they are.
var errExposed = errors.New("TestMain does not call loopback.Main")

// Main builds the two programs, runs the tests again in a new network namespace, and exits. Where no namespace can be
// made, it runs the tests here, and [Programs] skips.
func Main(m *testing.M) {
	if os.Getenv(programsVariable) != "" {
		errExposed = Raise()
		os.Exit(m.Run())
	}
	code, err := outside(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func outside(m *testing.M) (code int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "vaduno-programs")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := build.Into(dir, build.Hook, build.Server); err != nil {
		return 0, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), programsVariable+"="+dir), os.Stdout, os.Stderr
	errExposed = Start(cmd)
	if errExposed != nil {
		return m.Run(), nil
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), nil
}

// Inside gives the folder of the built programs if this process is in the namespace, and otherwise "".
func Inside() string { return os.Getenv(programsVariable) }

// Alone isolates one test of a package whose TestMain calls [Main] only when it is [Inside]. It runs the test again in
// a namespace, with the programs of a folder, and reports whether the caller is that second run and so must go on.
func Alone(t *testing.T, programs string) bool {
	if Inside() != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			cmd.Args = append(cmd.Args, "-"+f.Name+"="+f.Value.String())
		}
	})
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), programsVariable+"="+programs), t.Output(), t.Output()
	if err := Start(cmd); err != nil {
		testkit.Skip(t, "needs a network namespace: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	return false
}

// Programs gives the folder that holds vaduno-hook and vaduno-server. It skips a test that is not isolated.
func Programs(t testing.TB) string {
	t.Helper()
	if errExposed != nil {
		testkit.Skip(t, "needs a network namespace: %v", errExposed)
	}
	build.WatchSources()
	return os.Getenv(programsVariable)
}
