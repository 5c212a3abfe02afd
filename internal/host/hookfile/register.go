package hookfile

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/host"
)

// Open reads the file that a target chooses, and refuses one that cannot be edited.
func (in *Installer) Open(t host.Target) (Loaded, error) {
	f, err := in.chosen(t, os.Getenv)
	if err != nil {
		return Loaded{}, err
	}
	data, err := contentToEdit(f.Path, in.Title)
	if err == nil {
		_, err = in.Format.Edit(f.Path, data, nil)
	}
	return in.parse(f, data), err
}

// RegistrationIn gives the form that a registration takes in a file.
func (in *Installer) RegistrationIn(f File, r host.Registration) Registration {
	via := cmp.Or(f.Scope, fmt.Sprintf("%s%.4x", ViaFile, sha256.Sum256([]byte(f.Path))))
	if in.Default {
		return Registration{Registration: r, Via: via}
	}
	return Registration{Registration: r, Host: in.Name, Via: in.Name + "-" + via}
}

// ViaFile starts the name of a registration in a file that belongs to no scope.
const ViaFile = "file-"

// Register implements [host.Installer].
func (in *Installer) Register(_ context.Context, t host.Target, prepare host.Prepare) (host.Notes, error) {
	f, err := in.Open(t)
	if err != nil {
		return nil, err
	}
	r, err := prepare(f.Scope)
	if err != nil {
		return nil, err
	}
	return in.Write(t, f, in.RegistrationIn(f.File, r))
}

// Write makes r the only registration in a file that [Installer.Open] gave, and says what the user should know.
func (in *Installer) Write(t host.Target, f Loaded, r Registration) (n host.Notes, err error) {
	data, err := in.Format.Edit(f.Path, f.Data, &r)
	changed := !bytes.Equal(f.Data, data)
	if err == nil && changed {
		err = Save(f.Path, data, f.Scope == host.Project || f.Scope == host.Managed)
	}
	if err != nil {
		return nil, err
	}
	what := "hook"
	if r.Observe {
		what = "observer"
	}
	switch {
	case !changed:
		n.Add("The %s is already registered in %s.", what, f.Path)
	case len(f.Hooks) > 0:
		n.Add("Registered the %s in %s, in place of the earlier registration.", what, f.Path)
	default:
		n.Add("Registered the %s in %s.", what, f.Path)
	}
	if changed && !in.Reloads {
		n.Add("Restart the sessions of %s that are open.", in.Title)
	}
	switch {
	case f.Scope == host.Project:
		n.Add("It names paths on this machine. On one that lacks them no tool can run, " +
			"so think before you commit that file.")
	case f.Scope == host.Managed && !r.Observe:
		n.Add("It applies to every account on this machine. One that cannot use %s is denied every shell and MCP call.",
			r.Home)
	case !slices.ContainsFunc(in.Files(t, os.Getenv), f.samePath):
		n.Add("Warning: that is not one of the files that %s is known to read, "+
			"so the guard does not keep an agent from changing it.", in.Title)
	}
	written := in.parse(f.File, data)
	if written.Unusable != nil {
		n.Add("Warning: %s cannot use that file, so the %s will not run until you fix %v.", in.Title, what,
			written.Unusable)
	}
	for _, found := range in.Read(t).obstacles(written, host.Fault) {
		n.Add("Warning: %s To fix that: %s.", found.Message, found.Fix)
	}
	return n, nil
}

// Unregister implements [host.Installer].
func (in *Installer) Unregister(t host.Target, home string) (homes []string, n host.Notes, err error) {
	f, err := in.Open(t)
	if err != nil {
		return nil, nil, err
	}
	for _, h := range f.Hooks {
		homes = append(homes, cmp.Or(h.HomeDir(), home))
	}
	if homes == nil {
		homes = []string{home}
		n.Add("The hook is not registered in %s.", f.Path)
	} else {
		data, _ := in.Format.Edit(f.Path, f.Data, nil) // Open has tried this edit.
		if err := Save(f.Path, data, false); err != nil {
			return nil, nil, err
		}
		n.Add("Removed the hook from %s. The config and the ledger are kept.", f.Path)
	}
	s := in.examine(t)
	for _, other := range s.Files {
		if len(other.Hooks) > 0 {
			n.Add("It is still registered in %s. To remove it, run: %s", other.Path, s.UninstallCommand(other))
		}
	}
	return slices.Compact(homes), n, nil
}
