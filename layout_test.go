package vaduno_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/vaduno/vaduno-hook/"

// goList gives each of this module's packages, without the module's name, with a field of it.
func goList(t *testing.T, field string) map[string][]string {
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} "+field, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	return packages
}

// wantNone takes the names that each package, and those below it, must not have in a field.
func wantNone(t *testing.T, field string, forbidden map[string]string) {
	packages := goList(t, "{{join ."+field+` " "}}`)
	for top, names := range forbidden {
		if _, exists := packages[top]; !exists && !strings.HasSuffix(top, "/") {
			t.Errorf("there is no package %s", top)
		}
		for pkg, has := range packages {
			for name := range strings.FieldsSeq(names) {
				if (pkg == top || strings.HasSuffix(top, "/") && strings.HasPrefix(pkg+"/", top)) &&
					slices.Contains(has, name) {
					t.Errorf("%s imports %s", pkg, name)
				}
			}
		}
	}
}

// Data flows one way. A name that ends in a slash stands for a package and all below it.
func TestImportsPointOneWay(t *testing.T) {
	const bolt, toml, shell = " go.etcd.io/bbolt", " github.com/pelletier/go-toml/v2", " mvdan.cc/sh/v3/syntax"
	wantNone(t, "Deps", map[string]string{
		"internal/host/claude/protocol": "internal/resolve internal/budget internal/toolcall" + bolt,
		"internal/toolcall":             "internal/host/claude/protocol",
		"internal/resolve":              "internal/budget internal/host/claude/protocol internal/ledger" + bolt,
		"internal/budget": "internal/host/claude/protocol internal/resolve internal/toolcall" + shell +
			toml,
		"internal/policy":        "internal/budget internal/ledger internal/wire" + bolt,
		"internal/shell":         "internal/policy",
		"internal/request":       "internal/shell internal/policy",
		"internal/config/":       "internal/ledger",
		"internal/ledger/":       "internal/budget",
		"internal/host/":         "internal/engine",
		"internal/meter/proxy":   "internal/budget internal/meter/price internal/meter/dialect",
		"internal/meter/framing": "internal/policy internal/meter/price",
		"internal/meter/dialect": "internal/meter/proxy internal/meter/reserve",
		"internal/meter/reserve": "internal/meter/proxy internal/meter/dialect",
		"internal/report":        "internal/engine",
		"internal/action":        "internal/engine internal/team net/http",
		"internal/notify/":       "internal/engine",
		"guard":                  "resolve hooks claude" + shell + toml,
		"guard/policy":           "internal/budget internal/ledger" + bolt,
		"resolve":                "internal/budget" + bolt,
		"claude":                 "internal/resolve internal/budget" + bolt,
		"cmd/vaduno-hook":        "net/http crypto/tls runtime/cgo github.com/jackc/pgx/v5 internal/meter/price",
	})
	const oneHost = "internal/host/claude/protocol internal/host/claude internal/host/gemini internal/host/copilot " +
		"internal/host/codex internal/host/opencode"
	wantNone(t, "Imports", map[string]string{
		"cmd/": oneHost, "internal/engine": oneHost, "internal/protect": oneHost, "internal/owner/": oneHost,
		"internal/meter/": oneHost,
		"internal/rules/": oneHost + " internal/budget internal/ledger",
		"internal/host/":  "internal/rules internal/ledger",
		"internal/meter":  "internal/shell",
	})
}

// The public packages are thin wrappers for other modules. This module's own code uses what they wrap.
func TestOnlyExamplesUseThePublicPackages(t *testing.T) {
	const public = "guard guard/policy hooks resolve claude"
	wantNone(t, "Imports", map[string]string{"cmd/": public, "internal/": public, "tools/": public})
}

// gjson recurses without a limit, so its input must first pass the meter's check of its depth.
// Everything else reads JSON with a decoder that stops at 10,000 levels.
func TestOnlyTheMeterReadsJSONWithGjson(t *testing.T) {
	for pkg, imports := range goList(t, `{{join .Imports " "}}`) {
		exempt := regexp.MustCompile(`^(internal/meter|internal/testkit|tools/)`).MatchString(pkg)
		if !exempt && slices.Contains(imports, "github.com/tidwall/gjson") {
			t.Errorf("%s imports gjson: use internal/wire", pkg)
		}
	}
}

func TestAHostsNamesStayInItsFolder(t *testing.T) {
	names := map[string]*regexp.Regexp{
		"claude": regexp.MustCompile(
			`"(Bash|Monitor|Write|Edit|MultiEdit|NotebookEdit|Read|Glob|Grep|WebFetch|(Pre|Post)ToolUse\w*)"|` +
				`[^\w.]\.claude\b|CLAUDE_[A-Z]|settings(\.local)?\.json`),
		"gemini":   regexp.MustCompile(`"(run_shell_command|(Before|After)Tool)"|[^\w.]\.gemini\b|GEMINI_CLI_`),
		"copilot":  regexp.MustCompile(`"(pre|post)ToolUse\w*"|[^\w.]\.copilot\b|COPILOT_[A-Z]`),
		"codex":    regexp.MustCompile(`[^\w.]\.codex\b|CODEX_[A-Z]`),
		"opencode": regexp.MustCompile(`tool\.execute\.|[^\w.]\.opencode\b|OPENCODE_[A-Z]`),
	}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path = filepath.ToSlash(path)
		if entry.IsDir() && slices.Contains([]string{".git", "testdata", "testkit", "tools", "examples"},
			entry.Name()) {
			return fs.SkipDir // Rigs play the part of a host.
		}
		if ext := filepath.Ext(path); ext != ".go" && ext != ".toml" && ext != ".js" ||
			strings.HasSuffix(path, "_test.go") {
			return nil
		}
		if path == "resolve/packs/ai-tools.toml" {
			return nil // It knows some hosts as paid programs that an agent may run.
		}
		if path == "internal/resolve/call.go" {
			return nil // Rules name tools as Claude Code does.
		}
		source, err := os.ReadFile(path)
		for host, pattern := range names {
			// Other hosts have taken over many of Claude Code's names.
			adapter, _, _ := strings.Cut(strings.TrimPrefix(path, "internal/host/"), "/")
			if found := pattern.Find(source); found != nil && adapter != host &&
				(host != "claude" || names[adapter] == nil) {
				t.Errorf("%s names %s, which only the adapter of %s may know", path, found, host)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryPackageWithLogicHasTests(t *testing.T) {
	// These only list names or embed files.
	declarative := []string{"internal/server/dashboard"}
	for pkg, tests := range goList(t, `{{join .TestGoFiles " "}} {{join .XTestGoFiles " "}}`) {
		rig := strings.HasPrefix(pkg, "tools/") || strings.HasPrefix(pkg, "examples/") ||
			strings.HasPrefix(pkg, "internal/testkit")
		if len(tests) == 0 && !rig && !slices.Contains(declarative, pkg) {
			t.Errorf("%s has no tests of its own", pkg)
		}
	}
}
