//go:build unix

package compat_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

// surface is a set of facts about a build, one a line, that users may rely on.
type surface map[string]bool

// pin fails for each fact of the recorded list that the current build has lost. New facts are fine.
func pin(t *testing.T, list string, survey func(t *testing.T, bin string, s surface)) {
	t.Parallel()
	path := filepath.Join(recorded, list)
	if *record {
		s := surface{}
		survey(t, firstRelease.programs(t), s)
		writeFile(path, strings.Join(slices.Sorted(maps.Keys(s)), "\n")+"\n")
	}
	s := surface{}
	survey(t, currentPrograms(), s)
	for fact := range strings.Lines(readFile(path)) {
		if fact = strings.TrimSpace(fact); !s[fact] {
			t.Errorf("the release had this, and this build does not: %s", fact)
		}
	}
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

var index = regexp.MustCompile(`\[\d+\]`)

// addFields notes the path and the type of each field in some JSON, and gives the JSON back.
func (s surface) addFields(t *testing.T, source, text string) string {
	t.Helper()
	for _, value := range values(t, text) {
		leaves("", value, func(path string, leaf any) {
			kind := strings.Replace(fmt.Sprintf("%T", leaf), "float64", "number", 1)
			s[fmt.Sprintf("%s: %s %s", source, index.ReplaceAllString(path, "[]"), kind)] = true
		})
	}
	return text
}

func TestCommandsAndFlags(t *testing.T) {
	pin(t, "commands.txt", func(t *testing.T, bin string, s surface) {
		s.addHelp(newUser(t, bin), "vaduno-hook")
		s.addHelp(newUser(t, bin), "vaduno-server")
	})
}

// addHelp notes the flags and the subcommands that a command's help lists, with their aliases, and then theirs.
func (s surface) addHelp(u user, command string) {
	var section string
	for line := range strings.Lines(u.run(command + " --help")) {
		if !strings.HasPrefix(line, " ") {
			section = line
			continue
		}
		names, usage, _ := strings.Cut(strings.TrimSpace(line), "  ")
		names, _, repeats := strings.Cut(names, " [ ")
		for name := range strings.SplitSeq(names, ", ") {
			switch {
			case strings.Contains(section, "COMMANDS") && usage != "":
				if s[command+" "+name] = true; !strings.HasPrefix(names, "help") {
					s.addHelp(u, command+" "+name)
				}
			case strings.Contains(section, "OPTIONS") && strings.HasPrefix(name, "-"):
				fact, _, takesValue := strings.Cut(name, " ")
				if fact = command + " " + fact; takesValue {
					fact += " VALUE"
				}
				if s[fact] = true; repeats {
					s[fact+", repeated"] = true
				}
				if variable := regexp.MustCompile(`\[(\$\w+)\]`).FindStringSubmatch(usage); variable != nil {
					s[fact+", or "+variable[1]] = true
				}
			}
		}
	}
}

// An unknown key makes a config invalid, so a build that accepts every-key.toml knows all of its keys.
// Configs name packs, and name their rules in [estimates].
func TestConfigKeysAndPacks(t *testing.T) {
	pin(t, "config.txt", func(t *testing.T, bin string, s surface) {
		u := newUser(t, bin).configure("every-key.toml")
		u.run("vaduno-hook init --no-register --managed-settings managed.json")
		wantText(t, u.run("vaduno-hook check --json", event("PreToolUse", "a", "pay", payment("1"))), `"decision":"authorized"`)
		var config map[string]any
		check(toml.Unmarshal([]byte(readFile("testdata/every-key.toml")), &config))
		leaves("", config, func(path string, _ any) { s["key "+index.ReplaceAllString(path[1:], "[]")] = true })

		for _, value := range values(t, u.run("vaduno-hook packs --json")) {
			pack := value.(map[string]any)
			for _, rule := range pack["rules"].([]any) {
				s[fmt.Sprintf("pack %s, rule %s", pack["name"], rule)] = true
			}
		}
		u.write(".vaduno/vaduno.toml", "unknown_key = 1\n"+readFile("testdata/every-key.toml"))
		u.deny("a", "1", "CONFIG_INVALID")
	})
}

func TestEveryCommandWithJSONHasItsFieldsRecorded(t *testing.T) {
	if *record {
		return // The lists are being written.
	}
	fields := readFile(recorded, "json.txt") + readFile(recorded, "routes.txt")
	for line := range strings.Lines(readFile(recorded, "commands.txt")) {
		if command, ok := strings.CutSuffix(line, " --json\n"); ok && !strings.Contains(fields, command+": ") {
			t.Errorf("no test reads the JSON of %s", command)
		}
	}
}
