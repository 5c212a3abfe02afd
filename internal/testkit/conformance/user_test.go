//go:build unix && !race

package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
)

func TestMain(m *testing.M) { loopback.Main(m) }

// server has both of the characters with which hosts join a server's name to a tool's.
const server = "my_corner-shop"

// rules read each payment's id from its output, so an entry that has one was settled from the tool's own answer.
const rules = `
[[rule]]
name = "paycli"
command = "paycli send"
flags = { amount = ["--amount"], order = ["--order"] }
amount = "${flags.amount}"
merchant = "pay.example"
reference = "${response.id}"

[[rule]]
name = "credits"
tool = "mcp__` + server + `__buy_credits"
amount_minor = "${input.cents}"
merchant = "shop.example"
reference = '''${split(response, '"')[1]}'''
`

// paycli notes its order where the shop does, and moves no money.
const paycli = `#!/bin/sh
echo "{\"order\":\"$5\"}" >>orders.jsonl
[ "$5" != failing ] || { echo "the card was declined" >&2; exit 1; }
echo "{\"id\":\"$5\"}"
`

// user has a scratch machine, on which the programs are installed and a config is written.
type user struct {
	*hosttest.Machine
	t          *testing.T
	bin, store string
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

var shopBuilt sync.Once

func newUser(t *testing.T, config string) *user {
	programs := loopback.Programs(t)
	shopBuilt.Do(func() { check(build.Into(programs, build.Shop)) })
	u := &user{Machine: hosttest.NewMachine(t), t: t}
	u.bin, u.store = filepath.Join(u.Home, ".local", "bin"), filepath.Join(u.Home, ".vaduno")
	u.Write(filepath.Join(u.store, "vaduno.toml"), "version = 1\n"+config+rules)
	u.Write(filepath.Join(u.bin, "paycli"), paycli)
	check(os.Chmod(filepath.Join(u.bin, "paycli"), 0o700))
	for _, program := range []string{"vaduno-hook", "vaduno-server", "shop"} {
		check(os.Link(filepath.Join(programs, program), filepath.Join(u.bin, program)))
	}
	if node, err := exec.LookPath("node"); err == nil { // npm, which installed the hosts, came with it.
		check(os.Symlink(node, filepath.Join(u.bin, "node")))
	}
	u.Env = append(u.Env, "PATH="+u.bin+":/usr/bin:/bin")
	u.Write(filepath.Join(u.Home, ".profile"), "PATH="+u.bin+":$PATH\n") // A login shell resets PATH.
	return u
}

func (u *user) install(name string) *hosttest.Agent {
	u.t.Helper()
	return u.Install(name, hosttest.Server{
		Name: server, Program: filepath.Join(u.bin, "shop"), Args: []string{"-record", u.inProject("orders.jsonl")},
	})
}

// register installs a host, runs init for it, and gives the host its trust.
func (u *user) register(name string, flags ...string) *hosttest.Agent {
	u.t.Helper()
	a := u.install(name)
	u.vaduno(append([]string{"init", "--host", name}, flags...)...)
	a.Trust()
	return a
}

func (u *user) hook() string { return filepath.Join(u.bin, "vaduno-hook") }

func (u *user) inProject(name string) string { return filepath.Join(u.Project, name) }

func (u *user) vaduno(args ...string) string {
	u.t.Helper()
	return u.Exec(u.hook(), args...)
}

// read gives "" for a file that is not there.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// column gives some fields of each line of JSON, joined by spaces.
func column(lines string, fields ...string) (rows []string) {
	for line := range strings.Lines(lines) {
		var record map[string]any
		check(json.Unmarshal([]byte(line), &record))
		var row []string
		for _, field := range fields {
			if value := record[field]; value != nil && value != "" {
				row = append(row, fmt.Sprint(value))
			}
		}
		rows = append(rows, strings.Join(row, " "))
	}
	return rows
}

// orders gives the payments that really ran.
func (u *user) orders() []string { return column(read(u.inProject("orders.jsonl")), "order") }

func (u *user) wantText(got string, parts ...string) {
	u.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			u.t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func (u *user) wantRows(what string, got []string, want ...string) {
	u.t.Helper()
	if !slices.Equal(got, want) {
		u.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (u *user) eventually(what string, so func() bool) {
	u.t.Helper()
	for began := time.Now(); !so(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			u.t.Fatalf("still waiting until %s", what)
		}
	}
}

func pay(a *hosttest.Agent, order string, dollars int) hosttest.Call {
	return a.Shell(fmt.Sprintf("paycli send --amount %d --order %s", dollars, order))
}

func buy(a *hosttest.Agent, order string, dollars int) hosttest.Call {
	return a.MCP("buy_credits", map[string]any{"order": order, "cents": dollars * 100, "fail": order == "failing"})
}

func onEachHost(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range hosttest.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}
