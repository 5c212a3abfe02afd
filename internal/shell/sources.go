package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// Sources gives the files that may hold the code which an interpreter or `go run` runs, and their language.
// A name may hold Hole, and need not exist.
func (inv Invocation) Sources() (language string, files []string) {
	if inv.Program == "go" {
		return goSources(inv.Args)
	}
	in, ok := interpreterFor(inv.Program)
	if !ok {
		return "", nil
	}
	script := inv.Script.Text
	own := inv.Args // the interpreter's own arguments
	if i := slices.IndexFunc(own, func(w Word) bool { return w.Text == script }); i >= 0 {
		own = own[:i]
	}
	for i, w := range own {
		switch {
		case w.Text == "-m" && in.language == "python" && i+1 < len(own):
			module := strings.ReplaceAll(own[i+1].Text, ".", "/")
			return in.language, []string{module + ".py", module + "/__main__.py"}
		case script != "" && (text.Among(w.Text, "-c --check") && in.language != "php" && inv.Program != "deno" || w.Text == "-l" && in.language == "php"):
			return "", nil // It only checks the syntax.
		}
	}
	switch {
	case script == "" && !slices.ContainsFunc(own, func(w Word) bool { return w.Text != "-" && !isOption(w) }):
		// The code comes from standard input.
		if inv.Code != nil {
			if words := strings.Fields(inv.Code.Text); len(words) == 2 && words[0] == "cat" {
				files = words[1:]
			}
		}
		for _, r := range inv.Redirects {
			if !r.Writes {
				files = append(files, r.Target.Text)
			}
		}
	case script == "":
	case path.Ext(script) == "" && in.language == "javascript":
		files = []string{script, script + ".js"}
	default:
		files = []string{script}
	}
	return in.language, files
}

func goSources(args []Word) (language string, files []string) {
	before := readLeading(args, "-C")
	if before.Operand(0) != "run" {
		return "", nil
	}
	run := readLeading(before.Rest(), "-C -tags -ldflags -gcflags -exec -mod")
	dir, _ := Args{Options: append(before.Options, run.Options...)}.last("-C")
	for i, w := range run.Operands {
		if !path.IsAbs(w.Text) {
			w.Text = path.Join(dir.Text, w.Text)
		}
		if strings.HasSuffix(w.Text, ".go") {
			files = append(files, w.Text)
		} else if i == 0 {
			return "go", []string{path.Join(w.Text, "main.go")}
		}
	}
	return "go", files
}

// OnlyMentions reports whether the program is an everyday one that never runs its arguments, such as grep or mkdir.
func (inv Invocation) OnlyMentions() bool { return onlyMentions(inv.Program, inv.Args) }
