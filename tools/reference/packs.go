package main

import (
	"fmt"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/resolve/packs"
)

const packsIntroduction = `# Packs

These are the [built-in rules](../rules.md#use-the-built-in-packs). [Coverage](coverage.md) says what they miss.

- A pack **prices** a call when it works out the amount, which then counts against your caps.
- It **asks** a person about a call with no sure price. At most a small estimate is reserved, so the caps do not bound
  what such a call costs.
- It **meters** when [the meter](../meter.md) applies its rules to a script's requests, or prices the requests in place
  of its question.

| Pack | Covers | It |
|---|---|---|
`

// packsPage lists every pack, and then the rules of each.
func packsPage() (string, error) {
	var table, sections strings.Builder
	for _, name := range packs.Names() {
		source, _ := packs.Source(name)
		pack, _, err := rules.ParseFile(name, source)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&table, "| [`%s`](#%[1]s) | %s | %s |\n", name, cell(pack.Description), abilities(pack.Rules))
		writeSection(&sections, name, pack)
	}
	return packsIntroduction + table.String() + sections.String(), nil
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
