package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
)

func sample() tree {
	files := tree{}
	files.add("vaduno-hook", []byte("program"), 0o755)
	files.add("docs/rules.md", []byte("page"), 0o644)
	return files
}

// The install test unpacks the tarball and the Debian package. No test installs from the zip, so it is read here.
func TestTheZipHoldsEachFile(t *testing.T) {
	data, err := zipped(sample())
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"vaduno-hook": "program", "docs/rules.md": "page"} {
		if got, err := fs.ReadFile(archive, name); err != nil || string(got) != want {
			t.Errorf("%s: want %q, got %q, %v", name, want, got, err)
		}
	}
	for _, file := range archive.File {
		if file.Modified.Year() != 2000 {
			t.Errorf("%s is dated %v, so the same source would not give the same archive", file.Name, file.Modified)
		}
	}
}
