package protect

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	// runsCommands and changesFiles are parts of the names, in any language, of the means to do so.
	runsCommands = "system exec spawn subprocess popen"
	changesFiles = `write remove unlink rmtree rmdir rmsync rm( rm_ rename replace( truncate chmod chown copy move link dump( delete ` +
		`appendfile appendall appendtext o_append o_wronly o_rdwr o_trunc 'w' "w" 'a' "a" 'wb' "wb" 'ab' "ab" 'wt' "wt" 'at' "at" 'w+ "w+ 'a+ "a+ ` +
		`'r+ "r+ 'rb+ "rb+ 'wb+ "wb+ '> "> set-content add-content out-file ` + runsCommands
)

// code judges inline code, which is not analysed. It is refused if it both names a protected path and can change files.
func (r run) code() string {
	source := r.Code.Text
	if !r.codeChangesFiles() {
		return ""
	}
	if text.Among(r.Code.Language, "python javascript") && !strings.Contains(source, ".name") {
		source = withoutCalls(source, "open readFileSync readFile", onlyReads)
	}
	named := func(what string) string {
		return "it runs " + r.Code.Language + " code that changes files and names " + what
	}
	objection := func(p host.Place) string {
		if isSettings(p) {
			return judgeSettings(p, change{})
		}
		return named(p.What)
	}
	if strings.Contains(source, "VADUNO_HOME") || strings.Contains(source, filepath.ToSlash(r.Home)+"/") {
		return named(theHome)
	}
	lower := strings.ToLower(source)
	expands := r.Code.Language == "shell" || holdsAny(lower, "glob fnmatch ` "+runsCommands)
	findsUser := holdsAny(lower, "home ~ userprofile")
	// A wildcard with no name in it, such as .*, is more often a regular expression. It is a path only as a string of its own.
	bare := map[string]bool{}
	for part := range strings.FieldsFuncSeq(source, func(c rune) bool { return strings.ContainsRune(" \t\n\"'`;}", c) }) {
		if expands && strings.Contains(part, "*") {
			bare[part] = true
		}
	}
	tokens := tokensOf(source)
	for _, w := range r.Args {
		tokens, bare[w.Guess()] = append(tokens, w.Guess()), true
	}
	return first(tokens, func(token string) string {
		if !strings.ContainsAny(token, "/.") {
			return ""
		}
		// Code may name a host's folder and its settings file apart, and join them.
		if strings.HasPrefix(token, ".") && !strings.Contains(token, "/") {
			for _, p := range r.otherSettings(separator+token, true) {
				if why := objection(p); why != "" && strings.Contains(source, filepath.Base(p.Path)) {
					return why
				}
			}
		}
		start := strings.TrimPrefix(strings.TrimPrefix(token, "$HOME"), "/")
		nameless := strings.HasPrefix(start, ".*") || strings.HasPrefix(start, ".?") || strings.HasPrefix(start, "*")
		paths := []target{{r.absolute(r.dir(), token), !nameless || bare[token]}}
		// Code often joins a path that starts with a hidden folder to the user's own folder.
		if strings.HasPrefix(start, ".") {
			paths = append(paths, target{r.absolute("", "~/"+start), !nameless || bare[token] && findsUser})
		}
		return first(paths, func(t target) string {
			if p, ok := r.placeOf(t); ok {
				return objection(p)
			}
			return ""
		})
	})
}

func (r run) codeChangesFiles() bool {
	source := r.Code.Text
	if r.Code.Language == "shell" {
		return strings.Contains(source, ">") || slices.ContainsFunc(tokensOf(source), isWriter)
	}
	lower := strings.ToLower(source)
	for _, harmless := range []string{"stdout.write", "stderr.write", "stdout.buffer.write", "deepcopy", ".copy()", "readlink", "is_symlink", "islink"} {
		lower = strings.ReplaceAll(lower, harmless, "")
	}
	lower = withoutCalls(lower, "dump replace", changesNoFile)
	return holdsAny(lower, changesFiles) || r.Code.Language == "awk" && strings.Contains(source, `> "`)
}

// changesNoFile knows a dump that is printed or returned, and the replace of a string, from those that take a file.
func changesNoFile(before, name string, args []string) bool {
	if name == "replace" {
		return len(args) > 1 && strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "os.") && strings.ContainsAny(args[0][:min(1, len(args[0]))], `'"/`) &&
			!strings.Contains(args[0], "/.")
	}
	return !slices.ContainsFunc(args[1:], func(arg string) bool {
		option, value, named := strings.Cut(arg, "=")
		if !named {
			value = arg
		}
		return (!named || text.Among(option, "fp f file stream filename")) && !text.Among(strings.TrimPrefix(value, "sys."), "stdout stderr $stdout stdout.buffer")
	})
}

// onlyReads reports whether a call opens a file for reading alone.
func onlyReads(before, name string, args []string) bool {
	if name == "open" && strings.HasSuffix(before, ".") || strings.Contains(args[0], "=") || holdsAny(strings.ToLower(args[0]), "* "+changesFiles) {
		return false
	}
	return !slices.ContainsFunc(args[1:], func(arg string) bool {
		return !text.Among(strings.Trim(arg, `'"`), "r rb rt utf8 utf-8") && !strings.HasPrefix(arg, "encoding=")
	})
}

// withoutCalls removes the harmless calls of some functions from code. The arguments of those that read go with them.
func withoutCalls(code, names string, harmless func(before, name string, args []string) bool) string {
	for name := range strings.SplitSeq(names, " ") {
		var kept strings.Builder
		for {
			before, rest, found := strings.Cut(code, name+"(")
			if kept.WriteString(before); !found {
				break
			}
			args, size := arguments(rest)
			switch {
			case args == nil || before != "" && !strings.ContainsAny(before[len(before)-1:], " \t\n.(,=;[{") || !harmless(before, name, args):
				kept.WriteString(name + "(")
			case text.Among(name, "dump replace"):
				kept.WriteString("(")
			default:
				rest = rest[size:]
			}
			code = rest
		}
		code = kept.String()
	}
	return code
}

// arguments splits what follows the opening bracket of a call, and gives its length. It gives nil for a very long call.
func arguments(code string) (args []string, size int) {
	const longest = 512
	var quote byte
	depth, start := 0, 0
	for i := 0; i < min(len(code), longest); i++ {
		switch c := code[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case depth == 0 && (c == ',' || c == ')'):
			if args, start = append(args, strings.TrimSpace(code[start:i])), i+1; c == ')' {
				return args, start
			}
		case c == ')' || c == ']' || c == '}':
			depth--
		}
	}
	return nil, 0
}

// tokensOf splits code of any language into what may be names and paths.
func tokensOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`(),;<>=[]{}+|&\\", r) })
}
