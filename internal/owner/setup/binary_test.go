package setup

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestBuiltByGoRun(t *testing.T) {
	for path, want := range map[string]bool{
		"/tmp/go-build123/b001/exe/vaduno-hook":                    true,
		"/cache/ab/" + strings.Repeat("ab", 32) + "-d/vaduno-hook": true,
		"/home/me/go/bin/vaduno-hook":                              false,
		"/home/me/go-builds/vaduno-hook":                           false,
	} {
		if builtByGoRun(filepath.FromSlash(path)) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
