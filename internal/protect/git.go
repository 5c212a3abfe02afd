package protect

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const gitOptions = "-C -c -m -b -B -e --source --git-dir --work-tree"

func (r run) gitOnlyReads() bool {
	a := shell.ReadArgs(r.Args, gitOptions)
	return text.Among(a.Operand(0), "status diff log show ls-files rev-parse blame grep") && !a.Has("--output")
}

func (r run) git() string {
	a := shell.ReadArgs(r.Args, gitOptions)
	for _, dir := range a.Values("-C") {
		r.Dir = shell.Word{Text: r.target(dir).path}
	}
	switch verb := a.Operand(0); {
	case text.Among(verb, "rm mv") && !a.Has("--cached -n --dry-run"):
		return r.changeAll(a.Rest(), removal())
	case verb == "clean" && !a.Has("-n --dry-run"):
		paths := a.Rest()
		if len(paths) == 0 {
			paths = []shell.Word{{Text: "."}}
		}
		return r.changeAll(paths, change{whole: true, spares: mayGo, content: func(path string, before []byte) ([]byte, bool) {
			return r.withoutUntracked(path, before, a.Has("-x -X")), true
		}})
	case verb == "stash" && !text.Among(a.Operand(1), "list show pop apply drop clear branch create store"), verb == "reset" && a.Has("--hard"):
		return r.rollBack(a)
	case verb == "checkout", verb == "restore" && (!a.Has("--staged -S") || a.Has("--worktree -W")):
		return r.restore(shell.ReadArgs(r.Args, gitOptions+" -s"))
	}
	return ""
}

// mayGo reports whether a place is a settings file that the guard can do without.
func mayGo(p host.Place) bool { return isSettings(p) && judgeSettings(p, removal()) == "" }

// withoutUntracked gives what a file holds once git has removed those that it does not track.
func (r run) withoutUntracked(path string, before []byte, evenIgnored bool) []byte {
	args := []string{"ls-files", "--others", "--exclude-standard", "--", path}
	if evenIgnored {
		args = slices.Delete(args, 2, 3)
	}
	if untracked, ok := r.askGit(args...); !ok || len(untracked) > 0 {
		return nil
	}
	return before
}

// rollBack judges 'git stash' and 'git reset --hard', which take the hook out of a project if it was never committed.
func (r run) rollBack(a shell.Args) string {
	stash, commit := a.Operand(0) == "stash", "HEAD"
	paths := []shell.Word{{Text: "."}, {Text: r.Project}}
	if dashes := slices.IndexFunc(r.Args, func(w shell.Word) bool { return w.Text == "--" }); stash && dashes >= 0 {
		paths = r.Args[dashes+1:]
	} else if !stash && len(a.Rest()) > 0 && a.Rest()[0].Known() {
		commit = a.Operand(1)
	}
	how := change{whole: true, spares: func(p host.Place) bool { return !isSettings(p) || mayGo(p) }}
	how.content = func(path string, before []byte) ([]byte, bool) {
		if stash && a.Has("-u --include-untracked -a --all") && r.withoutUntracked(path, before, a.Has("-a --all")) == nil {
			return nil, true
		}
		return r.fromCommit(commit, path, before, false)
	}
	return r.changeAll(paths, how)
}

// restore judges 'git checkout' and 'git restore'. A settings file is judged by the version that git would put there.
func (r run) restore(a shell.Args) string {
	paths, sources := a.Rest(), a.Values("--source -s")
	dashes := slices.IndexFunc(r.Args, func(w shell.Word) bool { return w.Text == "--" })
	switch {
	case a.Operand(0) == "restore":
		if len(sources) == 0 && a.Has("--staged -S") {
			sources = []shell.Word{{Text: "HEAD"}}
		}
	case dashes >= 0 && len(paths) > len(r.Args)-dashes-1, dashes < 0 && len(paths) > 1 && !exists(r.target(paths[0]).path):
		sources, paths = paths[:1], paths[1:]
	}
	if r.earlier.git || r.dir() == "" || len(sources) > 1 || len(sources) == 1 && !sources[0].Known() ||
		a.Has("-c -p --patch -m --merge --conflict --git-dir --work-tree") ||
		slices.ContainsFunc(r.Args, func(w shell.Word) bool { return w.Splits && !w.Glob }) ||
		slices.ContainsFunc(r.Env, func(v shell.Assignment) bool { return strings.HasPrefix(v.Name, "GIT_") }) {
		return r.changeAll(a.Rest(), change{})
	}
	// Below a folder, only settings can be told from the files that git does not track.
	how := change{whole: true, spares: func(p host.Place) bool { return !isSettings(p) }}
	how.content = func(path string, before []byte) ([]byte, bool) {
		if len(sources) == 0 {
			return r.fromIndex(a, path, before)
		}
		return r.fromCommit(sources[0].Text, path, before, a.Operand(0) == "checkout" && !a.Has("--no-overlay"))
	}
	return r.changeAll(paths, how)
}

// fromCommit gives what a file holds once it is restored from a commit. With overlay, one that the commit lacks is kept.
func (r run) fromCommit(commit, path string, before []byte, overlay bool) ([]byte, bool) {
	// An entry reads "MODE blob ID\tPATH".
	entry, ok := r.askGit("ls-tree", "--end-of-options", commit, path)
	if fields := strings.Fields(string(entry)); len(fields) > 2 {
		return r.blob(fields[0], fields[2])
	}
	if overlay {
		return before, ok
	}
	tracked, listed := r.askGit("ls-files", "--", path)
	if len(tracked) > 0 {
		return nil, ok
	}
	return before, ok && listed
}

// fromIndex gives what a file holds once it is restored from git's index.
func (r run) fromIndex(a shell.Args, path string, before []byte) ([]byte, bool) {
	entries, ok := r.askGit("ls-files", "--stage", "--", path)
	for entry := range strings.Lines(string(entries)) {
		// An entry reads "MODE ID STAGE\tPATH". A file in conflict has one for each side.
		if f := strings.Fields(entry); len(f) > 2 && (f[2] == "0" || f[2] == "2" && a.Has("--ours -2") || f[2] == "3" && a.Has("--theirs -3")) {
			return r.blob(f[0], f[1])
		}
	}
	return before, ok
}

func (r run) blob(mode, id string) ([]byte, bool) {
	if !strings.HasPrefix(mode, "100") {
		return nil, false // It is a link or a folder.
	}
	data, ok := r.askGit("cat-file", "blob", id)
	return data, ok && len(data) > 0
}

// askGit runs a git command that only reads, with no fetch and no program that the repository's config names.
// Where there is no such repository or revision, the agent's own command fails too, so that is an empty answer.
func (r run) askGit(args ...string) (out []byte, ok bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"--literal-pathspecs", "-c", "core.fsmonitor=false"}, args)...)
	cmd.Dir = r.absolute(r.dir(), ".")
	cmd.Env = append(os.Environ(), "LC_ALL=C", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	out, err := cmd.Output()
	if failed, ran := errors.AsType[*exec.ExitError](err); ran {
		return nil, slices.ContainsFunc([]string{"not a git repository", "Not a valid object name", "is outside repository"},
			func(cause string) bool { return bytes.Contains(failed.Stderr, []byte(cause)) })
	}
	return out, err == nil && len(out) <= maxSettings
}
