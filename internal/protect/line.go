package protect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// maxScript is the size of the longest script that is read.
const maxScript = 64 << 10

func (c *check) line(source string) string {
	c.speaksOfUs = c.namesSettings(source)
	c.judged = map[string]bool{}
	c.dotGlob = holdsAny(source, "dotglob GLOBIGNORE globdots glob_dots")
	c.usesLastArg = holdsAny(source, "$_ ${_}")
	source = c.variables(source) + source
	invocations, err := shell.Analyze(source, shell.Options{Dir: c.cwd, ReadScript: c.script})
	if err != nil {
		invocations, err = shell.Analyze(source, shell.Options{Dir: c.cwd})
	}
	if err != nil {
		c.failure = fmt.Errorf("%w: split it into shorter lines", err)
		return ""
	}
	return first(invocations, func(inv shell.Invocation) string {
		c.earlier = len(c.writes)
		r := run{c, inv}
		if r.isRepeat() {
			return ""
		}
		why := cmp.Or(r.ourPrograms(), first(c.hosts(), r.startsHost), r.files(), r.evadesMeter())
		if why != "" && inv.Origin != "" {
			return "in " + inv.Origin + ", " + why
		}
		c.ranGit = c.ranGit || r.Program == "git" && !r.hasArg("status diff log show")
		return why
	})
}

// namesSettings reports whether a line holds our name, a word about hooks, or the name of a settings file.
func (c *check) namesSettings(line string) bool {
	if holdsAny(line, "vaduno AllHooks ToolUse") {
		return true
	}
	return strings.Contains(line, "settings") && slices.ContainsFunc(c.protected(), func(p host.Place) bool {
		name := filepath.Base(p.Path)
		return isSettings(p) && holdsAny(line, name+" "+strings.TrimSuffix(name, filepath.Ext(name))+"*")
	})
}

// variables gives assignments to put before a line, so that the analysis can guess the paths that it takes from them.
func (c *check) variables(line string) (assignments string) {
	if !strings.Contains(line, "$") {
		return ""
	}
	known := [][2]string{{"VADUNO_HOME", c.Home}, {"PWD", "."}, {"USER", os.Getenv("USER")}}
	for _, h := range c.hosts() {
		known = append(known, h.Variables()...)
	}
	for _, v := range known {
		if holdsAny(line, "$"+v[0]+" ${"+v[0]+" env:"+v[0]) && !strings.Contains(line, v[0]+"=") {
			assignments += v[0] + "=" + text.Quote(v[1]) + "\n"
		}
	}
	return assignments
}

func (c *check) script(dir, path string) (string, bool) {
	path = c.absolute(dir, path)
	if info, err := os.Stat(path); err != nil || info.Size() > maxScript {
		return "", false
	}
	data, err := disk.Head(path, maxScript)
	_, data = text.CutMark(data)
	return string(data), err == nil
}

// run is one invocation of a line.
type run struct {
	*check
	shell.Invocation
}

// isRepeat reports whether a very long line has already run the same plain command in the same folder. Once the line
// has more writes than are noted, the same command gets the same answer.
func (r run) isRepeat() bool {
	isComputed := func(w shell.Word) bool { return !w.Known() }
	if r.earlier < maxWrites || r.links != nil || r.searches != nil || r.Stdin != nil || !r.OnlyMentions() ||
		len(r.Redirects)+len(r.Env)+len(r.Wrappers)+len(r.Requests()) > 0 || slices.ContainsFunc(r.Args, isComputed) {
		return false
	}
	parts := []string{r.Dir.Guess(), r.Path.Text}
	for _, w := range r.Args {
		parts = append(parts, w.Text)
	}
	key := strings.Join(parts, "\x00")
	repeated := r.judged[key]
	r.judged[key] = true
	return repeated
}

// guess is the likeliest text of a word.
func guess(w shell.Word) string {
	return strings.ReplaceAll(w.Guess(), "$( pwd", ".")
}

func (r run) dir() string {
	dir := r.Dir.Text
	if strings.Contains(dir, shell.Hole) {
		dir = guess(r.Dir)
	}
	if strings.Contains(dir, shell.Hole) || strings.Contains(dir, "$( ") {
		return ""
	}
	return dir
}

// target gives the path that a word most likely stands for, which is empty if the line does not tell.
func (r run) target(w shell.Word) target {
	text, glob := w.Text, w.Glob || r.Dir.Glob
	if strings.Contains(text, shell.Hole) {
		text, glob = guess(w), true
	}
	if strings.Contains(text, "$( ") || strings.HasPrefix(text, shell.Hole) {
		return target{}
	}
	return target{path: r.absolute(r.dir(), strings.ReplaceAll(text, shell.Hole, "*")), glob: glob, dots: r.dotGlob}
}

