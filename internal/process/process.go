// Package process looks at the other processes of this machine, on Linux and macOS. Elsewhere it sees none.
package process

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/programs"
)

// Caller gives the id of the program that had this one run, past any shell or wrapper in between. It is 0 if that
// is not known.
func Caller() int {
	self := filepath.Base(os.Args[0])
	for pid := os.Getppid(); pid > 1; {
		parent, name, alive := describe(pid)
		if !alive {
			return 0
		}
		if programs.Named(name).Kind != programs.Shell && !strings.Contains(commandLine(pid), self) {
			return pid
		}
		pid = parent
	}
	return 0
}

// Arguments gives the command line of a process.
func Arguments(pid int) []string { return strings.Split(commandLine(pid), "\x00") }

// Alive reports whether a process exists and has not exited.
func Alive(pid int) bool {
	_, _, alive := describe(pid)
	return alive
}

// Descendants gives the ids of this process's descendants, parents first. It leaves out the children that run a
// certain program, and their descendants.
func Descendants(except string) []int {
	self, children := os.Getpid(), map[int][]int{}
	for _, pid := range all() {
		parent, name, alive := describe(pid)
		if alive && (parent != self || name != except) {
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[self]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found
}

// With gives the id of another process that was started with one of these texts in its environment, or 0.
func With(texts ...string) int {
	for range 2 { // One pass can miss a process that forks or replaces its program meanwhile.
		for _, pid := range all() {
			variables := environment(pid)
			holds := func(text string) bool { return bytes.Contains(variables, []byte(text)) }
			if pid != os.Getpid() && slices.ContainsFunc(texts, holds) {
				return pid
			}
		}
	}
	return 0
}
