package protect

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const separator = string(filepath.Separator)

// A target is an absolute path, or a pattern of them, that a call names.
type target struct {
	path string
	// glob says that it is a pattern, and dots that its wildcards match a leading dot too.
	glob, dots bool
}

func (t target) at(path string) target {
	t.path = path
	return t
}

// absolute makes a path absolute as a shell would. It keeps "..", because after a link that leads somewhere else.
// It gives "" for a relative path in a folder that is not known.
func (c *check) absolute(dir, path string) string {
	if strings.HasPrefix(path, "~") {
		name, rest, _ := strings.Cut(path[1:], "/")
		user, _ := os.UserHomeDir()
		if name != "" && name != filepath.Base(user) {
			user = filepath.Join(filepath.Dir(user), name)
		}
		return user + separator + rest
	}
	if filepath.IsAbs(path) {
		return path
	}
	if dir == "" || path == "" {
		return ""
	}
	if !filepath.IsAbs(dir) {
		wd, _ := os.Getwd()
		dir = c.absolute(cmp.Or(wd, separator), dir)
	}
	return dir + separator + path
}

// follow resolves the links in an absolute path, also where its end does not exist yet.
func (c *check) follow(path string) string {
	const longest = 4096 // No system takes a longer path, but a tool may shorten one first.
	if len(path) > longest {
		path = filepath.Clean(path)
		if len(path) > longest {
			return path
		}
	}
	return c.walk(path, new(int))
}

func (c *check) walk(path string, hops *int) string {
	if resolved, ok := c.resolved[path]; ok {
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
	if name == "" || dir == "" {
		return filepath.Clean(path)
	}
	parent := c.walk(dir, hops)
	resolved := filepath.Join(parent, name)
	link, made := c.links[resolved]
	if c.resolved == nil {
		c.resolved, c.missing = map[string]string{}, map[string]bool{}
	}
	c.missing[resolved] = name != ".." && c.missing[parent]
	if !made && !c.missing[resolved] {
		var err error
		link, err = os.Readlink(resolved)
		c.missing[resolved] = errors.Is(err, fs.ErrNotExist)
	}
	if link != "" && *hops < 40 {
		if *hops++; !filepath.IsAbs(link) {
			link = parent + separator + link
		}
		resolved = c.walk(link, hops)
	}
	c.resolved[path] = resolved
	return resolved
}

// entry resolves all but the last name, which is what removing or renaming a link acts on.
func (c *check) entry(path string) string {
	dir, name := filepath.Split(path)
	if name == "" {
		return c.follow(path)
	}
	return filepath.Join(c.follow(dir), name)
}

type relation int

const (
	apart relation = iota
	above
	same
	inside
)

// relate tells where a clean target lies relative to a path. For one inside, it also gives the names below it.
func (t target) relate(path string) (relation, []string) {
	own, other := strings.TrimRight(t.path, separator), strings.TrimRight(path, separator)
	n := min(len(own), len(other))
	if !t.glob && runtime.GOOS == "linux" && own[:n] != other[:n] {
		return apart, nil
	}
	for {
		a, restA, moreA := strings.Cut(own, separator)
		b, restB, moreB := strings.Cut(other, separator)
		switch {
		case !t.matches(a, b):
			return apart, nil
		case moreA && moreB:
			own, other = restA, restB
		case moreA:
			return inside, strings.Split(restA, separator)
		case moreB:
			return above, nil
		default:
			return same, nil
		}
	}
}

// matches compares one name of the target with a file's. A shell's wildcards skip hidden names by default.
func (t target) matches(own, name string) bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		own, name = strings.ToLower(own), strings.ToLower(name)
	}
	if own == name || !t.glob || !t.dots && strings.HasPrefix(name, ".") && !strings.HasPrefix(own, ".") {
		return own == name
	}
	return wildcard(own, name)
}

func wildcard(pattern, name string) bool {
	matched, _ := filepath.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matched
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
