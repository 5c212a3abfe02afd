package protect

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// patchFields are the names under which tools take a patch in the format that starts with "*** Begin Patch".
const patchFields = "command input patch patchText"

// written judges a tool that creates or edits files, whether it names them in its input or in a patch.
func (c *check) written(tool string, in *input) string {
	paths := in.paths(fileFields)
	why := c.touchNamed(paths, in.write(tool))
	if why != "" || paths != nil && !strings.Contains(tool, "patch") {
		return why
	}
	return first(append(in.texts(patchFields), wire.Text(in.raw)), func(patch string) string {
		return c.patch(patch, c.touchNamed)
	})
}

// appliesPatch judges a patch that a shell line hands to the program of the same name.
func (r run) appliesPatch() string {
	words := r.Args
	if r.Stdin != nil {
		words = append(slices.Clip(words), *r.Stdin)
	}
	return first(words, func(w shell.Word) string {
		return r.patch(w.Text, func(paths []string, how change) string {
			path := r.absolute(r.dir(), paths[0])
			if !r.asOnDisk(path) || !w.Known() {
				how.content = nil
			}
			return r.touch(target{path: path}, how)
		})
	})
}

// A section is what a patch does to one file.
type section struct {
	verb, path string
	lines      []string
}

func (c *check) patch(patch string, touch func(paths []string, how change) string) string {
	var sections []section
	for line := range strings.Lines(patch) {
		line = strings.TrimRight(line, "\r\n")
		header, marked := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		verb, path, names := strings.Cut(header, ":")
		switch last := len(sections) - 1; {
		case marked && names:
			sections = append(sections, section{verb: verb, path: strings.TrimSpace(path)})
		case !marked && last >= 0:
			sections[last].lines = append(sections[last].lines, line)
		}
	}
	times := map[string]int{}
	for _, s := range sections {
		times[filepath.Base(s.path)]++
	}
	for i, s := range sections {
		var how change
		switch {
		case s.verb == "Delete File", i+1 < len(sections) && sections[i+1].verb == "Move to":
			how = removal()
		case times[filepath.Base(s.path)] > 1: // One change may build on another.
		case s.verb == "Add File", s.verb == "Update File":
			how.content = s.apply
		}
		why := touch([]string{s.path}, how)
		if why != "" {
			return why
		}
	}
	return ""
}

// apply gives a file's content after the section. It is known only if each hunk fits exactly one place, because a tool
// may accept a close match.
func (s section) apply(_ string, before []byte) ([]byte, bool) {
	content := "\n" + strings.TrimSuffix(strings.ReplaceAll(string(before), "\r\n", "\n"), "\n") + "\n"
	old, with := "\n", "\n"
	for _, line := range append(slices.Clip(s.lines), "@@") {
		switch mark, rest := line[:min(len(line), 1)], line[min(len(line), 1):]+"\n"; mark {
		case "+":
			with += rest
		case "-":
			old += rest
		case " ", "":
			old, with = old+rest, with+rest
		default:
			if s.verb == "Add File" {
				return []byte(with[1:]), old == "\n"
			}
			if old != with && (old == "\n" || strings.Count(content, old) != 1) {
				return nil, false
			}
			content, old, with = strings.Replace(content, old, with, 1), "\n", "\n"
		}
	}
	return []byte(content[1:]), true
}
