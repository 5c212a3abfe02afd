package protect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// This file tells where a search starts and what it plainly cannot find. Whatever is not understood may find anything.

const findCommands = "-exec -execdir -ok -okdir"

// searched gives the folders that a reader searches. The function is nil for one that prints no names of files.
func (r run) searched() (roots []shell.Word, mayFind func(candidate) bool) {
	anything := func(candidate) bool { return true }
	switch r.Program {
	case "find", "gfind":
		args := r.Args
		for len(args) > 0 && text.Among(args[0].Text, "-H -L -P -E -x -s") {
			args = args[1:]
		}
		end := 0
		for end < len(args) && !strings.HasPrefix(args[end].Text, "-") && !text.Among(args[end].Text, "( !") {
			end++
		}
		return args[:end], func(f candidate) bool { return f.passes(args[end:]) }
	case "fd", "fdfind", "locate", "plocate", "mdfind":
		own := r.Args
		at := slices.IndexFunc(own, func(w shell.Word) bool {
			return text.Among(w.Text, "-x -X --exec --exec-batch")
		})
		if at >= 0 {
			own = own[:at]
		}
		a := shell.ReadArgs(own,
			"-e --extension -t --type -d --max-depth -E --exclude -S --size -l -n --search-path --base-directory")
		roots = append(a.Rest(), a.Values("--search-path --base-directory")...)
		if !strings.HasPrefix(r.Program, "fd") {
			roots = []shell.Word{{Text: "/"}}
		}
		return roots, func(f candidate) bool {
			return mayContain(f.path, a.Operand(0)) && f.named("*.", a.Values("-e --extension"))
		}
	case "grep", "egrep", "fgrep", "rg", "ag", "ack":
		a := r.read("-e -f -m -A -B -C -g -t --glob --type --include --exclude --exclude-dir")
		roots = a.Operands
		if !a.Has("-e -f --regexp --files") {
			roots = a.Rest()
		}
		descends := !strings.HasSuffix(r.Program, "grep") && (len(roots) > 0 || r.Input() == "")
		oneFile := len(roots) == 1 && roots[0].Known() && strings.HasSuffix(roots[0].Text, ".toml")
		if a.Has("-r -R -l -L -H --recursive --files --files-with-matches") || descends && !oneFile {
			return roots, func(f candidate) bool { return !f.IsDir() && f.named("", a.Values("-g --glob --include")) }
		}
	case "ls", "eza", "exa", "lsd", "du", "tree":
		a := r.read("")
		return a.Operands, func(f candidate) bool {
			switch {
			case f.depth == 0:
				return !f.IsDir() || a.Has("-d")
			case a.Has("-a -A --all"):
				return f.depth == 1 || r.Program != "ls" || a.Has("-R")
			}
			return f.depth == 1 && !strings.HasPrefix(f.Name(), ".")
		}
	case "git":
		if r.hasArg("ls-files grep") {
			return r.read(gitOptions).Values("-C"), anything
		}
	}
	// In a POSIX shell, $_ is the last argument of the command before.
	if len(r.Args) > 0 && r.usesLastArg {
		return r.Args[len(r.Args)-1:], func(f candidate) bool { return f.depth == 0 }
	}
	return nil, nil
}

// mayContain reports whether a path may match a pattern, judging only by the plain words in the pattern.
func mayContain(path, pattern string) bool {
	pattern = strings.ToLower(strings.ReplaceAll(pattern, `\.`, "."))
	pieces := strings.FieldsFunc(pattern, func(c rune) bool { return strings.ContainsRune("^$.*", c) })
	return strings.ContainsAny(pattern, `|[(?+{\=: `+shell.Hole) ||
		!slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(strings.ToLower(path), piece) })
}

// named reports whether a file's name may match one of the patterns after a prefix. With no patterns, every name does.
func (f candidate) named(prefix string, patterns []shell.Word) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(w shell.Word) bool {
		return strings.ContainsAny(w.Text, "!{/"+shell.Hole) || wildcard(prefix+w.Text, f.Name())
	})
}

// passes reports whether find may print a file or act on it. Only a plain test that the file fails rules it out.
func (f candidate) passes(words []shell.Word) bool {
	// A group is a pair of brackets. It was entered if the file got that far, and passed if one of its choices did.
	type group struct{ entered, passed, negated bool }
	groups, passing, acts := []group{{entered: true}}, true, false
	for i := 0; i < len(words); i++ {
		g, negated := &groups[len(groups)-1], i > 0 && text.Among(words[i-1].Text, "! -not")
		switch name := words[i].Text; {
		case name == "(":
			groups = append(groups, group{entered: passing, negated: negated})
		case name == ")" && len(groups) > 1:
			passing, groups = passing || g.passed || g.negated && g.entered, groups[:len(groups)-1]
		case text.Among(name, "-o -or ,"):
			g.passed, passing = g.passed || passing, g.entered
		case text.Among(name, findCommands+" -delete -print -print0 -printf -ls -fprint"):
			acts = true
			if passing {
				return true
			}
		default:
			matches, known := f.test(name, words[min(i+1, len(words)-1)])
			if known && !matches && strings.HasSuffix(name, "depth") {
				return false
			}
			passing = passing && (!known || matches != negated)
		}
	}
	return !acts && (passing || groups[0].passed)
}

// test gives the result of one of find's plain tests. known is false for any other word.
func (f candidate) test(name string, value shell.Word) (matches, known bool) {
	given, subject := value.Text, f.Name()
	number, err := strconv.Atoi(given)
	switch name {
	case "-path", "-ipath", "-wholename":
		// In these patterns a wildcard also matches a slash.
		given, subject = strings.ReplaceAll(given, "/", "\x00"), strings.ReplaceAll(f.shown, "/", "\x00")
		fallthrough
	case "-name", "-iname":
		if strings.HasPrefix(name, "-i") {
			given, subject = strings.ToLower(given), strings.ToLower(subject)
		}
		return wildcard(given, subject), !value.Computed() && !strings.Contains(given, "[:")
	case "-type":
		return strings.Contains(given, "d") && f.IsDir() || strings.Contains(given, "f") && !f.IsDir(), value.Known()
	case "-maxdepth":
		return f.depth <= number, err == nil
	case "-mindepth":
		return f.depth >= number, err == nil
	case "-empty", "-perm", "-size":
		info, err := f.Info()
		if err != nil || name == "-empty" {
			return !f.IsDir() && err == nil && info.Size() == 0, err == nil
		}
		if name == "-perm" {
			mode, err := strconv.ParseUint(given, 8, 32)
			return mode == uint64(info.Mode().Perm()), err == nil
		}
		digits := strings.TrimRight(given, "ckMG")
		least, err := strconv.ParseInt(digits, 10, 32)
		unit := map[string]int64{"": 512, "c": 1, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}[given[len(digits):]]
		return info.Size() > least*unit, err == nil && given[0] == '+'
	}
	return false, false
}

// prunes reports whether find leaves out a folder by the usual phrase, "-path FOLDER -prune -o".
func (s *search) prunes(f candidate) bool {
	at := slices.IndexFunc(s.Args, func(w shell.Word) bool { return w.Text == "-prune" })
	if at != len(s.roots)+2 || s.hasArg("-delete -depth") {
		return false
	}
	matches, known := f.test(s.Args[at-2].Text, s.Args[at-1])
	return matches && known
}
