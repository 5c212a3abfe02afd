//go:build unix

package disk_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantOnly checks a file's content and mode, and that no temporary file is left beside it.
func wantOnly(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	files, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if string(data) != content || info.Mode() != mode || len(files) != 1 {
		t.Fatalf("the file holds %q with mode %v, in a folder of %v", data, info.Mode(), files)
	}
}

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, disk.Replace(path, []byte("the first content"), 0o644))
	wantOnly(t, path, "the first content", 0o644)
	must(t, disk.Replace(path, []byte("second"), 0o600))
	wantOnly(t, path, "second", 0o600)

	err := disk.ReplaceBy(path, 0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, "half of the thi")
		return errors.Join(err, syscall.ENOSPC)
	})
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the failed write gave %v", err)
	}
	wantOnly(t, path, "second", 0o600)
}

func TestHeadReadsOnlyTheStartOfRegularFiles(t *testing.T) {
	dir := t.TempDir()
	file, pipe := filepath.Join(dir, "file"), filepath.Join(dir, "pipe")
	must(t, os.WriteFile(file, []byte("abcdef"), 0o600))
	must(t, syscall.Mkfifo(pipe, 0o600))
	for limit, want := range map[int64]string{0: "", 3: "abc", 6: "abcdef", 1 << 40: "abcdef"} {
		if got, err := disk.Head(file, limit); err != nil || string(got) != want {
			t.Errorf("the first %d bytes are %q (%v)", limit, got, err)
		}
	}
	for _, path := range []string{dir, pipe, filepath.Join(dir, "absent")} {
		if _, err := disk.Head(path, 10); err == nil {
			t.Errorf("%s was read", path)
		}
	}
}

func TestWatchNoticesEveryWayOfSaving(t *testing.T) {
	for name, save := range map[string]func(link, target string) error{
		"writing the target":   func(_, target string) error { return os.WriteFile(target, []byte("new"), 0o600) },
		"replacing the target": func(_, target string) error { return disk.Replace(target, nil, 0o600) },
		"replacing the link":   func(link, _ string) error { return disk.Replace(link, nil, 0o600) },
		"removing the link":    func(link, _ string) error { return os.Remove(link) },
	} {
		link, target := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "target")
		must(t, os.WriteFile(target, nil, 0o600))
		must(t, os.Symlink(target, link))
		changed, err := disk.Watch(t.Context(), link)
		must(t, err)
		must(t, save(link, target))
		select {
		case <-changed:
		case <-time.After(30 * time.Second):
			t.Fatalf("%s gave no signal", name)
		}
	}
}

func TestWatchNeedsTheFolder(t *testing.T) {
	if _, err := disk.Watch(t.Context(), filepath.Join(t.TempDir(), "absent", "file")); !errors.Is(err,
		fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
