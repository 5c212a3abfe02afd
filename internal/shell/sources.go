package shell

import (
	"path"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/programs"
)

// Sources gives the files that may hold the code which an interpreter or `go run` runs, and their language.
// A name may hold Hole, and need not exist.
func (inv Invocation) Sources() (language string, files []string) {
	if inv.Program == "go" {
		return goSources(inv.Args)
	}
	p := programs.Named(inv.Program)
	if p.Kind != programs.Interpreter {
		return "", nil
	}
	script, opts := inv.Script.Text, ownOptions(inv.Args, p)
	name, isModule := opts.last(p.Module)
	switch {
	case isModule:
		module := strings.ReplaceAll(name.Text, ".", "/")
		files = []string{module + ".py", module + "/__main__.py"}
	case opts.Has(p.Idle):
	case script == "" && !opts.Has(p.Inline) && (len(opts.Operands) == 0 || isStdin(opts.Operands[0])):
		// The code comes from standard input.
		if inv.Code != nil {
			words := strings.Fields(inv.Code.Text)
			if len(words) == 2 && words[0] == "cat" {
				files = words[1:]
			}
		}
		for _, r := range inv.Redirects {
			if !r.Writes {
				files = append(files, r.Target.Text)
			}
		}
	case script == "":
	case path.Ext(script) == "" && p.Language == "javascript":
		files = []string{script, script + ".js"}
	default:
		files = []string{script}
	}
	return p.Language, files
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
