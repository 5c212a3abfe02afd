// Command packdocs writes docs/packs.md, and the README's table of packs, from the packs themselves.
// Run it in the project's top folder:
//
//	go run ./tools/packdocs
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/resolve/packs"
)

// The README's table stands between these lines.
const (
	tableStart = "<!-- The table of packs is written by: go run ./tools/packdocs -->\n"
	tableEnd   = "<!-- End of the table of packs -->\n"
)

const introduction = `<!-- Written from resolve/packs by: go run ./tools/packdocs -->
# Packs

A pack is a file of [rules](rules.md) built into the binary. A new home has every pack on but ` + "`operations`" + `.
[Coverage](coverage.md) says how to give a call your own price, what the packs miss, and how much they notice.

` + "```sh" + `
vaduno-hook packs           # each pack, and whether this home has it on; also --json
vaduno-hook packs stripe    # its sources, its examples with their answers, and its rules
` + "```" + `

- A pack **prices** a call when it works out the amount, which then counts against your caps.
- It **asks** a person about a call with no sure price. At most a small estimate is reserved, so the caps do not bound what such a call costs.
- It **meters** when [the meter](meter.md) applies its rules to a script's requests, or prices the requests in place of its question.

`

func main() {
	pages, err := generate(".")
	for path, page := range pages {
		err = errors.Join(err, os.WriteFile(path, []byte(page), 0o644)) //nolint:gosec // Everyone may read the manual.
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "packdocs:", err)
		os.Exit(1)
	}
}

// generate gives what each page should hold, by its path.
func generate(root string) (map[string]string, error) {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	if err != nil {
		return nil, err
	}
	before, rest, _ := strings.Cut(string(readme), tableStart)
	_, after, found := strings.Cut(rest, tableEnd)
	if !found {
		return nil, fmt.Errorf("README.md needs the lines %q and %q", tableStart, tableEnd)
	}
	var short, long, sections strings.Builder
	long.WriteString("| Pack | Covers | It |\n|---|---|---|\n")
	var kinds []string
	byKind := map[string][]string{}
	for _, name := range packs.Names() {
		source, _ := packs.Source(name)
		pack, _, err := rules.ParseFile(name, source)
		if err != nil {
			return nil, err
		}
		kind := abilities(pack.Rules)
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		byKind[kind] = append(byKind[kind], "`"+name+"`")
		fmt.Fprintf(&long, "| [`%s`](#%[1]s) | %s | %s |\n", name, cell(pack.Description), kind)
		writeSection(&sections, name, pack)
	}
	slices.Sort(kinds)
	short.WriteString("| Packs | What each does |\n|---|---|\n")
	for _, kind := range slices.Backward(kinds) {
		fmt.Fprintf(&short, "| %s | %s |\n", strings.Join(byKind[kind], ", "), kind)
	}
	return map[string]string{
		filepath.Join(root, "README.md"):        before + tableStart + "\n" + short.String() + "\n" + tableEnd + after,
		filepath.Join(root, "docs", "packs.md"): introduction + long.String() + sections.String(),
	}, nil
}

func writeSection(out *strings.Builder, name string, pack *rules.File) {
	fmt.Fprintf(out, "\n## %s\n\n%s\n\n| Rule | Matches | Effect |\n|---|---|---|\n", name, pack.Description)
	for _, r := range pack.Rules {
		fmt.Fprintf(out, "| `%s` | %s | %s |\n", r.Name, cell(matches(r)), cell(effects(r)))
	}
	out.WriteString("\nSources:\n\n")
	for _, source := range pack.Sources {
		fmt.Fprintf(out, "- %s\n", source)
	}
}

func cell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }
