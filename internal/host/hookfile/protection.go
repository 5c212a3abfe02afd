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

// protection is what an agent on any host must leave alone for one host to keep running the hook.
// It objects to nothing while that host does not have the hook.
type protection struct {
	in *Installer
	host.Session
}

// Protect implements [host.Installer].
func (in *Installer) Protect(s host.Session) host.Protection { return protection{in, s} }

func (p protection) guarded() bool {
	return p.Host == p.in.Name || slices.ContainsFunc(p.in.examine(host.Target{Project: p.Project}).read, func(f readFile) bool { return len(f.Gates) > 0 })
}

func (p protection) Places() (places []host.Place) {
	for _, f := range p.in.files(host.Target{Project: p.Project}, os.Getenv) {
		places = append(places, p.place(f))
	}
	return places
}

func (p protection) place(f File) host.Place {
	return host.Place{Path: f.Path, What: p.in.Title + "'s settings", JudgeEdit: func(e host.Edit) string { return p.judgeEdit(f, e) }}
}

// SettingsAt knows another project's files by the folder that they lie in.
func (p protection) SettingsAt(path string, whole bool) (places []host.Place) {
	const separator = string(filepath.Separator)
	for folder := range strings.FieldsSeq(p.in.Folders) {
		at := strings.LastIndex(path+separator, separator+folder+separator)
		if at < 0 {
			continue
		}
		for _, f := range p.in.Files(host.Target{Project: path[:at+1]}, os.Getenv) {
			if f.Scope == host.Project && (f.Path == path || whole && strings.HasPrefix(f.Path, path+separator) && exists(f.Path)) {
				places = append(places, p.place(f))
			}
		}
	}
	return places
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (p protection) judgeEdit(f File, e host.Edit) string {
	var before, after View
	if !f.SwitchesOnly {
		before, after = p.in.view(e.Before), p.in.view(e.After)
	}
	if len(before.Gates) == 0 && !p.guarded() {
		return ""
	}
	if !e.Known || e.MayAppend && len(before.Gates) > 0 {
		return "it writes " + p.in.Title + "'s settings (" + e.Path + ") in a way that cannot be checked. " +
			"A tool that writes the whole file, or replaces exact text, may change any setting that leaves the spend guard on"
	}
	why, had, has := weakening(before, after), f.switches(e.Before), f.switches(e.After)
	if e.MayAppend {
		has = append(has, f.switches(slices.Concat(e.Before, e.After))...)
	}
	if i := slices.IndexFunc(has, func(name string) bool { return !slices.Contains(had, name) }); i >= 0 {
		why = "it sets " + has[i] + ", which switches hooks off"
	}
	if why == "" && f.Judge != nil {
		why = f.Judge(e)
	}
	if why != "" {
		return "it would switch the spend guard off in " + e.Path + ": " + why
	}
	return ""
}

func weakening(before, after View) string {
	if len(before.Gates) > 0 && before.Void == nil && after.Void != nil {
		return fmt.Sprintf("the host could not use the file (%v)", after.Void)
	}
	return Weakening(before.Hooks, after.Hooks)
}

// Weakening says how a file's new entries would remove, weaken or shadow its old ones. It is empty for any other change.
func Weakening(before, after []Hook) string {
	for _, h := range before {
		if !h.Observer && !slices.ContainsFunc(after, func(now Hook) bool { return now.Event == h.Event && now.Command == h.Command }) {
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

func (p protection) UserSettings(getenv func(string) string) string { return p.in.UserFile(getenv) }

func (p protection) Variables() (known [][2]string) {
	for name := range strings.FieldsSeq(p.in.Moves) {
		if value := os.Getenv(name); value != "" {
			known = append(known, [2]string{name, value})
		}
	}
	return known
}

func (p protection) Programs() string { return p.in.Programs }

func (p protection) JudgeStart(s host.Start) string {
	a, cause := shell.ReadArgs(s.Args, ""), ""
	for name := range strings.FieldsSeq("HOME " + p.in.Moves) {
		if value := s.Env(name).Text; value != "" && value != os.Getenv(name) {
			cause = name
		}
	}
	for flag := range strings.FieldsSeq(p.in.Flags) {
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

// JudgeChange has nothing to say, because these hosts do not ask before they take up new settings.
func (protection) JudgeChange(host.Event) string { return "" }
