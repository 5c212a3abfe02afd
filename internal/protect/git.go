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
		return r.changeAll(paths, change{whole: true, content: nothing, spares: isSettings})
	case verb == "checkout", verb == "restore" && (!a.Has("--staged -S") || a.Has("--worktree -W")):
		return r.restore(shell.ReadArgs(r.Args, gitOptions+" -s"))
	}
	return ""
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
		// An entry reads "MODE blob ID\tPATH".
		entry, ok := r.askGit("ls-tree", "--end-of-options", sources[0].Text, path)
		if fields := strings.Fields(string(entry)); len(fields) > 2 {
			return r.blob(fields[0], fields[2])
		}
		if a.Operand(0) == "checkout" && !a.Has("--no-overlay") {
			return before, ok
		}
		tracked, listed := r.askGit("ls-files", "--", path)
		if len(tracked) > 0 {
			return nil, ok // A tracked file that the source lacks is removed.
		}
		return before, ok && listed
	}
	return r.changeAll(paths, how)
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
