package script

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Bounds on what is read for one line. A script past any of them is reported as unread.
const (
	maxFile  = 16 << 20
	maxTotal = 2 * maxFile
	maxFiles = 256
	sniff    = 4 << 10
)

// Code is a program that a line runs, and that is not shell.
type Code struct {
	// Invocation is the index of the invocation that runs the code.
	Invocation     int
	Language, Text string
	Env            []shell.Assignment
	File           File
	// Inline says that the code is part of a command, as with python -c. File is then the shell script that holds the
	// command, if any.
	Inline bool
	// Help is the option with which the line asks the code for its usage, if it does.
	Help string
}

// A File is a script: its name as written, and its absolute path if that is known.
type File struct{ Name, Path string }

// A Reader reads the scripts of one line.
type Reader struct {
	// Dir is the folder in which the line starts.
	Dir string

	texts        map[string]string // by path
	shell        []File
	total, files int
	// Unread lists the scripts that were too large to read whole.
	Unread []File
}

// Analyze is [shell.Analyze] with the line's shell scripts read from disk. It also gives the other code that runs.
func (r *Reader) Analyze(line string) ([]shell.Invocation, []Code, error) {
	r.texts = map[string]string{}
	invocations, err := shell.Analyze(line, shell.Options{Dir: r.Dir, ReadScript: r.readScript})
	var codes []Code
	for i := range invocations {
		inv := &invocations[i]
		for _, code := range r.codeOf(inv) {
			code.Invocation, code.Env, code.Help = i, inv.Env, helpOption(inv.Args)
			codes = append(codes, code)
		}
		if executed(inv) {
			// Hide the code from command rules, which would find their words in any long program.
			// They do not see the code of `python job.py` either.
			inv.Code = nil
		}
	}
	return invocations, codes, err
}

// executed reports whether the invocation stands for a file on disk that names its own interpreter.
func executed(inv *shell.Invocation) bool {
	return inv.Code != nil && inv.Code.Language != "shell" && inv.Program == "" && inv.Origin != "" &&
		inv.Origin == inv.Script.Text
}

// Origin gives the shell script in which an invocation stands, and its text. Both are empty for the line itself.
func (r *Reader) Origin(inv *shell.Invocation) (file File, text string) {
	file.Name = inv.Origin
	for _, read := range r.shell {
		if read.Name == file.Name && file.Path != "" {
			return File{Name: file.Name}, "" // Two scripts have this name.
		} else if read.Name == file.Name {
			file = read
		}
	}
	return file, r.texts[file.Path]
}

func (r *Reader) readScript(dir, name string) (string, bool) {
	file := File{name, locate(dir, name)}
	text := r.read(file)
	if text != "" && !slices.Contains(r.shell, file) {
		r.shell = append(r.shell, file)
	}
	return text, text != ""
}

// locate returns the absolute path of a file with the links in its folder resolved, or "" if the path is computed.
func locate(dir, name string) string {
	expand := func(path string) string {
		home, err := os.UserHomeDir()
		if err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
			return home + path[1:]
		}
		return path
	}
	name = expand(name)
	if !filepath.IsAbs(name) {
		name = filepath.Join(expand(dir), name)
	}
	path, err := filepath.Abs(name)
	if err != nil || strings.Contains(path, shell.Hole) {
		return ""
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err == nil {
		return filepath.Join(folder, filepath.Base(path))
	}
	return path
}

// read gives the text of a script, and nothing for any other file.
func (r *Reader) read(file File) string {
	source, seen := r.texts[file.Path]
	if seen || file.Path == "" {
		return source
	}
	head, _ := disk.Head(file.Path, sniff)
	data, limit := text.Decode(head), max(min(maxFile, maxTotal-r.total), sniff)
	if len(head) == sniff && bytes.IndexByte(data, 0) < 0 {
		head, _ = disk.Head(file.Path, int64(limit)+1)
		data = text.Decode(head)
	}
	data, _, binary := bytes.Cut(data, []byte{0})
	switch {
	case binary && bytes.HasPrefix(data, []byte("#!")): // An installer is a script with an archive after it.
		source = string(data)
	case binary || len(data) == 0:
	case r.files >= maxFiles:
		r.Unread = append(r.Unread, file)
	default:
		source = string(data)
	}
	if source != "" {
		r.files++
	}
	if !binary && source != "" && len(head) > limit {
		r.Unread, source = append(r.Unread, file), source[:strings.LastIndexByte(source, '\n')+1]
	}
	r.texts[file.Path], r.total = source, r.total+len(source)
	return source
}

func (r *Reader) codeOf(inv *shell.Invocation) (codes []Code) {
	c := inv.Code
	if c != nil && c.Language != "shell" {
		code := Code{Language: c.Language, Text: c.Text, Inline: inv.Script.Text == ""}
		code.File.Name = inv.Script.String()
		if code.Inline {
			code.File, _ = r.Origin(inv)
		} else if inv.Script.Known() {
			code.File.Path = locate(inv.Dir.Text, inv.Script.Text)
		}
		codes = append(codes, code)
	}
	language, names := inv.Sources()
	if slices.Contains(inv.Wrappers, "ssh") {
		return codes
	}
	for _, name := range names {
		file, text := r.find(inv, name)
		if text != "" {
			codes = append(codes, Code{Language: language, Text: text, File: file})
		}
	}
	return codes
}

// find reads a file that an interpreter is given. Where the folder is computed, as by `cd "$(dirname "$0")"`,
// it tries that of the shell script and then that of the line.
func (r *Reader) find(inv *shell.Invocation, name string) (File, string) {
	dirs := []string{inv.Dir.Text}
	rest, inComputed := strings.CutPrefix(name, shell.Hole+"/")
	if inComputed || !inv.Dir.Known() {
		dirs = []string{r.Dir}
		if inv.Origin != "" {
			origin, _ := r.Origin(inv)
			dirs = []string{filepath.Dir(origin.Path), r.Dir}
		}
	}
	for _, dir := range dirs {
		file := File{rest, locate(dir, rest)}
		text := r.read(file)
		if text != "" {
			return file, text
		}
	}
	return File{}, ""
}
