package protect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
)

const (
	holding = ", which holds "

	theHome   = "the spend guard's home"
	theConfig = "the spend guard's config"
	theBinary = "the spend guard's program"
)

// protected lists every protected place, once for each path that leads to it.
func (c *check) protected() []host.Place {
	if c.places != nil {
		return c.places
	}
	named := []host.Place{
		{Path: c.Home, What: theHome}, {Path: filepath.Join(c.Home, config.FileName), What: theConfig},
	}
	for _, binary := range c.binaries() {
		named = append(named, host.Place{Path: binary, What: theBinary})
	}
	for _, h := range c.hosts() {
		named = append(named, h.Places()...)
	}
	c.places = make([]host.Place, 0, len(named))
	for _, p := range named {
		if !filepath.IsAbs(p.Path) {
			continue
		}
		// A link is protected as well as the file that it leads to.
		for _, p.Path = range slices.Compact([]string{c.follow(p.Path), c.entry(p.Path), filepath.Clean(p.Path)}) {
			c.places = append(c.places, p)
		}
	}
	return c.places
}

func isSettings(p host.Place) bool { return p.JudgeEdit != nil }

// A change is what a call does to its target.
type change struct {
	// unlinks says that it acts on a link itself, and whole that it reaches all that a folder holds.
	unlinks, whole bool
	// content gives what a settings file would hold afterwards, if that can be told.
	content func(path string, before []byte) (after []byte, known bool)
	// mayAppend says that the content might be added to the file, not replace it.
	mayAppend bool
	// spares, if set, reports whether a place below the target is left alone.
	spares func(host.Place) bool
	// keepsFolders says that it removes a folder only once that is empty.
	keepsFolders bool
	// unknown names the program, if we do not know whether it changes anything.
	unknown string
}

func nothing(string, []byte) ([]byte, bool) { return nil, true }

func asBefore(_ string, before []byte) ([]byte, bool) { return before, true }

func removal() change { return change{unlinks: true, whole: true, content: nothing} }

// touch judges one change.
func (c *check) touch(t target, how change) string {
	if t.path == "" {
		return ""
	}
	c.wrote(t, how.whole)
	paths := []string{c.entry(t.path)}
	resolved := c.follow(t.path)
	if !how.unlinks && resolved != paths[0] {
		paths = append(paths, resolved)
	}
	return first(paths, func(path string) string {
		t.path = path
		named := func(p host.Place) string { return c.object(p, how, c.touchPlace(t, p, how)) }
		other := func(p host.Place) string { return c.object(p, how, judgeSettings(p, how)) }
		return cmp.Or(first(c.protected(), named), first(c.otherSettings(path, how.whole && how.spares == nil), other))
	})
}

// object passes on the objection to a change of a place. If the program is unknown, the objection becomes a question,
// unless the program is given a path in the home.
func (c *check) object(p host.Place, how change, why string) string {
	if why == "" || how.unknown == "" {
		return why
	}
	if (p.What == theHome || p.What == theConfig) && !strings.Contains(why, holding) {
		return mayChange(how.unknown, p.What) + ". Read it with cat, grep or 'vaduno-hook status'"
	}
	c.ask(mayChange(how.unknown, p.What+" ("+p.Path+")"))
	return ""
}

func (c *check) touchPlace(t target, p host.Place, how change) string {
	rel, below := t.relate(p.Path)
	holds := rel == above || rel == same && p.Covers != nil
	switch {
	case rel == apart, holds && (!how.whole || how.spares != nil && how.spares(p) || !exists(p.Path)):
		return ""
	case rel == inside && (isSettings(p) || !t.covered(p, below, how.whole)):
		return ""
	case isSettings(p):
		return judgeSettings(p, how)
	case rel == above:
		return "it changes " + t.path + holding + p.What
	}
	return "it changes " + p.What + " (" + t.path + ")"
}

// covered reports whether a target inside a place is protected. In some places the agent keeps files of its own.
func (t target) covered(p host.Place, below []string, whole bool) bool {
	name := below[len(below)-1]
	return p.Covers == nil ||
		p.Covers(below, strings.HasSuffix(name, p.Ext) || t.glob && wildcard(name, "a"+p.Ext), whole)
}

// otherSettings finds the settings files outside this session that a change to a path would reach.
func (c *check) otherSettings(path string, whole bool) (found []host.Place) {
	for _, h := range c.hosts() {
		found = append(found, h.SettingsAt(path, whole)...)
	}
	return found
}

// maxSettings is the size of the largest settings file whose edits are worked out.
const maxSettings = 16 << 20

func judgeSettings(p host.Place, how change) string {
	e := host.Edit{Path: p.Path, MayAppend: how.mayAppend}
	e.Before, _ = disk.Head(p.Path, maxSettings)
	if how.content != nil {
		e.After, e.Known = how.content(p.Path, e.Before)
	}
	return p.JudgeEdit(e)
}

// placeOf gives the place that a target lies in, without following its links.
func (c *check) placeOf(t target) (host.Place, bool) {
	path := t.path
	t.path = filepath.Clean(path)
	for _, p := range c.protected() {
		rel, below := t.relate(p.Path)
		if path != "" && (rel == same || rel == inside && t.covered(p, below, false)) {
			return p, true
		}
	}
	return host.Place{}, false
}
