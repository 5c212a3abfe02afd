// Package protect refuses the calls with which an agent could switch its own guard off.
//
// [Guard.Check] judges a tool call, and [Guard.Change] an edit of the host's settings that has already been made.
// Both read what is written, so they stop an agent that is confused and not one that is determined.
package protect

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/resolve"
)

// Guard names what is protected.
type Guard struct {
	// Home is absolute. Via names the registration that delivered the event.
	Home, Via string
	// Project is the folder that the session started in, and Transcript the session's file. Either may be empty.
	Project, Transcript string
	// Binaries are the paths of the hook's program. Left nil, they are this process's.
	Binaries []string
}

// Check says why a call must not run, and is empty for one that may. An error is a shell line past the limits of analysis.
func (g Guard) Check(call resolve.Call) (string, error) {
	c := &check{Guard: g, cwd: call.Dir}
	why := c.call(call)
	return why, c.unreadable
}

func (c *check) call(call resolve.Call) string {
	switch call.Tool {
	case "Bash", "Monitor":
		line, _ := call.Shell()
		return c.line(line)
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		return c.fileTool(call.Tool, &input{raw: call.Input})
	}
	if strings.HasPrefix(call.Tool, "mcp__") {
		return c.mcpTool(call.Tool, &input{raw: call.Input})
	}
	return ""
}

// check is the work on one call. It touches the file system only once the call is seen to change a file.
type check struct {
	Guard
	cwd      string
	places   []place
	resolved map[string]string // paths with their links followed
	links    map[string]string // the links that the line itself makes
	// changed says that an earlier part of the line may have changed files, so that what is on disk now proves nothing.
	changed    bool
	unreadable error
}

func (g Guard) sources(cwd string) settings.Sources {
	s := settings.SourcesFor(cmp.Or(g.Project, cwd))
	// The host's own word on its folder beats the environment, which a project can set.
	if dir, _, ok := strings.Cut(filepath.ToSlash(g.Transcript), "/.claude/projects/"); ok {
		s.UserDir = filepath.Join(dir, ".claude")
	}
	return s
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
		if why := objection(item); why != "" {
			return why
		}
	}
	return ""
}
