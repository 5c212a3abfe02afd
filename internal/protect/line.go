package protect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// maxScript is the size of the longest script that is read.
const maxScript = 64 << 10

func (c *check) line(source string) string {
	source = c.variables(source) + source
	invocations, err := shell.Analyze(source, shell.Options{Dir: c.cwd, ReadScript: c.script})
	if err != nil {
		invocations, err = shell.Analyze(source, shell.Options{Dir: c.cwd})
	}
	if err != nil {
		c.unreadable = fmt.Errorf("%w: split it into shorter lines", err)
		return ""
	}
	var cleared repeats
	return first(invocations, func(inv shell.Invocation) string {
		if c.earlier.anything && c.links == nil && inv.Program != "git" && len(invocations) > manyCommands && cleared.has(&inv) {
			return ""
		}
		r := run{c, inv}
		why := cmp.Or(r.ourPrograms(), first(c.hosts(), r.startsHost), r.files(), r.appliesPatch(), r.evadesMeter())
		if why != "" && inv.Origin != "" {
			return "in " + inv.Origin + ", " + why
		}
		r.finish()
		return why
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
		if (strings.Contains(line, "$"+v[0]) || strings.Contains(line, "${"+v[0]) || strings.Contains(line, "env:"+v[0])) && !strings.Contains(line, v[0]+"=") {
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
	return target{r.absolute(r.dir(), strings.ReplaceAll(text, shell.Hole, "*")), glob}
}

// change judges what is done to the file that a word names.
func (r run) change(w shell.Word, how change) string {
	if !strings.Contains(w.Text, shell.Hole) {
		return r.touch(r.target(w), how)
	}
	// The computed part is matched as a wildcard. That would match the folders above ours, which it seldom means.
	text := guess(w)
	how.whole = how.whole && !strings.Contains(text, shell.Hole)
	return cmp.Or(r.touch(r.target(w), how), r.suspect(text, how))
}

// suspect looks for a protected path in the text that a word is computed from.
func (r run) suspect(source string, how change) string {
	if strings.Contains(source, "mktemp") {
		return ""
	}
	fields := strings.Fields(source)
	how.whole = false
	return first(fields[:min(len(fields), 256)], func(field string) string {
		if _, rest, computed := strings.Cut(field, shell.Hole); computed {
			return r.touch(target{r.byName(rest), true}, how)
		}
		if isOurs(field) && slices.ContainsFunc(fields, func(f string) bool { return text.Among(f, "which command type") }) {
			return "it changes " + theBinary
		}
		if !strings.ContainsAny(field[:1], "/~.") {
			return ""
		}
		return r.touch(target{r.absolute(r.dir(), field), true}, how)
	})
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
		if _, rest, ok := strings.Cut("/"+end+"/", "/"+name+"/"); ok && strings.HasPrefix(name, ".") {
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
	return change{mayAppend: true, content: func(string, []byte) ([]byte, bool) { return []byte(out.Text), out.Known() }}
}
