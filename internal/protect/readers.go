package protect

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// plainReaders change no file, whatever their arguments are.
const plainReaders = "cat bat batcat tac head tail more most zless zmore glow zcat bzcat xzcat zstdcat od hexdump " +
	"hexyl strings " +
	"cut tr jq column nl rev fold fmt expand paste join look grep egrep fgrep zgrep rg ag ack fzf awk gawk mawk " +
	"ls eza exa lsd stat file du df ncdu gdu dust duf wc cloc tokei find gfind fd fdfind locate plocate mdfind " +
	"diff cmp comm delta difft colordiff diff3 md5 md5sum b2sum b3sum sha1sum sha224sum sha256sum " +
	"sha384sum sha512sum " +
	"shasum cksum sum echo printf test [ : true false read mapfile readarray set exit return sleep date cd " +
	"pushd popd pwd " +
	"realpath readlink basename dirname which type command whereis xargs lsof ldd namei getfacl lsattr mdls " +
	"fuser findmnt " +
	"inotifywait fswatch pbcopy xclip xsel wl-copy ssh " + hookProgram + " " + serverProgram

// A reader is a way to run a program so that it changes nothing but its outputs. Spaces separate the items of a list.
type reader struct {
	programs string
	// One of the subcommands or options in with must be given, if there are any, and none of those in without.
	with, without string
	// outputs are the options that name what it writes, and valued are the other options that take a value.
	outputs, valued string
	// archive is the one operand that it writes, counted from 1.
	archive int
	// sources, if set, is how many operands it reads. It writes those after them, and with mirrors all that they hold.
	sources int
	mirrors bool
}

var readers = [...]reader{
	{programs: "git", outputs: "--output", valued: gitOptions,
		with: "status diff log show blame grep ls-files ls-tree cat-file rev-parse check-ignore add commit branch " +
			"tag fetch push"},
	{programs: "go", with: "build test vet list version", outputs: "-o", valued: goOptions},
	{programs: "sed gsed yq", without: "-i -I --in-place --inplace", valued: "-e -f --expression --file"},
	{programs: "sort shuf tree less base64 sdiff", outputs: "-o --output"},
	{programs: "uniq", valued: "-f -s -w", sources: 1},
	{programs: "xxd", valued: "-c -g -l -s", sources: 1},
	{programs: "python python3", with: "json.tool", valued: "--indent", sources: 2},
	{programs: "vi vim nvim", with: "-R -M", without: "-c --cmd -s -S"},
	{programs: "gh", outputs: "-O --output -D --dir"},
	{
		programs: "code code-insiders codium cursor windsurf zed subl idea mate gedit kate meld open xdg-open " +
			"explorer nautilus " +
			"dolphin thunar", outputs: "--user-data-dir --extensions-dir --output",
	},

	{programs: "tar", with: "-c -r -u --create", without: "--remove-files", outputs: "-f --file", valued: "-C"},
	{programs: "tar", with: "-t --list", valued: "-f -C"},
	{programs: "cpio", with: "-o --create", outputs: "-O -F --file"},
	{programs: "unzip", with: "-d -l", outputs: "-d"},
	{programs: "zip", without: "-m --move", archive: 1},
	{programs: "7z 7za 7zz rar", with: "a u", without: "-sdel -df", archive: 2},
	{programs: "gzip bzip2 xz zstd", with: "-c --stdout -l -t"},
	{programs: "age gpg", with: "-o --output", outputs: "-o --output"},
	{programs: "rsync", with: "-n --dry-run --list-only", valued: "-e"},
	{
		programs: "restic rustic", with: "backup ls find diff snapshots dump",
		outputs: "-r --repo --cache-dir -t --target",
		valued:  "-p --password-file --password-command -o",
	},
	{
		programs: "borg", with: "create list diff info", outputs: "-r --repo", valued: "-C --compression -e --exclude",
		archive: 2,
	},
	{programs: "kopia bup tarsnap tmutil", with: "snapshot index save -c isexcluded compare", without: "restore",
		outputs: "-d --bup-dir --cachedir --log-dir"},
	{programs: "duplicity rdiff-backup", valued: "--include --exclude --encrypt-key", sources: 1, mirrors: true},
	{programs: "rclone", with: "sync", valued: "--config --include --exclude", sources: 2, mirrors: true},
	{programs: "rclone gsutil s3cmd", with: "copy copyto cp rsync put check ls lsl size tree cat", sources: 2},
	{
		programs: "aws gcloud", with: "s3 storage", without: "mv", valued: "--profile --region --exclude --include",
		sources: 3,
	},
	{
		programs: "chezmoi yadm dotdrop", with: "add re-add import diff status cat verify managed forget",
		outputs: "-o --output",
	},
}

// onlyReads reports whether the program is known to change nothing but its outputs, and gives those.
func (r run) onlyReads() (outputs []shell.Word, how change, ok bool) {
	if text.Among(r.Program, plainReaders) {
		return r.hiddenOutputs(), how, true
	}
	p := programs.Named(r.Program)
	if p.Kind == programs.Client {
		if r.runsInHome() {
			outputs = here() // It may save a file under the name in the address.
		}
		return append(outputs, r.read(p.Outputs).Values(p.Outputs)...), how, true
	}
	for i := range readers {
		use := &readers[i]
		if !text.Among(r.Program, use.programs) {
			continue
		}
		a := r.read(use.outputs + " " + use.valued)
		excluded := func(o shell.Option) bool { // A long option may be abbreviated.
			return text.Among(o.Name, use.without) ||
				strings.HasPrefix(o.Name, "--") && strings.Contains(use.without, o.Name)
		}
		if slices.ContainsFunc(a.Options, excluded) || r.hasArg(use.without) ||
			use.with != "" && !a.Has(use.with) && !text.Among(a.Operand(0), use.with) {
			continue
		}
		outputs = append(a.Values(use.outputs), r.hiddenOutputs()...)
		if use.archive > 0 && use.archive <= len(a.Operands) {
			outputs = append(outputs, a.Operands[use.archive-1])
		}
		if use.sources > 0 && use.sources < len(a.Operands) {
			outputs = append(outputs, a.Operands[use.sources:]...)
		}
		return outputs, change{whole: use.mirrors, spares: isSettings}, true
	}
	isHost := func(h host.Protection) bool { return text.Among(r.Program, h.Programs()) }
	return r.hiddenOutputs(), how, r.Program == "dd" || slices.ContainsFunc(r.hosts(), isHost)
}

// hiddenOutputs gives the outputs that dd, find and sed name in a syntax of their own.
func (r run) hiddenOutputs() (outputs []shell.Word) {
	for i, w := range r.Args {
		switch r.Program {
		case "dd":
			name, value, _ := w.Cut()
			if name == "of" {
				outputs = append(outputs, value)
			}
		case "find", "gfind":
			if i > 0 && text.Among(r.Args[i-1].Text, "-fprint -fprint0 -fprintf -fls") {
				outputs = append(outputs, w)
			}
		case "sed", "gsed":
			at := strings.LastIndex(w.Text, "w ")
			if at >= 0 {
				outputs = append(outputs, w.From(at+len("w ")))
			}
		}
	}
	return outputs
}

// read sorts the program's arguments. tar takes its first options without a dash, and go takes -o=FILE.
func (r run) read(valued string) shell.Args {
	words := r.Args
	if r.Program == "tar" && len(words) > 0 && !strings.HasPrefix(words[0].Text, "-") {
		words = append([]shell.Word{{Text: "-" + words[0].Text}}, words[1:]...)
	}
	a := shell.ReadArgs(words, valued)
	for i, o := range a.Options {
		if strings.HasPrefix(o.Value.Text, "=") {
			a.Options[i].Value = o.Value.From(1)
		}
	}
	return a
}

func (r run) hasArg(list string) bool {
	return slices.ContainsFunc(r.Args, func(w shell.Word) bool { return text.Among(w.Text, list) })
}
