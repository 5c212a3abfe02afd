package protect

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// maxVisits bounds the protected files that the searches of one call are compared with.
const maxVisits = 200_000

// A search is a reader that prints the names of files. A later command may be handed any that it can find.
type search struct {
	run
	roots []shell.Word
	// mayFind reports whether it may print a file. It errs towards yes.
	mayFind func(candidate) bool

	found  []candidate
	looked bool
}

// A candidate is a protected file, or a folder that leads to one, as a search meets it.
type candidate struct {
	fs.DirEntry
	// shown is the path as the search prints it.
	path, shown string
	depth       int
}

// search notes a reader that searches, and judges what it does with the results by itself.
func (r run) search() string {
	roots, mayFind := r.searched()
	if mayFind == nil {
		return ""
	}
	if len(roots) == 0 {
		roots = here()
	}
	s := &search{run: r, roots: roots, mayFind: mayFind}
	r.searches = append(r.searches, s)
	if r.hasArg("-delete") {
		return s.change("", change{unlinks: true, content: nothing, keepsFolders: true})
	}
	at := slices.IndexFunc(r.Args, func(w shell.Word) bool { return text.Among(w.Text, "-x -X --exec --exec-batch") })
	if text.Among(r.Program, "fd fdfind") && at >= 0 && at+1 < len(r.Args) {
		result := shell.Word{Text: shell.Hole, Hint: s.signature()}
		return r.running(append(slices.Clip(r.Args[at+1:]), result)).program()
	}
	return ""
}

// signature is how the search's output begins in the guess for a word, which holds the words of the command.
func (s *search) signature() string {
	if len(s.Args) == 0 {
		return s.Path.Guess()
	}
	return s.Path.Guess() + " " + s.Args[0].Guess()
}

// handedOn judges a change to a word that may be a result of an earlier search.
func (r run) handedOn(w shell.Word, how change) string {
	return first(r.searches, func(s *search) string {
		switch {
		case how.unknown == "" && s.execs(r, w):
			_, suffix, _ := strings.Cut(w.Text, shell.Hole)
			inShell := programs.Named(r.Wrappers[len(r.Wrappers)-1]).Kind == programs.Shell
			if !inShell || how.unlinks || !s.sweepsProject() {
				return s.change(suffix, how)
			}
		case s.mayFeed(r, w):
			// Even a sweep may not remove the hook's settings, unless a filter may have dropped them.
			removes := how.unlinks && s.Program == "find" && !strings.Contains(w.Guess(), "\n")
			if (removes || !s.sweepsProject()) && s.change("", how) != "" {
				r.ask(s.mayHand(r))
			}
		case isUnexplained(w) && !s.sweepsProject() && slices.ContainsFunc(s.results(), s.isOwnFile):
			r.ask(s.mayHand(r))
		}
		return ""
	})
}

func (s *search) mayHand(to run) string {
	return "it may hand " + cmp.Or(to.Program, "a command") + " one of the spend guard's files, which " + s.Program +
		" can find. Search a narrower folder, or by name"
}

// execs reports whether a word is certain to be a result, because it stands for {} in the command that find runs.
func (s *search) execs(r run, w shell.Word) bool {
	at := slices.IndexFunc(s.Args, func(w shell.Word) bool { return text.Among(w.Text, findCommands) })
	return at >= 0 && s == r.searches[len(r.searches)-1] && slices.Contains(r.Wrappers, s.Program) &&
		isUnexplained(w) && !slices.ContainsFunc(s.Args[at:], isUnexplained)
}

// mayFeed reports whether a word, or the folder that it is relative to, may be computed from the results.
func (s *search) mayFeed(r run, w shell.Word) bool {
	under := slices.Contains(r.Wrappers, s.Program)
	if !w.Computed() && !filepath.IsAbs(w.Text) && !strings.HasPrefix(w.Text, "~") {
		w = r.Dir
	}
	before, _, computed := strings.Cut(w.Text, shell.Hole)
	if !computed || before != "" && !text.Among(before, "/ ./ ~/") {
		return under && s.hasArg("-execdir -okdir")
	}
	return under || strings.Contains(w.Guess(), s.signature()) || len(s.hiddenOutputs()) > 0
}

// isUnexplained reports whether the line suggests no value for a word, which may have got one in a way that we miss.
func isUnexplained(w shell.Word) bool { return strings.HasPrefix(w.Guess(), shell.Hole) }

// sweepsProject reports whether a search can find nothing of ours but a project's settings, which the line does not
// speak of. Those lie under nearly every working directory, so that is ordinary work.
func (s *search) sweepsProject() bool {
	return !s.speaksOfUs && !slices.ContainsFunc(s.roots, s.mayBeProtected)
}

func (c *check) isOwnFile(f candidate) bool {
	p, ok := c.placeOf(target{path: f.path})
	return ok && !isSettings(p) && !f.IsDir()
}

// change judges a change to each result, with a suffix added to its name.
func (s *search) change(suffix string, how change) string {
	return first(s.results(), func(f candidate) string {
		if f.IsDir() && how.keepsFolders {
			return ""
		}
		return s.touch(target{path: f.path + suffix}, how)
	})
}

// results gives the protected files that the search may print, and the folders that lead to them.
func (s *search) results() []candidate {
	if s.looked {
		return s.found
	}
	s.looked = true
	for _, w := range s.roots {
		root := s.target(w)
		// A search for our config by name is taken to find it, if it follows links or its start is unknown.
		if (root.path == "" || s.hasArg("-L -follow --follow")) && slices.ContainsFunc(s.Args, namesConfig) {
			root = target{path: s.Home}
		}
		paths := []string{root.path}
		if root.glob {
			paths, _ = filepath.Glob(root.path)
		}
		for _, path := range paths {
			shown, resolved := w.Text, s.follow(path)
			if root.glob || strings.HasPrefix(shown, "~") {
				shown = filepath.Clean(path)
			}
			info, err := os.Lstat(resolved)
			if err == nil && path != "" && root.matches(filepath.Base(root.path), filepath.Base(path)) {
				places := slices.Concat(s.protected(), s.otherSettings(resolved, true))
				s.visit(places, candidate{DirEntry: fs.FileInfoToDirEntry(info), path: resolved, shown: shown})
			}
		}
	}
	return s.found
}

func namesConfig(w shell.Word) bool { return strings.HasSuffix(w.Text, config.FileName) }

func (s *search) visit(places []host.Place, f candidate) {
	if s.visits++; s.visits > maxVisits {
		s.failure = errors.New("it searches more protected files than can be checked: start in a narrower folder")
		return
	}
	if s.mayFind(f) {
		s.found = append(s.found, f)
	}
	if !f.IsDir() || s.prunes(f) {
		return
	}
	for _, entry := range towards(places, f.path) {
		name := entry.Name()
		s.visit(places, candidate{
			entry, filepath.Join(f.path, name), strings.TrimSuffix(f.shown, "/") + "/" + name, f.depth + 1,
		})
	}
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
		info, err := os.Lstat(filepath.Join(dir, name))
		if err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries
}
