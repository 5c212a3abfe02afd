//go:build unix

// Package compat_test checks that today's programs open whole what each release has stored: homes, exports, a team's
// database and configs.
//
// Each folder of testdata is named after a release, whose own programs wrote it. To add a release, build its programs
// and run this where loopback is the only network:
//
//	go test ./internal/testkit/compat -run Record -record NAME -programs FOLDER
package compat_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
)

// programs is the folder of today's programs.
var programs string

func TestMain(m *testing.M) {
	programs = must(os.MkdirTemp("", "compat"))
	check(build.Into(programs, build.Hook, build.Server))
	code := m.Run()
	_ = os.RemoveAll(programs)
	os.Exit(code)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// eachRecording runs a test on each release's folder of one name.
func eachRecording(t *testing.T, name string, test func(t *testing.T, stored string)) {
	t.Parallel()
	build.WatchSources()
	folders := must(filepath.Glob(filepath.Join("testdata", "*", name)))
	if len(folders) == 0 {
		t.Fatalf("no release has a recording called %s", name)
	}
	for _, stored := range folders {
		t.Run(filepath.Base(filepath.Dir(stored)), func(t *testing.T) { test(t, stored) })
	}
}

// copyFiles copies a folder. In JSON files it replaces texts, since they hold absolute paths and addresses.
// The text of a queued call stays as it is, like the journal that it goes with.
func copyFiles(from, to string, oldAndNew ...string) {
	check(filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := readFile(path)
		if filepath.Ext(path) == ".json" && filepath.Base(filepath.Dir(path)) != "calls" {
			content = strings.NewReplacer(oldAndNew...).Replace(content)
		}
		writeFile(filepath.Join(to, must(filepath.Rel(from, path))), content)
		return nil
	}))
}

func (u user) restore(from, folder string, oldAndNew ...string) {
	copyFiles(from, u.path(folder), append(oldAndNew, "$HOME", u.dir, "$BIN", u.bin)...)
}

var dependsOnNow = regexp.MustCompile(`^status\[0]\.(at|leases|models\[.*)$`)

// noUnitYet finds a cap that a release showed with no currency until its first payment. It now has the root's.
var noUnitYet = regexp.MustCompile(`"unit":"",(?:"expected_unit":"USD",)?([^{}]*"label":"[\d.]+) `)

// wantAll checks that each value in the JSON that the release printed is in the same place now.
// What depends on the time of asking is left out.
func wantAll(t *testing.T, what, released, now string) {
	t.Helper()
	released = noUnitYet.ReplaceAllString(released, `"unit":"USD",$1 USD `)
	old, current := values(t, released), values(t, now)
	if len(old) != len(current) {
		t.Fatalf("%s: want %d records, got %d:\n%s", what, len(old), len(current), now)
	}
	got := map[string]any{}
	leaves(what, current, func(path string, leaf any) { got[path] = leaf })
	leaves(what, old, func(path string, leaf any) {
		if got[path] != leaf && !dependsOnNow.MatchString(path) {
			t.Errorf("%s: want %v, got %v", path, leaf, got[path])
		}
	})
}

// values decodes a series of JSON values, of which there must be at least one.
func values(t *testing.T, text string) (all []any) {
	t.Helper()
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More() || all == nil; {
		var value any
		if err := decoder.Decode(&value); err != nil {
			t.Fatalf("%v in: %.3000s", err, text)
		}
		all = append(all, value)
	}
	return all
}

// leaves visits each text, number and boolean of a value, with a path such as ".limits[0].per".
func leaves(path string, value any, visit func(path string, leaf any)) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, inner := range value {
			leaves(path+"."+key, inner, visit)
		}
	case []any:
		for i, inner := range value {
			leaves(fmt.Sprintf("%s[%d]", path, i), inner, visit)
		}
	default:
		visit(path, value)
	}
}
