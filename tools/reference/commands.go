package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const commandsIntroduction = "# Commands\n\n" +
	"This is what `--help` says of each command. All of them also take `--home DIR`, " +
	"the folder of the config and the\n" +
	"ledger, which is `$VADUNO_HOME` or else `~/.vaduno` by default.\n\n" +
	"For completion, put `eval \"$(vaduno-hook completion bash)\"` in your shell's start-up file.\n"

// commandsPage is made from the help of the built programs, because a main package cannot be imported.
func commandsPage(programs string) (string, error) {
	var page strings.Builder
	for _, program := range []string{"vaduno-hook", "vaduno-server"} {
		if err := writeCommand(&page, programs, []string{program}); err != nil {
			return "", err
		}
	}
	return commandsIntroduction + page.String(), nil
}

// writeCommand writes the section of a command, and those of its subcommands. A command that only groups others has
// no flags of its own, and gets no section.
func writeCommand(page *strings.Builder, programs string, words []string) error {
	cmd := exec.Command(filepath.Join(programs, words[0]), slices.Concat(words[1:], []string{"--help"})...)
	cmd.Env = []string{} // A flag's help would show the value of its variable.
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	help := sections(string(out))
	subcommands := slices.Concat(help["COMMANDS"], help["OTHER COMMANDS"])
	if len(subcommands) == 0 || len(words) > 1 && len(ownFlags(help)) > 0 {
		writeHelp(page, strings.Join(words, " "), help)
	}
	for _, line := range subcommands {
		names, _ := columns(line)
		if strings.HasPrefix(names, "help,") {
			continue
		}
		for name := range strings.SplitSeq(names, ", ") {
			if err := writeCommand(page, programs, slices.Concat(words, []string{name})); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeated matches the way in which help shows that a flag may be given several times.
var repeated = regexp.MustCompile(` \[ .* \]`)

func writeHelp(page *strings.Builder, command string, help map[string][]string) {
	_, purpose, _ := strings.Cut(strings.Join(help["NAME"], " "), " - ")
	usage := strings.Replace(strings.Join(help["USAGE"], " "), " [command options]", "", 1)
	fmt.Fprintf(page, "\n## %s\n\n`%s`: %s.\n", command, usage, purpose)
	description := help["DESCRIPTION"]
	if description != nil {
		fmt.Fprintf(page, "\n%s\n", strings.Join(description, "\n"))
	}
	header := "\n| Flag | Meaning |\n|---|---|\n"
	for _, line := range ownFlags(help) {
		flag, meaning := columns(line)
		meaning = strings.TrimSuffix(meaning, " (default: false)")
		fmt.Fprintf(page, "%s| `%s` | %s |\n", header, cell(repeated.ReplaceAllString(flag, "…")), cell(meaning))
		header = ""
	}
}

// ownFlags gives the lines of a command's flags, without those that every command has.
func ownFlags(help map[string][]string) []string {
	return slices.DeleteFunc(slices.Clone(help["OPTIONS"]), func(line string) bool {
		return strings.HasPrefix(line, "--home ") || strings.HasPrefix(line, "--help,")
	})
}

// sections gives the indented lines of a help text, by the heading above them.
func sections(help string) map[string][]string {
	lines := map[string][]string{}
	heading := ""
	for line := range strings.Lines(help) {
		text := strings.TrimSpace(line)
		switch {
		case text == "":
		case strings.HasPrefix(line, " "):
			lines[heading] = append(lines[heading], text)
		default:
			heading = strings.TrimSuffix(text, ":")
		}
	}
	return lines
}

// columns splits a line of help into a name and its description.
func columns(line string) (name, description string) {
	name, description, _ = strings.Cut(line, "  ")
	return name, strings.TrimSpace(description)
}
