// Package hookfile is what adapters share about a host's settings: the hook's command line, the editing of a file that
// holds it, and an [Installer] that an adapter only has to describe its host to.
package hookfile

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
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
	// Void is why the host cannot use the file, if it cannot.
	Void error
	// Hooks are all our entries. Gates are those that judge calls, and Missing the events that have no enforcing entry.
	Hooks, Gates []Hook
	Missing      []Event
}

// File is one of the files that decide whether a host runs the hook.
type File struct {
	// Scope is [host.User], [host.Project] or [host.Managed]. Init edits the first file of a scope that is not SwitchesOnly.
	Scope, Path string
	// SwitchesOnly marks a file that never holds the hook.
	SwitchesOnly bool
	// Firm marks a file whose registration no switch reaches.
	Firm bool
	// Switches, if set, names the settings in some content of the file that keep the hook from running.
	Switches func(data []byte) []string
	// Judge, if set, says in what other way an edit with a known result would keep the hook from running.
	Judge func(host.Edit) string
}

func (f File) switches(data []byte) []string {
	if f.Switches == nil {
		return nil
	}
	return f.Switches(data)
}

// Installer is a [host.Installer] made from a description of a host. Its functions must do no work until they are called.
type Installer struct {
	// Name and Title are as in [host.Host]. Programs has the names of the host's program, with spaces between them.
	Name, Title, Programs string
	Format                Format
	// Files lists the files of a session in the target's project, without reading any. It leaves t.File out.
	// A file whose path is not absolute is ignored, as when there is no project or no $HOME.
	Files func(t host.Target, getenv func(string) string) []File
	// Folders has the names of the folders in which a project keeps its files, with spaces between them.
	Folders string
	// Climbs says that a session also reads those of the folders above its own, up to the top of the repository.
	Climbs bool
	// Moves has the variables that point the host at other settings, and Flags the options that leave the hook out.
	// JudgeStart, if set, names anything else in a start of the host that would.
	Moves, Flags string
	JudgeStart   func(host.Start) string
	// Obstacles, if set, finds what else keeps the host from running a registration in a file, such as trust that the user
	// has not given. Init shows each finding and its fix. A fault counts as the hook being off.
	Obstacles func(t host.Target, f File, v View) host.Findings
	// PowerShell says that on Windows the host runs its hooks there, where our command line does not work.
	PowerShell bool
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

// Found reports whether a host's program is on the PATH, or its folder of settings exists.
func Found(program, folder string) bool {
	_, errProgram := exec.LookPath(program)
	_, errFolder := os.Stat(folder)
	return errProgram == nil || errFolder == nil
}

// Found implements [host.Installer].
func (in *Installer) Found() bool {
	program, _, _ := strings.Cut(in.Programs, " ")
	folder := ""
	if f, err := in.chosen(host.Target{Scope: host.User}, os.Getenv); err == nil {
		// A file that is ours alone may lie in a folder below the host's own.
		if folder = filepath.Dir(f.Path); text.Among(filepath.Base(folder), "hooks plugins") {
			folder = filepath.Dir(folder)
		}
	}
	return Found(program, folder)
}

// files lists each file once, with t.File last if it is none of the host's own.
func (in *Installer) files(t host.Target, getenv func(string) string) (files []File) {
	for _, f := range append(in.Files(t, getenv), File{Path: t.File}) {
		if filepath.IsAbs(f.Path) && !slices.ContainsFunc(files, func(other File) bool { return other.Path == f.Path }) {
			files = append(files, f)
		}
	}
	return files
}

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
		return File{}, fault.Hint(fmt.Errorf("cannot find %s's %s settings", in.Title, t.Scope), "set $HOME, or pass --settings FILE")
	}
	return File{}, fault.Hint(fmt.Errorf("%s has no scope %q", in.Title, t.Scope), "its scopes are %s", strings.Join(scopes, ", "))
}

