package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheOldestNotesGo(t *testing.T) {
	m, key := Memory{Dir: t.TempDir()}, func(i int) Key { return Key{"kind", fmt.Sprint(i)} }
	m.Put(key(0), 0)
	for i := range maxNotes {
		at := time.Unix(int64(1e9+i), 0)
		if os.WriteFile(m.path(key(i)), []byte("1"), 0o600) != nil || os.Chtimes(m.path(key(i)), at, at) != nil {
			t.Fatal("cannot write a note")
		}
	}
	m.Put(key(-1), 7)
	files, _ := os.ReadDir(filepath.Join(m.Dir, "kind"))
	var n int
	if len(files) != maxNotes*3/4 || m.Get(key(0), &n) || !m.Get(key(maxNotes-1), &n) || !m.Get(key(-1), &n) || n != 7 {
		t.Errorf("%d notes are left, and the newest is %d", len(files), n)
	}
}

func TestADamagedNoteIsNone(t *testing.T) {
	m, key := Memory{Dir: t.TempDir()}, Key{"kind", "a", "b"}
	m.Put(key, "whole")
	if m.Get(Key{"kind", "a b"}, new(string)) {
		t.Error("two keys share a note")
	}
	if err := os.Truncate(m.path(key), 3); err != nil || m.Get(key, new(string)) {
		t.Errorf("half a note was read (%v)", err)
	}
}
