package protect

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Bounds on the work for one find: the words of its expression, and the files that it is tried on in one call.
const (
	maxSearch = 1000
	maxFound  = 200_000
)

// find judges -delete and -exec. It tries the expression on the protected files, and on the folders that lead to them.
func (r run) find() string {
	args, followsLinks := r.Args, r.hasArg("-L")
	for len(args) > 0 && text.Among(args[0].Text, "-H -L -P -E -x -s") {
		args = args[1:]
	}
	start := slices.IndexFunc(args, func(w shell.Word) bool { return strings.HasPrefix(w.Text, "-") || text.Among(w.Text, "( !") })
	if start < 0 {
		return ""
	}
	roots := args[:start]
	if start == 0 {
		roots = []shell.Word{{Text: "."}}
	}
	if len(args)-start > maxSearch {
		return r.changeAll(roots, change{whole: true, content: nothing})
	}
	s := readSearch(args[start:])
	if s.followsLinks = s.followsLinks || followsLinks; !s.changes {
		return ""
	}
	return first(roots, func(w shell.Word) string {
		root := r.target(w)
		if root.path == "" || strings.Contains(guess(w), shell.Hole) {
			return r.change(w, change{content: nothing})
		}
		paths := []string{root.path}
		if root.glob {
			paths, _ = filepath.Glob(root.path)
			paths = slices.DeleteFunc(paths, func(path string) bool { return !root.matches(filepath.Base(root.path), filepath.Base(path)) })
		}
		return first(paths, func(path string) string {
			shown := filepath.Clean(path)
			if !root.glob && !strings.HasPrefix(w.Text, "~") {
				shown = w.Text
			}
			return r.searchFrom(s, r.follow(path), shown)
		})
	})
}

func (r run) searchFrom(s *search, root, shown string) string {
	info, err := os.Lstat(root)
	if err != nil {
		return ""
	}
	places := slices.Concat(r.protected(), r.otherSettings(root, true))
	return r.visit(s, places, found{path: root, shown: shown, kind: info.Mode().Type()}, 0)
}

func (r run) visit(s *search, places []host.Place, f found, depth int) string {
	if r.visited++; r.visited > maxFound {
		return "it searches more protected files than can be checked. Start the search in a narrower folder"
	}
	if depth >= s.minDepth {
		s.matches(&f, yes)
	}
	why := first(f.commands, func(command []shell.Word) string { return r.runOn(f, command) })
	if why != "" || f.pruned || depth >= s.maxDepth || !f.kind.IsDir() {
		return why
	}
	return first(towards(places, f.path), func(entry fs.DirEntry) string {
		name := entry.Name()
		return r.visit(s, places, found{path: filepath.Join(f.path, name), shown: strings.TrimSuffix(f.shown, "/") + "/" + name, kind: entry.Type()}, depth+1)
	})
}

// towards lists the entries of a folder that lie in a protected place, or lead to one.
func towards(places []host.Place, dir string) (entries []fs.DirEntry) {
	var names []string
	for _, p := range places {
		switch rel, _ := (target{path: dir}).relate(p.Path); rel {
		case same, inside:
			entries, _ = os.ReadDir(dir)
			return entries
		case above:
			name, _, _ := strings.Cut(strings.TrimLeft(p.Path[min(len(dir), len(p.Path)):], separator), separator)
			names = append(names, name)
		case apart:
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries
}

// runOn judges one of find's commands as it would run on a file.
func (r run) runOn(f found, command []shell.Word) string {
	r.Program, r.Args = filepath.Base(command[0].Text), slices.Clone(command[1:])
	if f.kind.IsDir() && text.Among(r.Program, "rm rmdir unlink") && !shell.ReadArgs(r.Args, "").Has("-r -R --recursive") {
		return "" // It removes a folder only once the files in it are gone, and those are judged themselves.
	}
	for i, w := range r.Args {
		if strings.Contains(w.Text, "{}") {
			r.Args[i] = shell.Word{Text: strings.ReplaceAll(w.Text, "{}", f.path)}
		}
	}
	return r.program()
}
