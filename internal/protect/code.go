package protect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	// readingCalls are the functions and keywords, in lower case and of any language, that change no file.
	readingCalls = "if elif for while in and or not return function catch print printf println puts pprint log " +
		"error require " +
		"read readline readlines read_text read_bytes readfile readfilesync readdirsync file_get_contents load " +
		"loads load_file " +
		"safe_load dumps parse stringify json_decode path home homedir expanduser expand_path expandvars getenv " +
		"join resolve " +
		"exists existssync isfile isdir is_file is_dir stat statsync getsize getmtime basename dirname listdir " +
		"iterdir walk glob " +
		"rglob close get items keys values entries append extend add update push pop setdefault len length str " +
		"int float bool " +
		"list dict set tuple type isinstance repr format round sum min max any all sorted sort reversed enumerate " +
		"range zip map " +
		"filter foreach reduce slice next counter defaultdict most_common split splitlines strip rstrip lstrip trim " +
		"lower upper " +
		"tolower toupper startswith endswith includes index find count search match findall compile group sub " +
		"gsub substr " +
		"sprintf tostring decode encode exit"
	// runsCommands and changesFiles are parts of the names of the means to do so. They turn a question into a refusal.
	runsCommands = "system exec spawn subprocess popen"
	changesFiles = `write remove unlink rmtree rmdir rmsync rm( rm_ rename truncate chmod chown copy move link delete appendfile ` +
		`appendall appendtext put_contents o_append o_wronly o_rdwr o_trunc '> "> set-content add-content out-file ` +
		runsCommands
)

// code judges inline code. It counts as a reader if all that it calls is known to read. Otherwise it must neither name
// a protected file nor be given one.
func (r run) code() string {
	source, changes, unknown := readCode(r.Code)
	inPlace := text.Among(r.Code.Language, "perl ruby awk") && r.read("-e -E -I -M -F -v -f").Has("-i")
	if !changes && !unknown && !inPlace {
		return ""
	}
	why := r.namedIn(source)
	if !changes {
		r.ask(why)
		why = ""
	}
	r.Args = slices.DeleteFunc(slices.Clone(r.Args), func(w shell.Word) bool { return w.Guess() == r.Code.Text })
	given := r.read("").Operands
	if !inPlace {
		given = slices.DeleteFunc(given, func(w shell.Word) bool { return !changes || w.Computed() })
	}
	why = cmp.Or(why, r.changeAll(given, change{}))
	r.ask(r.unknown())
	return why
}

// readCode gives the code without the calls that open a file only to read it. It reports whether the rest has a known
// means to change files, and whether it has anything else that is not known to read.
func readCode(code *shell.Code) (source string, changes, unknown bool) {
	rest := code.Text
	if code.Language == "shell" {
		isChanger := func(token string) bool { return text.Among(token, changers+" dd") }
		return rest, strings.Contains(rest, ">") || slices.ContainsFunc(tokensOf(rest), isChanger), false
	}
	var kept strings.Builder
	for opensByName := strings.Contains(rest, ".name"); rest != ""; {
		before, after, found := strings.Cut(rest, "(")
		start := strings.LastIndexFunc(before, func(c rune) bool {
			return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c)
		})
		name, owner := strings.ToLower(before[start+1:]), before[:start+1]
		kept.WriteString(before + "(")
		rest = after
		switch {
		case !found, name == "":
		case text.Among(name, "open readfile readfilesync opensync fopen"):
			args, size := arguments(after)
			if !opensToRead(args) || name == "open" && strings.HasSuffix(owner, ".") && args[0] != "" {
				changes = true
			} else if !opensByName && text.Among(code.Language, "python javascript") {
				rest = after[size:]
			}
		case name == "replace": // A string's method takes two arguments, and a path's takes one.
			args, _ := arguments(after)
			changes = changes || len(args) < 2 || strings.HasSuffix(owner, "os.") || !strings.HasSuffix(owner, ".")
		case name == "dump": // These two write to a file that is already open.
			changes = changes || !strings.HasSuffix(owner, "json.") && !strings.HasSuffix(owner, "yaml.")
		case name == "write" && holdsAny(owner[max(0, len(owner)-len("stdout.")):], "stdout. stderr."):
		case !text.Among(name, readingCalls):
			unknown = true
		}
	}
	source = kept.String()
	lower := strings.ToLower(source)
	for _, harmless := range []string{
		"stdout.write", "stderr.write", "deepcopy", ".copy()", "readlink", "is_symlink", "islink",
	} {
		lower = strings.ReplaceAll(lower, harmless, "")
	}
	_, printed, _ := strings.Cut(lower, "print")
	if code.Language == "awk" {
		printed = strings.NewReplacer("->", "", "=>", "", ">=", "", "||", "").Replace(printed)
		return source, holdsAny(lower, "system") || strings.Contains(printed, `> "`) || strings.Contains(printed, `>"`),
			strings.ContainsAny(printed, ">|")
	}
	if text.Among(code.Language, "perl ruby php") { // These can call a function without brackets.
		unknown = unknown || strings.Contains(lower, "open ") || holdsAny(lower, "` fileutils $^i")
	}
	return source, changes || holdsAny(lower, changesFiles), unknown
}