// open reads the chosen file, and gives it also as it would be without the hook.
func (in *Installer) open(t host.Target) (f File, data, without []byte, err error) {
	if f, err = in.chosen(t, os.Getenv); err != nil {
		return f, nil, nil, err
	}
	if data, err = Load(f.Path, in.Title, "~"+in.UserFile(func(name string) string {
		return map[string]string{"HOME": "/", "USERPROFILE": `C:\`}[name]
	})); err == nil {
		without, err = in.Format.Edit(f.Path, data, nil)
	}
	return f, data, without, err
}

// UserFile gives the file that the user scope has in an environment, and "" if it has none.
func (in *Installer) UserFile(getenv func(string) string) string {
	f, _ := in.chosen(host.Target{Scope: host.User}, getenv)
	return f.Path
}

// Register implements [host.Installer].
func (in *Installer) Register(_ context.Context, t host.Target, prepare func(string) (host.Registration, error)) (n host.Notes, err error) {
	f, before, _, err := in.open(t)
	if err != nil {
		return nil, err
	}
	r := Registration{Host: in.Name, Via: in.Name + "-" + cmp.Or(f.Scope, fmt.Sprintf("file-%.4x", sha256.Sum256([]byte(f.Path))))}
	if r.Registration, err = prepare(f.Scope); err != nil {
		return nil, err
	}
	after, err := in.Format.Edit(f.Path, before, &r)
	changed := !bytes.Equal(before, after)
	if err == nil && changed {
		err = Save(f.Path, after, f.Scope == host.Project || f.Scope == host.Managed)
	}
	if err != nil {
		return nil, err
	}
	r.Announce(&n, f.Path, changed, len(in.Format.Read(before).Hooks) > 0)
	if changed {
		n.Add("Restart the sessions of %s that are open.", in.Title)
	}
	if r.Caveats(&n, f.Scope); f.Scope == "" {
		n.Add("Warning: that is not one of the files that %s is known to read, so the guard does not keep an agent from changing it.", in.Title)
	}
	for _, found := range in.examine(t).obstacles(f, in.Format.Read(after)) {
		n.Add("Warning: %s To fix that: %s.", found.Message, found.Fix)
	}
	return n, nil
}

// What gives "hook" or "observer".
func (r Registration) What() string {
	if r.Observe {
		return "observer"
	}
	return "hook"
}

// Announce says what init did to a file.
func (r Registration) Announce(n *host.Notes, path string, changed, replaced bool) {
	switch {
	case !changed:
		n.Add("The %s is already registered in %s.", r.What(), path)
	case replaced:
		n.Add("Registered the %s in %s, in place of the earlier registration.", r.What(), path)
	default:
		n.Add("Registered the %s in %s.", r.What(), path)
	}
}

// Caveats says what a registration in a scope means for other machines and accounts.
func (r Registration) Caveats(n *host.Notes, scope string) {
	switch {
	case scope == host.Project:
		n.Add("It names paths on this machine. On one that lacks them no tool can run, so think before you commit that file.")
	case scope == host.Managed && !r.Observe:
		n.Add("It applies to every account on this machine. One that cannot use %s is denied every shell and MCP call.", r.Home)
	}
}

// Unregister implements [host.Installer].
func (in *Installer) Unregister(t host.Target, home string) (homes []string, n host.Notes, err error) {
	f, before, after, err := in.open(t)
	if err != nil {
		return nil, nil, err
	}
	for _, h := range in.Format.Read(before).Hooks {
		homes = append(homes, cmp.Or(h.HomeDir(), home))
	}
	if homes == nil {
		homes = []string{home}
		n.Add("The hook is not registered in %s.", f.Path)
	} else if err := Save(f.Path, after, false); err != nil {
		return nil, nil, err
	} else {
		n.Add("Removed the hook from %s. The config and the ledger are kept.", f.Path)
	}
	for _, other := range in.examine(t).read {
		if len(other.Hooks) > 0 {
			n.Add("It is still registered in %s: remove it with: %s", other.Path, in.command("uninstall", other.File, ""))
		}
	}
	return slices.Compact(homes), n, nil
}

// command gives the init or uninstall command that acts on a file.
func (in *Installer) command(verb string, f File, home string) string {
	line := "vaduno-hook " + verb + " --host " + in.Name
	if home != "" {
		line += " --home " + text.Quote(home)
	}
	switch {
	case f.Path == in.UserFile(os.Getenv):
		return line
	case f.Scope == host.Managed:
		return line + " --scope managed --managed-settings " + text.Quote(f.Path)
	}
	return line + " --settings " + text.Quote(f.Path)
}
