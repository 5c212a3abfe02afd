//go:build unix

// Package compat_test holds every build to the promises of the release: its Go API, commands, flags, JSON fields,
// config keys and routes keep working, what it stored opens whole, and its hook works with a newer server.
//
// The tests use only the built programs and the exported API. The released programs wrote all of testdata/released:
//
//	go test ./internal/testkit/compat -record
//
// Record again only to cover more of the release, and never to make a failure go away.
package compat_test

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit"
)

const (
	module  = "github.com/vaduno/vaduno-hook"
	release = "1f36c2f"
	// checkout is the top of the repository.
	checkout = "../../.."
	recorded = "testdata/released"
)

var record = flag.Bool("record", false, "write "+recorded+" with the released programs, then test against it")

// scratch is a folder that lasts as long as the tests.
var scratch string

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "compat"))
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// tool runs a build tool in a folder, and gives its output.
func tool(dir string, input []byte, name string, args ...string) ([]byte, error) {
	cmd, stderr := exec.Command(name, args...), &bytes.Buffer{}
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(input), stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, stderr)
	}
	return out, err
}

// build puts both programs of a source tree in a folder, and gives that folder.
func build(source, bin string) string {
	must(tool(source, nil, "go", "build", "-buildvcs=false", "-o", bin+"/", "./cmd/vaduno-hook", "./cmd/vaduno-server"))
	return bin
}

// currentSource gives the checkout. It first lists every folder there, because go test reuses a
// passing result until something that the test itself read has changed.
var currentSource = sync.OnceValue(func() string {
	top := must(filepath.Abs(checkout))
	check(filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != top && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")) {
			return filepath.SkipDir
		}
		return err
	}))
	return top
})

// currentPrograms gives the folder of the programs that the checkout builds.
var currentPrograms = sync.OnceValue(func() string { return build(currentSource(), filepath.Join(scratch, "bin")) })

// edition is the source and the programs of one released commit. Each is made when it is first needed.
type edition struct {
	commit string
	unpack func() (string, error)
	build  func() string
}

func editionOf(commit string) edition {
	e := edition{commit: commit, unpack: sync.OnceValues(func() (string, error) { return unpack(commit) })}
	e.build = sync.OnceValue(func() string { // It does no work when the cached programs are up to date.
		source := must(e.unpack())
		return build(source, filepath.Join(source, "bin"))
	})
	return e
}

// unpack takes a commit's source from git's history. It stays in the user's cache,
// since Go reuses what it has compiled only for source at the same path.
func unpack(commit string) (string, error) {
	source := filepath.Join(must(os.UserCacheDir()), "vaduno-hook-tools", "release-"+commit)
	if _, err := os.Stat(source); err == nil {
		return source, nil
	}
	archive, err := tool(checkout, nil, "git", "-c", "safe.directory=*", "archive", commit)
	if err != nil {
		return "", err
	}
	check(os.MkdirAll(filepath.Dir(source), 0o755))
	draft := must(os.MkdirTemp(filepath.Dir(source), "draft"))
	defer func() { _ = os.RemoveAll(draft) }()
	must(tool(draft, archive, "tar", "-xf", "-"))
	if err := os.Rename(draft, source); !os.IsExist(err) { // Another run may have been quicker.
		check(err)
	}
	return source, nil
}

func (e edition) source(t *testing.T) string {
	t.Helper()
	source, err := e.unpack()
	if err != nil {
		testkit.Skip(t, "needs a git clone whose history has commit %s: %v", e.commit, err)
	}
	return source
}

// programs gives the folder of the edition's programs.
func (e edition) programs(t *testing.T) string {
	t.Helper()
	e.source(t)
	return e.build()
}

var firstRelease = editionOf(release)
