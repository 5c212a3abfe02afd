package protect

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// truth is the result of one of find's tests. In this order, "and" is the lesser of two and "or" the greater.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// found is a file that find comes to, and what its expression does there.
type found struct {
	// shown is the path as find prints it.
	path, shown string
	kind        fs.FileMode
	pruned      bool
	commands    [][]shell.Word
}

// A test is a part of find's expression. reached says whether find gets as far as this part.
type test func(f *found, reached truth) truth

// search is find's expression. Whatever it does not know may be true or false.
type search struct {
	rest               []shell.Word
	matches            test
	minDepth, maxDepth int
	// depthFirst switches -prune off.
	depthFirst, followsLinks, changes bool
}

func readSearch(expression []shell.Word) *search {
	s := &search{rest: expression, maxDepth: math.MaxInt}
	var parts []test
	for len(s.rest) > 0 {
		parts = append(parts, s.either())
		s.take(", )")
	}
	s.matches = func(f *found, reached truth) truth {
		for _, part := range parts {
			part(f, reached)
		}
		return yes
	}
	return s
}

func (s *search) at(words string) bool { return len(s.rest) > 0 && text.Among(s.rest[0].Text, words) }

func (s *search) take(words string) bool {
	at := s.at(words)
	if at {
		s.next()
	}
	return at
}

func (s *search) next() (w shell.Word) {
	if len(s.rest) > 0 {
		w, s.rest = s.rest[0], s.rest[1:]
	}
	return w
}

func (s *search) either() test {
	left := s.both()
	if !s.take("-o -or") {
		return left
	}
	right := s.either()
	return func(f *found, reached truth) truth {
		t := left(f, reached)
		return max(t, right(f, min(reached, yes-t)))
	}
}

func (s *search) both() test {
	var all []test
	for len(s.rest) > 0 && !s.at("-o -or , )") {
		if !s.take("-a -and") {
			all = append(all, s.single())
		}
	}
	return func(f *found, reached truth) truth {
		t := yes
		for _, one := range all {
			t = min(t, one(f, min(reached, t)))
		}
		return t
	}
}

func always(t truth) test { return func(*found, truth) truth { return t } }

func (s *search) single() test {
	switch word := s.next().Text; word {
	case "!", "-not":
		inner := s.single()
		return func(f *found, reached truth) truth { return yes - inner(f, reached) }
	case "(":
		inner := s.either()
		s.take(")")
		return inner
	case "-maxdepth", "-mindepth":
		if n, err := strconv.Atoi(s.next().Text); err == nil && word == "-maxdepth" {
			s.maxDepth = n
		} else if err == nil {
			s.minDepth = n
		}
		return always(yes)
	case "-depth", "-d", "-follow":
		s.depthFirst, s.followsLinks = s.depthFirst || word != "-follow", s.followsLinks || word == "-follow"
		return always(yes)
	case "-true", "-print", "-print0", "-ls", "-xdev", "-mount", "-noleaf":
		return always(yes)
	case "-false":
		return always(no)
	case "-prune":
		return func(f *found, reached truth) truth {
			f.pruned = f.pruned || reached == yes && !s.depthFirst
			return yes
		}
	case "-delete":
		s.depthFirst = true
		return s.action([]shell.Word{{Text: "rm"}, {Text: "{}"}})
	case "-exec", "-execdir", "-ok", "-okdir":
		var command []shell.Word
		for len(s.rest) > 0 && !s.take("; +") {
			command = append(command, s.next())
		}
		return s.action(changer(command))
	case "-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename":
		return nameTest(word, s.next())
	case "-type", "-xtype":
		return s.typeTest(word, s.next())
	case "-empty":
		return sizeTest("0c")
	case "-size":
		return sizeTest(s.next().Text)
	case "-perm":
		return permTest(s.next().Text)
	case "-regex", "-iregex", "-lname", "-ilname", "-printf", "-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin":
		s.next()
	}
	return always(maybe)
}

func (s *search) action(command []shell.Word) test {
	s.changes = s.changes || command != nil
	return func(f *found, reached truth) truth {
		if reached != no && command != nil {
			f.commands = append(f.commands, command)
		}
		return maybe
	}
}

// changer gives the part of an -exec that changes files, without the wrappers before it, or nil.
func changer(command []shell.Word) []shell.Word {
	for i, w := range command {
		switch name := filepath.Base(w.Text); {
		case isWriter(name), text.Among(name, packers), name == "perl":
			return command[i:]
		case text.Among(name, readers):
			return nil
		case text.Among(name, "sh bash dash zsh"):
			for _, script := range command[i+1:] {
				if slices.ContainsFunc(tokensOf(script.Text), func(t string) bool { return text.Among(t, removers) }) {
					return []shell.Word{{Text: "rm"}, {Text: "-r"}, {Text: "{}"}}
				}
			}
		}
	}
	return nil
}

func nameTest(option string, pattern shell.Word) test {
	// To find, a slash is a character like any other.
	plain := func(s string) string {
		if strings.HasPrefix(option, "-i") {
			s = strings.ToLower(s)
		}
		return strings.ReplaceAll(filepath.ToSlash(s), "/", "\x00")
	}
	want, hit := pattern.Text, yes
	if user, _ := os.UserHomeDir(); strings.HasPrefix(want, "~/") {
		want = user + want[1:]
	}
	if strings.Contains(want, "[:") {
		return always(maybe)
	} else if strings.Contains(want, shell.Hole) {
		want, hit = strings.ReplaceAll(want, shell.Hole, "*"), maybe
	}
	want = plain(want)
	return func(f *found, _ truth) truth {
		name := f.shown
		if text.Among(option, "-name -iname") {
			name = filepath.Base(name)
		}
		return min(hit, truthOf(wildcard(want, plain(name))))
	}
}

func (s *search) typeTest(option string, letters shell.Word) test {
	return func(f *found, _ truth) truth {
		letter := map[fs.FileMode]string{0: "f", fs.ModeDir: "d", fs.ModeSymlink: "l"}[f.kind]
		if letter == "" || !letters.Known() || letter == "l" && (s.followsLinks || option == "-xtype") {
			return maybe
		}
		return truthOf(strings.Contains(letters.Text, letter))
	}
}

// infoTest is a test of what the file system says of a file. A link may stand for any other file.
func infoTest(holds func(fs.FileInfo) bool) test {
	return func(f *found, reached truth) truth {
		if reached == no {
			return no
		}
		info, err := os.Lstat(f.path)
		if err != nil || f.kind == fs.ModeSymlink {
			return maybe
		}
		return truthOf(holds(info))
	}
}

// sizeTest reads a size such as +100M.
func sizeTest(size string) test {
	digits := strings.TrimRight(size, "ckMG")
	unit := map[string]int64{"": 512, "c": 1, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}[size[len(digits):]]
	n, err := strconv.ParseInt(strings.TrimLeft(digits, "+-"), 10, 64)
	if err != nil || unit == 0 {
		return always(maybe)
	}
	return infoTest(func(info fs.FileInfo) bool {
		units := (info.Size() + unit - 1) / unit
		return size[0] == '+' && units > n || size[0] == '-' && units < n || size[0] > '-' && units == n
	})
}

// permTest reads an exact mode such as 777.
func permTest(mode string) test {
	bits, err := strconv.ParseUint(mode, 8, 9)
	if err != nil {
		return always(maybe)
	}
	return infoTest(func(info fs.FileInfo) bool {
		return info.Mode()&(fs.ModePerm|fs.ModeSticky|fs.ModeSetuid|fs.ModeSetgid) == fs.FileMode(bits)
	})
}