// change judges what is done to the file that a word names.
func (r run) change(w shell.Word, how change) string {
	if !w.Computed() {
		return cmp.Or(r.touch(r.target(w), how), r.handedOn(w, how))
	}
	defer r.wroteAnything()
	text, named := guess(w), how
	copiesConfig := slices.ContainsFunc(r.Args, func(arg shell.Word) bool { return arg.Known() && namesConfig(arg) })
	if namesConfig(w) && r.target(w).path == "" && !copiesConfig && !strings.Contains(text, "mktemp") {
		r.ask("it may change a " + config.FileName + " in a folder that cannot be told, which may be " + theHome)
	}
	// The computed part is matched as a wildcard. That would match the folders above ours, which it seldom means.
	named.whole = how.whole && !strings.Contains(text, shell.Hole)
	return cmp.Or(r.touch(r.target(w), named), r.suspect(text, how), r.handedOn(w, how))
}

// suspect looks for a protected path in the text that a word is computed from, which has a line for each command.
func (r run) suspect(source string, how change) string {
	if strings.Contains(source, "mktemp") {
		return ""
	}
	const mostFields, longestCommand = 256, 128
	var fields []string
	for line := range strings.Lines(source) {
		switch {
		case len(fields) >= mostFields, how.unknown != "" && !r.mayPrintNames(line[:min(len(line), longestCommand)]):
		case holdsAny(line, `(' ("`): // It is code.
			fields = append(fields, tokensOf(line)...)
		default:
			fields = append(fields, strings.Fields(line)...)
		}
	}
	how.whole = false
	previous := ""
	return first(fields[:min(len(fields), mostFields)], func(field string) string {
		isPattern := text.Among(previous, "-name -path -ipath -wholename -v --exclude --exclude-dir")
		previous = field
		_, rest, computed := strings.Cut(field, shell.Hole)
		if computed {
			return r.touch(target{path: r.byName(rest), glob: true}, how)
		}
		if isOurs(field) && slices.ContainsFunc(fields, func(f string) bool {
			return text.Among(f, "which command type")
		}) {
			return r.touch(target{path: r.binaries()[0]}, how)
		}
		if isPattern || !strings.ContainsAny(field[:1], "/~.") {
			return ""
		}
		return r.touch(target{path: r.absolute(r.dir(), field), glob: true}, how)
	})
}

// mayPrintNames reports whether a command may print the names that it is given. Most readers print a file's content.
func (r run) mayPrintNames(command string) bool {
	_, substituted, ok := strings.Cut(command, "$( ")
	if ok {
		command = substituted
	}
	words := tokenWords(command)
	if len(words) == 0 {
		return false
	}
	r = r.running(words)
	_, _, reads := r.onlyReads()
	return !reads || r.read("").Has("-l -L -H") ||
		text.Among(r.Program, "echo printf ls du stat find fd realpath readlink dirname which type command")
}

// byName completes a path whose start is unknown, if its end holds the name of a hidden folder that is protected.
func (c *check) byName(end string) string {
	dirs := []string{c.Home}
	for _, p := range c.protected() {
		if p.Covers != nil || isSettings(p) {
			dirs = append(dirs, filepath.Dir(p.Path))
		}
	}
	for _, dir := range dirs {
		name := filepath.Base(dir)
		_, rest, ok := strings.Cut("/"+end+"/", "/"+name+"/")
		if ok && strings.HasPrefix(name, ".") {
			return filepath.Join(dir, rest)
		}
	}
	return ""
}

func (r run) changeAll(words []shell.Word, how change) string {
	return first(words, func(w shell.Word) string { return r.change(w, how) })
}

func (r run) redirects() string {
	return first(r.Redirects, func(to shell.Redirect) string {
		if !to.Writes || strings.HasPrefix(to.Target.Text, "/dev/") && !strings.Contains(to.Target.Text, "..") {
			return ""
		}
		return r.change(to.Target, r.printed())
	})
}

// printed is the change that echo, cat or tee makes to the file that takes its output.
func (r run) printed() change {
	var out shell.Word
	switch {
	case r.Program == "echo" && len(r.Args) == 1:
		out = r.Args[0]
	case r.Stdin != nil && (r.Program == "tee" || r.Program == "cat" && len(r.Args) == 0):
		out = *r.Stdin
	default:
		return change{}
	}
	return change{
		mayAppend: true, content: func(string, []byte) ([]byte, bool) { return []byte(out.Text), out.Known() },
	}
}

func (r run) env(name string) (value shell.Word) {
	for _, v := range r.Env {
		if v.Name == name {
			value = v.Value
		}
	}
	return value
}
