// Package protect refuses the calls with which an agent could switch its own guard off.
//
// [Guard.Check] judges a tool call, and [Guard.Change] an edit of a host's settings that has already been made.
// Each host's adapter says which of its own files are protected.
//
// A shell line follows one rule: only a program that is known to read (readers.go) may be given a protected file, be it
// by name or as a result of a search (search.go). A change that is certain is refused, and a person is asked about what
// cannot be told (files.go). Only the text of a call is read, so this stops a confused agent but not a determined one.
package protect

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/meter/predict"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

// Guard names what is protected.
type Guard struct {
	host.Session
	// Binaries are the paths of the hook's program. If it is nil, they are those of this process.
	Binaries []string
}

// A Verdict is the objection to a call. It is empty for a call that may run.
type Verdict struct {
	// Refusal says why the call must not run. If it is empty, Question may say why a person must decide.
	Refusal, Question string
}

// Check judges a call. It is an error if the check could not be finished, as for a shell line too large to analyse.
func (g Guard) Check(call resolve.Call) (Verdict, error) {
	if call.Is(resolve.KindRead) {
		return Verdict{}, nil
	}
	c := g.at(call.Dir)
	c.meter = call.Meter
	why := c.call(call)
	if why != "" {
		return Verdict{Refusal: why}, nil
	}
	return Verdict{Question: c.question}, c.failure
}

// Change says why a running session must not take up its settings as they now are on disk, and gives "" if it may.
func (g Guard) Change(e host.Event) string {
	return first(g.at(e.Dir).hosts(), func(h host.Protection) string { return h.JudgeChange(e) })
}

// check is the work on one call. It touches the file system only for a call that may change a file.
type check struct {
	Guard
	cwd         string
	meter       *predict.Meter
	protections []host.Protection
	places      []host.Place
	resolved    map[string]string // paths with their links followed
	missing     map[string]bool   // paths that do not exist, below which no link need be looked for
	links       map[string]string // the links that the line itself makes

	speaksOfUs  bool // the line holds our name, or a word that belongs to a host's settings
	dotGlob     bool // the line lets wildcards match hidden names
	usesLastArg bool // the line holds $_
	writes      []write
	earlier     int             // how many of the writes are those of earlier commands
	judged      map[string]bool // the plain commands of a very long line
	ranGit      bool
	searches    []*search
	visits      int

	question string
	failure  error
}

// ask notes why a person must decide, unless why is empty. The check goes on, because a refusal would come first.
func (c *check) ask(why string) { c.question = cmp.Or(c.question, why) }

func (g Guard) at(cwd string) *check {
	g.Project = cmp.Or(g.Project, cwd)
	return &check{Guard: g, cwd: cwd}
}

func (c *check) call(call resolve.Call) string {
	switch {
	case call.Is(resolve.KindShell):
		line, _ := call.Shell()
		return c.line(shell.LineOf(call.Tool, line))
	case call.Is(resolve.KindWrite):
		return c.written(call.Tool, &input{raw: call.Input})
	case call.Is(resolve.KindMCP), call.Is(resolve.KindCustom):
		return c.byVerbs(call.Tool, &input{raw: call.Input})
	}
	return ""
}

// hosts gives the protection of every host, whichever one the call came from: they all share the home.
func (c *check) hosts() []host.Protection {
	if c.protections == nil {
		for _, h := range hosts.All() {
			if h.Installer != nil {
				c.protections = append(c.protections, h.Installer.Protect(c.Session))
			}
		}
	}
	return c.protections
}

func (c *check) binaries() []string {
	if c.Binaries == nil {
		self, _ := os.Executable()
		c.Binaries = []string{self}
		if filepath.IsAbs(os.Args[0]) && os.Args[0] != self {
			c.Binaries = append(c.Binaries, os.Args[0])
		}
	}
	return c.Binaries
}

// holdsAny reports whether text contains any item of a list separated by spaces.
func holdsAny(text, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if strings.Contains(text, item) {
			return true
		}
	}
	return false
}

// first gives the first objection to any of the items.
func first[T any](items []T, objection func(T) string) string {
	for _, item := range items {
		why := objection(item)
		if why != "" {
			return why
		}
	}
	return ""
}
