package hookfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
)

const maxSize = 16 << 20

// Content gives the bytes of a settings file, and never waits for a pipe.
func Content(path string) ([]byte, error) { return disk.Head(path, maxSize) }

// contentToEdit reads the whole of a host's settings file. A missing one is empty.
func contentToEdit(path, title string) ([]byte, error) {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxSize) {
		err = fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxSize>>20)
		return nil, fault.Hint(err, "name a settings file of %s, or leave out --settings to use the usual one", title)
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Hint(fmt.Errorf("cannot read %s's settings: %w", title, err),
			"check the path and its permissions")
	}
	return data, nil
}

// Save writes a file in one step, through any symbolic link. A file that exists keeps its mode;
// a new one is private to its owner unless shared. With nil data, it removes the file.
func Save(path string, data []byte, shared bool) error {
	target := linkTarget(path)
	mode, dirMode := fs.FileMode(0o600), fs.FileMode(0o700)
	if shared {
		mode, dirMode = 0o644, 0o755
	}
	info, err := os.Stat(target)
	if err == nil {
		mode = info.Mode().Perm()
	}
	if data == nil {
		err = os.Remove(path)
	} else {
		err = os.MkdirAll(filepath.Dir(target), dirMode)
		if err == nil {
			err = disk.Replace(target, data, mode)
		}
	}
	if err != nil {
		return fault.Hint(fmt.Errorf("cannot write %s: %w", target, err),
			"run this as an account that may write there, or name another file with --settings")
	}
	return nil
}

// linkTarget follows symbolic links, also to a file that does not exist yet.
func linkTarget(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}
