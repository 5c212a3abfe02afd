package protect

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// startsHost judges a start of a host's own program, which could be one without the hook.
func (r run) startsHost(h host.Protection) string {
	words := r.Args
	if !text.Among(r.Program, h.Programs()) {
		name, _, _ := strings.Cut(h.Programs(), " ")
		i := slices.IndexFunc(words, func(w shell.Word) bool { return baseName(w.Text) == name })
		if i < 0 || !r.mayRun(name) {
			return ""
		}
		words = words[i+1:]
	}
	return r.judgeStart(h, words)
}

// judgeStart is apart from startsHost so that only a line which starts a host pays for these closures.
func (r run) judgeStart(h host.Protection, args []shell.Word) string {
	return h.JudgeStart(host.Start{Args: args, Env: r.env, Path: func(w shell.Word) string { return r.target(w).path }})
}
