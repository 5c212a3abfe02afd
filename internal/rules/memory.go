package rules

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	// maxNotes bounds each kind of note. Past it, the oldest quarter goes.
	maxNotes = 1000
	maxSize  = 64 << 10
)

// Memory is a folder of small notes that one call leaves for a later one. The zero Memory keeps nothing.
//
// A full disk, a crash or the limit on their number can lose any note. A missing note must therefore always give the
// safe answer.
type Memory struct {
	Dir      string
	ReadOnly bool
}

// A Key names a note. Its first item is the kind of note, which names a folder. The other items are stored only as a
// hash.
type Key []string

func (m Memory) path(key Key) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", key[1:]))
	return filepath.Join(m.Dir, key[0], fmt.Sprintf("%x", sum[:16]))
}

func (m Memory) writable() bool { return m.Dir != "" && !m.ReadOnly }

// Get decodes a note into v, and reports whether the note exists and is intact.
func (m Memory) Get(key Key, v any) bool {
	if m.Dir == "" {
		return false
	}
	data, err := disk.Head(m.path(key), maxSize)
	return err == nil && wire.Decode(data, v) == nil
}

// Has reports whether a note exists. It is much cheaper than [Memory.Get].
func (m Memory) Has(key Key) bool {
	_, err := os.Stat(m.path(key))
	return m.Dir != "" && err == nil
}

// Put replaces a note. If the write fails, it removes the old note so that nothing stale is read.
func (m Memory) Put(key Key, v any) {
	if !m.writable() {
		return
	}
	path := m.path(key)
	// The parent of Dir is never created here, because that is the home's own folder.
	_ = os.Mkdir(m.Dir, 0o700)
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	data, err := wire.Encode(v)
	if err != nil || len(data) > maxSize || disk.Replace(path, data, 0o600) != nil {
		m.Forget(key)
	}
	prune(filepath.Dir(path))
}

// Forget removes a note.
func (m Memory) Forget(key Key) {
	if m.writable() {
		_ = os.Remove(m.path(key))
	}
}

func prune(dir string) {
	files, _ := os.ReadDir(dir)
	if len(files) <= maxNotes {
		return
	}
	written := map[string]time.Time{}
	for _, file := range files {
		info, err := file.Info()
		if err == nil {
			written[file.Name()] = info.ModTime()
		}
	}
	slices.SortFunc(files, func(a, b os.DirEntry) int { return written[a.Name()].Compare(written[b.Name()]) })
	for _, file := range files[:len(files)-maxNotes*3/4] {
		_ = os.Remove(filepath.Join(dir, file.Name()))
	}
}
