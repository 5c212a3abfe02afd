package protect

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// These programs are certain to change what they are given, so they are refused where any other would be asked about.
const (
	removers = "rm rmdir unlink shred srm trash trash-put rimraf"
	copiers  = "cp mv ln link install rsync scp ditto"
	modes    = "chmod chown chgrp chattr chflags setfacl"
	editors  = "tee touch mkdir sed gsed yq tar truncate mkfifo fallocate sponge patch ed ex vi vim nvim nano emacs " +
		"dos2unix unix2dos"
	changers = removers + " " + copiers + " " + modes + " " + editors
)

// remotes run their command on another machine or in a container.
const remotes = "ssh docker podman kubectl"

// files applies the package's rule to one invocation: only a reader may be given a protected file.
func (r run) files() string {
	if slices.ContainsFunc(r.Wrappers, func(w string) bool { return text.Among(w, remotes) }) {
		return ""
	}
	return cmp.Or(r.redirects(), r.program())
}

func (r run) program() string {
	if r.Code != nil {
		return r.code()
	}
	if r.Path.Text == "" {
		return "" // It is a redirection alone.
	}
	if text.Among(r.Program, "apply_patch applypatch") {
		return r.appliesPatch()
	}
	if outputs, how, ok := r.onlyReads(); ok {
		return cmp.Or(r.changeAll(outputs, how), r.search())
	}
	a := r.read("--reference")
	switch name := r.Program; {
	case name == "git":
		return r.git()
	case text.Among(name, copiers):
		return r.copier()
	case text.Among(name, removers+" gzip bzip2 xz zstd zip"), a.Has("--remove-files"):
		how := removal()
		how.keepsFolders = text.Among(name, "rm rmdir unlink") && !a.Has("-r -R --recursive")
		return r.changeAll(a.Operands, how)
	case text.Among(name, modes):
		// A settings file that cannot be read counts as empty.
		return r.changeAll(a.Operands, change{whole: true, content: nothing, spares: isSettings})
	case text.Among(name, "touch mkdir"):
		return r.changeAll(r.read("-r -d -t -m --reference").Operands, change{content: asBefore})
	case name == "tee":
		return r.changeAll(a.Operands, r.printed())
	case name == "tar":
		a = r.read("-f --file -C --directory")
		return r.changeAll(slices.Concat(a.Operands, a.Values("-C --directory"), here()), change{})
	case text.Among(name, "ed ex vi vim nvim emacs patch"): // These also take the names of files in their commands.
		return cmp.Or(r.changeAll(a.Operands, change{}), r.unknown())
	case text.Among(name, editors):
		return r.changeAll(a.Operands, change{})
	case text.Among(name, "restic rustic kopia borg") && r.hasArg("restore extract") && !a.Has("-n --dry-run"):
		// A backup holds whole paths, so it puts our files back if it is unpacked above them.
		only := r.read("-i --include").Values("-i --include")
		if only != nil {
			return cmp.Or(r.changeAll(only, change{whole: true}), r.unknown())
		}
		if name == "borg" && len(a.Operands) == 2 {
			return r.changeAll(here(), removal())
		}
		return r.changeAll(append(a.Operands, a.Values("--target")...), change{whole: true})
	}
	return r.mayWrap()
}

func here() []shell.Word { return []shell.Word{{Text: "."}} }

// running gives the invocation of a command that stands among the arguments.
func (r run) running(command []shell.Word) run {
	r.Program, r.Path, r.Args = baseName(command[0].Text), command[0], command[1:]
	return r
}

// mayWrap judges an unknown program, which may run a known one that stands among its arguments. That may also be a
// plain word, as in "sd cat dog FILE", so it clears the line only in the form "doppler run -- cat FILE".
func (r run) mayWrap() string {
	const known = changers + " find cat head tail less grep rg jq ls stat wc diff " + hookProgram
	at := slices.IndexFunc(r.Args, func(w shell.Word) bool {
		return w.Text != "install" && text.Among(baseName(w.Text), known)
	})
	if at < 0 || text.Among(r.Program, remotes) {
		return r.unknown()
	}
	if at == 0 || r.Args[at-1].Text != "--" || !r.hasArg("run exec") {
		r.ask(r.unknown())
	}
	command := r.running(r.Args[at:])
	r.Args = r.Args[:at]
	return cmp.Or(command.program(), r.unknown())
}

