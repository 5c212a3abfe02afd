package opencode

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	folder, fileName = ".opencode", "vaduno-hook.js"
	// With these variables the host loads no plugin of the user's, or none of a project's.
	pure, noProject = "OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"
)

var installer = hookfile.Installer{
	Name: "opencode", Title: "OpenCode", Programs: "opencode opencode-ai",
	Format: plugin{}, Files: files, Folders: folder, ReadsParents: true,
	MovingVariables: "XDG_CONFIG_HOME", DisablingFlags: "--pure", JudgeStart: judgeStart,
	Obstacles: obstacles, Probe: probe, Denial: hookfile.DenialIn("decision", "reason"), MetersSessions: true,
	Gaps: []string{
		"OpenCode loads no plugin when it is started with --pure. Another plugin runs in the same process, " +
			"and can change a call after the hook has judged it.",
		"On OpenCode, a payment that needs a person waits in 'vaduno-hook approvals'. One that fails, " +
			"or that you decline at the host's own prompt, stays counted until you release it.",
	},
}

func files(t host.Target, getenv func(string) string) []hookfile.File {
	user := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(hookfile.UserHome(getenv), ".config"))
	return []hookfile.File{
		{Scope: host.User, Path: filepath.Join(user, "opencode", "plugins", fileName)},
		{Scope: host.Project, Path: filepath.Join(t.Project, folder, "plugins", fileName)},
	}
}

func isOn(value string) bool { return text.Among(strings.ToLower(value), "1 true") }

func judgeStart(s host.Start) string {
	for _, name := range []string{pure, noProject} {
		if isOn(s.Env(name).Text) {
			return name
		}
	}
	return ""
}

func obstacles(_ hookfile.Settings, f hookfile.Loaded) (found host.Findings) {
	for _, name := range []string{pure, noProject} {
		if isOn(os.Getenv(name)) && (name == pure || f.Scope == host.Project) {
			found.Add(host.Fault, "switched-off", "unset "+name, "$%s keeps OpenCode from loading %s.", name, f.Path)
		}
	}
	return found
}

func probe(project string) any {
	return map[string]any{
		"event": before, "directory": project,
		"input": map[string]string{"tool": host.ProbeTool, "sessionID": "doctor"},
	}
}

//go:embed plugin.js
var source string

// commandLine starts the one line of the source that differs between registrations. A list in JSON follows it.
const commandLine = "\nconst command = "

// plugin is the [hookfile.Format] of a file that holds the source and nothing else.
type plugin struct{}

func render(command string) string {
	return strings.Replace(strings.ReplaceAll(source, "\r\n", "\n"), commandLine+"[]", commandLine+command, 1)
}

func (plugin) Edit(path string, data []byte, r *hookfile.Registration) ([]byte, error) {
	if len(bytes.TrimSpace(data)) > 0 && filepath.Base(path) != fileName && (plugin{}).Read(data).Hooks == nil {
		return nil, fault.Hint(fmt.Errorf("%s is not the plugin of vaduno-hook", path), "nothing was changed; "+
			"name a file of its own in a folder of plugins, such as %s/plugins/%s", folder, fileName)
	}
	if r == nil {
		return nil, nil
	}
	command, err := wire.Encode(r.Args())
	return []byte(render(string(command))), err
}

func (plugin) Read(data []byte) (v hookfile.View) {
	_, data = text.CutMark(data)
	content := strings.ReplaceAll(string(data), "\r\n", "\n")
	if content == "" {
		return v
	}
	_, rest, _ := strings.Cut(content, commandLine)
	command, _, _ := strings.Cut(rest, "\n")
	var words []string
	if wire.Decode([]byte(command), &words) != nil || len(words) < 2 || !text.Among(words[1], "hook observe") {
		return hookfile.View{
			Unusable: errors.New("it is not the plugin that 'vaduno-hook init --host opencode' writes"),
		}
	}
	for i := range words {
		if i != 1 { // The command's name stays bare, as in every other registration.
			words[i] = text.Quote(words[i])
		}
	}
	h := hookfile.HookOf(before, strings.Join(words, " "))
	// With the checksum in its text, every further edit is a new flaw, so an agent's edit is refused.
	h.Flaw(content != render(command),
		fmt.Sprintf("its code (checksum %.8x) was edited, or is from another version", sha256.Sum256([]byte(content))))
	v.Hooks = []hookfile.Hook{h}
	if !h.Observer {
		v.Gates = v.Hooks
	}
	return v
}
