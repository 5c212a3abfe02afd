package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/predict"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// meterSessions switches the meter on for new sessions in a valid config, and reads the config again.
func (r *Result) meterSessions(p Plan) error {
	if r.Config.MeterSessions {
		return nil
	}
	path := filepath.Join(p.Home, config.FileName)
	if err := rewrite(path, withSessions); err != nil {
		return fault.Hint(fmt.Errorf("cannot switch the meter on in %s: %w", path, err),
			"write sessions = true under [meter] yourself")
	}
	r.Notes.Add("Set sessions = true under [meter] in %s.", path)
	r.Invalid = r.load(p.Registration)
	return nil
}

// rewrite edits a file, and keeps its mode and any symbolic link to it.
func rewrite(path string, edit func(string) (string, error)) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	edited, err := edit(string(old))
	if err != nil {
		return err
	}
	return disk.Replace(path, []byte(edited), info.Mode().Perm())
}

// withSessions sets meter.sessions in a config, and keeps every other character. A config in UTF-16 becomes UTF-8.
// TOML can write a table in several ways, and what looks like one may be a comment or a string. So it tries each edit
// until one means exactly what is wanted.
func withSessions(file string) (string, error) {
	mark, _ := text.CutMark([]byte(file))
	source, newline := string(text.Decode([]byte(file))), "\n"
	if strings.Contains(source, "\r\n") {
		newline = "\r\n"
	}
	want := map[string]any{}
	if err := toml.Unmarshal([]byte(source), &want); err != nil {
		return "", err
	}
	meter, ok := want["meter"].(map[string]any)
	if ok && meter != nil {
		meter["sessions"] = true
	} else {
		want["meter"] = map[string]any{"sessions": true}
	}
	// Each text takes the place of its pattern's group.
	for _, edit := range []struct{ pattern, text string }{
		{`sessions['"]?\s*=\s*(false)`, "true"},
		{`\[\s*['"]?meter['"]?\s*\][^\r\n]*()`, "\nsessions = true"},
		{`meter['"]?\s*=\s*\{()`, " sessions = true,"},
		{`meter['"]?\s*=\s*\{()`, " sessions = true "},
		{`(?m)^()[ \t]*['"]?meter['"]?\s*\.`, "meter.sessions = true\n"},
		{`()\z`, "\n[meter]\nsessions = true   # count what the shell commands of new sessions spend on paid APIs\n"},
	} {
		for _, at := range regexp.MustCompile(edit.pattern).FindAllStringSubmatchIndex(source, 32) {
			edited, got := source[:at[2]]+strings.ReplaceAll(edit.text, "\n", newline)+source[at[3]:], map[string]any{}
			if toml.Unmarshal([]byte(edited), &got) == nil && reflect.DeepEqual(got, want) {
				return string(mark) + edited, nil
			}
		}
	}
	return "", errors.New("its [meter] table is written in a way that init cannot edit")
}

// releaseSessions takes the meter's variables from open sessions, because no hook will start their meter again.
func (r *Result) releaseSessions(home string) {
	switch err := os.Remove(predict.SessionsFile(home)); {
	case err == nil:
		r.Notes.Add("Open sessions are no longer metered. The meter stays for the jobs that they have started: " +
			"'vaduno-hook meter stop' ends it.")
	case !errors.Is(err, os.ErrNotExist):
		r.Notes.Add("Warning: restart your open sessions, which lose the network once the meter ends (%v).", err)
	}
}
