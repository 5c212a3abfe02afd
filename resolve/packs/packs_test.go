package packs_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/resolve/packs"
)

func TestSourceKnowsOnlyTheListedNames(t *testing.T) {
	if names := packs.Names(); !slices.IsSorted(names) || !slices.Contains(names, "stripe") {
		t.Errorf("the names are %q", names)
	}
	for _, name := range []string{"", "Stripe", "stripe.toml", "../packs/stripe", "packs"} {
		if _, ok := packs.Source(name); ok {
			t.Errorf("there is a pack %q", name)
		}
	}
}

// The examples of each pack are run by the tests of resolve.
func TestEveryPackIsValidDocumentedAndTiedToNoHost(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/packs.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range packs.Names() {
		source, _ := packs.Source(name)
		file, _, err := rules.ParseFile(name, source)
		if err != nil {
			t.Fatal(err)
		}
		if len(file.Rules) == 0 || !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("%s has no rules, or is missing from docs/reference/packs.md", name)
		}
		for _, r := range file.Rules {
			for _, tool := range r.Tools {
				if !strings.HasPrefix(tool, rules.MCPPrefix) {
					t.Errorf("%s names the tool %q: use kind for a host's own tools", r.Name, tool)
				}
			}
		}
	}
}
