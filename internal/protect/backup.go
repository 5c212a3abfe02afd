package protect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// A saver is a way to run a program that backs files up or shows them, and leaves them as they are.
type saver struct {
	programs string
	// verbs are the subcommands, or options, of which one must be given. Empty stands for any use.
	verbs string
	// outputs are the options that name what it writes, and valued the others that take a value.
	outputs, valued string
	// output is the operand that it writes, counted from 1. It is -1 for the last, and 0 for none.
	output int
	// unless are the options with which it removes what it has read.
	unless string
}

var savers = [...]saver{
	{programs: "code code-insiders codium cursor windsurf zed subl idea mate gedit kate meld open xdg-open explorer nautilus dolphin thunar",
		outputs: "--user-data-dir --extensions-dir --output"},
	{programs: "restic rustic", verbs: "backup ls find diff snapshots dump", outputs: "-r --repo --repository --cache-dir -t --target",
		valued: "-p --password-file --password-command -o"},
	{programs: "borg", verbs: "create list diff info", outputs: "-r --repo", valued: "-C --compression -e --exclude --exclude-from", output: 2},
	{programs: "kopia", verbs: "snapshot", outputs: "--log-dir --log-file"},
	{programs: "bup", verbs: "index save", outputs: "-d --bup-dir -f --indexfile"},
	{programs: "tarsnap", verbs: "-c", outputs: "--cachedir", valued: "-f"},
	{programs: "duplicity rdiff-backup", valued: "--include --exclude --encrypt-key", outputs: "--archive-dir --log-file", output: -1},
	{programs: "rclone", verbs: "copy copyto sync", outputs: "--log-file --backup-dir", valued: "--config --include --exclude --filter --transfers", output: 3},
	{programs: "rclone", verbs: "check ls lsl lsd lsf size tree cat", outputs: "--log-file"},
	{programs: "chezmoi yadm dotdrop", verbs: "add re-add import diff status cat verify managed unmanaged source-path forget", outputs: "-S --source -o --output"},
	{programs: "7z 7za 7zz rar", verbs: "a u", output: 2, unless: "-sdel -df"},
	{programs: "age gpg", verbs: "-o --output", outputs: "-o --output", valued: "-r -R -i"},
	{programs: "tmutil", verbs: "isexcluded compare"},
}

// backup judges a program that backs up, shows or restores files. It reports false for any other.
func (r run) backup() (why string, known bool) {
	if why := r.restoresBackup(); why != "" {
		return why, true
	}
	if text.Among(r.Program, "aws gsutil gcloud s3cmd") {
		// An upload names its bucket after the files that it reads.
		local := slices.IndexFunc(r.Args, func(w shell.Word) bool { _, in := r.within(r.target(w).path); return in })
		bucket := func(w shell.Word) bool {
			return strings.HasPrefix(w.Text, "s3://") || strings.HasPrefix(w.Text, "gs://")
		}
		return "", local >= 0 && slices.IndexFunc(r.Args, bucket) > local && r.hasArg("cp sync rsync put") && !r.hasArg("mv")
	}
	for _, s := range savers {
		if !text.Among(r.Program, s.programs) || r.hasArg(s.unless) || r.hasArg("restore") && s.output == 0 {
			continue
		}
		a := shell.ReadArgs(r.Args, s.outputs+" "+s.valued)
		if s.verbs != "" && !text.Among(a.Operand(0), s.verbs) && !a.Has(s.verbs) {
			continue
		}
		written, at := a.Values(s.outputs), s.output
		if at < 0 {
			at = len(a.Operands)
		}
		if 0 < at && at <= len(a.Operands) {
			written = append(written, a.Operands[at-1])
		}
		// What comes back from a backup may replace anything in the folder that takes it.
		whole := s.output < 0 || a.Operand(0) == "sync"
		return first(written, func(w shell.Word) string {
			if strings.HasPrefix(w.Text, "file://") {
				w = w.From(len("file://"))
			}
			return r.change(w, change{whole: whole})
		}), true
	}
	return "", false
}

func (r run) hasArg(words string) bool {
	return words != "" && slices.ContainsFunc(r.Args, func(w shell.Word) bool { return text.Among(w.Text, words) })
}

// restoresBackup judges a restore. A backup holds whole paths, so it puts our files back if it is unpacked above them.
func (r run) restoresBackup() string {
	var into shell.Word
	var only []shell.Word
	switch {
	case text.Among(r.Program, "restic rustic") && r.hasArg("restore"):
		a := shell.ReadArgs(r.Args, "-t --target -i --include")
		if targets := a.Values("-t --target"); len(targets) > 0 {
			into, only = targets[len(targets)-1], a.Values("-i --include")
		}
	case r.Program == "borg" && r.hasArg("extract"):
		a := shell.ReadArgs(r.Args, "-r --repo -e --exclude --strip-components")
		into, only = shell.Word{Text: "."}, a.Operands[min(2, len(a.Operands)):]
	case r.Program == "kopia" && r.hasArg("restore"):
		into = r.Args[len(r.Args)-1]
	}
	if into.Text == "" || r.hasArg("-n --dry-run") {
		return ""
	}
	if len(only) == 0 {
		return r.change(into, change{whole: true, content: nothing})
	}
	return cmp.Or(r.change(into, change{}), first(only, func(w shell.Word) string {
		path := w.Guess()
		if strings.HasPrefix(path, "~") {
			path = r.target(w).path
		}
		if base := r.target(into).path; base != "" {
			return r.touch(target{filepath.Join(base, strings.ReplaceAll(path, shell.Hole, "*")), true}, change{whole: true})
		}
		return ""
	}))
}
