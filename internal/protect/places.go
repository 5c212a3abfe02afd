package protect

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/text"
)

type kind int

const (
	tree        kind = iota // a file, or a folder with all that it holds
	transcripts             // a folder that also holds the agent's own notes
	settingsFile
)

// A place is something protected, under one of its paths.
type place struct {
	kind       kind
	what, path string
}

const (
	theHome   = "the spend guard's home"
	theBinary = "the spend guard's program"
)

func (c *check) protected() []place {
	if c.places != nil {
		return c.places
	}
	add := func(kind kind, what, path string) {
		if !filepath.IsAbs(path) {
			return
		}
		// A link on the way is as much the place as what it leads to.
		for _, path := range []string{c.follow(path), c.entry(path), filepath.Clean(path)} {
			if p := (place{kind, what, path}); !slices.Contains(c.places, p) {
				c.places = append(c.places, p)
			}
		}
	}
	add(tree, theHome, c.Home)
	add(tree, "the spend guard's config", filepath.Join(c.Home, config.FileName))
	for _, binary := range c.binaries() {
		add(tree, theBinary, binary)
	}
	const record = "Claude Code's transcripts, which prove what was refused"
	sources := c.sources(c.cwd)
	add(transcripts, record, filepath.Join(sources.UserDir, "projects"))
	add(tree, record, c.Transcript)
	if c.Via == settings.Plugin {
		const plugin = "the spend guard's plugin"
		add(tree, plugin, os.Getenv("CLAUDE_PLUGIN_ROOT"))
		add(tree, plugin, filepath.Join(sources.UserDir, "plugins", "installed_plugins.json"))
	}
	for _, file := range sources.Files() {
		add(settingsFile, "", file.Path)
	}
	return c.places
}

// A change is what a call does to its target.
type change struct {
	// unlinks says that it acts on a link itself, and whole that it reaches all that a folder holds.
	unlinks, whole bool
	// content gives what a settings file would hold afterwards, if that can be told.
	content func(before []byte) (after []byte, known bool)
	// spares, if set, reports whether a place below the target is left alone.
	spares func(place) bool
}

func nothing([]byte) ([]byte, bool) { return nil, true }

func removal() change { return change{unlinks: true, whole: true, content: nothing} }

// touch judges one change.
func (c *check) touch(t target, how change) string {
	if t.path == "" {
		return ""
	}
	paths := []string{c.entry(t.path)}
	if resolved := c.follow(t.path); !how.unlinks && resolved != paths[0] {
		paths = append(paths, resolved)
	}
	return first(paths, func(path string) string {
		t.path = path
		return cmp.Or(first(c.protected(), func(p place) string { return c.touchPlace(t, p, how) }),
			first(c.otherSettings(t, how), func(file string) string { return judgeSettings(file, how) }))
	})
}

func (c *check) touchPlace(t target, p place, how change) string {
	rel, below := t.relate(p.path)
	holds := rel == above || rel == same && p.kind == transcripts
	switch {
	case rel == apart, holds && (!how.whole || how.spares != nil && how.spares(p) || !exists(p.path)):
		return ""
	case p.kind == settingsFile && rel == inside, p.kind == transcripts && rel == inside && !isTranscript(t, below, how):
		return ""
	case p.kind == settingsFile:
		return judgeSettings(p.path, how)
	case rel == above:
		return "it changes " + t.path + ", which holds " + p.what
	}
	return "it changes " + p.what + " (" + t.path + ")"
}

// isTranscript tells transcripts, and the folders that hold them, from a project's memory and its saved tool results.
func isTranscript(t target, below []string, how change) bool {
	if len(below) > 1 && below[1] == "memory" {
		return false
	}
	name := below[len(below)-1]
	return strings.HasSuffix(name, ".jsonl") || t.glob && wildcard(name, "a.jsonl") ||
		how.whole && (len(below) <= 2 || name == "subagents")
}

// otherSettings finds settings files beyond the session's own: another project's, and any that registers this home.
func (c *check) otherSettings(t target, how change) []string {
	dir, name := filepath.Split(t.path)
	switch parent := filepath.Base(dir); {
	case name == ".claude" && how.whole && how.spares == nil:
		return []string{filepath.Join(t.path, "settings.json"), filepath.Join(t.path, "settings.local.json")}
	case !strings.HasSuffix(name, ".json"):
		return nil
	case parent == ".claude" && text.Among(name, "settings.json settings.local.json"), parent == settings.DropIns, name == "managed-settings.json":
		return []string{t.path}
	}
	const longestOther = 256 << 10
	if head, _ := disk.Head(t.path, longestOther); bytes.Contains(head, []byte(" hook --home ")) &&
		slices.ContainsFunc(settings.Read(t.path).Hooks, func(h settings.Hook) bool { return filepath.Clean(h.Home) == c.Home }) {
		return []string{t.path}
	}
	return nil
}

func judgeSettings(path string, how change) string {
	before, _ := settings.Content(path)
	after, known := []byte(nil), false
	if how.content != nil {
		after, known = how.content(before)
	}
	if !known {
		return "it writes Claude Code's settings (" + path + ") in a way that cannot be checked. " +
			"The Edit and Write tools may change any setting that leaves the spend guard on"
	}
	if why := settings.Weakening(settings.ViewOf(path, before), settings.ViewOf(path, after)); why != "" {
		return "it would switch the spend guard off in " + path + ": " + why
	}
	return ""
}

// within names the place that a path lies in, by its text alone.
func (c *check) within(path string, kinds ...kind) (place, bool) {
	t := target{path: filepath.Clean(path), glob: true}
	for _, p := range c.protected() {
		if rel, below := t.relate(p.path); path != "" && slices.Contains(kinds, p.kind) &&
			(rel == same || rel == inside && (p.kind != transcripts || isTranscript(t, below, change{}))) {
			return p, true
		}
	}
	return place{}, false
}

// copy judges putting a file or a folder at a path. Only what the source holds is overwritten there.
func (c *check) copy(from, to target) string {
	known := from.path != "" && !from.glob && !c.changed
	how := change{whole: !known || isDir(from.path)}
	if known && !how.whole {
		how.content = func([]byte) ([]byte, bool) {
			data, err := settings.Content(from.path)
			return data, err == nil
		}
	}
	how.spares = func(p place) bool {
		rest, err := filepath.Rel(c.follow(to.path), p.path)
		return err != nil || from.path == "" || !exists(filepath.Join(from.path, rest))
	}
	return c.touch(to, how)
}
