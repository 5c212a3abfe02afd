// Package settings adds the hook to a Claude Code settings file and removes it, leaving every other byte as it is.
// [View] and [Stack] read settings as the host does, to tell whether the hook will run.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/wire"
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

const maxSize = 16 << 20

// File is a settings file, edited in memory until it is saved.
type File struct {
	Path string

	mark, text, saved []byte // mark is a byte order mark, if the file has one
	root              *node
	layout            layout
}

// Open reads a settings file. One that is missing or blank holds no settings.
func Open(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSize) {
		return nil, fault.Hint(fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxSize>>20), "name a Claude Code settings file, such as ~/.claude/settings.json")
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Hint(fmt.Errorf("cannot read Claude Code's settings: %w", err), "check the path and its permissions")
	}
	f := &File{Path: path, text: bytes.TrimPrefix(data, []byte("\ufeff"))}
	f.mark = data[:len(data)-len(f.text)]
	if len(bytes.TrimSpace(f.text)) == 0 {
		f.text = []byte("{}\n")
	}
	if f.root, err = parse(f.text); err == nil {
		err = f.checkShape()
	}
	if err != nil {
		return nil, fault.Hint(fmt.Errorf("%s:%w", path, err), "nothing was changed; fix the file (UTF-8 JSON, without comments or trailing commas) and run this again")
	}
	f.saved, f.layout = f.text, layoutOf(f.text, f.root)
	return f, nil
}

func (f *File) checkShape() error {
	hooks := f.root.member("hooks")
	if hooks != nil && hooks.raw.Kind() != '{' {
		return errorAt(f.text, hooks.start, errors.New(`"hooks" must be an object`))
	}
	for _, e := range events() {
		if groups := hooks.member(e.name); groups != nil && groups.raw.Kind() != '[' {
			return errorAt(f.text, groups.start, fmt.Errorf("%q must be a list", e.name))
		}
	}
	return nil
}

// View gives the file as the host would read it, unsaved changes included.
func (f *File) View() View { return ViewOf(f.Path, f.text) }

// Changed reports whether there is anything to save.
func (f *File) Changed() bool { return !bytes.Equal(f.text, f.saved) }

// entry is one of our hooks in a file.
type entry struct{ event, group, hook *node }

func (f *File) entries() []entry { return entriesOf(f.root, ours) }

func entriesOf(root *node, ours func(command string) bool) (found []entry) {
	for _, event := range root.member("hooks").of('{') {
		for _, group := range event.of('[') {
			for _, hook := range group.member("hooks").of('[') {
				if ours(hook.member("command").text()) {
					found = append(found, entry{event, group, hook})
				}
			}
		}
	}
	return found
}

// Register makes r the file's only registration. One that was there is replaced where it stands.
func (f *File) Register(r Registration) error {
	if err := f.keepOnly(r.events()); err != nil {
		return err
	}
	for _, e := range r.events() {
		hook, err := r.entry(e)
		if err == nil {
			err = f.set(f.with(e.name, hook))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Unregister removes every registration, whatever its binary and home.
func (f *File) Unregister() error { return f.keepOnly(nil) }

// keepOnly removes our entries. For each of these events it keeps the first entry that matches every tool.
func (f *File) keepOnly(events []event) error {
	open := map[string]bool{}
	for _, e := range events {
		open[e.name] = true
	}
	for i, entries := 0, f.entries(); i < len(entries); {
		e := entries[i]
		if open[e.event.name] && e.group.member("matcher").text() == "*" {
			open[e.event.name] = false
			i++
			continue
		}
		path := []*node{f.root, f.root.member("hooks"), e.event, e.group}
		if list := e.group.member("hooks"); len(list.children) > 1 {
			path = append(path, list, e.hook)
		}
		if err := f.set(remove(f.text, path...)); err != nil {
			return err
		}
		entries = f.entries()
	}
	return nil
}

// with gives the file's text once hook is our entry for an event.
func (f *File) with(event string, hook wire.Raw) []byte {
	for _, e := range f.entries() {
		if e.event.name != event {
			continue
		}
		var have, want any
		if wire.Decode(e.hook.raw, &have) == nil && wire.Decode(hook, &want) == nil && reflect.DeepEqual(have, want) {
			return f.text
		}
		return f.layout.replace(f.text, e.hook, hook)
	}
	group := `{"matcher":"*","hooks":[` + string(hook) + `]}`
	hooks := f.root.member("hooks")
	switch groups := hooks.member(event); {
	case hooks == nil:
		return f.layout.add(f.text, f.root, "hooks", wire.Raw(`{"`+event+`":[`+group+`]}`))
	case groups == nil:
		return f.layout.add(f.text, hooks, event, wire.Raw(`[`+group+`]`))
	default:
		return f.layout.add(f.text, groups, "", wire.Raw(group))
	}
}

func (f *File) set(text []byte) error {
	root, err := parse(text)
	if err != nil {
		return fault.Hint(fmt.Errorf("the edit would break %s:%w", f.Path, err), "nothing was changed; register the hook by hand")
	}
	f.text, f.root = text, root
	return nil
}

// Save writes the changes in one step, through any symbolic link. A file that exists keeps its mode;
// a new one is private to its owner unless shared.
func (f *File) Save(shared bool) error {
	if !f.Changed() {
		return nil
	}
	path := linkTarget(f.Path)
	mode, dirMode := fs.FileMode(0o600), fs.FileMode(0o700)
	if shared {
		mode, dirMode = 0o644, 0o755
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	err := os.MkdirAll(filepath.Dir(path), dirMode)
	if err == nil {
		err = disk.Replace(path, append(bytes.Clone(f.mark), f.text...), mode)
	}
	if err != nil {
		return fault.Hint(fmt.Errorf("cannot write %s: %w", path, err), "run this as an account that may write there, or name another file with --settings")
	}
	f.saved = f.text
	return nil
}

// linkTarget follows symbolic links, also to a file that does not exist yet.
func linkTarget(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}
