// Package build compiles programs as a release does, so that what is measured is what is shipped.
package build

import (
	"fmt"
	"os"
	"os/exec"
)

// Module is the import path of the repository's top.
const Module = "github.com/vaduno/vaduno-hook"

// Programs are the packages of the two programs.
func Programs() []string { return []string{Module + "/cmd/vaduno-hook", Module + "/cmd/vaduno-server"} }

// Into builds packages for one platform into a folder.
func Into(dir, goos, goarch, version string, packages ...string) error {
	cmd := exec.Command("go", append([]string{
		"build", "-o", dir + string(os.PathSeparator), "-trimpath", "-buildvcs=false", "-tags", "urfave_cli_no_docs",
		"-ldflags", "-s -w -X " + Module + "/internal/command.version=" + version,
	}, packages...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building for %s/%s: %w\n%s", goos, goarch, err, out)
	}
	return nil
}
