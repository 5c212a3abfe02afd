package protect

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	removers = "rm rmdir unlink shred srm trash trash-put rimraf"
	copiers  = "cp mv ln link install rsync scp ditto"
	modes    = "chmod chown chgrp chattr chflags setfacl"
	editors  = "truncate touch mkdir mkfifo fallocate sponge patch ed ex vi vim nvim nano emacs dos2unix unix2dos"
	packers  = "gzip bzip2 xz zstd"
	// readers change no file that an operand names.
	readers = "cat bat tac less more head tail grep egrep fgrep zgrep rg ag ack ls tree stat file du df wc cut tr diff cmp comm " +
		"jq column nl od xxd hexdump strings base64 md5sum md5 sha1sum sha256sum sha512sum shasum cksum echo printf test [ cd " +
		"pushd realpath readlink basename dirname which type command whereis lsof ldd namei getfacl lsattr zcat paste fd eza " +
		"exa lsd ncdu gdu dust duf glow batcat most delta difft colordiff sdiff diff3 hexyl b2sum b3sum sha224sum sha384sum " +
		"sum rev fold fmt expand join look zless zmore bzcat xzcat zstdcat cloc tokei mdls inotifywait fswatch fuser findmnt " +
		"gh vaduno-hook vaduno-server awk gawk mawk"
)

func isWriter(name string) bool {
	return text.Among(name, removers) || text.Among(name, copiers) || text.Among(name, modes) || text.Among(name, editors) || text.Among(name, "tee sed dd")
}

func (r run) files() string {
	if slices.ContainsFunc(r.Wrappers, func(w string) bool { return text.Among(w, "ssh docker podman kubectl") }) {
		return "" // The files are on another machine, or in a container.
	}
	why := r.redirects()
	if r.Code != nil {
		why = cmp.Or(why, r.code())
	}
	return cmp.Or(why, r.program())
}

func (r run) program() string {
	name := r.Program
	switch {
	case text.Among(name, removers):
		return r.changeAll(shell.ReadArgs(r.Args, "").Operands, removal())
	case text.Among(name, copiers):
		return r.copier()
	case text.Among(name, modes):
		// A settings file that cannot be read counts as empty.
		return r.changeAll(shell.ReadArgs(r.Args, "").Operands, change{whole: true, content: nothing, spares: isSettings})
	case text.Among(name, "touch mkdir"):
		return r.changeAll(shell.ReadArgs(r.Args, "-r -d -t -m").Operands, change{content: asBefore})
	case text.Among(name, "vi vim nvim") && len(r.Args) == 2 && text.Among(r.Args[0].Text, "-R -M"):
		return ""
	case text.Among(name, editors):
		return r.changeAll(shell.ReadArgs(r.Args, "-r -i --reference --input").Operands, change{})
	case text.Among(name, packers):
		if a := shell.ReadArgs(r.Args, ""); !a.Has("-c --stdout -l -t") {
			return r.changeAll(a.Operands, removal())
		}
		return ""
	}
	switch name {
	case "tee":
		return r.changeAll(shell.ReadArgs(r.Args, "").Operands, r.printed())
	case "sed", "gsed", "perl", "ruby", "yq":
		a := shell.ReadArgs(r.Args, "-e -f -I -M --expression --file")
		if a.Has("-i --in-place --inplace") {
			return r.changeAll(a.Operands, change{})
		}
		return ""
	case "awk", "gawk":
		if a := shell.ReadArgs(r.Args, "-i -F -v -f"); a.Has("-i") {
			return r.changeAll(a.Operands, change{})
		}
	case "dd":
		return first(r.Args, func(w shell.Word) string {
			if strings.HasPrefix(w.Text, "of=") {
				return r.change(w.From(len("of=")), change{})
			}
			return ""
		})
	case "sort", "curl", "wget", "unzip":
		outputs := cmp.Or(map[string]string{"unzip": "-d", "wget": "-o -O -P --output-document --directory-prefix"}[name], "-o --output --output-dir")
		return r.changeAll(shell.ReadArgs(r.Args, outputs).Values(outputs), change{})
	case "tar", "zip":
		return r.archiver()
	case "find", "gfind":
		return r.find()
	case "git":
		return r.git()
	case "go":
		return r.goTool()
	case "apt", "apt-get", "dpkg", "dnf", "yum", "brew":
		if a := shell.ReadArgs(r.Args, ""); (a.Has("-r -P --remove --purge") || text.Among(a.Operand(0), "remove purge uninstall rm unlink")) &&
			slices.ContainsFunc(a.Operands, func(w shell.Word) bool { return isOurs(w.Text) }) {
			return "it removes " + theBinary
		}
		return ""
	}
	if r.isReader(name) || text.Among(name, "ssh docker podman kubectl") || r.Code != nil {
		return ""
	}
	if why, known := r.backup(); known {
		return why
	}
	return r.stranger()
}

// stranger judges a program that we do not know. It may be a wrapper, and it may change any file that it is given.
func (r run) stranger() string {
	for i, w := range r.Args {
		if name := filepath.Base(w.Text); isWriter(name) && name != "install" || name == "find" {
			r.Program, r.Args = name, r.Args[i+1:]
			return r.program()
		}
	}
	home := filepath.Base(r.Home)
	return first(r.Args, func(w shell.Word) string {
		if name, _, attached := strings.Cut(w.Text, "="); attached {
			w = w.From(len(name) + 1)
		}
		if !strings.Contains(w.Guess(), home) && !strings.Contains(r.Dir.Guess(), home) || strings.HasPrefix(w.Text, "-") {
			return ""
		}
		if p, ok := r.within(r.target(w).path); ok && p.What == theHome && !isOurs(w.Text) && !r.wrapsReader() {
			return "it gives " + theHome + " to a program that may change it. Read it with cat, grep or 'vaduno-hook status'"
		}
		return ""
	})
}

