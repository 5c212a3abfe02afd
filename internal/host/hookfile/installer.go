// Package hookfile puts the hook into a host's settings, takes it out, and tells whether the host would run it.
// An adapter describes its host in an [Installer], and adds only what is particular to that host.
package hookfile

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Format is how a host's settings hold the hook. [JSON] is one.
type Format interface {
	// Read reads a file's content as the host would. Empty content holds no settings.
	Read(data []byte) View
	// Edit gives the content with r as its only registration, or with none if r is nil. A nil result removes the file.
	Edit(path string, data []byte, r *Registration) ([]byte, error)
}

// View is one file as its host reads it.
type View struct {
	// Unusable is why the host cannot use the file, if it cannot.
	Unusable error
	// Hooks are all our entries. Gates are those that judge tool calls.
	Hooks, Gates []Hook
	// Missing lists the events that init registers and for which the file does not run the hook.
	Missing []Event
	// Root is the whole content of a JSON file.
	Root *jsondoc.Node
}

// Enforcing gives the entries that run the hook for an event, and leaves out those that only observe.
func (v View) Enforcing(event string) []Hook {
	return slices.DeleteFunc(slices.Clone(v.Hooks), func(h Hook) bool { return h.Event != event || h.Observer })
}

// File is one of the files that decide whether a host runs the hook.
type File struct {
	// Scope is empty for a file that the user named. Init edits the first file of a scope that is not SwitchesOnly.
	Scope, Path string
	// SwitchesOnly marks a file that can switch the hook off, but never holds it.
	SwitchesOnly bool
	// Switches, if set, names the settings in some content of the file that can keep hooks from running.
	Switches func(data []byte) []string
	// Judge, if set, says in what other way an edit with a known result would keep the hook from running.
	Judge func(host.Edit) string
	// Reinstall and Uninstall are set for a file that init does not write. They tell the user what to do instead.
	Reinstall, Uninstall string
}

func (f File) switches(data []byte) []string {
	if f.Switches == nil || len(data) == 0 {
		return nil
	}
	return f.Switches(data)
}

// Installer is a [host.Installer] made from a description of a host. Lists in a string have spaces between their items.
type Installer struct {
	// Name and Title are as in [host.Host]. Programs lists the names of the host's program.
	Name, Title, Programs string
	// Default marks the host that a command without --host is for. Its settings are protected even while they do not
	// hold the hook, because other hosts read them too.
	Default bool
	Format  Format

	// Files lists the files of a session in the target's project, and reads none of them. It need not list t.File.
	// A file whose path is not absolute is ignored, as when there is no project or no $HOME.
	Files func(t host.Target, getenv func(string) string) []File
	// DropIns, if set, lists further files, which can be found only by reading a folder.
	DropIns func(host.Target) []File
	// Plugin, if set, reads the registration of our plugin where the settings enable it.
	Plugin func(Settings) []Loaded
	// Folders lists the names of the folders in which a project keeps its files.
	Folders string
	// ReadsParents says that a session also looks in the folders above its own, up to the top of the repository.
	ReadsParents bool
	// Reloads says that an open session takes up changed settings without a restart.
	Reloads bool
	// MergesEqualCommands says that the host runs a command only once, however many files register it.
	MergesEqualCommands bool
	// UsesPowerShell says that on Windows the host runs its hooks there, where our command line does not work.
	UsesPowerShell bool

	// SwitchApplies, if set, reports whether a switch turns off the hooks of a scope. Otherwise every switch does.
	SwitchApplies func(s Settings, found Switch, scope string) bool
	// Obstacles finds what else keeps the host from running the registration in a file, such as trust that the user
	// has not given. Init shows each finding and its fix. A fault counts as the hook being off.
	Obstacles func(Settings, Loaded) host.Findings
	// MovingVariables lists the variables that point the host at other settings. DisablingFlags lists the options that
	// leave the hook out. JudgeStart, if set, names anything else in a start of the host that would leave it out.
	MovingVariables, DisablingFlags string
	JudgeStart                      func(host.Start) string

	// Probe gives an event that calls [host.ProbeTool], to be encoded as JSON. Denial is as in [host.Hook].
	Probe  func(project string) any
	Denial func(stdout []byte) string
	// Gaps are sentences on what the host cannot guarantee.
	Gaps []string
	// MetersSessions is as in [host.Host].
	MetersSessions bool
}

// Host gives the adapter.
func (in *Installer) Host(events host.Events) host.Host {
	return host.Host{Name: in.Name, Title: in.Title, Events: events, Installer: in, MetersSessions: in.MetersSessions}
}

// UserHome gives the user's own folder in an environment, and "" if the environment names none.
func UserHome(getenv func(string) string) string {
	if runtime.GOOS == "windows" {
		return getenv("USERPROFILE")
	}
	return getenv("HOME")
}

// Found implements [host.Installer]. It looks for the host's program on the PATH, and for its folder of settings.
func (in *Installer) Found() bool {
	program, _, _ := strings.Cut(in.Programs, " ")
	_, err := exec.LookPath(program)
	folder := filepath.Dir(in.userFile(os.Getenv))
	if text.Among(filepath.Base(folder), "hooks plugins") { // A file of our own lies below the host's folder.
		folder = filepath.Dir(folder)
	}
	return err == nil || filepath.IsAbs(folder) && exists(folder)
}

// files lists each file once, with t.File last if it is none of the host's own.
func (in *Installer) files(t host.Target) (files []File) {
	for _, f := range append(in.Files(t, os.Getenv), File{Path: t.File}) {
		if filepath.IsAbs(f.Path) && !slices.ContainsFunc(files, f.samePath) {
			files = append(files, f)
		}
	}
	return files
}

func (f File) samePath(other File) bool { return f.Path == other.Path }

// chosen gives the file that init and uninstall edit.
func (in *Installer) chosen(t host.Target, getenv func(string) string) (File, error) {
	var scopes []string
	for _, f := range append(in.Files(t, getenv), File{Path: t.File}) {
		switch {
		case f.SwitchesOnly:
		case t.File != "" && f.Path == t.File, t.File == "" && f.Scope == t.Scope && filepath.IsAbs(f.Path):
			return f, nil
		case f.Scope != "" && !slices.Contains(scopes, f.Scope):
			scopes = append(scopes, f.Scope)
		}
	}
	if slices.Contains(scopes, t.Scope) {
		err := fmt.Errorf("cannot find %s's %s settings", in.Title, t.Scope)
		return File{}, fault.Hint(err, "set $HOME, or pass --settings FILE")
	}
	err := fmt.Errorf("%s has no scope %q", in.Title, t.Scope)
	return File{}, fault.Hint(err, "its scopes are %s", strings.Join(scopes, ", "))
}

// userFile gives the file that the user scope has in an environment, and "" if it has none.
func (in *Installer) userFile(getenv func(string) string) string {
	f, _ := in.chosen(host.Target{Scope: host.User}, getenv)
	return f.Path
}
