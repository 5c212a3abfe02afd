package hookfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
)

// Settings are the files that one session of a host reads, as they are on disk.
type Settings struct {
	Target host.Target
	// Files are in the order of [Installer.Files]. One that does not exist is there too, with no content.
	Files []Loaded

	in *Installer
}

// Loaded is a file together with its content.
type Loaded struct {
	File
	View
	Data []byte
}

// Read reads the settings of a session in the target's project.
func (in *Installer) Read(t host.Target) Settings {
	t.Project = in.configuredFolder(t.Project)
	files := in.files(t)
	if in.DropIns != nil {
		files = append(files, in.DropIns(t)...)
	}
	s := Settings{Target: t, in: in}
	for _, f := range files {
		s.Files = append(s.Files, in.Load(f))
	}
	return s
}

// examine reads the settings, and also the registration of a plugin that they enable.
func (in *Installer) examine(t host.Target) Settings {
	s := in.Read(t)
	if in.Plugin != nil {
		s.Files = append(s.Files, in.Plugin(s)...)
	}
	return s
}

// Load reads one file as the host would.
func (in *Installer) Load(f File) Loaded {
	data, err := Content(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Loaded{File: f}
	case err != nil:
		return Loaded{File: f, View: View{Unusable: err}}
	}
	return in.parse(f, data)
}

// parse reads the content that a file has, or would have after an edit.
func (in *Installer) parse(f File, data []byte) Loaded {
	if f.SwitchesOnly {
		return Loaded{File: f, Data: data}
	}
	v := in.Format.Read(data)
	for i, h := range v.Hooks {
		forThisHost := h.Host == in.Name || h.Host == "" && in.Default
		v.Hooks[i].Flaw(!forThisHost, "its command lacks --host "+in.Name)
	}
	return Loaded{f, v, data}
}

// configuredFolder gives the nearest folder whose registration a session in dir would read, and else dir itself.
func (in *Installer) configuredFolder(dir string) string {
	found := ""
	for at := dir; in.ReadsParents && filepath.IsAbs(at) && at != filepath.Dir(at); at = filepath.Dir(at) {
		f, err := in.chosen(host.Target{Scope: host.Project, Project: at}, os.Getenv)
		if err == nil && exists(f.Path) {
			found = cmp.Or(found, at)
		}
		if exists(filepath.Join(at, ".git")) {
			return cmp.Or(found, dir)
		}
	}
	return dir
}

// Registered gives the files that have the hook judge calls.
func (s Settings) Registered() []Loaded {
	return slices.DeleteFunc(slices.Clone(s.Files), func(f Loaded) bool { return len(f.Gates) == 0 })
}

// Switch is a setting that can keep hooks from running.
type Switch struct {
	Name string
	In   Loaded
}

// SwitchesOff lists the settings that keep the hooks of a scope from running.
func (s Settings) SwitchesOff(scope string) (off []Switch) {
	for _, f := range s.Files {
		for _, name := range f.switches(f.Data) {
			found := Switch{name, f}
			if s.in.SwitchApplies == nil || s.in.SwitchApplies(s, found, scope) {
				off = append(off, found)
			}
		}
	}
	return off
}

// obstacles finds what keeps the host from running the registration in a file. Each switch is reported at a level.
func (s Settings) obstacles(f Loaded, level host.Level) (found host.Findings) {
	for _, off := range s.SwitchesOff(f.Scope) {
		fix := "remove " + off.Name + " from " + off.In.Path
		if len(s.SwitchesOff(host.Managed)) == 0 {
			fix += ", or register with '" + s.in.command("init") + " --scope managed'"
		}
		found.Add(level, "switched-off", fix, "%s in %s switches off the hook in %s.", off.Name, off.In.Path, f.Path)
	}
	if s.in.UsesPowerShell && runtime.GOOS == "windows" {
		found.Add(host.Fault, "switched-off", "run it and vaduno-hook under WSL",
			"On Windows, %s runs hooks in PowerShell, which cannot run the command in %s.", s.in.Title, f.Path)
	}
	return append(found, s.in.Obstacles(s, f)...)
}

// runs reports whether the host would run the registration in a file.
func (s Settings) runs(f Loaded) bool {
	isFault := func(found host.Finding) bool { return found.Level == host.Fault }
	return f.Unusable == nil && !slices.ContainsFunc(s.obstacles(f, host.Fault), isFault)
}

// Runs implements [host.Installer].
func (in *Installer) Runs(t host.Target, home string) (registered, live bool) {
	s := in.examine(t)
	usesHome := func(h Hook) bool { return h.HomeDir() == "" || disk.Same(h.HomeDir(), home) }
	for _, f := range s.Files {
		if slices.ContainsFunc(f.Gates, usesHome) {
			registered, live = true, live || s.runs(f)
		}
	}
	return registered, live
}