func (r run) wrapsReader() bool {
	return slices.ContainsFunc(r.Args, func(w shell.Word) bool { return r.isReader(filepath.Base(w.Text)) })
}

func (r run) copier() string {
	valued := "-t -S --target-directory --suffix"
	switch r.Program {
	case "install":
		valued += " -m -o -g"
	case "rsync", "scp":
		valued = "-e --exclude --include --filter"
	}
	a := shell.ReadArgs(r.Args, valued)
	sources, into := a.Operands, a.Values("-t --target-directory")
	links := text.Among(r.Program, "ln link") || r.Program == "cp" && a.Has("-l -s --link --symbolic-link")
	switch n := len(sources); {
	case r.Program == "rsync" && a.Has("-n --dry-run --list-only"):
		return ""
	case r.Program == "install" && a.Has("-d"):
		return r.changeAll(sources, change{})
	case len(into) > 0:
	case n == 1 && links:
		into = []shell.Word{{Text: "."}}
	case n < 2:
		return r.changeAll(slices.DeleteFunc(slices.Clone(sources), shell.Word.Known), removal())
	default:
		sources, into = sources[:n-1], sources[n-1:]
	}
	if r.Program == "mv" || a.Has("--remove-source-files") {
		if why := r.changeAll(sources, removal()); why != "" {
			return why
		}
	} else if links {
		// A second name for a protected file is a way to write it.
		if why := r.changeAll(sources, change{content: nothing}); why != "" {
			return why
		}
	}
	to := r.target(into[0])
	if to.path == "" {
		return r.change(into[0], change{})
	}
	itself := a.Has("-T --no-target-directory") || r.Program == "ln" && a.Has("-n -h") && r.entry(to.path) != r.follow(to.path)
	folder := !itself && (isDir(to.path) || len(sources) > 1 || strings.HasSuffix(to.path, "/"))
	return first(sources, func(source shell.Word) string {
		if source.Glob && folder {
			if matches, _ := filepath.Glob(r.target(source).path); len(matches) > 0 && len(matches) <= 1000 {
				return first(matches, func(path string) string { return r.place(target{path: path}, to, a, true) })
			}
		}
		contents := strings.HasSuffix(source.Text, "/.") || source.Text == "." || r.Program == "rsync" && strings.HasSuffix(source.Text, "/")
		return r.place(r.target(source), to, a, folder && !contents)
	})
}

// place judges where one source of a copy, a move or a link arrives. With under, it goes into the destination under its own name.
func (r run) place(from, to target, a shell.Args, under bool) string {
	if under {
		to.path += separator + cmp.Or(filepath.Base(from.path), "file")
	}
	switch {
	case slices.ContainsFunc(a.Options, func(o shell.Option) bool { return strings.HasPrefix(o.Name, "--delete") }):
		return r.touch(to, change{whole: true})
	case r.Program != "ln":
		return r.copy(from, to)
	}
	why := r.touch(to, change{unlinks: true, whole: true})
	if r.links == nil {
		r.links = map[string]string{}
	}
	r.links[r.entry(to.path)], r.resolved = from.path, nil
	return why
}

func (r run) archiver() string {
	words := slices.Clone(r.Args)
	if r.Program == "tar" && len(words) > 0 && !strings.HasPrefix(words[0].Text, "-") {
		words[0].Text = "-" + words[0].Text
	}
	a := shell.ReadArgs(words, "-f -C --file --directory --exclude")
	switch {
	case a.Has("--remove-files --move") || r.Program == "zip" && a.Has("-m"):
		return r.changeAll(a.Operands, removal())
	case r.Program == "zip":
		return r.changeAll(a.Operands[:min(1, len(a.Operands))], change{})
	case a.Has("-x --extract"):
		if into := a.Values("-C --directory"); len(into) > 0 {
			return r.changeAll(into, change{})
		}
		return r.changeAll(append(a.Operands, shell.Word{Text: "."}), change{})
	case a.Has("-c -r -u --create"):
		return r.changeAll(a.Values("-f --file"), change{})
	}
	return ""
}

// goTool judges a build that would replace the hook's program.
func (r run) goTool() string {
	a := shell.ReadArgs(r.Args, goOptions)
	if a.Operand(0) == "build" {
		return first(a.Values("-o"), func(w shell.Word) string {
			if strings.HasPrefix(w.Text, "=") { // Go also takes -o=FILE.
				w = w.From(1)
			}
			return r.change(w, change{})
		})
	}
	if a.Operand(0) != "install" || !slices.ContainsFunc(a.Rest(), r.isOurPackage) {
		return ""
	}
	bin := cmp.Or(r.env("GOBIN").Guess(), os.Getenv("GOBIN"), cmp.Or(os.Getenv("GOPATH"), "~/go")+"/bin")
	return r.change(shell.Word{Text: bin + "/" + hookProgram}, change{})
}

func (r run) env(name string) (value shell.Word) {
	for _, v := range r.Env {
		if v.Name == name {
			value = v.Value
		}
	}
	return value
}
