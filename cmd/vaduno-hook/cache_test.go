package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTwoBuildsOnOneHomeCompileTheConfigOnceEach(t *testing.T) {
	home := demoHome(t)
	first, err := exec.LookPath("vaduno-hook")
	if err != nil {
		t.Fatal(err)
	}
	binary, err := os.ReadFile(first)
	if err != nil {
		t.Fatal(err)
	}
	second := filepath.Join(t.TempDir(), filepath.Base(first))
	if err := os.WriteFile(second, append(binary, "another build"...), 0o700); err != nil {
		t.Fatal(err)
	}
	caches := func(build string) map[string]fs.FileInfo {
		hook := exec.Command(build, "hook", "--home", home)
		hook.Env, hook.Stdin = []string{
			"HOME=" + home, "GORACE=" + os.Getenv("GORACE"),
		}, bytes.NewReader(eventJSON("Pre", "1", "ls"))
		if out, err := hook.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		files := map[string]fs.FileInfo{}
		paths, _ := filepath.Glob(filepath.Join(home, "*.cache"))
		for _, path := range paths {
			files[path], _ = os.Stat(path)
		}
		return files
	}
	caches(first)
	written := caches(second)
	for _, build := range []string{first, second, first} {
		now := caches(build)
		if len(now) != 2 {
			t.Fatalf("the caches are %v", now)
		}
		for path, info := range now {
			if !os.SameFile(info, written[path]) || !info.ModTime().Equal(written[path].ModTime()) {
				t.Errorf("%s wrote %s again", build, path)
			}
		}
	}
}
