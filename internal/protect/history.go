package protect

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// history is what the earlier commands of a line may have changed. What is on disk now proves nothing about those files.
type history struct {
	touched []touched
	// done counts those of touched that belong to earlier commands, and not to the one that is being judged.
	done int
	// anything says that any file may have changed, and git that the index or a branch may have.
	anything, git bool
}

type touched struct {
	target
	whole bool
}

func (h *history) note(t target, whole bool) {
	const most = 64
	if len(h.touched) < most {
		h.touched = append(h.touched, touched{t, whole})
	} else {
		h.anything = true
	}
}

// finish adds a command that has been judged to the history.
func (r run) finish() {
	h := &r.earlier
	if h.done = len(h.touched); r.Program == "git" && !r.gitOnlyReads() {
		h.anything, h.git = true, true
	}
	if h.anything {
		return
	}
	computed := func(w shell.Word) bool { return !w.Known() }
	reads := r.Program == "git" || text.Among(r.Program, readers) && !text.Among(r.Program, "gh fd awk gawk mawk") && !isOurs(r.Program)
	plain := text.Among(r.Program, "cp mv rm mkdir touch tee chmod") && !slices.ContainsFunc(r.Args, computed)
	h.anything = !reads && !plain || slices.ContainsFunc(r.Redirects, func(to shell.Redirect) bool { return to.Writes && computed(to.Target) })
}

// asOnDisk reports whether a file or folder will still be as it is now when the command that is being judged reads it.
func (c *check) asOnDisk(path string) bool {
	if c.earlier.anything || strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/") {
		return false
	}
	return !slices.ContainsFunc(c.earlier.touched[:c.earlier.done], func(t touched) bool {
		rel, _ := target{c.follow(t.path), t.glob}.relate(c.follow(path))
		return rel != apart && (rel != above || t.whole)
	})
}