// opensToRead reports whether the arguments of a call that opens a file ask for reading alone.
func opensToRead(args []string) bool {
	if args == nil || strings.Contains(args[0], "=") || holdsAny(strings.ToLower(args[0]), changesFiles) {
		return false
	}
	return !slices.ContainsFunc(args[1:], func(arg string) bool {
		return !text.Among(strings.Trim(arg, `'"`), "r rb rt < utf8 utf-8") && !holdsAny(arg, "encoding errors=")
	})
}

// namedIn says which protected file the code names, if it names one.
func (r run) namedIn(source string) string {
	objection := func(p host.Place) string {
		if isSettings(p) {
			return judgeSettings(p, change{})
		}
		return "it runs " + r.Code.Language + " code that may change files and names " + p.What
	}
	lower := strings.ToLower(source)
	findsUser := holdsAny(lower, "home ~ userprofile")
	if strings.Contains(source, "VADUNO_HOME") || strings.Contains(source, filepath.ToSlash(r.Home)+"/") {
		return objection(host.Place{What: theHome})
	}
	wholeUser := holdsAny(lower, `'~') "~") home()) homedir()) home().rglob`)
	if holdsAny(lower, "glob walk find recurs") &&
		(wholeUser || findsUser && strings.Contains(source, config.FileName)) {
		r.ask(objection(host.Place{What: theConfig}))
	}
	// A wildcard with no name in it, such as .*, is often a regular expression. It is a path only as a whole string.
	var strs []string
	if r.Code.Language == "shell" || holdsAny(lower, "glob fnmatch ` "+runsCommands) {
		strs = strings.FieldsFunc(source, func(c rune) bool { return strings.ContainsRune(" \t\n\"'`;}", c) })
	}
	return first(tokensOf(source), func(token string) string {
		if !strings.ContainsAny(token, "/.") {
			return ""
		}
		// Code may name a host's folder and its settings file apart, and join them.
		if strings.HasPrefix(token, ".") && !strings.Contains(token, "/") {
			for _, p := range r.otherSettings(separator+token, true) {
				why := objection(p)
				if why != "" && strings.Contains(source, filepath.Base(p.Path)) {
					return why
				}
			}
		}
		start := strings.TrimPrefix(strings.TrimPrefix(token, "$HOME"), "/")
		named := !strings.HasPrefix(start, ".*") && !strings.HasPrefix(start, ".?") && !strings.HasPrefix(start, "*")
		glob := named || slices.Contains(strs, token)
		p, ok := r.placeOf(target{path: r.absolute(r.dir(), token), glob: glob})
		if !ok && strings.HasPrefix(start, ".") { // Code often joins a hidden folder to the user's own folder.
			p, ok = r.placeOf(target{path: r.absolute("", "~/"+start), glob: named || glob && findsUser})
		}
		if !ok && strings.Contains(token, "/") {
			p, ok = r.placeOf(target{path: r.follow(r.absolute(r.dir(), token))})
		}
		if !ok {
			return ""
		}
		return objection(p)
	})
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
			args, start = append(args, strings.TrimSpace(code[start:i])), i+1
			if c == ')' {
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
