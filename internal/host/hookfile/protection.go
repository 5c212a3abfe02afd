package hookfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

// Protection is what an agent on any host must leave alone for one host to keep running the hook.
// It objects to nothing while that host does not have the hook.
type Protection struct {
	host.Session
	// Target chooses the session's settings.
	Target host.Target

	in *Installer
}

// Protect implements [host.Installer].
func (in *Installer) Protect(s host.Session) host.Protection {
	return in.ProtectTarget(s, host.Target{Project: s.Project})
}

// ProtectTarget is Protect for an adapter that knows more about where a session's settings are.
func (in *Installer) ProtectTarget(s host.Session, t host.Target) Protection {
	return Protection{s, t, in}
}

// guarded reports whether there is a hook to protect.
func (p Protection) guarded() bool {
	return p.in.Default || p.Host == p.in.Name || len(p.in.Read(p.Target).Registered()) > 0
}

// Places implements [host.Protection].
func (p Protection) Places() (places []host.Place) {
	for _, f := range p.in.files(p.Target) {
		places = append(places, p.Place(f))
	}
	return places
}

// Place protects one settings file.
func (p Protection) Place(f File) host.Place {
	judge := func(e host.Edit) string { return p.judgeEdit(f, e) }
	return host.Place{Path: f.Path, What: p.in.Title + "'s settings", JudgeEdit: judge}
}

// SettingsAt recognizes another project's settings files by the name of their folder.
func (p Protection) SettingsAt(path string, whole bool) (places []host.Place) {
	const separator = string(filepath.Separator)
	for folder := range strings.FieldsSeq(p.in.Folders) {
		at := strings.LastIndex(path+separator, separator+folder+separator)
		if at < 0 {
			continue
		}
		for _, f := range p.in.Files(host.Target{Project: path[:at+1]}, os.Getenv) {
			if f.Scope == host.Project &&
				(f.Path == path || whole && strings.HasPrefix(f.Path, path+separator) && exists(f.Path)) {
				places = append(places, p.Place(f))
			}
		}
	}
	return places
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (p Protection) judgeEdit(f File, e host.Edit) string {
	before, after := p.in.parse(f, e.Before), p.in.parse(f, e.After)
	if !before.enforces() && !p.guarded() {
		return ""
	}
	// Appending a whole file to another makes the host skip it, which is harmless only if it does not hold the hook.
	if !e.Known || e.MayAppend && (before.enforces() || after.Unusable != nil) {
		return "it writes " + p.in.Title + "'s settings (" + e.Path + ") in a way that cannot be checked. " +
			"A tool that writes the whole file, or replaces exact text, may change any setting that leaves the " +
			"spend guard on"
	}
	why := p.Harm(f, e)
	if why == "" {
		return ""
	}
	return "it would switch the spend guard off in " + e.Path + ": " + why
}

func (v View) enforces() bool {
	return slices.ContainsFunc(v.Hooks, func(h Hook) bool { return !h.Observer })
}

// Harm says how an edit with a known result would remove, weaken or switch off the hook. It is empty for other edits.
func (p Protection) Harm(f File, e host.Edit) string {
	before, after := p.in.parse(f, e.Before), p.in.parse(f, e.After)
	had, has := f.switches(e.Before), f.switches(e.After)
	if before.Unusable != nil && after.Unusable == nil {
		had = nil // The switches in a file that the host skipped take effect once the file is mended.
	}
	if e.MayAppend {
		has = append(has, f.switches(slices.Concat(e.Before, e.After))...)
	}
	for _, name := range has {
		if !slices.Contains(had, name) {
			return "it sets " + name + ", which switches hooks off"
		}
	}
	if before.enforces() && before.Unusable == nil && after.Unusable != nil {
		return fmt.Sprintf("%s would skip the whole file (%v)", p.in.Title, after.Unusable)
	}
	why := Weakening(before.Hooks, after.Hooks)
	if why == "" && f.Judge != nil {
		why = f.Judge(e)
	}
	return why
}

// Weakening says how a file's new entries would remove, weaken or shadow its old ones. It is empty for any other
// change.
func Weakening(before, after []Hook) string {
	for _, h := range before {
		if !h.Observer && !slices.ContainsFunc(after, func(now Hook) bool {
			return now.Event == h.Event && now.Command == h.Command
		}) {
			return "it removes or changes the hook's " + h.Event + " entry"
		}
	}
	for _, h := range after {
		for _, flaw := range h.Flaws {
			had := func(old Hook) bool {
				return old.Event == h.Event && old.Command == h.Command && slices.Contains(old.Flaws, flaw)
			}
			if !h.Observer && !slices.ContainsFunc(before, had) {
				return "it weakens or shadows the hook's " + h.Event + " entry: " + flaw
			}
		}
	}
	return ""
}

// UserSettings implements [host.Protection].
func (p Protection) UserSettings(getenv func(string) string) string { return p.in.userFile(getenv) }

// Variables implements [host.Protection].
func (p Protection) Variables() (known [][2]string) {
	for name := range strings.FieldsSeq(p.in.MovingVariables) {
		value := os.Getenv(name)
		if value != "" {
			known = append(known, [2]string{name, value})
		}
	}
	return known
}

// Programs implements [host.Protection].
func (p Protection) Programs() string { return p.in.Programs }

// JudgeStart implements [host.Protection].
func (p Protection) JudgeStart(s host.Start) string {
	a, cause := shell.ReadArgs(s.Args, ""), ""
	for name := range strings.FieldsSeq("HOME " + p.in.MovingVariables) {
		value := s.Env(name).Text
		if value != "" && value != os.Getenv(name) {
			cause = name
		}
	}
	for flag := range strings.FieldsSeq(p.in.DisablingFlags) {
		if a.Has(flag) {
			cause = flag
		}
	}
	if cause == "" && p.in.JudgeStart != nil {
		cause = p.in.JudgeStart(s)
	}
	if cause == "" || len(s.Args) == 1 && a.Has("--version --help") || !p.guarded() {
		return ""
	}
	return "it starts " + p.in.Title + " without the spend guard (" + cause + ")"
}

// JudgeChange has nothing to say, because most hosts do not ask before they take up new settings.
func (Protection) JudgeChange(host.Event) string { return "" }
