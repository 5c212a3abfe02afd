// Package settings adds the hook to a Claude Code settings file and removes it, leaving every other byte as it is.
// [View] and [Stack] read settings as the host does, to tell whether the hook will run.
package settings

import (
	"bytes"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
)

// The scopes of Claude Code's settings.
const (
	User    = host.User
	Project = host.Project
	Local   = "local"
	Managed = host.Managed
	// Plugin is the scope of the plugin's registration, which is in no settings file.
	Plugin = "plugin"
)

// File is a settings file, edited in memory until it is saved.
type File struct {
	Path string

	doc   *jsondoc.Doc
	saved []byte
}

// Open reads a settings file. One that is missing or blank holds no settings.
func Open(path string) (*File, error) {
	data, err := hookfile.Load(path, "Claude Code", "~/.claude/settings.json")
	if err != nil {
		return nil, err
	}
	doc, err := hookfile.JSON{Events: events()}.Open(path, data)
	if err != nil {
		return nil, err
	}
	return &File{Path: path, doc: doc, saved: doc.Bytes()}, nil
}

// View gives the file as the host would read it, unsaved changes included.
func (f *File) View() View { return ViewOf(f.Path, f.doc.Bytes()) }

// Changed reports whether there is anything to save.
func (f *File) Changed() bool { return !bytes.Equal(f.doc.Bytes(), f.saved) }

// Register makes r the file's only registration. One that was there is replaced where it stands.
func (f *File) Register(r Registration) error {
	return hookfile.JSON{}.Set(f.Path, f.doc, r.events(), r.entry)
}

// Unregister removes every registration, whatever its binary and home.
func (f *File) Unregister() error { return hookfile.JSON{}.Set(f.Path, f.doc, nil, nil) }

// Save writes the changes as [hookfile.Save] does.
func (f *File) Save(shared bool) error {
	if !f.Changed() {
		return nil
	}
	err := hookfile.Save(f.Path, f.doc.Bytes(), shared)
	if err == nil {
		f.saved = f.doc.Bytes()
	}
	return err
}
