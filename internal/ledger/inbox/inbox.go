// Package inbox is the part of settling that must not wait for a ledger: plain files in the home
// that say which calls are awaited, and that keep settlements which could not be written yet.
package inbox

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Inbox is the path of a home. The empty Inbox awaits nothing and can keep nothing.
type Inbox string

const (
	awaitedDir = "awaited"
	keptDir    = "kept"
)

func (in Inbox) marker(session, toolUseID string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(session), session, toolUseID))
	return filepath.Join(string(in), awaitedDir, fmt.Sprintf("%x", sum[:16]))
}

// Await notes that a call holds budget, so that its result is settled even if no rule matches it by then.
// The note is not synced: if it is lost, the hold only stays counted.
func (in Inbox) Await(session, toolUseID string) error {
	if in == "" {
		return nil
	}
	return inFolder(in.marker(session, toolUseID), func(path string) error { return os.WriteFile(path, nil, 0o600) })
}

// Awaits reports whether a call's result is awaited.
func (in Inbox) Awaits(session, toolUseID string) bool {
	if in == "" {
		return false
	}
	_, err := os.Lstat(in.marker(session, toolUseID))
	return err == nil
}

// AwaitsAny reports whether any call's result is awaited.
func (in Inbox) AwaitsAny() bool {
	dir, err := os.Open(filepath.Join(string(in), awaitedDir))
	if err != nil {
		return false
	}
	names, _ := dir.Readdirnames(1)
	_ = dir.Close()
	return len(names) > 0
}

// Forget ends the wait for a call.
func (in Inbox) Forget(session, toolUseID string) {
	if in != "" {
		_ = os.Remove(in.marker(session, toolUseID))
	}
}

// Keep stores a settlement durably.
func (in Inbox) Keep(settlement any) error {
	if in == "" {
		return errors.New("there is no home to keep it in")
	}
	data, err := wire.Encode(settlement)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%020d-%s.json", time.Now().UnixNano(), rand.Text())
	return inFolder(filepath.Join(string(in), keptDir, name), func(path string) error { return disk.Replace(path, data, 0o600) })
}

func inFolder(path string, write func(string) error) error {
	err := write(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = write(path)
		}
	}
	return err
}

// Kept is one settlement that waits to be written.
type Kept[T any] struct {
	Settlement T
	path       string
}

// Drop deletes a settlement that has been written.
func (k Kept[T]) Drop() { _ = os.Remove(k.path) }

// Read gives the kept settlements, oldest first. One that cannot be read is an error, since it may have raised a charge.
func Read[T any](in Inbox) (all []Kept[T], err error) {
	if in == "" {
		return nil, nil
	}
	dir := filepath.Join(string(in), keptDir)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") || strings.HasPrefix(file.Name(), ".") {
			continue
		}
		k := Kept[T]{path: filepath.Join(dir, file.Name())}
		data, err := os.ReadFile(k.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // Another process has just written it.
		}
		if err == nil {
			err = wire.Decode(data, &k.Settlement)
		}
		if err != nil {
			return nil, fmt.Errorf("the kept settlement %s cannot be read (%w): settle its call by hand, then delete the file", k.path, err)
		}
		all = append(all, k)
	}
	return all, nil
}
