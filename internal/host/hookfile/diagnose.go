package hookfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// exam is the files of one session, as they are on disk.
type exam struct {
	*Installer
	target host.Target
	read   []readFile
}

type readFile struct {
	File
	View
	data []byte
}

func (in *Installer) examine(t host.Target) exam {
	t.Project = in.configuredFolder(t.Project)
	e := exam{Installer: in, target: t}
	for _, f := range in.files(t, os.Getenv) {
		switch data, err := Content(f.Path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			e.read = append(e.read, readFile{f, View{Void: err}, nil})
		case f.SwitchesOnly:
			e.read = append(e.read, readFile{f, View{}, data})
		default:
			e.read = append(e.read, readFile{f, in.view(data), data})
		}
	}
	return e
}

// configuredFolder gives the nearest folder whose registration a session in dir would read, and else dir itself.
func (in *Installer) configuredFolder(dir string) string {
	found := ""
	for at := dir; in.Climbs && filepath.IsAbs(at) && at != filepath.Dir(at); at = filepath.Dir(at) {
		if f, err := in.chosen(host.Target{Scope: host.Project, Project: at}, os.Getenv); err == nil && exists(f.Path) {
			found = cmp.Or(found, at)
		}
		if exists(filepath.Join(at, ".git")) {
			return cmp.Or(found, dir)
		}
	}
	return dir
}

// view reads a file, and counts it as a flaw if an entry would answer in another host's dialect.
func (in *Installer) view(data []byte) View {
	v := in.Format.Read(data)
	for i := range v.Hooks {
		v.Hooks[i].Flaw(v.Hooks[i].Host != in.Name, "its command lacks --host "+in.Name)
	}
	return v
}

// obstacles finds what keeps the host from running the registration in a file.
func (e exam) obstacles(f File, v View) (found host.Findings) {
	for _, other := range e.read {
		if f.Firm {
			break
		}
		for _, name := range other.switches(other.data) {
			found.Add(host.Fault, "switched-off", "remove "+name+" from "+other.Path, "%s in %s switches off the hook in %s.", name, other.Path, f.Path)
		}
	}
	if e.PowerShell && runtime.GOOS == "windows" {
		found.Add(host.Fault, "switched-off", "run it and vaduno-hook under WSL", "On Windows, %s runs hooks in PowerShell, which cannot run the command in %s.", e.Title, f.Path)
	}
	if e.Obstacles != nil {
		found = append(found, e.Obstacles(e.target, f, v)...)
	}
	return found
}

// Runs implements [host.Installer].
func (in *Installer) Runs(project, home string) (registered, live bool) {
	e := in.examine(host.Target{Project: project})
	for _, f := range e.read {
		if slices.ContainsFunc(f.Gates, func(h Hook) bool { return h.HomeDir() == "" || disk.Same(h.HomeDir(), home) }) {
			off := slices.ContainsFunc(e.obstacles(f.File, f.View), func(found host.Finding) bool { return found.Level == host.Fault })
			registered, live = true, live || f.Void == nil && !off
		}
	}
	return registered, live
}

// Diagnose implements [host.Installer].
func (in *Installer) Diagnose(_ context.Context, t host.Target, probe func(host.Hook) host.Findings) (d host.Diagnosis) {
	e := in.examine(t)
	var first *readFile
	for _, f := range e.read {
		names := len(f.Hooks) > 0 || f.Void != nil && bytes.Contains(f.data, []byte("vaduno"))
		if names {
			d.Registered = append(d.Registered, f.Path)
		}
		if f.Void != nil {
			d.Add(map[bool]host.Level{true: host.Fault, false: host.Warning}[names], "settings-invalid", "correct the file", "%s cannot use %s: %v.", in.Title, f.Path, f.Void)
		}
		if len(f.Gates) == 0 {
			continue
		}
		d.Findings = slices.Concat(d.Findings, e.obstacles(f.File, f.View), e.entries(f), probe(e.hook(f)))
		if first == nil {
			first = &f
		} else {
			level, effect := Twice(first.Gates[0], f.Gates[0])
			d.Add(level, "double", in.command("uninstall", f.File, ""), "The hook is registered twice, in %s and %s. %s", first.Path, f.Path, effect)
		}
	}
	switch observer := slices.IndexFunc(e.read, func(f readFile) bool { return len(f.Hooks) > 0 }); {
	case first != nil:
	case observer >= 0 && e.read[observer].Hooks[0].Observer:
		f := e.read[observer]
		d.Add(host.Fault, "observer-only", in.command("init", f.File, f.Hooks[0].HomeDir()), "Only the observer is registered, in %s. It blocks nothing.", f.Path)
	default:
		d.Add(host.Fault, "not-registered", "vaduno-hook init --host "+in.Name, "The hook is not registered in any settings of %s that apply to %s.", in.Title, t.Project)
	}
	for _, gap := range in.Gaps {
		d.Unseen.Add(host.Note, "gap", "", "%s", gap)
	}
	if !in.MetersSessions {
		d.Unseen.Add(host.Note, "meter", "start it with: vaduno-hook run -- "+in.Name, "%s gives a hook no way to meter its shell commands, so no cap sees what their scripts spend.", in.Title)
	}
	return d
}

// Twice says what comes of one session running two registrations.
func Twice(first, second Hook) (level host.Level, effect string) {
	switch {
	case first.HomeDir() != second.HomeDir():
		return host.Warning, "They have different homes, and a payment that one denies is still held by the other."
	case first.Via == second.Via:
		return host.Fault, "They share one --via, so the second denies every payment as a repeat, or counts it again."
	}
	return host.Warning, "Each payment is held once, but every call is checked twice."
}

func (e exam) entries(f readFile) (found host.Findings) {
	fix := e.command("init", f.File, f.Gates[0].HomeDir())
	for _, h := range f.Hooks {
		if len(h.Flaws) > 0 && !h.Observer {
			found.Add(host.Fault, "weakened", fix, "The %s entry in %s is weakened: %s.", h.Event, f.Path, strings.Join(h.Flaws, "; "))
		}
	}
	if f.Gates[0].Home == "" {
		found.Add(host.Warning, "no-home", fix, "The command in %s has no --home, so the environment can choose the config and the ledger.", f.Path)
	}
	for _, event := range f.Missing {
		level := host.Warning
		if event.Observed {
			level = host.Fault
		}
		found.Add(level, "missing-event", fix, "The hook is not registered for %s in %s.", event.Name, f.Path)
	}
	return found
}

func (e exam) hook(f readFile) host.Hook {
	h := f.Gates[0]
	probe, _ := wire.Encode(e.Probe(e.target.Project)) // It holds only strings.
	return host.Hook{
		File: f.Path, Command: h.Command, Binary: h.Binary, Home: h.HomeDir(), Repair: e.command("init", f.File, h.HomeDir()),
		FromProject: f.Scope == host.Project, Probe: probe, Denial: e.Denial,
	}
}

// DenialIn gives an [Installer.Denial] for a host whose reply has its decision and the reason under these names.
func DenialIn(decisionKey, reasonKey string) func(stdout []byte) string {
	return func(stdout []byte) (reason string) {
		var decision string
		if host.Fields(stdout, map[string]any{decisionKey: &decision, reasonKey: &reason}) != nil || decision != "deny" {
			return ""
		}
		return reason
	}
}
