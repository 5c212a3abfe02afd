package vaduno_test

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
	return readAll(t, "*.md", "docs/*.md", "docs/reference/*.md", "examples/*/README.md")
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

// anchors gives the names by which a link reaches the headings of a page.
func anchors(page string) []string {
	var names []string
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		name := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages := manual(t)
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(page, -1) {
			file, anchor, _ := strings.Cut(link[1], "#")
			target := filepath.Join(filepath.Dir(path), cmp.Or(file, filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading #%s", path, target, anchor)
			}
		}
	}
}

// words counts as wc -w does, and leaves out the pages that are generated.
func words(pages map[string]string) int {
	count := 0
	for _, page := range pages {
		if !strings.HasPrefix(page, "<!-- Generated") {
			count += len(strings.Fields(page))
		}
	}
	return count
}

func TestTheManualStaysShort(t *testing.T) {
	guide := readAll(t, "docs/*.md")
	if len(guide) > 10 || words(guide) > 12_000 {
		t.Errorf("docs/ has %d pages and %d words, and may have 10 and 12,000", len(guide), words(guide))
	}
	all := words(readAll(t, "*.md", "docs/*.md", "docs/*/*.md"))
	if all > 24_000 {
		t.Errorf("the pages that are not generated have %d words, and may have 24,000", all)
	}
}

// The keys cannot be listed from outside, so this finds them in the source, where each is a key of a tomldoc.Fields.
func TestEveryConfigKeyIsInTheReference(t *testing.T) {
	reference := strings.Join(slices.Collect(maps.Values(readAll(t, "docs/reference/*.md", "docs/development.md"))), "")
	key := regexp.MustCompile(`"(\w+)"(?::|\] =) +(?:&|func\(n \*|\w+\(&)`)
	found := 0
	for path, source := range readAll(t, "internal/config/*.go", "internal/rules/*.go") {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, match := range key.FindAllStringSubmatch(source, -1) {
			found++
			if !regexp.MustCompile("[`\\[.]" + match[1] + "[`\\].]|\\b" + match[1] + " = ").MatchString(reference) {
				t.Errorf("%s reads the key %s, which the reference does not show", path, match[1])
			}
		}
	}
	if found < 50 {
		t.Errorf("only %d keys were found in the source", found)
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
