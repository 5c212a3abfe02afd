package protect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// copier judges a program that copies, moves or links its sources to a destination.
func (r run) copier() string {
	valued := "-t -S --target-directory --suffix"
	switch r.Program {
	case "install":
		valued += " -m -o -g"
	case "rsync", "scp":
		valued = "-e --exclude --include --filter"
	}
	a := r.read(valued)
	sources, into := a.Operands, slices.DeleteFunc(a.Values("-t --target-directory"), func(w shell.Word) bool {
		return w.Text == ""
	})
	links := text.Among(r.Program, "ln link") || r.Program == "cp" && a.Has("-l -s --link --symbolic-link")
	switch n := len(sources); {
	case r.Program == "install" && a.Has("-d"):
		return r.changeAll(sources, change{})
	case len(into) > 0:
	case n == 1 && links:
		into = here()
	case n < 2:
		return r.changeAll(slices.DeleteFunc(sources, shell.Word.Known), removal())
	default:
		sources, into = sources[:n-1], sources[n-1:]
	}
	why, to := "", r.target(into[0])
	if r.Program == "mv" || a.Has("--remove-source-files") {
		why = r.changeAll(sources, removal())
	} else if links {
		why = r.changeAll(sources, change{content: nothing}) // A second name for a protected file is a way to write it.
	}
	if why != "" || to.path == "" {
		return cmp.Or(why, r.change(into[0], change{}))
	}
	itself := a.Has("-T --no-target-directory") ||
		r.Program == "ln" && a.Has("-n -h") && r.entry(to.path) != r.follow(to.path)
	folder := !itself && (isDir(to.path) || len(sources) > 1 || strings.HasSuffix(to.path, "/"))
	return cmp.Or(r.handedOn(into[0], change{}), first(sources, func(source shell.Word) string {
		if source.Glob && folder {
			matches, _ := filepath.Glob(r.target(source).path)
			if len(matches) > 0 && len(matches) <= 1000 {
				return first(matches, func(path string) string { return r.place(target{path: path}, to, a, true) })
			}
		}
		contents := strings.HasSuffix("/"+source.Text, "/.") ||
			r.Program == "rsync" && strings.HasSuffix(source.Text, "/")
		return r.place(r.target(source), to, a, folder && !contents)
	}))
}

// place judges where one source arrives. With under, it goes into the destination under its own name.
func (r run) place(from, to target, a shell.Args, under bool) string {
	if under {
		to.path += separator + cmp.Or(filepath.Base(from.path), "file")
	}
	switch {
	case slices.ContainsFunc(a.Options, func(o shell.Option) bool { return strings.HasPrefix(o.Name, "--delete") }):
		return r.touch(to, change{whole: true})
	case r.Program != "ln":
		return r.copy(from, to)
	}
	why := r.touch(to, change{unlinks: true, whole: true})
	if r.links == nil {
		r.links = map[string]string{}
	}
	r.links[r.entry(to.path)], r.resolved = from.path, nil
	return why
}

// copy judges putting a file or a folder at a path. Only what the source holds is overwritten there.
func (c *check) copy(from, to target) string {
	known := from.path != "" && !from.glob && c.asOnDisk(from.path)
	how := change{whole: !known || isDir(from.path)}
	how.content = func(path string, before []byte) ([]byte, bool) {
		source := from.path
		if how.whole {
			rest, err := filepath.Rel(c.follow(to.path), path)
			source = filepath.Join(source, rest)
			if err != nil || !known || !filepath.IsLocal(rest) {
				return nil, false
			}
		}
		if !exists(source) && !strings.ContainsAny(source, ":*") { // With a colon, it may be on another machine.
			return before, true
		}
		data, err := disk.Head(source, maxSettings)
		return data, err == nil
	}
	how.spares = func(p host.Place) bool {
		rest, err := filepath.Rel(c.follow(to.path), p.Path)
		return err != nil || from.path == "" || !exists(filepath.Join(from.path, rest))
	}
	return c.touch(to, how)
}

// A write is a file, or with whole a folder, that the line has changed.
type write struct {
	target
	whole bool
}

const maxWrites = 64

// wrote notes a change. Past maxWrites, it notes that anything may have changed.
func (c *check) wrote(t target, whole bool) {
	if len(c.writes) < maxWrites {
		c.writes = append(c.writes, write{t, whole})
	} else {
		c.writes[0] = write{target{path: separator}, true}
	}
}

func (c *check) wroteAnything() { c.wrote(target{path: separator}, true) }

// asOnDisk reports whether a file or folder will still be as it is now once the line's earlier commands have run.
func (c *check) asOnDisk(path string) bool {
	if strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/") {
		return false
	}
	return !slices.ContainsFunc(c.writes[:c.earlier], func(w write) bool {
		rel, _ := w.at(c.follow(w.path)).relate(c.follow(path))
		return w.path == separator || rel != apart && (rel != above || w.whole)
	})
}