// unknown judges a program that may change any file that it is given. It is refused a path in the home, and a person
// is asked about anything else that it can reach.
func (r run) unknown() string {
	r.wroteAnything()
	a := r.read("")
	descends := r.hasArg("-r -R -rf -Rf --recursive") && !text.Among(r.Program, remotes)
	how := change{unknown: cmp.Or(r.Program, "a program"), whole: descends, spares: isSettings}
	given := slices.DeleteFunc(slices.Clone(r.Args), func(w shell.Word) bool { return strings.HasPrefix(w.Text, "-") })
	for _, w := range r.Args {
		_, value, ok := w.Cut()
		if ok {
			given = append(given, value)
		}
	}
	why := first(given, func(w shell.Word) string {
		if !r.mayBeProtected(w) {
			return r.handedOn(w, how)
		}
		return r.change(w, how)
	})
	// Its input may be a list of files. A text of several lines that the line itself supplies is seldom one.
	input := shell.Word{Text: shell.Hole, Hint: r.Input()}
	if input.Hint != "" && (r.Stdin == nil || !strings.Contains(input.Hint, "\n")) {
		r.ask(r.handedOn(input, how))
		if r.mayBeProtected(input) {
			r.ask(r.suspect(input.Hint, how))
		}
	}
	if r.nearHome(a.Operands) {
		r.ask(mayChange(how.unknown, theHome))
	}
	return why
}

func mayChange(program, what string) string {
	return "it lets " + program + ", which is not known to only read, reach " + what
}

// nearHome reports whether a program can reach the home though no argument is a path in it: it runs there, it is given
// the folder that holds the home, or the path stands inside an argument, a variable or its input.
func (r run) nearHome(operands []shell.Word) bool {
	mentions := func(w shell.Word) bool {
		return strings.Contains(w.Text, r.Home+separator) || strings.Contains(w.Text, r.Home+":") ||
			holdsAny(w.Text, "~/"+filepath.Base(r.Home)+"/ ~/"+filepath.Base(r.Home)+":")
	}
	holder := filepath.Dir(r.Home)
	holds := func(w shell.Word) bool { return holder != r.Project && filepath.Clean(r.target(w).path) == holder }
	texts := slices.Clip(r.Args)
	for _, v := range r.Env {
		texts = append(texts, v.Value)
	}
	if r.Code != nil { // Code may read any variable that the line has exported.
		for _, step := range r.Steps() {
			texts = append(texts, step.Value)
		}
	} else if r.Stdin != nil {
		texts = append(texts, *r.Stdin)
	}
	return r.runsInHome() || slices.ContainsFunc(operands, holds) || slices.ContainsFunc(texts, mentions)
}

func (r run) runsInHome() bool {
	rel, _ := target{path: filepath.Clean(r.absolute(r.dir(), "."))}.relate(r.Home)
	return rel == same || rel == inside
}

// mayBeProtected is a quick test that spares an ordinary word the look at every host's files. A protected path is
// hidden, has a telling name, registers the hook, or lies on the way to the home or the hook's program.
func (r run) mayBeProtected(w shell.Word) bool {
	telling := func(path string) bool {
		namesHost := func(h host.Protection) bool { return holdsAny(path, h.Programs()) }
		return holdsAny(filepath.ToSlash(path), "/. .jsonl vaduno settings") ||
			slices.ContainsFunc(r.hosts(), namesHost)
	}
	looks := func(t target) bool {
		related := func(path string) bool {
			rel, _ := t.relate(path)
			return rel != apart
		}
		return telling(strings.TrimPrefix(t.path, r.Project)) || related(r.Home) ||
			slices.ContainsFunc(r.binaries(), related)
	}
	t := r.target(w)
	if w.Computed() || t.path == "" {
		source := w.Guess() + " " + strings.TrimPrefix(r.Dir.Guess(), r.Project)
		return telling(source) || holdsAny(source, "~ "+filepath.Base(r.Home))
	}
	if looks(t.at(filepath.Clean(t.path))) {
		return true
	}
	_, err := os.Lstat(t.path)
	return (err == nil || t.glob || r.links != nil) && looks(t.at(r.follow(t.path))) ||
		err == nil && r.otherSettings(t.path, false) != nil
}
