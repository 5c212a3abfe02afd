package vaduno_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/config"
)

func readAll(t *testing.T, patterns ...string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files[path] = string(data)
		}
	}
	return files
}

func manual(t *testing.T) map[string]string {
	return readAll(t, "*.md", "docs/*.md", "examples/*/README.md")
}

func TestEveryConfigInTheDocsLoads(t *testing.T) {
	for path, page := range manual(t) {
		for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(page, -1) {
			source := block[1]
			if !strings.HasPrefix(source, "version") {
				source = "version = 1\npacks = ['default']\n" + source
			}
			if _, err := config.Parse(path, []byte(source)); err != nil {
				t.Errorf("%v in:\n%s", err, source)
			}
		}
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	for path, page := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

// testNames finds the test functions and the test scripts in every folder, at any depth.
func testNames(t *testing.T) map[string]bool {
	names, function := map[string]bool{}, regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".txtar"):
			names[entry.Name()] = true
		case strings.HasSuffix(path, "_test.go"):
			source, err := os.ReadFile(path)
			for _, match := range function.FindAllSubmatch(source, -1) {
				names[string(match[1])] = true
			}
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestEveryPromiseNamesATestThatExists(t *testing.T) {
	tests := testNames(t)
	for line := range strings.Lines(readAll(t, "SECURITY.md")["SECURITY.md"]) {
		names := regexp.MustCompile("`(Test\\w+|\\w+\\.txtar)`").FindAllStringSubmatch(line, -1)
		if len(names) == 0 && strings.HasPrefix(line, "| ") && !strings.HasSuffix(line, "| Test |\n") {
			t.Errorf("this promise names no test: %s", line)
		}
		for _, name := range names {
			if !tests[name[1]] {
				t.Errorf("there is no %s", name[1])
			}
		}
	}
}
