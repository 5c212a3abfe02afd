package protect

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const gitOptions = "-C -c -m -b -B -e -s --source --git-dir --work-tree"

// git judges a git command that is not a reader. Those that discard work are everyday ones, and they lose the hook only
// if the version that they bring back lacks it, so git is asked for that version.
func (r run) git() string {
	a := r.read(gitOptions)
	for _, dir := range a.Values("-C") {
		r.Dir = shell.Word{Text: r.target(dir).path}
	}
	defer r.wroteAnything()
	verb, paths := a.Operand(0), a.Rest()
	how := change{
		whole: true, content: func(path string, before []byte) ([]byte, bool) { return r.discarded(a, path, before) },
	}
	how.spares = func(p host.Place) bool {
		if isSettings(p) {
			return !text.Among(verb, "checkout restore") && judgeSettings(p, removal()) == ""
		}
		return verb != "clean"
	}
	switch {
	case a.Has("--cached -n --dry-run"), verb == "reset" && !a.Has("--hard"),
		verb == "restore" && a.Has("--staged -S") && !a.Has("--worktree -W"),
		verb == "stash" && text.Among(a.Operand(1), "list show pop apply drop clear branch create store"):
		return ""
	case text.Among(verb, "rm mv"):
		how = removal()
	case verb == "reset", verb == "stash" && !r.hasArg("--"):
		paths = append(here(), shell.Word{Text: r.Project})
	case verb == "clean" && len(paths) == 0:
		paths = here()
	case text.Among(verb, "checkout restore"):
		if r.ranGit || len(r.Env) > 0 || a.Has("-c -p --patch -m --merge --git-dir --work-tree") ||
			slices.ContainsFunc(r.Args, shell.Word.Computed) {
			how = change{} // What it would restore cannot be told.
		}
	case !text.Among(verb, "stash clean"):
		r.Args = r.Args[slices.IndexFunc(r.Args, func(w shell.Word) bool { return w.Text == verb })+1:]
		return r.unknown()
	}
	return r.changeAll(paths, how)
}

// discarded gives what a file holds after a git command that discards work.
func (r run) discarded(a shell.Args, path string, before []byte) ([]byte, bool) {
	verb, revision := a.Operand(0), "" // The empty revision is the index.
	untracked := []string{"ls-files", "--others", "--exclude-standard", "--", path}
	if a.Has("-x -X -a --all") {
		untracked = slices.Delete(untracked, 2, 3)
	}
	switch sources := a.Values("-s --source"); {
	case (verb == "clean" || a.Has("-u --include-untracked -a --all")) && r.askGit(untracked...) != nil:
		return nil, true
	case verb == "clean":
		return before, true
	case len(sources) > 0:
		revision = sources[len(sources)-1].Text
	case verb == "reset", verb == "checkout" && len(a.Operands) > 2 && !exists(r.target(a.Operands[1]).path):
		revision = cmp.Or(a.Operand(1), "HEAD")
	case verb == "stash", a.Has("--staged -S"):
		revision = "HEAD"
	}
	if revision == shell.Hole {
		revision = "HEAD"
	}
	relative, _ := filepath.Rel(r.follow(r.absolute(r.dir(), ".")), path)
	kept := r.askGit("cat-file", "blob", revision+":./"+filepath.ToSlash(relative))
	if kept != nil {
		return kept, true
	}
	if verb != "checkout" && r.askGit("ls-files", "--", path) != nil {
		return nil, true
	}
	return before, true
}

// askGit runs a git command that only reads, with no fetch and no program that the repository's config names.
// It gives nil if git prints nothing, as where there is no such repository, revision or file.
func (r run) askGit(args ...string) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git",
		append([]string{"--literal-pathspecs", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = r.absolute(r.dir(), ".")
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	out, _ := cmd.Output()
	if ctx.Err() != nil {
		r.failure = fmt.Errorf("asking git whether the hook's settings are committed: %w", ctx.Err())
	}
	if len(out) == 0 {
		return nil
	}
	return out
}
