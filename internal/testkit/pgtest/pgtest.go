//go:build unix

// Package pgtest runs a real PostgreSQL of its own, on a socket in a scratch folder, for tests and benchmarks.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/vaduno/vaduno-hook/internal/testkit"
)

// ErrNotInstalled is the error of [Start] on a machine without PostgreSQL's server.
var ErrNotInstalled = errors.New("needs PostgreSQL's initdb, on PATH or from Debian's postgresql package")

// Server is one cluster.
type Server struct {
	// Bin is the folder of PostgreSQL's programs.
	Bin string

	dir       string
	process   *exec.Cmd
	databases atomic.Int32
}

// New starts a server that lasts as long as the test, or skips the test.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Start()
	if errors.Is(err, ErrNotInstalled) {
		testkit.Skip(t, "%v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Start makes a cluster and starts it.
func Start() (*Server, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = slices.Insert(found, 0, path)
	}
	if len(found) == 0 {
		return nil, ErrNotInstalled
	}
	dir, err := os.MkdirTemp("/tmp", "pg") // A socket's path must be short.
	if err != nil {
		return nil, err
	}
	s := &Server{Bin: filepath.Dir(found[len(found)-1]), dir: dir}
	if os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	out, initErr := s.command("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8",
		"--locale=C", "data").CombinedOutput()
	if initErr != nil {
		err = fmt.Errorf("initdb: %w\n%s", initErr, out)
	}
	if err == nil {
		err = s.Resume()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// nobody is the user that PostgreSQL runs as when the tests run as root, because it refuses to run as root.
const nobody = 65534

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.Bin, name), args...)
	cmd.Dir, cmd.Env = s.dir, []string{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Resume starts a server that is stopped, and waits until it answers.
func (s *Server) Resume() (err error) {
	s.process = s.command("postgres", "-D", "data", "-k", s.dir, "-h", "")
	if err := s.process.Start(); err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if err = Exec(s.url("postgres"), "SELECT 1"); err == nil {
			break
		}
	}
	return err
}

// Crash stops the server at once, with no checkpoint, so that it must recover from its log.
func (s *Server) Crash() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
	}
}

// Close stops the server and deletes its files.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.dir)
}

func (s *Server) url(database string) string {
	return "postgres://test@/" + database + "?host=" + s.dir
}

// Database makes an empty database and gives its URL.
func (s *Server) Database() (string, error) {
	name := fmt.Sprint("db", s.databases.Add(1))
	return s.url(name), Exec(s.url("postgres"), "CREATE DATABASE "+name)
}

// Exec runs SQL in a database.
func Exec(url, sql string) error {
	conn, err := pgx.Connect(context.Background(), url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(context.Background(), sql)
	return errors.Join(err, conn.Close(context.Background()))
}
